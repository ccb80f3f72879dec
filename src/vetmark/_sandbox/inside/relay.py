"""Process 1 of the container whose network and processes a server's container joins.

It passes the sink's ports on to the auditor, and keeps the limits. It exits when its input closes, for whatever
reason, and the kernel then kills the server.
"""

import contextlib
import itertools
import json
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from . import channels
from .limits import POLL_SECONDS, broken_limit
from .seeding import seed


def main() -> None:
    link = channels.Channels(sys.stdin.buffer, sys.stdout.buffer)
    messages = link.messages()
    order = json.loads(next(messages)[2])
    _furnish(order)
    names = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    names.bind(("127.0.0.1", 53))
    numbers = itertools.count(1, 2)
    jobs: list[tuple[Any, ...]] = [(_keep_limits, link, order), (_pass_on_queries, link, names)]
    jobs += [(_pass_on_connections, link, socket.create_server(("0.0.0.0", port)), numbers) for port in (80, 443)]
    for job, *arguments in jobs:
        threading.Thread(target=job, args=arguments, daemon=True).start()
    link.send(channels.READY)

    for kind, channel, payload in messages:
        if kind == channels.DATAGRAM:
            with contextlib.suppress(OSError):
                names.sendto(payload, ("127.0.0.1", channel))
        elif kind == channels.TABLES:
            link.send(channels.ANSWER, channel, _socket_tables())
        elif kind == channels.DIAL:
            _dial(link, channel, int(payload))
    os._exit(0)


def _furnish(order: dict[str, Any]) -> None:
    """The server runs as another user, so all that is meant for it is open to everyone."""
    seed(order["copies"], order["files"])
    for disk in order["folders"]:
        for folder, _, names in os.walk(disk):
            for path in (folder, *(os.path.join(folder, name) for name in names)):
                if not os.path.islink(path):
                    os.chmod(path, 0o777 if os.stat(path).st_mode & 0o100 else 0o666)


def _keep_limits(link: channels.Channels, order: dict[str, Any]) -> None:
    limits = order["limits"]
    deadline = time.monotonic() + limits["seconds"]
    while not (broken := broken_limit(limits, order["folders"])) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    link.send(channels.LIMIT, 0, (broken or "seconds").encode())
    os._exit(0)


def _pass_on_queries(link: channels.Channels, names: socket.socket) -> None:
    while True:
        with contextlib.suppress(OSError):
            datagram, (_, port) = names.recvfrom(65535)
            link.send(channels.DATAGRAM, port, datagram)


def _pass_on_connections(link: channels.Channels, listener: socket.socket, numbers: Iterator[int]) -> None:
    while True:
        with contextlib.suppress(OSError):
            connection, _ = listener.accept()
            link.attach(next(numbers), connection, (channels.ACCEPTED, json.dumps(connection.getsockname()).encode()))


def _dial(link: channels.Channels, channel: int, port: int) -> None:
    for address in ("127.0.0.1", "::1"):
        with contextlib.suppress(OSError):
            link.attach(channel, socket.create_connection((address, port), 2), (channels.ANSWER, b"connected"))
            return
    link.send(channels.ANSWER, channel)


def _socket_tables() -> bytes:
    tables = b""
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/net/{name}", "rb") as table:
            tables += table.read()
    return tables
