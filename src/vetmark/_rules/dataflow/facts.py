"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark._code.flows.records import TaintFlow
from vetmark._code.flows.settings import Settings
from vetmark._code.source_maps import SourceMaps
from vetmark.model import Surface


@dataclass(frozen=True)
class Traced:
    flows: Sequence[TaintFlow]
    surface: Surface
    maps: SourceMaps
    settings: Settings


FACTS = (Traced,)
