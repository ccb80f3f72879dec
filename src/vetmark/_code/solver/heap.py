"""All mutable state, with a log by which a branch's writes are undone and then merged."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from vetmark._code.solver.knowledge import Facts
from vetmark._code.solver.values import HANDLER_TIME, Class, Closure, Holder, Items, Lazy, Value, taints_of

Writes = dict[tuple[Holder, str], Value]
Place = tuple[Holder | Items, str]
"""A variable or field. With no name, any that the object has, or the items of a list."""

MAX_ITEMS = 5000
_CODE = (Closure, Class, Lazy)


class Notes(Holder):
    """What the analysis remembers until the handler ends. As it is state, branches and summaries carry it."""

    __slots__ = ()


class Mark(msgspec.Struct, gc=False):
    writes: int
    growth: int
    floor: int


class Exit(msgspec.Struct):
    """The writes of a branch that left by `return`, `break` or `continue`. They count where it lands."""

    kind: str
    writes: Writes
    facts: Facts


class Change(NamedTuple):
    """What the current handler has put into the state that outlasts it."""

    holder: Holder | Items
    name: str
    """Empty for a list."""
    values: list[Value]
    replaces_code: bool = False

    def is_among(self, read: set[Place]) -> bool:
        return self.replaces_code or (self.holder, self.name) in read or (self.holder, "") in read


class Heap:
    def __init__(self) -> None:
        self.clock = 0
        """New holders are born at this time."""
        self._floor = 0
        self._writes: list[tuple[Holder, str, Value | None]] = []
        self._growth: list[tuple[Items, int]] = []
        self.since = 0
        """When the current handler started."""
        self.touched: list[Place] = []
        """Each change that it has made to the state that outlasts it."""
        self._originals: dict[tuple[Holder, str], Value | None] = {}
        self._lengths: dict[Items, int] = {}
        self.notes = Notes(0)
        self.set_on_functions: set[str] = set()
        """The names of the fields that any function has been given."""

    def write(self, holder: Holder, name: str, value: Value) -> None:
        # What was made inside the current branch does not exist on the others, so it needs no undoing.
        if holder.born < self._floor:
            self._writes.append((holder, name, holder.slots.get(name)))
            if holder.born < self.since:
                self.touched.append((holder, name))
                self._originals.setdefault((holder, name), holder.slots.get(name))
        if type(holder) is Closure:
            self.set_on_functions.add(name)
        holder.slots[name] = value

    def grow(self, target: Items, added: list[Value], at_start: bool = False) -> None:
        if len(target.items) + len(added) > MAX_ITEMS:
            # Past the limit it keeps only what is the caller's.
            target.exact = False
            held = {taint.origin for taint in taints_of(target)} if any(map(taints_of, added)) else set()
            added = [each for each in added if any(taint.origin not in held for taint in taints_of(each))]
        if target.born < self._floor:
            self._growth.append((target, len(target.items)))
            if target.born < self.since:
                self.touched.append((target, ""))
                self._lengths.setdefault(target, len(target.items))
        target.items = [*added, *target.items] if at_start else [*target.items, *added]

    def begin(self) -> Mark:
        mark = Mark(len(self._writes), len(self._growth), self._floor)
        self.clock += 1
        self._floor = self.clock
        return mark

    def keep(self, mark: Mark) -> None:
        """Ends what `begin` started, and lets the writes stand."""
        self._floor = mark.floor
        self._writes[mark.writes :] = [each for each in self._writes[mark.writes :] if each[0].born < mark.floor]
        self._growth[mark.growth :] = [each for each in self._growth[mark.growth :] if each[0].born < mark.floor]

    @contextmanager
    def for_a_handler(self) -> Iterator[None]:
        """What is written inside is undone at the end."""
        self.clock = max(self.clock, HANDLER_TIME)
        mark = self.begin()
        self.since = self.clock
        try:
            yield
        finally:
            self.discard(mark)
            self.since, self.touched, self._originals, self._lengths = 0, [], {}, {}

    @property
    def places_changed(self) -> int:
        return len(self._originals) + len(self._lengths)

    def changed_state(self, read: set[Place] | None = None) -> list[Change]:
        """`read` keeps it to the changes that a function which reads these places can notice."""
        changes = [
            Change(each, "", each.items[length:])
            for each, length in self._lengths.items()
            if read is None or (each, "") in read
        ]
        for place, original in self._originals.items():
            holder, name = place
            is_noticed = read is None or place in read or (holder, "") in read or type(original) in _CODE
            if is_noticed and (value := holder.slots.get(name)) is not original and value:
                changes.append(Change(holder, name, [value], type(original) in _CODE))
        return changes

    def left_behind(self) -> list[Change]:
        """What a later handler could find."""
        return [each for each in self.changed_state() if type(each.holder) is not Notes]

    @contextmanager
    def for_good(self) -> Iterator[None]:
        """What is written inside is not undone with the branch around it."""
        floor, clock = self._floor, self.clock
        self._floor = self.clock = 0
        growth = len(self._growth)
        try:
            yield
        finally:
            del self._growth[growth:]
            self._floor, self.clock = floor, max(self.clock, clock)

    def grown(self, mark: Mark) -> list[Items]:
        if len(self._growth) == mark.growth:
            return []
        return [target for target, _ in self._growth[mark.growth :] if target.born < self._floor]

    def written(self, mark: Mark) -> list[tuple[Holder, str]]:
        return list(dict.fromkeys((holder, name) for holder, name, _ in self._writes[mark.writes :]))

    def first_lengths(self, mark: Mark) -> dict[Items, int]:
        """Of the lists that have grown since."""
        return dict(reversed(self._growth[mark.growth :]))

    def undo(self, mark: Mark) -> Writes:
        """Restores fields and variables, and returns what they had become."""
        self._floor = mark.floor
        if len(self._writes) == mark.writes:
            return {}
        entries = self._writes[mark.writes :]
        del self._writes[mark.writes :]
        writes = {(holder, name): holder.slots[name] for holder, name, _ in entries}
        for holder, name, old in reversed(entries):
            if old is None:
                holder.slots.pop(name, None)
            else:
                holder.slots[name] = old
        return writes

    def discard(self, mark: Mark) -> None:
        """Undoes everything, the growth of lists too."""
        self.undo(mark)
        for target, length in reversed(self._growth[mark.growth :]):
            target.items = target.items[:length]
        del self._growth[mark.growth :]
