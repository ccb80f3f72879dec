"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark.model._auth import Discovery, Trial


@dataclass(frozen=True)
class Authorization:
    discovery: Discovery
    """What ordinary requests showed."""
    trials: Sequence[Trial] = ()
    """What the active checks showed."""
    in_config: bool = False
    """The rules on configs have judged its URL already."""


FACTS = (Authorization,)
