from typing import Literal

from vetmark.model._base import Record

Band = Literal["green", "yellow", "red"]


def band_of(value: int) -> Band:
    return "green" if value > 80 else "yellow" if value >= 60 else "red"


class Deduction(Record, frozen=True, kw_only=True):
    """Points lost in one category, or to the cap that a severe finding sets. `value` is 100 less all of them."""

    category: str
    points: int
    reason: str
    fingerprints: tuple[str, ...] = ()


class Score(Record, frozen=True, kw_only=True):
    """Trust from 0 to 100. `value` is None where it is withheld, and `reason` says why, or what it leaves out."""

    value: int | None = None
    band: Band | None = None
    deductions: tuple[Deduction, ...] = ()
    reason: str = ""
