"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark._targets.entry import ConfiguredServer
from vetmark.model import Evidence, Flow
from vetmark.model._extension import Extension


@dataclass(frozen=True)
class UnaskedChain:
    flow: Flow
    quotes: Sequence[Evidence]
    """The settings that let each step run, the last step's last."""


FACTS = (ConfiguredServer, Extension, UnaskedChain)
