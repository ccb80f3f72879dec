"""What vetmark.lock holds. Internal in Python, but the file's format is kept: docs/formats.md describes it."""

from typing import Any, Literal, get_args

from vetmark.model._artifact import Attestation
from vetmark.model._base import JsonObject, Record
from vetmark.model._findings import Proof, Severity
from vetmark.model._outline import Outline
from vetmark.model._policy import Acceptance
from vetmark.model._profile import Profile

LOCK_SCHEMA = 2
LOCK_NAME = "vetmark.lock"

Section = Literal[
    "server", "instructions", "tools", "prompts", "resources", "resource_templates", "skills", "contents", "malformed"
]
LineStatus = Literal["yes", "no", "exception", "unanswered"]

SECTIONS: tuple[Section, ...] = get_args(Section)


class _Stored(Record, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A field that is not known is refused, as writing the lock again would lose it."""


class Item(_Stored, frozen=True):
    """One thing that the model sees."""

    sha256: str
    """Of its normal form, with only the configuration's own secrets taken out."""
    definition: Any
    """As it was sent, with anything that looks like a secret taken out."""


class KnownFinding(_Stored, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    proof: Proof
    fingerprint: str
    evidence: str


class ChecklistLine(_Stored, frozen=True, kw_only=True):
    id: str
    status: LineStatus
    answered_by: Literal["evidence", "reviewer", "nobody"]
    answer: str = ""


class Allowance(_Stored, frozen=True, kw_only=True):
    """How a set-up may differ from the approved one."""

    paths: tuple[str, ...] = ()
    """The approved path arguments, each of which may be replaced."""
    arguments: tuple[str, ...] = ()
    """The globs that a replacement must match, once it is resolved."""
    settings: dict[str, tuple[str, ...]] = {}
    """By name, the globs for its other values. A setting with none is free."""

    @property
    def clauses(self) -> list[str]:
        paths = [f"{path} may be any path that matches {' or '.join(self.arguments)}" for path in self.paths]
        return paths + [f"{name} may be {' or '.join(globs) or 'anything'}" for name, globs in self.settings.items()]


class Decision(_Stored, frozen=True, kw_only=True):
    outcome: Literal["approved", "refused"]
    reviewer: str
    date: str
    time: str = ""
    """In UTC, to the microsecond, which says which of two decisions is the later. Schema 1 has none."""
    expires: str | None = None
    """The last day on which an approval holds. A refusal does not expire."""
    reason: str = ""
    checklist: tuple[ChecklistLine, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    allowed: Allowance = Allowance()
    revokes: bool = False
    """A refusal that ended an approval."""
    proof: JsonObject | None = None
    """The reviewer's signature, over the whole pin and the rest of this decision."""


class Setup(_Stored, frozen=True, kw_only=True):
    """How a server is started or reached."""

    command: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    url: str | None = None
    settings: dict[str, str] = {}
    headers: dict[str, str] = {}
    options: dict[str, str] = {}
    """The other keys of a config's entry, such as its folder, helper commands and the tools that run unasked."""
    secrets: tuple[str, ...] = ()
    """Their names."""


class Pin(_Stored, frozen=True, kw_only=True):
    """One server in one configuration, or one extension. No path in it is one machine's, where that can be helped."""

    name: str
    kind: str | None = None
    """Of an extension. A server has none."""
    target: str
    """What to audit again: a package, a URL, or the path of a config, a folder or a file."""
    package: str | None = None
    version: str | None = None
    sha256: str | None = None
    commit: str | None = None
    publisher: str | None = None
    provenance: str | None = None
    attestation: Attestation | None = None
    folder: str | None = None
    """Where its local code lies, as its command spells that. Of an extension: its path in an archive or repository."""
    entry: Setup | None = None
    """Where `target` is a client's config: its entry of this `name`."""
    flags: Setup = Setup()
    """What was given on the command line. Beside an `entry`, that only helps the sandbox to start the server."""
    hosts: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    profile: Profile | None = None
    """What it may reach when the guard confines it."""
    decision: Decision | None = None
    findings: tuple[KnownFinding, ...] = ()
    listed: Literal["live", "source", "file", "none"]
    surface: dict[Section, dict[str, Item]] = {}
    dependencies: dict[str, str] | None = None
    """The versions of each package, as `{"npm:zod": "3.25.76 4.1.5"}`. None where they could not be resolved."""
    release_day_dependencies: dict[str, str] | None = None
    """The same for those that `surface` was listed with, where the server would not list with `dependencies`."""
    sinks: dict[str, tuple[str, ...]] = {}
    """By tool, what its source reaches. The guard judges effects by it, and it is never compared."""
    outline: Outline | None = None
    """The sinks and guards of its code, to explain a later change. It is never drift by itself."""
    files: dict[str, str] = {}
    """The short digest of each file of local code, so that a check can name the ones that changed."""

    @property
    def setup(self) -> Setup:
        return self.entry or self.flags

    @property
    def is_refused(self) -> bool:
        return bool(self.decision and self.decision.outcome == "refused")

    @property
    def is_signed(self) -> bool:
        return bool(self.decision and self.decision.proof)

    @property
    def tools(self) -> dict[str, Item]:
        return self.surface.get("tools", {})


class Lock(_Stored, frozen=True):
    schema: int
    servers: tuple[Pin, ...]
    extensions: tuple[Pin, ...] | None = None
    """None where none was ever pinned, so that the lock says nothing of them."""
    superseded: tuple[Pin, ...] = ()
    """Pins that others have replaced, and whose decisions still count."""

    @property
    def pins(self) -> tuple[Pin, ...]:
        return (*self.servers, *(self.extensions or ()), *self.superseded)
