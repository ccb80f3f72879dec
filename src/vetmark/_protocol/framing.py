"""Cuts a byte stream into frames, in bounded memory, wherever its chunks happen to end."""

from typing import NamedTuple

from vetmark._protocol.transport import MAX_MESSAGE_BYTES, Frame, Oversized

_HEAD_BYTES = 1024
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class LineSplitter:
    """Frames that end in a line feed, as on stdio."""

    def __init__(self, limit: int = MAX_MESSAGE_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._dropping = False

    def feed(self, chunk: bytes) -> list[Frame | Oversized]:
        frames: list[Frame | Oversized] = []
        pieces = chunk.split(b"\n")
        for number, piece in enumerate(pieces, 1):
            if not self._dropping:
                self._line += piece
                if len(self._line) > self._limit:
                    frames.append(Oversized(bytes(self._line[: min(_HEAD_BYTES, self._limit)])))
                    self._line.clear()
                    self._dropping = True
            if number < len(pieces):
                if not self._dropping:
                    frames.append(Frame(bytes(self._line)))
                self._line.clear()
                self._dropping = False
        return frames

    def finish(self) -> list[Frame | Oversized]:
        """The last line, if the stream ended without a line feed."""
        return self.feed(b"\n") if self._line else []


class ServerEvent(NamedTuple):
    name: bytes
    data: bytes


class EventSplitter:
    """Server-sent events, as the HTML standard parses them."""

    def __init__(self, limit: int = MAX_MESSAGE_BYTES) -> None:
        self._limit = limit
        self._lines = LineSplitter(limit + len(b"data: "))
        self._after_carriage_return = False
        self._at_start = True
        self._name = b""
        self._data = bytearray()
        self._dropping = False
        self.last_id = b""

    def feed(self, chunk: bytes) -> list[ServerEvent | Oversized]:
        if not chunk:
            return []
        rest = chunk.removeprefix(b"\n") if self._after_carriage_return else chunk
        self._after_carriage_return = chunk.endswith(b"\r")
        lines = self._lines.feed(rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        return [event for line in lines if (event := self._take(line))]

    def _take(self, frame: Frame | Oversized) -> ServerEvent | Oversized | None:
        at_start, self._at_start = self._at_start, False
        if isinstance(frame, Oversized):
            return self._drop(frame.head.removeprefix(b"data:"))
        line = frame.data.removeprefix(_BYTE_ORDER_MARK) if at_start else frame.data
        if not line:
            return self._dispatch()
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"event":
            self._name = value
        elif field == b"id":
            self.last_id = value
        elif field == b"data" and not self._dropping:
            self._data += value + b"\n"
            if len(self._data) > self._limit + 1:
                return self._drop(bytes(self._data[:_HEAD_BYTES]))
        return None

    def _drop(self, head: bytes) -> Oversized | None:
        reported, self._dropping = self._dropping, True
        self._data.clear()
        return None if reported else Oversized(head)

    def _dispatch(self) -> ServerEvent | None:
        event = ServerEvent(self._name or b"message", bytes(self._data[:-1])) if self._data else None
        self._name, self._dropping = b"", False
        self._data.clear()
        return event
