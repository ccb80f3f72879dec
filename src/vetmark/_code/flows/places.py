"""Shared places: what one call leaves in the server's state, for a later call to use."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vetmark._code.flows.records import EntryPoint
from vetmark._code.solver.fixed_point import placements
from vetmark._code.solver.heap import Heap, Place
from vetmark._code.solver.joins import any_of, informed
from vetmark._code.solver.knowledge import ARGUMENT
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    GUESSED,
    UNCERTAIN,
    Data,
    Either,
    Holder,
    Items,
    Record,
    Step,
    Taint,
    Value,
    options_of,
    taints_of,
)


class Store(NamedTuple):
    holder: Holder | Items
    name: str
    """Empty for an item of a list."""
    value: Value


def put_back(heap: Heap, stores: Sequence[Store]) -> set[Place]:
    """As if the handlers that made them had been called. Says where."""
    for holder, name, value in stores:
        if isinstance(holder, Items):
            heap.grow(holder, [value])
        else:
            heap.write(holder, name, any_of([old, value]) if (old := holder.slots.get(name)) else value)
    return {(each.holder, name) for each in stores for name in (each.name, "")}


class SharedPlaces:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._waiting: list[Store] = []
        self._seen: set[Hashable] = set()
        self._storers: dict[int, tuple[Step, EntryPoint]] = {}
        """By the identity of the step that keeps a value, which is held so that it stays its own."""

    def collect(self, entry: EntryPoint) -> None:
        """At the end of a handler, before what it changed is undone."""
        for holder, name, values, _ in self._machine.heap.left_behind():
            for value in values if name != "%keys" else ():
                taints = list(filter(_is_argument, taints_of(value)))
                # A value that only moves on is followed once, whichever tool took it.
                storers = {None if self.storer_of(taint) else entry for taint in taints}
                placed = placements([((holder, name), value)], certain=True) if taints else ()
                if new := {(each, storer) for each in placed for storer in storers} - self._seen:
                    self._seen |= new | {(each, None) for each in placed}
                    self._waiting.append(Store(holder, name, self._kept(value, entry, {})))

    def _kept(self, value: Value, entry: EntryPoint, copies: dict[Value, Value]) -> Value:
        """A copy that carries what the handler had checked, and a step that says whose it is."""
        machine = self._machine
        if isinstance(value, Either):
            return any_of(self._kept(option, entry, copies) for option in options_of(value))
        if isinstance(value, Data):
            taints = filter(_is_argument, taints_of(informed(value, machine.facts)))
            return Data(tuple(self._signed(taint, entry) for taint in taints), value.text, value.truthy)
        if value in copies or not isinstance(value, Items | Record) or value.born < machine.entry_time:
            return copies.get(value, value)
        if isinstance(value, Items):
            items = copies[value] = Items(value.born, [], False)
            items.items = [self._kept(item, entry, copies) for item in value.items]
            return items
        record = copies[value] = Record(value.born, value.site, value.of)
        record.slots = {name: self._kept(inner, entry, copies) for name, inner in value.slots.items()}
        record.includes = [self._kept(inner, entry, copies) for inner in value.includes]
        return record

    def _signed(self, taint: Taint, entry: EntryPoint) -> Taint:
        last = taint.step
        step = Step(entry.site, f"kept after {entry.name or 'the call'} returns", None, last, last.length + 1)
        self._storers[id(step)] = step, self.storer_of(taint) or entry
        return replace(taint, step=step)

    def restore(self) -> set[Place]:
        """Puts back what has been collected since, and says where."""
        stores, self._waiting = self._waiting, []
        return put_back(self._machine.heap, stores)

    def storer_of(self, taint: Taint) -> EntryPoint | None:
        """The handler whose caller gave the value."""
        step: Step | None = taint.step
        while step and id(step) not in self._storers:
            step = step.previous
        return self._storers[id(step)][1] if step else None


def _is_argument(taint: Taint) -> bool:
    """Not what a library made of one, such as the reply that a cache holds."""
    return taint.origin.kind == ARGUMENT and taint.marks.isdisjoint((UNCERTAIN, GUESSED))
