"""Starts a server once, and lists it or keeps what it said."""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from vetmark._protocol.client import Client, ConnectFailed, Pipes
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.plan import WORK
from vetmark._startup.lacks import sought_programs
from vetmark._startup.listening import Knock, knock
from vetmark._startup.server import Server, Session
from vetmark._startup.words import gist, plain_text
from vetmark._surface.eras import with_other_era
from vetmark._surface.live import Listing, list_surface
from vetmark.model._observations import Connection, Event, Request

NO_PROGRAM = "nothing says how to start it"
QUIET_SECONDS = 1.0
"""How long a server must have done nothing new before its start-up counts as over."""
_GRACE_SECONDS = 0.5
_HELP_SECONDS = 15.0
_LONGEST_HELP = 2**15


@dataclass(frozen=True)
class Attempt:
    server: Server
    listing: Listing | None = None
    problem: str = ""
    """What went wrong, as the client saw it."""
    output: str = ""
    """What the server said of it, without colours."""
    hung: bool = False
    limit: str = ""
    wants_login: bool = False

    @property
    def listed(self) -> bool:
        return self.listing is not None and bool(self.listing.surface.tools)

    @property
    def lost_its_schemas(self) -> bool:
        schemas = (tool.get("inputSchema") for tool in (self.listing.surface.tools if self.listing else ()))
        return any(isinstance(schema, dict) and set(schema) == {"$schema"} for schema in schemas)

    @property
    def made_requests(self) -> bool:
        return any(isinstance(event, Request) and event.method for event in self.events())

    @property
    def other_services(self) -> list[tuple[str, int]]:
        """Where it connected and spoke no HTTP, as to a database."""
        return other_services(self.events())

    def events(self) -> list[Event]:
        return [event for box in self.server.boxes for event in box.events()]

    def signature(self) -> str:
        """Equal for two attempts that met the same obstacle."""
        text = self.output
        for decoy in (decoy for box in self.server.boxes for decoy in box.decoys):
            text = text.replace(decoy.marker, "")
        return self.problem + gist(text) + str(self.other_services) + str(sorted(sought_programs(self.events())))


def other_services(events: Sequence[Event]) -> list[tuple[str, int]]:
    """Each host and port that was tried, if only in vain, and to which no HTTP was spoken."""
    web = {0, 80, 443, *(event.port for event in events if isinstance(event, Request) and event.method)}
    tried = {(event.host, event.port) for event in events if isinstance(event, Connection) and event.port not in web}
    spoken = {(event.host, event.port) for event in events if isinstance(event, Request) and event.protocol == "tcp"}
    return sorted(tried | spoken)


class _NeverRead(Exception):
    """Stops the client from starting a server again in case its first message was to blame."""


class _FirstContact:
    """Greets a server on standard input, while watching whether it opens a port instead."""

    def __init__(self, session: Session, headers: Mapping[str, str]) -> None:
        self._session, self._headers = session, headers
        self.greeted = threading.Event()
        self.knock = Knock()
        self.never_read = self.exited = False

    @contextlib.contextmanager
    def pipes(self) -> Iterator[Pipes]:
        if not self.greeted.is_set() and (self.never_read or any(self.knock)):
            raise _NeverRead
        with self._session.pipes() as pipes:
            box = self._session.box
            watcher = threading.Thread(target=self._watch_ports, args=(box,), daemon=True)
            watcher.start()
            try:
                yield pipes
            finally:
                if not self.greeted.is_set():
                    self.exited = box.exit_code(_GRACE_SECONDS) is not None
                    self.never_read = box.ignored_its_input()
                else:
                    # What it does on its way out is watched too.
                    box.stdin.close()
                    box.exit_code(_GRACE_SECONDS)
                box.stop()
                watcher.join()

    def _watch_ports(self, box: Sandbox) -> None:
        """A port can be open well before it answers, so it is tried again, ever less often."""
        pause = _GRACE_SECONDS
        while not self.greeted.wait(0.1) and box.exit_code() is None:
            if box.listening() and box.exit_code(pause) is None and not self.greeted.is_set():
                pause, answer = 2 * pause, knock(box, self._headers)
                if any(answer) and not self.greeted.is_set():
                    self.knock = answer
                    box.stop()


def attempt(server: Server) -> Attempt:
    """Raises SandboxError. A server found on HTTP gets that in its recipe."""
    if not server.prepared().command and not server.given.image:
        return Attempt(server, problem=NO_PROGRAM)
    session = Session(server, server.open_box)
    contact = _FirstContact(session, server.given.headers)
    client = session.client = Client(
        session.endpoint or contact.pipes, timeout=server.timeout, roots=[f"file://{WORK}"]
    )
    listing, problem, error = None, "", None
    with contextlib.closing(session):
        try:
            client.connect()
            contact.greeted.set()
            listing = list_surface(client)
            session.box.settle(QUIET_SECONDS, longest=5 * QUIET_SECONDS)
            listing = with_other_era(client, listing)
        except ConnectFailed as failed:
            problem, error = str(failed), failed.exchange.error
        except _NeverRead:
            problem = "the server exited" if contact.exited else f"no answer in {server.timeout:g} s"
    if contact.knock.listener:
        server.recipe = server.recipe.but(listener=contact.knock.listener)
        if not contact.knock.wants_login:
            return attempt(server)
    if listing:
        server.revision = listing.surface.protocol
        refusal = listing.refusal
        problem = f"tools/list: {refusal.problem}" if refusal else "" if listing.surface.tools else "it lists no tools"
        error = refusal.error if refusal else None
    elif contact.knock.wants_login:
        problem = "it listens on HTTP and asks for a login"
    said = [session.box.errors(), *dict.fromkeys(client.transcript.noise), str((error or {}).get("message", ""))]
    return Attempt(
        server,
        listing,
        problem,
        plain_text("\n".join(said)),
        hung="no answer" in problem,
        limit=next(filter(None, (box.broken_limit() for box in session.boxes)), ""),
        wants_login=contact.knock.wants_login,
    )


def ask_for_help(server: Server) -> str:
    """What the server prints when its recipe ends in `--help`."""
    with server.open_box() as box:
        box.stdin.close()
        watcher = threading.Thread(
            target=_stop_once_serving, args=(box, min(_HELP_SECONDS, server.timeout)), daemon=True
        )
        watcher.start()
        printed = b""
        while len(printed) < _LONGEST_HELP and (data := box.stdout.read(_LONGEST_HELP)):
            printed += data
        box.exit_code(_GRACE_SECONDS)
        box.stop()
        watcher.join()
    return plain_text(f"{printed.decode(errors='replace')}\n{box.errors()}")


def _stop_once_serving(box: Sandbox, seconds: float) -> None:
    """One that has opened a port has ignored the flag, and will print no help."""
    deadline = time.monotonic() + seconds
    while box.exit_code(0.1) is None and not box.listening() and time.monotonic() < deadline:
        pass
    box.stop()
