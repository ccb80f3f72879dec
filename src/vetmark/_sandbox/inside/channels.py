"""Carries many sockets over one pair of pipes, between the auditor and its relay in a container."""

import contextlib
import socket
import struct
import threading
from collections.abc import Iterator
from typing import IO

ORDER, READY, ACCEPTED, DIAL, ANSWER, DATA, END, DATAGRAM, TABLES, LIMIT = range(10)

_HEADER = struct.Struct("!BII")
_LARGEST_FRAME = 2**28
_STALL_SECONDS = 5.0


class Channels:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._lock = threading.Lock()
        self._sockets: dict[int, socket.socket] = {}

    def send(self, kind: int, channel: int = 0, payload: bytes = b"") -> None:
        with self._lock, contextlib.suppress(OSError, ValueError):
            self._outgoing.write(_HEADER.pack(kind, channel, len(payload)) + payload)
            self._outgoing.flush()

    def attach(self, channel: int, connection: socket.socket, announcement: tuple[int, bytes] | None = None) -> None:
        """Joins a socket to the far side's one of the same number, which the announcement tells it to make."""
        connection.settimeout(_STALL_SECONDS)
        self._sockets[channel] = connection
        if announcement:
            self.send(announcement[0], channel, announcement[1])
        threading.Thread(target=self._forward, args=(channel, connection), daemon=True).start()

    def _forward(self, channel: int, connection: socket.socket) -> None:
        while True:
            try:
                if not (data := connection.recv(2**16)):
                    break
                self.send(DATA, channel, data)
            except TimeoutError:
                continue
            except OSError:
                break
        self.send(END, channel)
        self._sockets.pop(channel, None)
        connection.close()

    def messages(self) -> Iterator[tuple[int, int, bytes]]:
        """Delivers socket data, and yields all else, until the far side has gone."""
        while len(header := self._incoming.read(_HEADER.size)) == _HEADER.size:
            kind, channel, length = _HEADER.unpack(header)
            if length > _LARGEST_FRAME:
                break
            payload = self._incoming.read(length)
            if kind not in (DATA, END):
                yield kind, channel, payload
            elif connection := self._sockets.get(channel):
                try:
                    connection.sendall(payload) if kind == DATA else connection.shutdown(socket.SHUT_WR)
                except OSError:
                    self._drop(connection)
        for connection in list(self._sockets.values()):
            self._drop(connection)

    @staticmethod
    def _drop(connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
