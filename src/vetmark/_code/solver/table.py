"""The summaries that have been made: what a function does for one shape of call."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import msgspec

from vetmark._code.solver.heap import Notes, Place
from vetmark._code.solver.knowledge import Facts
from vetmark._code.solver.substitution import Call, Substitution
from vetmark._code.solver.values import Caller, Closure, Holder, Taint, Value
from vetmark._code.source_file import Site


class Sighting(NamedTuple):
    """A taint at a place that a query cares for, such as a sink."""

    report: Callable[[Taint, Caller | None], None]
    taint: Taint
    caller: Caller | None


class Effects(msgspec.Struct):
    """All that a call leaves behind and that depends on whose parameters it was given."""

    result: Value
    facts: Facts
    """What holds once it has returned: it throws unless this does."""
    thrown: list[Facts]
    sightings: list[Sighting]
    writes: list[tuple[Value, str, Value]]
    lists: list[tuple[Value, Value]]
    """Each list that it changed, and what that became. For one that outlasts the handler, what was added."""

    def under(self, change: Substitution) -> "Effects":
        return Effects(
            change.value(self.result),
            change.facts(self.facts),
            list(map(change.facts, self.thrown)),
            [
                Sighting(each.report, taint, change.caller(each.caller))
                for each in self.sightings
                for taint in change.taints([each.taint])
            ],
            [(change.value(holder), name, change.value(value)) for holder, name, value in self.writes],
            [(change.value(target), change.value(content)) for target, content in self.lists],
        )


class Summary(msgspec.Struct):
    call: Call
    effects: Effects
    left_by: str | None
    """How it ends, where it never returns."""
    refusing: set[Site]
    state_read: set[Place]
    names_tested: dict[str, None]
    addresses_tested: int
    allowed: int | None = None
    """The steps that it had, where they ran out."""
    rests_on: set[int] = set()

    def holds_for(self, call: Call) -> bool:
        """One that left work to a call around it holds until that returns, and only for the same arguments."""
        if not self.rests_on:
            return True
        depth = max(self.rests_on)
        return call.caller.at(depth) is self.call.caller.at(depth) and call.shape.origins == self.call.shape.origins


class Repeat(NamedTuple):
    """What a call did, for another that may take it over as it is."""

    result: Value
    writes: list[tuple[Holder, str, Value]]
    changed: set[Value]
    read: dict[Place, int]
    """The size of each list or object that it read and that was there before it."""
    allowed: int | None
    """The steps that it had, where they ran out."""


class Function(msgspec.Struct):
    """What is known of one function from all its calls."""

    steps: int = 0
    """Of the latest that was followed."""
    all_steps: int = 0
    calls: int = 0
    handlers: set[int] = set()
    """When each of the runs started that have called it."""
    gives_nothing: bool = True
    """It has never returned a value or thrown."""
    gives_code: bool = False
    changes_data: bool = False
    """It has put an argument into something that it was given."""
    has_sightings: bool = False
    needs_data: bool = False
    """A stand-in has got somewhere in it."""
    needs_replies: bool = False
    """It calls methods of the libraries' objects that it is given."""
    is_needed: bool = False
    """What it makes of its data has been seen to bear on a sink."""
    is_endless: bool = False
    """Ample steps were not enough for a call that could lead to no finding."""
    misses: int = 0
    """Rises with each call that finds no summary, and falls with each that does."""
    results: set[Hashable] = set()
    """The kinds of result that it has given, up to two."""
    discoveries: int = 0
    """The machine's count at its latest call. `fruitless_steps` and `repeats` date from when that last rose."""
    fruitless_steps: int = 0
    repeats: dict[Hashable, Repeat] = {}
    idle_calls: int = 0
    idle_result: Value | None = None
    state_read: set[Place] = set()
    by_shape: dict[Hashable, Summary] = {}
    outline_misses: int = 0
    by_outline: dict[Hashable, Summary | None] = {}
    """None where an argument got somewhere."""


class Recording(msgspec.Struct):
    """A call of which a summary is being made."""

    depth: int
    """0 for a trial on stand-ins."""
    sightings: dict[Hashable, Sighting] = {}
    rests_on: set[int] = set()
    """The depths of the calls around it that it has called again, and so left the work to."""


class Table(msgspec.Struct):
    renames: bool = True
    """False where the server's state already holds arguments, whose parameters must keep their names."""
    functions: dict[int, Function] = {}
    recordings: list[Recording] = []
    speculated: Notes | None = None
    """Has a field for each function whose result this path has only assumed. None where nothing may be."""

    def about(self, closure: Closure) -> Function:
        function = self.functions.get(id(closure.node))
        if function is None:
            function = self.functions[id(closure.node)] = Function()
        return function

    def forget(self, changed: set[Place]) -> None:
        """For when the server's lasting state has changed in these places."""
        for function in self.functions.values():
            for summaries in (function.by_shape, function.by_outline):
                for key in [
                    key for key, each in summaries.items() if not each or not changed.isdisjoint(each.state_read)
                ]:
                    del summaries[key]
            function.misses = function.outline_misses = 0

    def rest_on(self, depth: int) -> None:
        """Notes that the current result depends on the call in progress at this depth."""
        for each in self.recordings:
            if each.depth > depth:
                each.rests_on.add(depth)

    def sight(self, sighting: Sighting) -> None:
        if self.recordings:
            taint = sighting.taint
            key = sighting.report, taint.origin, taint.view, taint.marks, taint.known, taint.before
            self.recordings[-1].sightings.setdefault(key, sighting)
        else:
            sighting.report(sighting.taint, sighting.caller)
