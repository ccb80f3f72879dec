"""Derives a case from its ledger. The same rules admit a new event and replay an old one, so no path skips a gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from vetmark._case.vectors import check_rating
from vetmark.errors import InputError, RefusedError
from vetmark.model._case import ClaimState
from vetmark.model._ledger import (
    PHASES,
    AiStep,
    Citation,
    Cited,
    Claimed,
    Disclosed,
    GatePassed,
    LedgerEntry,
    Opened,
    Phase,
    PocProposed,
    Ran,
    Rating,
    RatingProposed,
    Recon,
    ReconDrafted,
    Rejected,
)

USUAL_DAYS = 90
"""How long a maintainer has, from the report."""

CLOSED: tuple[ClaimState, ...] = ("confirmed", "rejected", "duplicate")

WAITS_FOR: dict[ClaimState, str] = {
    "lead": "a citation that holds: case claim --cite {id}, or case reject {id}",
    "cited": "you to confirm the cited code: case gate static {id}",
    "to-reproduce": "a proof of concept: case reproduce {id}",
    "not-run": "a sandbox in which it can be run: case reproduce {id}",
    "not-reproduced": "a better proof of concept, or case reject {id}",
    "reproduced": "you to confirm the run: case gate dynamic {id}",
    "to-rate": "its category and vector: case gate synthesis {id}",
}
_READY_FOR: dict[Phase, ClaimState] = {"static": "cited", "dynamic": "reproduced", "synthesis": "to-rate"}


class Gate(NamedTuple):
    passed: GatePassed
    at: str


@dataclass
class Claim:
    raised: Claimed
    citation: Citation | None
    """Only one that holds."""
    poc: PocProposed | None = None
    run: Ran | None = None
    proposals: list[RatingProposed] = field(default_factory=list)
    gates: dict[Phase, Gate] = field(default_factory=dict)
    rejection: Rejected | None = None
    rejected_at: str = ""
    duplicates: list["Claim"] = field(default_factory=list)
    disclosures: list[Disclosed] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.raised.claim

    @property
    def state(self) -> ClaimState:
        if self.rejection:
            return "duplicate" if self.rejection.duplicate_of else "rejected"
        if "synthesis" in self.gates:
            return "confirmed"
        if "dynamic" in self.gates:
            return "to-rate"
        if "static" in self.gates:
            return self.run.status if self.run else "to-reproduce"
        return "cited" if self.citation else "lead"

    @property
    def phase(self) -> Phase:
        """The one whose gate is next, or the last."""
        return PHASES[min(len(self.gates) + 1, len(PHASES) - 1)]

    @property
    def rating(self) -> Rating | None:
        return self.gates["synthesis"].passed.rating if self.state == "confirmed" else None

    @property
    def category(self) -> str | None:
        return self.rating.category if self.rating else self.raised.category


def first_guesses(claims: Sequence[Claim]) -> dict[str, str]:
    """The severity that each guesser first gave to any of them."""
    guesses: list[Claimed | RatingProposed] = []
    for claim in claims:
        guesses += [claim.raised, *claim.proposals]
    return {each.by: each.guessed_severity for each in reversed(guesses) if each.guessed_severity}


@dataclass
class State:
    opened: Opened
    recon_gate: Gate | None = None
    recon_drafts: list[ReconDrafted] = field(default_factory=list)
    claims: dict[str, Claim] = field(default_factory=dict)
    ai_steps: list[AiStep] = field(default_factory=list)
    scripted_decisions: int = 0

    @property
    def recon(self) -> Recon:
        return (self.recon_gate and self.recon_gate.passed.recon) or self.opened.recon

    @property
    def next_id(self) -> str:
        return f"C{len(self.claims) + 1}"

    def claim(self, name: str | None) -> Claim:
        if not (claim := self.claims.get(f"C{(name or '').upper().removeprefix('C')}")):
            raise InputError(f"the case has no claim {name}" if name else "name a claim: `case status` lists them")
        return claim

    def original(self, claim: Claim) -> Claim:
        while claim.rejection and claim.rejection.duplicate_of:
            claim = self.claims[claim.rejection.duplicate_of]
        return claim

    def same_flaw(self, claim: Claim) -> list[Claim]:
        """In the order in which they were raised."""
        alike = [self.original(claim)]
        for each in alike:
            alike += each.duplicates
        return sorted(alike, key=lambda each: int(each.id[1:]))

    def evidence_for(self, phase: Phase, name: str | None) -> tuple[str, ...]:
        """What a gate would be passed on. Raises RefusedError where it cannot be passed now."""
        pinned = (self.opened.report, *filter(None, [self.opened.source]))
        if phase == "recon":
            if name or self.recon_gate:
                raise RefusedError("the recon gate is passed once, for the whole case")
            return pinned
        self.require_recon()
        claim = self.claim(name)
        self.require(claim, f"pass the {phase} gate", _READY_FOR[phase])
        return (claim.run.evidence,) if claim.run else pinned

    def require_recon(self) -> None:
        if not self.recon_gate:
            raise RefusedError("the recon gate comes first: case gate recon")

    def require_runnable(self, claim: Claim) -> None:
        self.require(claim, "be reproduced", "to-reproduce", "not-run", "not-reproduced", "reproduced")

    @staticmethod
    def require(claim: Claim, action: str, *states: ClaimState) -> None:
        if claim.state not in states:
            why = f"it waits for {WAITS_FOR[claim.state]}" if claim.state in WAITS_FOR else f"it is {claim.state}"
            raise RefusedError(f"{claim.id} cannot {action}: {why.format(id=claim.id)}")

    def apply(self, entry: LedgerEntry) -> None:
        event = entry.event
        if isinstance(event, Opened):
            raise RefusedError("a case is opened once")
        if isinstance(event, AiStep):
            self.ai_steps.append(event)
        elif isinstance(event, ReconDrafted):
            self.recon_drafts.append(event)
        elif isinstance(event, Claimed):
            if event.claim != self.next_id:
                raise RefusedError(f"the next claim is {self.next_id}, not {event.claim}")
            self.claims[event.claim] = Claim(event, None if event.citation_problem else event.citation)
        elif isinstance(event, GatePassed):
            self._pass_gate(Gate(event, entry.at))
        elif isinstance(event, Rejected):
            self._reject(event, entry.at)
        else:
            self._add_to(self.claim(event.claim), event)

    def _add_to(self, claim: Claim, event: Cited | PocProposed | Ran | RatingProposed | Disclosed) -> None:
        if isinstance(event, Cited):
            self.require(claim, "take another citation", "lead", "cited")
            claim.citation = event.citation
        elif isinstance(event, Ran):
            self.require_runnable(claim)
            claim.run = event
        elif isinstance(event, Disclosed):
            self.require(claim, "be disclosed", "confirmed")
            _require_deadline(event)
            claim.disclosures.append(event)
        elif isinstance(event, PocProposed):
            claim.poc = event
        else:
            claim.proposals.append(event)

    def _pass_gate(self, gate: Gate) -> None:
        event = gate.passed
        if event.evidence != self.evidence_for(event.phase, event.claim):
            raise RefusedError("the evidence changed while you looked at it; look again")
        _require_text(event.by, "a gate needs the name of who passes it")
        if event.phase == "synthesis":
            if not event.rating:
                raise RefusedError("the synthesis gate needs a category and a vector")
            check_rating(event.rating)
        if event.phase == "recon":
            self.recon_gate = gate
        else:
            self.claim(event.claim).gates[event.phase] = gate
        self.scripted_decisions += event.scripted

    def _reject(self, event: Rejected, at: str) -> None:
        claim = self.claim(event.claim)
        self.require(claim, "be rejected", *WAITS_FOR, "confirmed")
        _require_text(event.by, "a rejection needs the name of who makes it")
        _require_text(event.reason, "a rejection needs a reason")
        if event.duplicate_of and self.original(self.claim(event.duplicate_of)) is claim:
            raise RefusedError(f"{claim.id} cannot be a duplicate of itself")
        claim.rejection, claim.rejected_at = event, at
        if event.duplicate_of:
            self.claim(event.duplicate_of).duplicates.append(claim)
        self.scripted_decisions += event.scripted


def _require_deadline(event: Disclosed) -> None:
    try:
        date.fromisoformat(event.date) + timedelta(event.days or USUAL_DAYS)
    except (ValueError, OverflowError):
        raise InputError("a disclosure needs a date as YYYY-MM-DD, and a deadline that a calendar holds") from None


def _require_text(text: str, complaint: str) -> None:
    if not text.strip():
        raise InputError(complaint)
