"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark.model import Surface
from vetmark.model._capabilities import ToolProfile


@dataclass(frozen=True)
class Tools:
    surface: Surface
    profiles: Sequence[ToolProfile]


FACTS = (Tools,)
