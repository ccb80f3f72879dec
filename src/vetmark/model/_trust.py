"""What a trust trail holds. Internal in Python, but the files' format is kept: docs/formats.md describes it."""

from typing import Literal

from vetmark.model._base import JsonObject, Record
from vetmark.model._verdict import Outcome

TRAIL_SCHEMA = 2
RFC3161, EAS = "rfc3161", "eas"


class SignedDecision(Record, frozen=True, kw_only=True, omit_defaults=True):
    outcome: Literal["approved", "refused"]
    reviewer: str
    date: str
    expires: str | None = None


class SignedFinding(Record, frozen=True, kw_only=True):
    rule: str
    severity: str
    proof: str
    message: str
    location: str
    fingerprint: str


class Assessment(Record, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """The subject of a credential: one audit of one server."""

    id: str
    """The server's purl with no version, or its URL."""
    server_did: str | None = None
    version: str | None = None
    commit: str | None = None
    artifact_sha256: str | None = None
    surface_sha256: str
    surface_origin: str
    tools: dict[str, str]
    """A short digest of each, so that two records show what changed."""
    score: int | None
    coverage: dict[str, str]
    finding_counts: dict[str, int]
    scanner: str
    decision: SignedDecision | None = None
    findings: tuple[SignedFinding, ...] = ()


class TrailEntry(Record, frozen=True, kw_only=True, rename="camel"):
    """The fields of a credential that Vetmark reads."""

    trail_schema: int
    sequence: int
    previous: str | None
    """The SHA-256 of the entry before it, with its proof."""
    issuer: str
    valid_from: str
    credential_subject: Assessment


class Anchor(Record, frozen=True, kw_only=True):
    """Proof that an entry, and so all before it, existed at some time."""

    kind: str
    """`rfc3161` or `eas`. A reader reports a kind that it does not know as not checked."""
    entry: int
    authority: str
    proof: str
    """In base64. Empty where a chain holds it."""


class Head(Record, frozen=True, kw_only=True, rename="camel"):
    """An issuer's word that a trail ended here at some time. A trail cut at its end is still a valid chain."""

    server: str
    length: int
    first: str | None = None
    """The SHA-256 of entry 1, which tells this trail from others of the server where the head stands alone."""
    newest: str | None
    """The SHA-256 of the last entry, with its proof."""
    issuer: str
    valid_from: str


class Index(Record, frozen=True, kw_only=True):
    """Stands in for a folder listing, which a web host may not give. Only its head is signed, and believed."""

    schema: int
    server: str
    entries: int
    anchors: tuple[Anchor, ...] = ()
    head: JsonObject | None = None


class AnchorCheck(Record, frozen=True, kw_only=True):
    entry: int
    authority: str
    time: str | None = None
    """Only where it was verified."""
    unchecked: str = ""

    @classmethod
    def not_checked(cls, anchor: Anchor, reason: str) -> "AnchorCheck":
        return cls(entry=anchor.entry, authority=anchor.authority, unchecked=reason)


class ChainAccess(Record, frozen=True):
    """The node and the contract that the user names."""

    url: str
    contract: str | None = None


class ChainCheck(Record, frozen=True, kw_only=True):
    """What a chain holds of its auditors' word on where a trail ends."""

    network: str = ""
    attested: int | None = None
    """The last entry that one of them attested."""
    first_block: int = 0
    """Where the search began."""
    unchecked: str = ""


class History(Record, frozen=True, kw_only=True):
    """A trail whose signatures and chain hold."""

    server: str
    entries: tuple[TrailEntry, ...]
    anchors: tuple[AnchorCheck, ...] = ()
    head: Head | None = None
    """None where no signed head names the last entry, so that the trail's end is unproved."""
    chain: ChainCheck | None = None
    """None where no chain was asked."""

    @property
    def outcome(self) -> Outcome:
        return "incomplete" if any(each and each.unchecked for each in (*self.anchors, self.chain)) else "pass"
