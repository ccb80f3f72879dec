from typing import Literal

from vetmark.model._base import Record

Outcome = Literal["pass", "fail", "incomplete"]


class Verdict(Record, frozen=True):
    """Whether the policy holds. `incomplete` means that nothing failed, but too little was seen to call it a pass."""

    outcome: Outcome
    reasons: tuple[str, ...] = ()
