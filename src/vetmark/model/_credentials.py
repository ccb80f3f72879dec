"""What a server's credentials reach, and how to give it less. Internal."""

from vetmark.model._base import Record

UNKNOWN = "unknown"


class Credential(Record, frozen=True, kw_only=True):
    """A row of the credential table. Each cell is a phrase, or `UNKNOWN`."""

    names: tuple[str, ...]
    service: str = UNKNOWN
    asks_for: str = UNKNOWN
    minimum: str = UNKNOWN
    gap: str = UNKNOWN
    personal: bool = False
    """The configured value is of a kind that carries a person's whole account."""


class Narrowing(Record, frozen=True, kw_only=True):
    """One change of configuration that takes reach away."""

    change: str
    """What to write, such as `add --read-only`."""
    effect: str
    arguments: tuple[str, ...] = ()
    settings: dict[str, str] = {}
    """With `arguments`, what to add in order to try it. Both are empty where the user has to choose a value."""
    verified: str = ""
    """What listing again showed."""
