from vetmark.model._base import Record


class Deduction(Record, frozen=True, kw_only=True):
    category: str
    points: int
    reason: str
    fingerprints: tuple[str, ...] = ()


class Score(Record, frozen=True, kw_only=True):
    """Trust from 0 to 100. `value` is None where it is withheld, and `reason` says why."""

    value: int | None = None
    deductions: tuple[Deduction, ...] = ()
    reason: str = ""
