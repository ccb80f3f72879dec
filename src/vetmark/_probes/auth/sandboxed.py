"""One running copy of an HTTP server in the sandbox, and what reached its sink."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._protocol.messages import as_list, as_object
from vetmark._sandbox.watch.sightings import carries
from vetmark._surface.live import list_surface
from vetmark._surface.startup.server import Server, Session
from vetmark.model._observations import Phase, Request

MAX_TOOLS = 100

_CHECKING = Phase("authorization checks", provoked=True)
_CALL_SECONDS = 10.0
_PLAIN_VALUES = {"integer": 1, "number": 1, "boolean": False, "null": None}


class Sandboxed:
    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        self._session = session
        self.endpoint = endpoint

    def requests_with(self, token: str) -> list[Request]:
        return [event for event in self._session.events() if isinstance(event, Request) and carries(event, token)]

    def call_tools(self, client: Client) -> None:
        """Each once, with ordinary arguments."""
        with suppress(ConnectFailed):
            for tool in list_surface(client, contents=False).surface.tools[:MAX_TOOLS]:
                if not client.healthy:
                    client.connect()
                self._session.enter(Phase(f"authorization check: {tool['name']}", tool["name"], provoked=True))
                arguments = as_object(_example(as_object(tool.get("inputSchema")) | {"type": "object"}))
                client.call_tool(tool, arguments, min(client.timeout, _CALL_SECONDS))
        self._session.box.settle()
        self._session.enter(_CHECKING)


@contextmanager
def started(server: Server) -> Iterator[Sandboxed]:
    """With no client connected, as it may refuse one. Raises SandboxError."""
    session = Session(server, server.open_box)
    endpoint, listener = session.endpoint, server.recipe.listener
    assert endpoint and endpoint.dial and listener
    session.client = Client(endpoint)
    with closing(session):
        with suppress(OSError):
            endpoint.dial("localhost", listener.port, server.timeout).close()
        session.enter(_CHECKING)
        yield Sandboxed(session, endpoint)


def _example(schema: dict[str, Any]) -> Any:
    schema = as_object(next(iter(as_list(schema.get("anyOf"))), schema))
    if choices := as_list(schema.get("enum")):
        return choices[0]
    kind = str(next(iter(as_list(schema.get("type"))), schema.get("type")))
    if kind == "object":
        properties, required = as_object(schema.get("properties")), as_list(schema.get("required"))
        return {name: _example(as_object(each)) for name, each in properties.items() if name in required}
    if kind == "array":
        return [_example(as_object(schema.get("items")))]
    return _PLAIN_VALUES.get(kind, "example")
