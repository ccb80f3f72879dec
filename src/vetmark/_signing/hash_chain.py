"""The order of a case's ledger and of a trust trail: each entry has its number, and the hash of the one before."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple, Protocol


class Hashed(Protocol):
    @property
    def sha256(self) -> str: ...


class Position(NamedTuple):
    number: int
    previous: str | None


def next_position(chain: Sequence[Hashed]) -> Position:
    return Position(len(chain) + 1, chain[-1].sha256 if chain else None)


def check_position(claimed: Position, chain: Sequence[Hashed]) -> None:
    """Raises ValueError unless an entry that claims this position comes next."""
    expected = next_position(chain)
    if claimed.number != expected.number:
        raise ValueError(f"it does not follow, being entry {claimed.number}: entries were reordered or removed")
    if claimed.previous != expected.previous:
        raise ValueError("it does not follow the one before it, but another entry")


def time_stamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
