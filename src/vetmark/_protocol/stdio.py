"""The stdio transport, over pipes that someone else opened. Nothing here starts a process."""

import os
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple, Protocol

from vetmark._protocol.framing import LineSplitter
from vetmark._protocol.transport import MAX_MESSAGE_BYTES, Closed, Deliver

_MAX_UNREAD_BYTES = 4 * MAX_MESSAGE_BYTES


class Descriptor(Protocol):
    def fileno(self) -> int: ...


class Pipes(NamedTuple):
    """Our ends of a server's standard input and output, in blocking mode."""

    stdin: Descriptor
    stdout: Descriptor


Start = Callable[[], AbstractContextManager[Pipes]]
"""Starts a fresh server on each call. Leaving the context ends it."""


class StdioTransport:
    def __init__(self, start: Start, deliver: Deliver) -> None:
        self._server = ExitStack()
        pipes = self._server.enter_context(start())
        self._deliver = deliver
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._unread = 0
        self._closed = False
        # Each thread owns a duplicate, so that closing the pipes cannot hand it a reused descriptor.
        for work, pipe in ((self._write, pipes.stdin), (self._read, pipes.stdout)):
            threading.Thread(target=work, args=(os.dup(pipe.fileno()),), daemon=True).start()

    def send(self, message: bytes, headers: Mapping[str, str] | None = None) -> None:
        # In JSON a raw line break can only be white space. Left in, it would split one message into two.
        line = message.replace(b"\r", b" ").replace(b"\n", b" ") + b"\n"
        with self._lock:
            within_limit = self._unread <= _MAX_UNREAD_BYTES
            self._unread += len(line) if within_limit else 0
        if within_limit:
            self._outgoing.put(line)
        else:
            threading.Thread(target=self._deliver, args=(Closed("it does not read its input"),), daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._outgoing.put(None)
        self._server.close()

    def _write(self, descriptor: int) -> None:
        # A broken pipe is not reported: the server's last words may still be on their way to the reader.
        with suppress(OSError):
            while (line := self._outgoing.get()) is not None:
                rest = memoryview(line)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
                with self._lock:
                    self._unread -= len(line)
        os.close(descriptor)

    def _read(self, descriptor: int) -> None:
        lines = LineSplitter()
        with suppress(OSError):
            while not self._closed and (chunk := os.read(descriptor, 2**16)):
                for frame in lines.feed(chunk):
                    self._deliver(frame)
        os.close(descriptor)
        if not self._closed:
            for frame in lines.finish():
                self._deliver(frame)
            self._deliver(Closed("the server exited"))
