from vetmark.model._base import Record
from vetmark.model._coverage import Check
from vetmark.model._findings import Severity


class Policy(Record, frozen=True, kw_only=True):
    """What fails a run."""

    fail_on: Severity = "high"
    fail_on_score_below: int | None = None
    fail_on_flow: bool = False
    require: tuple[Check, ...] = ()
