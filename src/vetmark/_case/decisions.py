"""What only the auditor does: claim, cite, pass a gate, reject and disclose."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from vetmark._case.case import Case
from vetmark._case.citations import citation_problem
from vetmark.errors import InputError, RefusedError
from vetmark.model._ledger import (
    Citation,
    Cited,
    Claimed,
    Disclosed,
    DisclosureState,
    GatePassed,
    Phase,
    Rating,
    Recon,
    Rejected,
)


class Auditor(NamedTuple):
    name: str
    scripted: bool
    """No person confirmed it at a terminal."""


def add_claim(case: Case, draft: Claimed) -> str:
    """Gives its id. The auditor's wrong quote is a slip to mend, where an AI's is a result to keep."""
    _require_sound(case, draft.citation)
    with case.recording() as add:
        add(msgspec.structs.replace(draft, claim=(name := case.state.next_id)))
    return name


def cite(case: Case, name: str, citation: Citation, by: str) -> None:
    _require_sound(case, citation)
    case.record(Cited(claim=case.state.claim(name).id, by=by, citation=citation))


def pass_gate(
    case: Case,
    phase: Phase,
    name: str | None,
    auditor: Auditor,
    recon: Recon | None = None,
    rating: Rating | None = None,
) -> None:
    """On the evidence in `case.state`, which is what the auditor was shown."""
    evidence = case.state.evidence_for(phase, name)
    for sha256 in evidence:
        case.evidence.get(sha256)
    claim = case.state.claim(name) if name else None
    shown = claim.citation if claim else None
    _require_sound(case, shown)
    with case.recording() as add:
        if claim and case.state.claim(name).citation != shown:
            raise RefusedError("the citation changed while you looked at it; look again")
        add(
            GatePassed(
                phase=phase,
                claim=claim.id if claim else None,
                by=auditor.name,
                scripted=auditor.scripted,
                evidence=evidence,
                recon=(recon or case.state.recon) if phase == "recon" else None,
                rating=rating if phase == "synthesis" else None,
            )
        )


def reject(case: Case, name: str, auditor: Auditor, reason: str, duplicate_of: str | None = None) -> None:
    original = case.state.claim(duplicate_of).id if duplicate_of else None
    reason = reason or (f"the same flaw as {original}" if original else "")
    claim = case.state.claim(name).id
    case.record(Rejected(claim=claim, by=auditor.name, scripted=auditor.scripted, reason=reason, duplicate_of=original))


def disclose(case: Case, names: Sequence[str], by: str, state: DisclosureState, day: date, days: int | None) -> None:
    if day > date.today():
        raise InputError(f"{day} is in the future")
    case.record(
        *(Disclosed(claim=case.state.claim(name).id, by=by, state=state, date=str(day), days=days) for name in names)
    )


def _require_sound(case: Case, citation: Citation | None) -> None:
    if citation and (problem := citation_problem(citation, case.source, case.server.surface)):
        raise RefusedError(f"the citation does not hold: {problem}")
