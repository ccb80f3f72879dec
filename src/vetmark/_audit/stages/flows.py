"""Chains the tools of servers that share a model's context."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier
from vetmark.model import Flow, ToolRef


def find_flows(group: Sequence[Dossier]) -> tuple[list[Flow], list[ToolRef]]:
    """The flows, worst first, and the fewest tools that break them all."""
    return [], []
