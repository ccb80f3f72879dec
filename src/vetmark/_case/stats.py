"""Measures the instruments: each model and the scanner, against what the auditor confirmed."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from vetmark._case.opening import SCANNER
from vetmark._case.state import CLOSED, Claim, State, first_guesses
from vetmark._case.vectors import score_of
from vetmark.model._case import GuessErrors, Rate, Stats, StatsRow
from vetmark.model._ledger import Origin

_BANDS = {"none": 0, "info": 0, "low": 1, "medium": 2, "high": 3, "critical": 4}
_Z = 1.959964

Instrument = tuple[Origin, str]


class _Flaw(NamedTuple):
    """A claim with its duplicates."""

    claim: Claim
    alike: list[Claim]
    could_see: set[Instrument]
    """The instruments that were set to look at its case."""

    @property
    def outcome(self) -> str:
        return self.claim.state if self.claim.state in (*CLOSED, "lead") else "open"

    @property
    def raised_by(self) -> set[Instrument]:
        return {(each.raised.origin, each.raised.by) for each in self.alike}


def measure(cases: Sequence[State]) -> Stats:
    flaws = [flaw for state in cases for flaw in _flaws(state)]
    outcomes = Counter(flaw.outcome for flaw in flaws)
    instruments = sorted({instrument for state in cases for instrument in _instruments(state)})

    def has_ai(instruments: set[Instrument]) -> bool:
        return any(origin == "ai" for origin, _ in instruments)

    return Stats(
        cases=len(cases),
        confirmed=outcomes["confirmed"],
        rejected=outcomes["rejected"],
        leads=outcomes["lead"],
        open=outcomes["open"],
        not_run=sum(flaw.claim.state == "not-run" for flaw in flaws),
        ai_false_positives=sum(flaw.outcome == "rejected" and has_ai(flaw.raised_by) for flaw in flaws),
        ai_misses=sum(f.outcome == "confirmed" and has_ai(f.could_see) and not has_ai(f.raised_by) for f in flaws),
        scripted_decisions=sum(state.scripted_decisions for state in cases),
        rows=tuple(row for instrument in instruments for row in _rows(instrument, flaws)),
        severity_errors=tuple(_severity_errors(flaws)),
    )


def wilson(hits: int, total: int) -> Rate:
    if not total:
        return Rate(hits=0, total=0, value=None, low=None, high=None)
    share, weight = hits / total, _Z**2 / total
    middle = (share + weight / 2) / (1 + weight)
    spread = math.sqrt(share * (1 - share) * weight + weight**2 / 4) / (1 + weight)
    return Rate(
        hits=hits,
        total=total,
        value=round(share, 4),
        low=abs(round(middle - spread, 4)),
        high=round(middle + spread, 4),
    )


def _instruments(state: State) -> set[Instrument]:
    """A model that only drafted a vector was never asked to find anything, and has missed nothing."""
    looked = {step.model for step in state.ai_steps if step.phase == "static"}
    looked |= {claim.raised.by for claim in state.claims.values() if claim.raised.origin == "ai"}
    models: set[Instrument] = {("ai", model) for model in looked}
    return models | {("scanner", SCANNER)}


def _flaws(state: State) -> Iterator[_Flaw]:
    instruments = _instruments(state)
    for claim in state.claims.values():
        if claim.state != "duplicate":
            yield _Flaw(claim, state.same_flaw(claim), instruments)


def _rows(instrument: Instrument, flaws: Sequence[_Flaw]) -> Iterator[StatsRow]:
    own = [flaw for flaw in flaws if instrument in flaw.raised_by]
    missed = [f for f in flaws if f.outcome == "confirmed" and instrument in f.could_see - f.raised_by]
    groupings: dict[Literal["all", "phase", "category"], Callable[[_Flaw], str]] = {
        "all": lambda _: "all",
        "phase": lambda flaw: flaw.claim.raised.phase,
        "category": lambda flaw: flaw.claim.category or "none",
    }
    for by, group_of in groupings.items():
        for group in ["all"] if by == "all" else sorted(set(map(group_of, own + missed))):
            counts = Counter(flaw.outcome for flaw in own if group_of(flaw) == group)
            misses = sum(group_of(flaw) == group for flaw in missed)
            yield StatsRow(
                origin=instrument[0],
                instrument=instrument[1],
                by=by,
                group=group,
                confirmed=counts["confirmed"],
                rejected=counts["rejected"],
                leads=counts["lead"],
                open=counts["open"],
                misses=misses,
                precision=wilson(counts["confirmed"], counts["confirmed"] + counts["rejected"]),
                recall=wilson(counts["confirmed"], counts["confirmed"] + misses),
            )


def _severity_errors(flaws: Sequence[_Flaw]) -> Iterator[GuessErrors]:
    errors: dict[str, list[int]] = {}
    for flaw in flaws:
        if rating := flaw.claim.rating:
            truth = _BANDS[score_of(rating.vector).band.lower()]
            for by, guess in first_guesses(flaw.alike).items():
                errors.setdefault(by, []).append(_BANDS[guess] - truth)
    for by, each in sorted(errors.items()):
        yield GuessErrors(
            instrument=by,
            by_bands_too_high=dict(sorted(Counter(each).items())),
            mean_error=round(fmean(each), 2),
            mean_absolute_error=round(fmean(map(abs, each)), 2),
        )
