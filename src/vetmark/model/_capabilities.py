from typing import Literal

from vetmark.model._base import Record

Effect = Literal["read", "write", "execute"]


class Capability(Record, frozen=True, kw_only=True):
    """What one call of a tool can do with the worst ordinary arguments, the server being honest."""

    effect: Effect
    irreversible: bool = False
    ingress: bool = False
    private: bool = False
    egress: bool = False
    basis: str = ""
    unwanted_call: str = ""
    """What one unwanted call would do, in a sentence."""
