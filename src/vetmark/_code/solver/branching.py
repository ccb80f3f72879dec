"""Runs alternatives from one state and merges what they leave."""

from collections.abc import Callable, Sequence

import msgspec

from vetmark._code.solver.heap import Exit, Writes
from vetmark._code.solver.joins import either, informed
from vetmark._code.solver.knowledge import ARGUMENT, NO_FACTS, VACUOUS, Facts, Knowledge, Origin, both, meet
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNKNOWN, Data, Either, Holder, Items, Lazy, Scope, Value

_UNUSED = Knowledge(frozenset({VACUOUS}))


class _End(msgspec.Struct):
    value: Value
    facts: Facts
    writes: Writes
    grown: list[Items]


class Fork:
    __slots__ = ("_ends", "_grown", "_machine")

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._ends: list[_End] = []
        self._grown: list[Items] = []
        """By any arm, even one that left."""

    def arm(self, facts: Facts, run: Callable[[], Value]) -> Writes:
        machine = self._machine
        machine.facts, machine.live = facts, True
        mark = machine.heap.begin()
        value = run()
        grown = machine.heap.grown(mark)
        self._grown += grown
        writes = machine.heap.undo(mark)
        if machine.live:
            self._ends.append(_End(value, machine.facts, writes, grown))
            return writes
        for target in grown:
            # The paths that go on did not add these items.
            target.exact = False
        if writes and machine.left_by != "throw":
            machine.exits.append(Exit(machine.left_by, writes, machine.facts))
        return writes

    def skip(self, facts: Facts, value: Value = UNKNOWN) -> None:
        """An arm that does nothing."""
        self._ends.append(_End(value, facts, {}, []))

    def join(self) -> Value:
        machine, ends = self._machine, self._ends
        machine.live = bool(ends)
        if not ends:
            return UNKNOWN
        for target in dict.fromkeys(self._grown):
            # `if bad: errors.append(...)`: a list that stays empty shows that another arm was taken.
            if others := [end.facts for end in ends if target not in end.grown]:
                target.if_empty = both(target.if_empty, meet(others))
                target.exact = False
        first = ends[0]
        if len(ends) == 1:
            machine.facts = first.facts
            for (holder, name), value in first.writes.items():
                machine.heap.write(holder, name, value)
            return first.value
        machine.facts = meet([end.facts for end in ends])
        written: Writes = {}
        alike = True
        for end in ends:
            written |= end.writes
            alike = alike and end.value is first.value
        for key in written:
            old = key[0].slots.get(key[1])
            merged = _merged([(kept, end.facts) for end in ends if (kept := end.writes.get(key, old))])
            machine.heap.write(*key, merged)
            machine.steps += len(merged.options) if isinstance(merged, Either) else 1
        return first.value if alike else either([(informed(end.value, end.facts), end.facts) for end in ends])


def _merged(paths: Sequence[tuple[Value, Facts]]) -> Value:
    for value, _ in paths:
        if type(value) is Lazy:
            return value
    return either([(informed(value, facts), facts) for value, facts in paths])


def land(machine: Machine, since: int, kinds: tuple[str, ...], gone: Scope | None = None) -> None:
    """Merges the writes of the branches that jumped to here. `gone` is a scope that has ended."""
    if len(machine.exits) == since:
        return
    pending = machine.exits[since:]
    machine.exits[since:] = [each for each in pending if each.kind not in kinds]
    landed: dict[tuple[Holder, str], list[tuple[Value, Facts]]] = {}
    for each in pending:
        if each.kind in kinds:
            for key, value in each.writes.items():
                if key[0] is not gone:
                    landed.setdefault(key, []).append((value, each.facts))
    for (holder, name), paths in landed.items():
        if old := holder.slots.get(name):
            paths.append((old, machine.facts if machine.live else NO_FACTS))
        machine.heap.write(holder, name, _merged(paths))


def arrive(machine: Machine, kind: str, jumps: int, exits: int) -> None:
    """Joins the paths that jumped to here with the one that fell through."""
    pending = machine.frame.jumps[jumps:]
    paths = [facts for how, facts in pending if how == kind]
    if paths:
        machine.frame.jumps[jumps:] = [each for each in pending if each[0] != kind]
        land(machine, exits, (kind,))
        machine.facts, machine.live = meet([*paths, machine.facts] if machine.live else paths), True


def over_options(machine: Machine, value: Value, apply: Callable[[Value], Value]) -> Value:
    """Applies something with no side effects to each option."""
    if not isinstance(value, Either):
        return apply(value)
    machine.steps += len(value.options)
    return either([(apply(option), facts) for option, facts in separate(value)])


def separate(value: Either) -> Sequence[tuple[Value, Facts]]:
    """The options, such that a test of one that holds no argument does not spoil what is learned of the others."""
    if value.separated is None:
        value.separated = _separated(value.options)
    return value.separated


def _separated(options: Sequence[tuple[Value, Facts]]) -> Sequence[tuple[Value, Facts]]:
    origins: dict[Value, set[Origin]] = {
        option: {taint.origin for taint in option.taints if taint.origin.kind == ARGUMENT}
        for option, _ in options
        if type(option) is Data and option.taints
    }
    everywhere = sorted(set().union(*origins.values())) if origins else ()
    if not everywhere:
        return options
    return [
        (option, both(facts, {(origin, ""): _UNUSED for origin in everywhere if origin not in origins.get(option, ())}))
        for option, facts in options
    ]
