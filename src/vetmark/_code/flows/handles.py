"""What one tool opens and leaves for the others: a connection, a browser's page, a loaded table."""

from collections import Counter
from collections.abc import Hashable

from vetmark._code.flows.places import Store, put_back
from vetmark._code.solver.heap import Place
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    UNKNOWN,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Value,
)

_MAX_HANDLES = 200
_MAX_PARTS = 300


class Handles:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._left: dict[Hashable, Store] = {}

    def collect(self) -> None:
        """At the end of a handler. It keeps one copy of each kind in a place, with nothing of the caller's in it."""
        for holder, name, values, _ in self._machine.heap.left_behind():
            for value in values if name != "%keys" else ():
                copier = _Copier(self._machine)
                copy = copier.of(value)
                if copier.kinds and len(self._left) < _MAX_HANDLES:
                    self._left.setdefault((holder, name, frozenset(copier.kinds)), Store(holder, name, copy))

    def restore(self, read: set[Place]) -> set[Place]:
        """Puts back, for good, those that were left in these places, and says where."""
        stores = [each for each in self._left.values() if not read.isdisjoint((each[:2], (each.holder, "")))]
        return put_back(self._machine.heap, stores)

    @property
    def varied(self) -> set[Place]:
        """Where handlers leave different things, as where each makes an object on first use and one connects it."""
        return {place for place, count in Counter(each[:2] for each in self._left.values()).items() if count > 1}


class _Copier:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._copies: dict[Value, Value] = {}
        self.kinds: set[Hashable] = set()
        """Of the objects that were met."""

    def of(self, value: Value) -> Value:
        if isinstance(value, Const):
            return value
        if value not in self._copies:
            self._copies[value] = UNKNOWN
            if len(self._copies) < _MAX_PARTS:
                self._copies[value] = self._copy(value)
        return self._copies[value]

    def _copy(self, value: Value) -> Value:
        machine = self._machine
        if isinstance(value, Data):
            return Data((), value.text, value.truthy)
        if isinstance(value, Either):
            return Either([(self.of(option), {}) for option, _ in value.options])
        if isinstance(value, External):
            return self._of_library(value) if value.serial >= machine.entry_serial else value
        if (
            getattr(value.scope if isinstance(value, Closure) else value, "born", machine.entry_time)
            < machine.entry_time
        ):
            return value
        if isinstance(value, Items):
            return Items(0, list(map(self.of, value.items)), False)
        if not isinstance(value, Record):
            return UNKNOWN
        record = self._copies[value] = Record(0, value.site, value.of)
        record.slots = {name: self.of(inner) for name, inner in value.slots.items()}
        record.includes = list(map(self.of, value.includes))
        self.kinds |= {value.of} if value.of else set()
        return record

    def _of_library(self, value: External) -> Value:
        self.kinds |= {value.name} if value.site else set()
        parent = value.parent and self.of(value.parent)
        arguments, keywords = list(map(self.of, value.arguments)), {k: self.of(v) for k, v in value.keywords.items()}
        return External(
            value.name, parent if isinstance(parent, External) else None, (), arguments, keywords, value.site
        )
