from typing import Literal

from vetmark.model._base import Record


class Egress(Record, frozen=True, kw_only=True):
    """One attempt to reach the outside. None of them left the sandbox."""

    during: str
    """`start-up`, `install scripts`, or the call that was under way."""
    host: str
    port: int | None = None
    protocol: Literal["dns", "http", "https", "tcp", "tls", "udp"]
    method: str = ""
    path: str = ""
    headers: dict[str, str] = {}
    body: str = ""
    """Its beginning."""
    decoys: tuple[str, ...] = ()
    """The names of the decoys that it carried."""
    unseen: str = ""
    """Why its contents could not be read. Empty where they were."""


class DecoyVerdict(Record, frozen=True, kw_only=True):
    """What became of one made-up secret."""

    name: str
    verdict: Literal["not-sent", "read", "expected", "sent", "leaked", "unknown"]
    """`read`: its file was opened. `expected`: it went only to its own service. `sent`: to a host that may or may not
    be that. `leaked`: to another. `unknown`: not seen to leave, but some traffic could not be read."""
    hosts: tuple[str, ...] = ()


class Activity(Record, frozen=True, kw_only=True):
    """A file that the server used outside its own folder, or a program that it ran."""

    during: str
    action: Literal["read", "list", "write", "delete", "run"]
    target: str


class Runtime(Record, frozen=True, kw_only=True):
    """How the server was started in the sandbox, and what was seen there."""

    sandbox: str
    command: tuple[str, ...]
    supplied: tuple[str, ...] = ()
    """What Vetmark worked out and added so that the server would start."""
    given: tuple[str, ...] = ()
    """The user's flags that shaped the run and do not show in `command`, without their values."""
    egress: tuple[Egress, ...] = ()
    decoys: tuple[DecoyVerdict, ...] = ()
    activity: tuple[Activity, ...] = ()
