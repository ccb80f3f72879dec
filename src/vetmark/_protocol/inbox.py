"""Hands a transport's events to the thread that waits for them, and holds a flooding server back."""

import threading
from collections import deque

from vetmark._protocol.transport import MAX_MESSAGE_BYTES, Deliver, Event, Frame

_MAX_EVENTS = 1000


class Inbox:
    def __init__(self) -> None:
        self._events: deque[Event] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._closed = False
        self._onward: Deliver | None = None

    def put(self, event: Event) -> None:
        with self._changed:
            self._changed.wait_for(self._has_room)
            onward = self._onward
            if not self._closed and not onward:
                self._events.append(event)
                self._bytes += size_of(event)
                self._changed.notify_all()
        if onward:
            onward(event)

    def divert(self, onward: Deliver) -> None:
        """What is waiting, and all that comes later, goes there instead."""
        with self._changed:
            while self._events:
                onward(self._events.popleft())
            self._onward, self._bytes = onward, 0
            self._changed.notify_all()

    def get(self, timeout: float) -> Event | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._events, timeout):
                return None
            event = self._events.popleft()
            self._bytes -= size_of(event)
            self._changed.notify_all()
            return event

    def close(self) -> bool:
        """Whether it was still open."""
        with self._changed:
            was_open, self._closed = not self._closed, True
            self._events.clear()
            self._changed.notify_all()
        return was_open

    def _has_room(self) -> bool:
        return self._closed or (len(self._events) < _MAX_EVENTS and self._bytes < MAX_MESSAGE_BYTES)


def size_of(event: Event) -> int:
    return len(event.data) if isinstance(event, Frame) else 0
