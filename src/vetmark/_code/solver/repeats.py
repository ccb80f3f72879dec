"""Summaries for set-up, where no parameter needs renaming.

A function that has taken many steps with nothing registered meanwhile is not followed again for a call that it cannot
tell from an earlier one. Nor, whatever it is given, is one that has shown itself to be idle, as one that prints.
"""

from collections.abc import Callable, Hashable, Iterable

from vetmark._code.solver.heap import Place
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.table import Function, Repeat
from vetmark._code.solver.values import (
    HOLE,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Value,
    is_none,
    options_of,
)

_CHEAP_STEPS = 30
_FRUITLESS_STEPS = 400
"""Below this, calls are followed, so that each tool is built of objects of its own."""
_IDLE_CALLS = 2
_IDLE_STEPS = 1000
_DEPTH = 3
_MAX_PARTS = 80


def unless_repeated(machine: Machine, closure: Closure, invocation: Invocation, follow: Callable[[], Value]) -> Value:
    function, start = machine.table.about(closure), machine.steps
    if function.idle_result and function.idle_calls >= max(_IDLE_CALLS, _IDLE_STEPS // (function.steps + 1)):
        return function.idle_result
    if function.discoveries != machine.discoveries:
        function.discoveries, function.fruitless_steps, function.repeats = machine.discoveries, 0, {}
    if function.steps < _CHEAP_STEPS or function.fruitless_steps < _FRUITLESS_STEPS:
        result = follow()
    else:
        context = _Context()
        key = context.of_call(closure, invocation)
        if (earlier := function.repeats.get(key)) and _still_holds(machine, earlier):
            return _repeat(machine, earlier)
        done = _record(machine, follow)
        result = done.result
        if function.discoveries == machine.discoveries:
            _note_idleness(machine, function, done)
            if machine.live and context.opened.isdisjoint(done.changed):
                function.repeats[key] = done
    function.steps = machine.steps - start
    function.fruitless_steps += function.steps
    return result


def _record(machine: Machine, follow: Callable[[], Value]) -> Repeat:
    heap, allowed, outer = machine.heap, machine.limit - machine.steps, (machine.state_read, machine.cut_short)
    machine.state_read, machine.cut_short, mark = set(), False, heap.begin()
    born = heap.clock
    try:
        result = follow()
        writes = [(holder, name, holder.slots[name]) for holder, name in heap.written(mark) if holder.born < born]
        changed = {*(each for each in heap.first_lengths(mark) if each.born < born), *(each[0] for each in writes)}
    finally:
        heap.keep(mark)
        read, cut = {each: _size(each) for each in machine.state_read if each[0].born < born}, machine.cut_short
        machine.state_read, machine.cut_short = outer[0], outer[1] or cut
        machine.state_read.update(read)
    return Repeat(result, writes, changed, read, allowed if cut else None)


def _still_holds(machine: Machine, done: Repeat) -> bool:
    if done.allowed is not None and machine.limit - machine.steps > done.allowed:
        return False
    machine.steps += len(done.read) // 8
    return all(_size(place) == size for place, size in done.read.items())


def _repeat(machine: Machine, done: Repeat) -> Value:
    for holder, name, value in done.writes:
        machine.heap.write(holder, name, value)
    machine.state_read.update(done.read)
    machine.cut_short |= done.allowed is not None
    return done.result


def _size(place: Place) -> int:
    return len(place[0].items if isinstance(place[0], Items) else place[0].slots)


def _note_idleness(machine: Machine, function: Function, call: Repeat) -> None:
    """An idle call changes nothing that was there, and gives what the one before it gave."""
    idle = machine.live and not call.changed and not any(map(_is_an_answer, options_of(call.result)))
    same = function.idle_result is None or _Context().of(call.result, 0) == _Context().of(function.idle_result, 0)
    function.idle_calls = function.idle_calls + 1 if idle and same else -_IDLE_CALLS
    function.idle_result = call.result


def _is_an_answer(value: Value) -> bool:
    """A look-up may give one answer twice and then another, and a factory gives a new object each time."""
    return bool(value.text.strip(HOLE)) if isinstance(value, Data) else not is_none(value)


class _Context:
    """Small values by their content, and the others by their identity."""

    def __init__(self) -> None:
        self.opened: set[Value] = set()
        self._parts = 0

    def of_call(self, closure: Closure, call: Invocation) -> Hashable:
        given = (closure, call.more_arguments, *call.arguments, *call.keywords.values(), *call.more_keywords)
        return len(call.arguments), tuple(call.keywords), call.constructs, *self._all(given, _DEPTH)

    def of(self, value: Value | None, depth: int) -> Hashable:
        if type(value) is Const:
            return type(value.value).__name__, value.value
        if type(value) is Data:
            return value.text, value.truthy, *((each.origin, each.view, each.marks) for each in value.taints)
        if type(value) is Either:
            return frozenset(self.of(option, depth) for option, _ in value.options)
        if type(value) is Closure:
            return id(value.node), value.scope, self.of(value.this, depth)
        if type(value) is External and not (value.parent and "()" in value.name):
            return value.name, *(each.origin for each in value.taints)
        if type(value) is Items and depth and self._opens(value, len(value.items)):
            return value.exact, *self._all(value.items, depth - 1)
        if type(value) is Record and depth and self._opens(value, len(value.slots)):
            return value.of, tuple(value.slots), *self._all((*value.slots.values(), *value.includes), depth - 1)
        return value

    def _all(self, values: Iterable[Value | None], depth: int) -> list[Hashable]:
        return [self.of(each, depth) for each in values]

    def _opens(self, value: Items | Record, size: int) -> bool:
        if value in self.opened or self._parts + size > _MAX_PARTS:
            return False
        self._parts += size
        self.opened.add(value)
        return True
