"""The fewest tools whose removal or confirmation breaks every flow."""

from vetmark._surface.flows.graph import Graph
from vetmark.model._flows import ToolRef


def fewest_breakers(graph: Graph) -> list[ToolRef]:
    """Exact, in linear time.

    If one entry is left, every sink that needs no other tool must go, and so must either all holders or all the
    outlets that depend on one. So only three sets can be smallest. A tie goes to the sinks, where a person who is
    asked to confirm can see the harm in the arguments.
    """
    outlets = graph.sinks.get("leak", [])
    alone = [each for harm, players in graph.sinks.items() if harm != "leak" for each in players]
    alone += [each for each in outlets if each.reads_what_it_sends]
    cuts = (alone + outlets, alone + graph.holders, graph.entries)
    return min((list(dict.fromkeys(player.ref for player in cut)) for cut in cuts), key=len)
