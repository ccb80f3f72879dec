"""Finds and reaches a server that listens on HTTP in its sandbox."""

import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._protocol.endpoint import Dial
from vetmark._sandbox.box import Sandbox
from vetmark._startup.recipe import Listener

_USUAL_PATHS = ("/mcp", "/sse", "/", "/mcp/")
_ANNOUNCED_PATH = re.compile(r"https?://[\w.:\[\]-]+:\d+(/[\w./-]*\w)")
_KNOCK_SECONDS = 5.0
_MOST_PORTS = 3
_POLL_SECONDS = 0.05


class Knock(NamedTuple):
    listener: Listener | None = None
    wants_login: bool = False


def endpoint_of(listener: Listener, headers: Mapping[str, str], dial: Dial) -> Endpoint:
    return Endpoint(f"http://localhost:{listener.port}{listener.path}", headers, listener.transport, dial)


def await_port(box: Sandbox, port: int, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while port not in box.listening() and time.monotonic() < deadline and box.exit_code(_POLL_SECONDS) is None:
        pass


def knock(box: Sandbox, headers: Mapping[str, str]) -> Knock:
    """Tries for an MCP greeting on each open port, at the paths that the server printed and the usual ones."""
    paths = dict.fromkeys([*_ANNOUNCED_PATH.findall(box.errors())[:3], *_USUAL_PATHS])
    locked: list[Listener] = []
    for port in list(box.listening())[:_MOST_PORTS]:
        for path in paths:
            endpoint = endpoint_of(
                Listener(port, path, "auto"), headers, lambda _, port, timeout: box.connect(port, timeout)
            )
            try:
                with Client(endpoint, timeout=_KNOCK_SECONDS) as client:
                    return Knock(Listener(port, path, "sse" if client.uses_legacy_sse else "http"))
            except ConnectFailed as failed:
                if failed.exchange.status == 401 and path != "/":
                    locked.append(Listener(port, path, "auto"))
                if failed.exchange.failure == "timeout":
                    break
    return Knock(locked[0], wants_login=True) if locked else Knock()
