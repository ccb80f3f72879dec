from typing import Literal, get_args

from vetmark.model._base import Record

Check = Literal["tools", "text", "source", "advisories", "runtime", "auth"]
Status = Literal["done", "partial", "skipped", "failed"]

CHECKS: tuple[Check, ...] = get_args(Check)


class Coverage(Record, frozen=True):
    """How far one check got, and why it got no further."""

    check: Check
    status: Status
    reason: str = ""
    incomplete: bool = False
    """What it missed could hide a flaw, so the audit cannot pass."""
    tools: tuple[str, ...] = ()
    """Those that it did not get through, where it can tell."""
