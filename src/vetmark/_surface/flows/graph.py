"""Sorts a group's tools by the parts that they can play.

The model joins every tool to every other, so the graph is complete between parts and its edges are never listed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vetmark.model._capabilities import ParameterKind, Stake, ToolProfile
from vetmark.model._flows import Harm, ToolRef

_RUNS = {
    "shell": Stake(10, "run a command of the outsider's choice"),
    "code": Stake(9, "run the outsider's code"),
    "statement": Stake(7, "run a database statement of the outsider's choice"),
    "call": Stake(6, "call any operation of the service"),
}
_REPLACES_FILE = Stake(8, "overwrite a file, such as a shell profile or a client's config")
_SAVES_FILE = Stake(5, "save its output over a file of the outsider's choice")
_DESTROYS = {
    "pay": Stake(9, "move money"),
    "destroy": Stake(6, "delete or stop something of the outsider's choice"),
    "request": Stake(5, "change or delete data at any address in reach"),
    "overwrite": Stake(4, "replace stored data"),
}
_ROOMIEST = ("body", "content", "text", "message")


class Player(NamedTuple):
    """A tool in one part, and what it is worth there."""

    ref: ToolRef
    profile: ToolProfile
    stake: Stake

    def takes(self, *kinds: ParameterKind) -> tuple[str, ...]:
        """Its parameters of these kinds, in that order."""
        parameters = sorted(self.profile.parameters, key=lambda each: each.name not in _ROOMIEST)
        return tuple(dict.fromkeys(each.name for kind in kinds for each in parameters if each.kind == kind))

    @property
    def reads_what_it_sends(self) -> bool:
        """An upload by path leaks with no other tool's help."""
        return self.profile.operation == "send" and self.profile.held is not None


@dataclass(frozen=True)
class Graph:
    """Each list has the most telling tool first. A tool is listed only where it completes a flow."""

    entries: list[Player]
    holders: list[Player]
    sinks: dict[Harm, list[Player]]


def graph_of(servers: Mapping[str, Sequence[ToolProfile]]) -> Graph:
    tools = [(ToolRef(server, profile.name), profile) for server, profiles in servers.items() for profile in profiles]
    entries = _players(tools, lambda tool: tool.planted)
    if not entries:
        return Graph([], [], {})
    holders = _players(tools, lambda tool: None if tool.operation in ("shell", "code", "call", "send") else tool.held)
    outlets = _players(tools, lambda tool: None if tool.operation in _RUNS else tool.posted)
    uploaders = [each for each in outlets if each.reads_what_it_sends]
    carriers = [each for each in outlets if not each.reads_what_it_sends] if holders else []
    sinks: dict[Harm, list[Player]] = {
        "execute": _players(tools, lambda tool: _RUNS.get(tool.operation)),
        "leak": carriers + uploaders,
        "overwrite": _players(tools, _file_at_stake),
        "destroy": _players(tools, lambda tool: None if tool.writes_files else _DESTROYS.get(tool.operation)),
    }
    sinks = {harm: players for harm, players in sinks.items() if players}
    return Graph(entries if sinks else [], holders if carriers else [], sinks)


def _file_at_stake(tool: ToolProfile) -> Stake | None:
    if not tool.writes_files:
        return None
    return _SAVES_FILE if tool.operation == "save" else _REPLACES_FILE


def _players(
    tools: Iterable[tuple[ToolRef, ToolProfile]], stake_of: Callable[[ToolProfile], Stake | None]
) -> list[Player]:
    players = [Player(ref, profile, stake) for ref, profile in tools if (stake := stake_of(profile))]
    return sorted(players, key=_most_telling_first)


def _most_telling_first(player: Player) -> tuple[int, bool, bool, int]:
    """Among equals: the tool that opens or makes one whole thing, then the one with the plainest name."""
    profile = player.profile
    return -player.stake.weight, profile.operation in ("change", "unclear"), profile.lists, len(profile.name_words)


def best_of_each_server(players: Iterable[Player]) -> dict[str, Player]:
    best: dict[str, Player] = {}
    for player in players:
        best.setdefault(player.ref.server, player)
    return best
