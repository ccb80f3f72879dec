"""Names each tool that can stand in for a step, once, so that output grows with the tools and not their pairs."""

from collections.abc import Sequence

import msgspec

from vetmark._surface.flows.graph import Graph, Player
from vetmark.model._flows import Flow, FlowStep, Role, ToolRef


def with_alternatives(flows: Sequence[Flow], graph: Graph) -> list[Flow]:
    steps = [list(flow.steps) for flow in flows]
    _share_out(graph.entries, "entry", steps)
    _share_out(graph.holders, "collect", steps)
    for harm, players in graph.sinks.items():
        _share_out(players, "sink", [each for flow, each in zip(flows, steps, strict=True) if flow.harm == harm])
    return [msgspec.structs.replace(flow, steps=tuple(each)) for flow, each in zip(flows, steps, strict=True)]


def _share_out(players: Sequence[Player], role: Role, chains: Sequence[list[FlowStep]]) -> None:
    """A tool goes to the first step that its own server takes in this role, or else to the first of all."""
    places: dict[str, tuple[list[FlowStep], int]] = {}
    shown = set()
    for chain in chains:
        for at, step in enumerate(chain):
            if step.role == role:
                places.setdefault(step.server, (chain, at))
                shown.add(ToolRef(step.server, step.tool))
    others: dict[str, list[ToolRef]] = {server: [] for server in places}
    for ref in dict.fromkeys(player.ref for player in players):
        if ref not in shown:
            others[ref.server if ref.server in places else next(iter(places))].append(ref)
    for server, (chain, at) in places.items():
        chain[at] = msgspec.structs.replace(chain[at], alternatives=tuple(others[server]))
