"""The events of a case's ledger. Internal in Python, but the file's format is kept: docs/formats.md describes it."""

from typing import Literal, get_args

from vetmark.model._base import JsonObject, Record
from vetmark.model._findings import Severity

LEDGER_SCHEMA = 1

Phase = Literal["recon", "static", "dynamic", "synthesis"]
Origin = Literal["scanner", "ai", "auditor"]
DisclosureState = Literal["unreported", "reported", "acknowledged", "fixed", "public"]
RunStatus = Literal["reproduced", "not-reproduced", "not-run"]

PHASES: tuple[Phase, ...] = get_args(Phase)


class _Stored(Record, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A field that is not known is refused, as it might change what the case says."""


class _Event(_Stored, frozen=True, tag_field="type"):
    """A field that names evidence holds its SHA-256."""


class Citation(_Stored, frozen=True, kw_only=True):
    """A quote at a line of the pinned source, or at a JSON pointer into the pinned surface."""

    quote: str
    file: str | None = None
    line: int | None = None
    pointer: str | None = None

    @property
    def place(self) -> str:
        return self.pointer or f"{self.file}:{self.line}"


class Rating(_Stored, frozen=True, kw_only=True):
    """It holds no number: the score is always computed from the vector."""

    category: str
    vector: str
    justifications: dict[str, str]
    note: str


class Recon(_Stored, frozen=True, kw_only=True):
    transport: str
    auth_model: str
    remarks: str = ""


class Opened(_Event, frozen=True, kw_only=True, tag="opened"):
    name: str
    target: str
    sha256: str | None
    report: str
    """Evidence: the scanner's JSON report."""
    source: str | None
    """Evidence: a zip of the audited files."""
    archive: str | None = None
    """Evidence: the archive, where that was the target."""
    run_from: JsonObject
    recon: Recon
    dependencies: dict[str, str] | None


class AiStep(_Event, frozen=True, kw_only=True, tag="ai-step"):
    model: str
    via: Literal["draft", "serve"]
    phase: Phase
    prompt: str
    output: str
    """Evidence, as is `prompt`."""
    went_to: str
    tokens: int = 0


class ReconDrafted(_Event, frozen=True, kw_only=True, tag="recon-drafted"):
    by: str
    recon: Recon


class Claimed(_Event, frozen=True, kw_only=True, tag="claimed"):
    claim: str
    origin: Origin
    by: str
    phase: Phase
    title: str
    mechanism: str
    category: str | None = None
    tools: tuple[str, ...] = ()
    citation: Citation | None = None
    citation_problem: str = ""
    """Why the citation does not hold. It is kept all the same, as it measures whoever gave it."""
    guessed_severity: Severity | None = None


class Cited(_Event, frozen=True, kw_only=True, tag="cited"):
    claim: str
    by: str
    citation: Citation


class PocProposed(_Event, frozen=True, kw_only=True, tag="poc-proposed"):
    claim: str
    by: str
    poc: str


class Ran(_Event, frozen=True, kw_only=True, tag="ran"):
    claim: str
    by: str
    status: RunStatus
    summary: str
    evidence: str
    """The proof of concept, the exchange and the observations."""


class RatingProposed(_Event, frozen=True, kw_only=True, tag="rating-proposed"):
    claim: str
    by: str
    rating: Rating
    guessed_severity: Severity | None = None


class GatePassed(_Event, frozen=True, kw_only=True, tag="gate-passed"):
    phase: Phase
    claim: str | None
    by: str
    scripted: bool
    evidence: tuple[str, ...]
    recon: Recon | None = None
    rating: Rating | None = None


class Rejected(_Event, frozen=True, kw_only=True, tag="rejected"):
    claim: str
    by: str
    scripted: bool
    reason: str
    duplicate_of: str | None = None


class Disclosed(_Event, frozen=True, kw_only=True, tag="disclosed"):
    claim: str
    by: str
    state: DisclosureState
    date: str
    days: int | None = None
    """How long the maintainer has, from the report."""


Event = (
    Opened
    | AiStep
    | ReconDrafted
    | Claimed
    | Cited
    | PocProposed
    | Ran
    | RatingProposed
    | GatePassed
    | Rejected
    | Disclosed
)


class LedgerEntry(_Stored, frozen=True, kw_only=True):
    schema: int
    number: int
    previous: str | None
    at: str
    event: Event
    sha256: str
