"""A server that can be started again and again, each time in a fresh, watched sandbox."""

import contextlib
import dataclasses
import shutil
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from vetmark._protocol.client import Client, Endpoint, Identity, Pipes
from vetmark._sandbox.backends.interface import Backend
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.databases.running import Databases, available_databases
from vetmark._sandbox.plan import WORK, Limits, Placed
from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.given import Given, Prepared, prepare
from vetmark._startup.listening import await_port, endpoint_of
from vetmark._startup.recipe import Recipe
from vetmark._startup.stand_ins.hooks import with_hooks, with_inert_addons
from vetmark._startup.stand_ins.programs import MOST_STAND_INS, PROGRAM_NAME
from vetmark._startup.stand_ins.replies import LOGINS
from vetmark.model._observations import Event, Observed, Phase
from vetmark.model._release import Installation


class Session:
    """A client and the sandbox behind it. Reconnecting the client replaces the sandbox with a fresh one."""

    client: Client

    def __init__(self, server: "Server", open_box: Callable[[], Sandbox]) -> None:
        self._server, self._open_box = server, open_box
        self.boxes: list[Sandbox] = []
        self.endpoint: Endpoint | None = None
        """Set for a server that is reached over HTTP."""
        if listener := server.recipe.listener:
            self.endpoint = endpoint_of(listener, server.given.headers, self._dial)

    @property
    def box(self) -> Sandbox:
        return self.boxes[-1]

    def enter(self, phase: Phase) -> None:
        """Attributes to `phase` what happens from here until the next phase, late effects included."""
        self.box.enter(phase)

    def events(self, phase: Phase | None = None) -> tuple[Event, ...]:
        return tuple(event for box in self.boxes for event in box.events(phase))

    def restart(self) -> None:
        """A fresh sandbox and a fresh greeting. Raises ConnectFailed."""
        self.close()
        self.client.connect()

    def close(self) -> None:
        self.client.close()
        for box in self.boxes:
            box.close()

    @contextlib.contextmanager
    def pipes(self) -> Iterator[Pipes]:
        self.boxes.append(box := self._open_box())
        with box:
            yield Pipes(box.stdin, box.stdout)

    def _dial(self, host: str, port: int, timeout: float) -> socket.socket:
        if not self.boxes or self.box.stopped:
            self.boxes.append(self._open_box())
            await_port(self.box, port, self._server.timeout)
        return self.box.connect(port, timeout)


@dataclass
class Server:
    backend: Backend
    limits: Limits
    given: Given
    recipe: Recipe
    installation: Installation | None
    """None for a container image."""
    timeout: float = 30.0
    replies: tuple[Reply, ...] = ()
    revision: str | None = None
    boxes: list[Sandbox] = field(default_factory=list)
    """Every sandbox that was opened, for the report."""
    files: Sequence[Placed] = ()
    folders: Sequence[str] = ()
    """What a sandbox holds where it is opened with none of its own, as are `files`."""
    databases_used: set[str] = field(default_factory=set)
    """The kinds of real database that it has connected to. Its copies share this."""

    def prepared(self) -> Prepared:
        return prepare(self.given, self.recipe, self.installation)

    @property
    def usual_replies(self) -> tuple[Reply, ...]:
        logins = LOGINS if self.recipe.stand_ins else ()
        return (*self.replies, *logins, Reply(status=self.recipe.reply_status, body=self.recipe.reply_body))

    def lacking(self, programs: Iterable[str]) -> list[str]:
        """Those that are not on its PATH, and may still get a stand-in."""
        wanted = sorted(name for name in programs if PROGRAM_NAME.fullmatch(name) and name not in self.recipe.programs)
        if wanted and self.installation:
            path = self.prepared().plan.environment["PATH"]
            wanted = [name for name in wanted if not shutil.which(name, path=path)]
        return wanted[: max(0, MOST_STAND_INS - len(self.recipe.programs))]

    def unrecorded(self, recipe: Recipe | None = None) -> "Server":
        """A copy whose sandboxes stay out of this one's record."""
        return dataclasses.replace(self, recipe=recipe or self.recipe, boxes=[])

    def open_box(self, *, files: Sequence[Placed] = (), folders: Sequence[str] = ()) -> Sandbox:
        """The started server, with no client. Raises SandboxError."""
        prepared = self.prepared()
        plan = msgspec.structs.replace(
            prepared.plan,
            files=(*prepared.plan.files, *(files or self.files)),
            folders=(*prepared.plan.folders, *(folders or self.folders)),
        )
        plan, services = with_inert_addons(plan) if self.recipe.inert_addons else plan, None
        if self.recipe.stand_ins:
            kinds = available_databases(self.backend).intersection(self.recipe.databases)
            services = Databases(self.backend, self.limits, kinds, self.databases_used)
            plan = with_hooks(plan, self.recipe, self.installation, kinds) if self.installation else plan
        box = Sandbox(
            self.backend, plan, self.limits, decoys=prepared.decoys, replies=self.usual_replies, services=services
        )
        self.boxes.append(box)
        return box

    @contextlib.contextmanager
    def session(
        self,
        *,
        files: Sequence[Placed] = (),
        folders: Sequence[str] = (),
        identity: Identity | None = None,
        revision: str | None = None,
    ) -> Iterator[Session]:
        """A connected client. Raises ConnectFailed or SandboxError."""
        session = Session(self, lambda: self.open_box(files=files, folders=folders))
        session.client = Client(
            session.endpoint or session.pipes,
            timeout=self.timeout,
            identity=identity,
            revision=revision or self.revision,
            roots=(f"file://{WORK}",),
        )
        with contextlib.closing(session):
            session.client.connect()
            yield session

    def observed(self) -> list[Observed]:
        return [box.observed() for box in self.boxes]
