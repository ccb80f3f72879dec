"""One running copy of an HTTP server in the sandbox, and what reached its sink."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from vetmark._probes.arguments import valid_arguments
from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._sandbox.watch.sightings import carries
from vetmark._startup.server import Server, Session
from vetmark._surface.live import list_surface
from vetmark.model._observations import Phase, Request

MAX_TOOLS = 100

_CHECKING = Phase("authorization checks", provoked=True)
_CALL_SECONDS = 10.0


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
                client.call_tool(tool, valid_arguments(tool), min(client.timeout, _CALL_SECONDS))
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
