"""Picks the few chains that stand for all of a graph's."""

from itertools import islice
from typing import NamedTuple

from vetmark._surface.flows.graph import Graph, Player, best_of_each_server
from vetmark.model._flows import Harm, Priority

MOST_FOR_A_HARM = 5
_PRIORITIES: tuple[Priority, ...] = ("high", "medium", "low")
_EASY, _GRAVE, _SLIGHT = 7, 6, 3
# Data on a server that the chain already uses needs no guess at what else is installed.
_NEARBY = 1.5


class Chain(NamedTuple):
    harm: Harm
    entry: Player
    holder: Player | None
    sink: Player

    @property
    def loss(self) -> float:
        """From 1 to 10. A leak is as bad as its weaker half: the data, or the way out."""
        held = self.holder.stake if self.holder else self.sink.profile.held if self.harm == "leak" else None
        weight = self.sink.stake.weight
        return min(held.weight, weight) + max(held.weight, weight) / 100 if held else weight

    @property
    def priority(self) -> Priority:
        if self.entry.stake.weight <= _SLIGHT or int(self.loss) <= _SLIGHT:
            return "low"
        return "high" if self.entry.stake.weight >= _EASY and int(self.loss) > _GRAVE else "medium"


def chains_of(graph: Graph) -> list[Chain]:
    """Worst first."""
    entries = list(islice(best_of_each_server(graph.entries).values(), MOST_FOR_A_HARM))
    holders = best_of_each_server(graph.holders)
    chains = []
    for harm, players in graph.sinks.items():
        sinks = list(islice(best_of_each_server(players).values(), MOST_FOR_A_HARM))
        chains += _varied(
            [Chain(harm, entry, _holder(harm, entry, sink, holders), sink) for sink in sinks for entry in entries]
        )
    return sorted(chains, key=_worst_first)


def _worst_first(chain: Chain) -> tuple[int, float]:
    return _PRIORITIES.index(chain.priority), -chain.entry.stake.weight * chain.loss


def _holder(harm: Harm, entry: Player, sink: Player, holders: dict[str, Player]) -> Player | None:
    if harm != "leak" or sink.reads_what_it_sends:
        return None
    nearby = [holders[each.ref.server] for each in (entry, sink) if each.ref.server in holders]
    best = next(iter(holders.values()))
    return max([*nearby, best], key=lambda each: each.stake.weight + _NEARBY * (each in nearby))


def _varied(chains: list[Chain]) -> list[Chain]:
    """The best entry with the best sink, then the chains that bring in the most servers not yet shown."""
    chosen, rest = chains[:1], sorted(chains[1:], key=_worst_first)
    while rest and len(chosen) < MOST_FOR_A_HARM:
        entries = {chain.entry.ref.server for chain in chosen}
        sinks = {chain.sink.ref.server for chain in chosen}
        news = [(chain.entry.ref.server not in entries) + (chain.sink.ref.server not in sinks) for chain in rest]
        chosen.append(rest.pop(news.index(max(news))))
    return chosen
