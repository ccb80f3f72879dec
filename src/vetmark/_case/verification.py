"""Checks a case's evidence and citations again. Opening it has already checked the ledger's chain and rules."""

from collections.abc import Iterator
from typing import NamedTuple

from vetmark._case.case import Case
from vetmark._case.citations import citation_problem
from vetmark._case.reproducing import RunEvidence
from vetmark.errors import RefusedError
from vetmark.model._ledger import AiStep, Event, GatePassed, Opened, PocProposed, Ran


class Verified(NamedTuple):
    evidence: int
    citations: int


def verify_case(case: Case) -> Verified:
    """Raises RefusedError at the first thing that does not hold."""
    stored = {sha256 for entry in case.entries for sha256 in _evidence_of(entry.event)}
    for sha256 in sorted(stored):
        case.evidence.get(sha256)
    claims = case.state.claims.values()
    for claim in claims:
        if claim.citation and (problem := citation_problem(claim.citation, case.source, case.server.surface)):
            raise RefusedError(f"the citation of {claim.id} does not hold: {problem}")
        if claim.run and case.evidence.get_json(claim.run.evidence, RunEvidence).outcome.status != claim.run.status:
            raise RefusedError(f"the ledger says that {claim.id} was {claim.run.status}, and its evidence does not")
    return Verified(len(stored), sum(claim.citation is not None for claim in claims))


def _evidence_of(event: Event) -> Iterator[str]:
    if isinstance(event, Opened):
        yield from filter(None, (event.report, event.source, event.archive))
    elif isinstance(event, AiStep):
        yield from (event.prompt, event.output)
    elif isinstance(event, PocProposed):
        yield event.poc
    elif isinstance(event, Ran):
        yield event.evidence
    elif isinstance(event, GatePassed):
        yield from event.evidence
