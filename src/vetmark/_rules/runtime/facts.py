"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark.model import Surface
from vetmark.model._observations import Expectations, Observed
from vetmark.model._probing import Relisting


@dataclass(frozen=True)
class Behaviour:
    """What was seen in each sandbox, and what the server could be expected to do."""

    observed: Sequence[Observed]
    expected: Expectations


@dataclass(frozen=True)
class FailedListing:
    """Of the attempt that got furthest."""

    observed: Sequence[Observed]
    error: str
    wants_login: bool


@dataclass(frozen=True)
class Listings:
    first: Surface
    later: Sequence[Relisting]


FACTS = (Behaviour, FailedListing, Listings)
