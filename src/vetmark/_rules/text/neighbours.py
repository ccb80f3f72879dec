"""The tools of all the servers that share a client, indexed so that no tool is compared with every other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from vetmark._surface.text.lookalikes import skeleton
from vetmark.model import Surface

_SHORTEST_TO_MISTYPE = 8
_LONGEST_NAME = 128
_MOST_KEPT = 4
"""Tools kept under one key. One example of a clash is enough, and a hostile list can have thousands."""


class Offer(msgspec.Struct, frozen=True):
    server: int
    name: str
    description: object


class Neighbours:
    def __init__(self, servers: Sequence[tuple[str, Surface]]) -> None:
        self.server_names = [name for name, _ in servers]
        self.by_name: dict[str, list[Offer]] = defaultdict(list)
        self._by_look: dict[bytes, list[Offer]] = defaultdict(list)
        self._by_typo: dict[str, list[Offer]] = defaultdict(list)
        for server, (_, surface) in enumerate(servers):
            for tool in surface.tools:
                self._add(Offer(server, tool["name"], tool.get("description")))

    def _add(self, offer: Offer) -> None:
        same_name = self.by_name[offer.name]
        if not same_name:
            _keep(self._by_look[skeleton(offer.name)], offer)
            for typo in self._typos(offer.name):
                _keep(self._by_typo[typo], offer)
        if not same_name or all(each.description != offer.description for each in same_name):
            _keep(same_name, offer)

    def description_of(self, name: str) -> object:
        return self.by_name[name][0].description

    def may_clash(self, name: str) -> bool:
        return len(self.server_names) > 1 or len(self.by_name[name]) > 1 or len(self._by_look[skeleton(name)]) > 1

    def looking_like(self, name: str) -> list[Offer]:
        return [each for each in self._by_look.get(skeleton(name), ()) if each.name != name]

    def one_typo_from(self, name: str) -> Iterator[Offer]:
        """Tools whose name has one letter more, fewer, changed or moved."""
        return (each for typo in self._typos(name) for each in self._by_typo.get(typo, ()) if each.name != name)

    def _typos(self, name: str) -> list[str]:
        if len(self.server_names) < 2 or not _SHORTEST_TO_MISTYPE <= len(name) <= _LONGEST_NAME:
            return []
        return [name, *(name[:at] + name[at + 1 :] for at in range(len(name)))]


def _keep(offers: list[Offer], offer: Offer) -> None:
    if len(offers) < _MOST_KEPT:
        offers.append(offer)
