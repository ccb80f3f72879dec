"""Injection flows: how text that an outsider plants could chain the tools of servers that share a model's context."""

from collections.abc import Mapping, Sequence

from vetmark._surface.flows.alternatives import with_alternatives
from vetmark._surface.flows.breakers import fewest_breakers
from vetmark._surface.flows.bridges import Suppliers
from vetmark._surface.flows.chains import chains_of
from vetmark._surface.flows.graph import graph_of
from vetmark._surface.flows.hypothesis import flow_of
from vetmark._surface.flows.steps import steps_of
from vetmark.model._capabilities import ToolProfile
from vetmark.model._flows import Flow, ToolRef


def flows_among(servers: Mapping[str, Sequence[ToolProfile]]) -> tuple[list[Flow], list[ToolRef]]:
    """The flows, worst first, and the fewest tools that break them all."""
    graph = graph_of(servers)
    suppliers = Suppliers(servers)
    flows = [flow_of(chain, steps_of(chain, graph, suppliers)) for chain in chains_of(graph)]
    return with_alternatives(flows, graph), fewest_breakers(graph)
