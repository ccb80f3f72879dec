"""What a fleet scan stores, and what is read from it. Internal in Python; docs/formats.md describes the formats."""

import re
from typing import Literal, get_args

from vetmark.model._base import Record
from vetmark.model._extension import ExtensionKind
from vetmark.model._findings import Finding, Severity
from vetmark.model._flows import Flow, ToolRef
from vetmark.model._lock import Setup
from vetmark.model._report import ServerReport
from vetmark.model._verdict import Verdict

FLEET_SCHEMA = 1

Origin = Literal["list", "config", "collected", "registry"]
GuardState = Literal["", "confined", "guarded", "refused", "unguarded", "unchecked", "disabled"]
Standing = Literal[
    "refused", "unlisted", "drifted", "reconfigured", "expired", "pinned", "unknown", "approved", "unchecked"
]
STANDINGS: tuple[Standing, ...] = get_args(Standing)


class Listing(Record, frozen=True, kw_only=True):
    """What the MCP registry says of a server."""

    repository: str | None = None
    updated: str | None = None
    deprecated: bool = False


class Placement(Record, frozen=True, kw_only=True):
    """One mention of a server: a line of a list, an entry of a config, or a way to run a listing."""

    name: str
    target: str
    """What would run, as it was asked for."""
    server: str
    """The same for every version of it."""
    origin: Origin
    file: str = ""
    line: int | None = None
    machine: str = ""
    client: str = ""
    disabled: bool = False
    unreadable: bool = False
    """It stands for a line, listing or config that could not be read, and so for servers unknown."""
    setup: Setup | None = None
    listing: Listing | None = None
    findings: tuple[Finding, ...] = ()
    """Those on its entry in a config."""
    evidence: dict[str, str] = {}
    kind: Literal["server", ExtensionKind] = "server"
    """This and what follows are known only of a machine on which `fleet collect` ran."""
    sha256: str | None = None
    """Of local code or an extension, as a pin has it."""
    real_paths: dict[str, str] = {}
    """Where the paths in `setup` lead on its machine, if not where they say."""
    guard: GuardState = ""
    why_guard: str = ""
    knows_home: bool = False
    """`setup` has its user's home folder as `${userHome}`."""


class Traits(Record, frozen=True, kw_only=True):
    """What kind of server it is. Read from signs in its code, so a guide to choosing and no more."""

    language: str = "unknown"
    transports: tuple[str, ...] = ()
    auth: tuple[str, ...] = ()
    capability: str = "unknown"
    uses_server_library: bool = False
    withdrawn: bool = False
    exposure: dict[str, str] = {}
    """By OWASP category, why an audit of this server would exercise it."""


class Result(Record, frozen=True, kw_only=True):
    """The audit of one artefact, without the bulk that only its report holds."""

    server: ServerReport
    report: str = ""
    """The report's path from the scan's folder."""
    failure: str = ""
    tools: int = 0
    flows: int = 0
    """Among its own tools."""
    traits: Traits = Traits()
    code: str | None = None
    """The digest that a pin of it would have."""
    whole_code: str | None = None
    """The same with its private files, where that differs, as a lock may hold it."""
    sinks: dict[str, tuple[str, ...]] = {}
    evidence: dict[str, str] = {}
    """By fingerprint, the digest that an acceptance is held against."""


class Joint(Record, frozen=True, kw_only=True):
    """What shows only where the servers of one config are judged together."""

    findings: dict[str, tuple[Finding, ...]] = {}
    """By member: the key of its audit, and its name."""
    replaced: dict[str, tuple[str, ...]] = {}
    """By member, the fingerprints of its own findings that these stand for, as shadowing does for poisoning."""
    evidence: dict[str, str] = {}
    flows: tuple[Flow, ...] = ()
    breakers: tuple[ToolRef, ...] = ()
    failure: str = ""


class Row(Record, frozen=True, kw_only=True):
    """A placement with all that is known of it."""

    placement: Placement
    result: Result
    server: ServerReport
    """The findings of the artefact, of the entry and of its neighbours, as one."""
    standing: Standing = "unchecked"
    decision: str = ""
    changes: tuple[str, ...] = ()
    """From its pin, or why the two could not be compared."""
    since: tuple[str, ...] = ()
    """From an earlier scan."""

    @property
    def version(self) -> str:
        """The one that was audited, or else the one that was asked for."""
        if artifact := self.server.artifact:
            return artifact.version or (artifact.commit or artifact.sha256)[:12]
        if self.placement.sha256:
            return self.placement.sha256[:12]
        target, server = self.placement.target, self.placement.server
        return target.removeprefix(server).lstrip("@:") if target.startswith(server) else ""

    @property
    def floats(self) -> bool:
        """It names no exact version, so what runs there may be older than what was audited."""
        is_package = self.placement.server.startswith(("npm:", "pypi:"))
        exactly = rf"(?:@|(?<![<>!~=])=+)\s*v?{re.escape(self.version)}$"
        return bool(is_package and self.server.artifact and not re.search(exactly, self.placement.target))


class Summary(Record, frozen=True, kw_only=True):
    schema: int = FLEET_SCHEMA
    verdict: Verdict
    servers: int
    extensions: int
    machines: int
    guard: dict[str, int]
    """By their state, the entries of machines on which `fleet collect` ran."""
    audits: int
    failed: int
    incomplete: int
    """Not counting the failed ones."""
    why_incomplete: dict[str, int]
    """The commonest causes."""
    waiting: int
    """Those that a stopped or running scan has not reached."""
    unreadable: int
    """Lines, listings and configs. They do not count as servers."""
    unchecked: dict[str, int]
    """By check, the other servers on which it was not done in full."""
    findings: dict[str, int]
    """By severity, counted once for each place where the server runs."""
    worst: tuple[tuple[Severity, str, str], ...]
    """Severity, target and rules."""
    failures: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]


class Version(Record, frozen=True, kw_only=True):
    """One version of a server, and every place where it runs."""

    label: str
    rows: tuple[Row, ...]


class FleetServer(Record, frozen=True, kw_only=True):
    name: str
    versions: tuple[Version, ...]
    """The worst first."""


class Category(Record, frozen=True, kw_only=True):
    """The open findings of one OWASP category. One that a server has in many places counts once."""

    id: str
    findings: dict[str, int]
    servers: tuple[str, ...]


class Chain(Record, frozen=True, kw_only=True):
    """The flows among the tools of one config."""

    place: Placement
    joint: Joint


class Overview(Record, frozen=True, kw_only=True):
    date: str
    summary: Summary
    rows: tuple[Row, ...]
    """The worst first, as are the servers."""
    servers: tuple[FleetServer, ...]
    categories: tuple[Category, ...]
    chains: tuple[Chain, ...]
    locks: tuple[str, ...]
    earlier: str | None
    """The date of the scan that it was compared with."""
    gone: tuple[Placement, ...]
    """What only that scan had."""
