"""What was added to the user's own settings so that a server would start."""

import shlex
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import msgspec

from vetmark._sandbox.databases.engines import ENGINES
from vetmark._startup.values import holds_a_login, secret_names, shown
from vetmark._untrusted.wording import listed
from vetmark.model._base import Record


class Listener(Record, frozen=True):
    """Where a server that does not speak on standard input does."""

    port: int
    path: str
    transport: Literal["auto", "http", "sse"]


class Variant(NamedTuple):
    """How its dependencies are installed."""

    as_of_release: bool = False
    built: bool = False
    extras: tuple[str, ...] = ()


class Recipe(Record, frozen=True, kw_only=True):
    """Arguments and variables may hold `${secret:NAME}`, for which each sandbox gets a fresh decoy."""

    program: str | None = None
    subcommand: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    prefixes: dict[str, str] = {}
    """What the server says that a secret must start with."""
    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    as_of_release: bool = False
    built: bool = False
    """Its dependencies that have only a source archive are built."""
    extras: tuple[str, ...] = ()
    """Of those that its Python package declares."""
    programs: tuple[str, ...] = ()
    """Those that get a stand-in."""
    writable: str | None = None
    """The folder of its installation, from the root, that it gets a writable copy of."""
    without_dotenv: bool = False
    inert_addons: bool = False
    stand_ins: bool = False
    """Its interpreter gets hooks, logins are granted, and clients with no service to reach get stand-ins."""
    databases: tuple[str, ...] = ()
    """With `stand_ins`, the kinds for which a real server runs, where this machine has one."""
    local_ports: tuple[int, ...] = ()
    """With `stand_ins`, those of its own machine on which the sink answers."""
    missing_modules: tuple[str, ...] = ()
    """With `stand_ins`, the Python modules that get one."""
    on_macos: tuple[str, ...] = ()
    """With `stand_ins`, its own modules, if they are told that this is a Mac."""
    reply_status: int = 200
    reply_body: Any = {}
    listener: Listener | None = None

    @property
    def variant(self) -> Variant:
        return Variant(self.as_of_release, self.built, self.extras)

    def but(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)

    def with_stand_ins(self) -> Self:
        return self if self.stand_ins else self.but(stand_ins=True, databases=tuple(ENGINES))

    def answered_at(self, services: Iterable[tuple[str, int]]) -> Self:
        """For hosts and ports that it tried in vain. No real database is at those, so each client gets a stand-in."""
        local = {port for host, port in services if host in ("127.0.0.1", "::1", "0.0.0.0")}
        return self.but(stand_ins=True, databases=(), local_ports=tuple(sorted({*self.local_ports, *local})))

    def gaps(self) -> list[str]:
        """The parts of the server that did not really run."""
        programs, missing = listed(self.programs, 3), listed(self.missing_modules, 3)
        said = (
            (self.inert_addons, "it ran without a native add-on, which its install script would have built"),
            (self.programs, f"it ran with a stand-in for the program {programs}"),
            (self.missing_modules, f"it ran with a stand-in for {missing}, which could not be imported"),
        )
        return [words for applies, words in said if applies]

    def described(self) -> tuple[str, ...]:
        decoys = [name for name, value in self.variables.items() if secret_names(value) == [name] and value[0] == "$"]
        said = (
            (self.as_of_release, "dependencies as of its release date"),
            (self.built, "builds of the dependencies that have no wheel"),
            (self.extras, f"its extra {', '.join(self.extras)}"),
            (self.program, f"the program {self.program}"),
            (self.subcommand, f"the subcommand {shlex.join(self.subcommand)}"),
            (self.arguments, f"the arguments {' '.join(map(shown, self.arguments))}"),
            (decoys, f"{'decoys' if decoys[1:] else 'a decoy'} for {', '.join(decoys)}"),
            *((name not in decoys, f"{name}={shown(value)}") for name, value in self.variables.items()),
            *((True, f"the empty folder {folder}") for folder in self.folders),
            *(
                (True, f"{'a made-up login in' if holds_a_login(file) else 'the empty file'} {file}")
                for file in self.files
            ),
            (self.programs, f"a stand-in for the program {', '.join(self.programs)}"),
            (self.on_macos, "the pretence that this is a Mac"),
            (self.writable, "a writable copy of its own folder"),
            (self.without_dotenv, "a work folder with no .env"),
            (self.inert_addons, "an inert stand-in for a native add-on that is not built"),
            (self.stand_ins and not self.missing_modules, "stand-ins for its services"),
            (self.missing_modules, f"stand-ins for its services and for {', '.join(self.missing_modules)}"),
            (self.reply_status != 200, f"status {self.reply_status} for its requests"),
            (self.reply_body != {}, "a made-up reply to its requests"),
            (self.listener, f"a connection over HTTP, on port {self.listener and self.listener.port}"),
        )
        return tuple(words for applies, words in said if applies)
