"""Taking lists and mappings apart, and storing into them."""

from msgspec.structs import replace

from vetmark._code.solver.heap import MAX_ITEMS
from vetmark._code.solver.joins import any_of, informed, usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    HOLE,
    MANY,
    UNKNOWN,
    Class,
    Const,
    Data,
    Either,
    External,
    Holder,
    Items,
    Lazy,
    Record,
    Scope,
    Value,
    is_none,
    options_of,
    string_of,
    taints_of,
)

_MAX_CHARACTERS = 40


def is_old(machine: Machine, value: Holder | Items) -> bool:
    """Whether earlier calls to the server may have changed it."""
    return value.born < machine.entry_time


def note_read(machine: Machine, value: Holder | Items) -> None:
    if is_old(machine, value) or not machine.entry_time:
        machine.state_read.add((value, ""))


def spread_items(machine: Machine, value: Value) -> tuple[list[Value], bool]:
    """The items that iterating gives, and whether they are exactly those."""
    if isinstance(value, Items):
        note_read(machine, value)
        if not value.items and (is_old(machine, value) or not value.exact):
            return [UNKNOWN], False
        return value.items, value.exact
    if isinstance(value, Either):
        found = {id(item): item for each in options_of(value) for item in spread_items(machine, each)[0]}
        machine.steps += len(found)
        return list(found.values())[:MAX_ITEMS], False
    if isinstance(value, Record) and isinstance(base := value.slots.get("%base"), (Items, Record)):
        return spread_items(machine, base)
    if isinstance(value, Record) and not value.of:
        if "%map" in value.slots:
            return [Items(machine.heap.clock, list(entry)) for entry in entries_of(machine, value)], False
        return [key for key, _ in entries_of(machine, value)], False
    if isinstance(value, Class):
        return [each for each in value.slots.values() if isinstance(each, Const)] or [UNKNOWN], False
    if isinstance(value, Const):
        short = isinstance(value.value, str) and len(value.value) <= _MAX_CHARACTERS
        return ([Const(character) for character in str(value.value)], True) if short else ([], False)
    taints = taints_of(value)
    if taints and all(not each.origin.path and not each.marks for each in taints):
        # All of a tool's arguments, of which a loop takes the names.
        taints = machine.derived([value], view="key").taints
    if isinstance(value, External) and not taints:
        return [External(value.name + "[]", value)] if len(value.name) < 100 else [UNKNOWN], False
    return [Data(tuple(replace(taint, marks=taint.marks | {MANY}) for taint in taints)) if taints else UNKNOWN], False


def one_item(value: Value) -> Value:
    """An item of the caller's list, once it is handled by itself."""
    if isinstance(value, Data) and any(MANY in taint.marks for taint in value.taints):
        return Data(tuple(replace(taint, marks=taint.marks - {MANY}) for taint in value.taints), value.text)
    return value


def element_of(machine: Machine, value: Value) -> Value:
    return any_of(spread_items(machine, value)[0])


def entries_of(machine: Machine, value: Value) -> list[tuple[Value, Value]]:
    if isinstance(value, Either):
        return [entry for option in options_of(value) for entry in entries_of(machine, option)]
    if isinstance(value, Items):
        return [(UNKNOWN, item) for item in spread_items(machine, value)[0]]
    if not isinstance(value, (Record, Scope, Class)):
        # A test of the names says nothing of what is stored under them.
        return [] if is_none(value) else [(machine.derived([value], view="key"), machine.derived([value]))]
    note_read(machine, value)
    entries: list[tuple[Value, Value]] = [
        (Const(name), forced(machine, inner)) for name, inner in list(value.slots.items()) if not name.startswith("%")
    ]
    if unkeyed := value.slots.get(Record.ANY):
        entries.append((value.slots.get("%keys", UNKNOWN), unkeyed))
    for included in () if isinstance(value, Class) else value.includes:
        entries += entries_of(machine, included) if included is not value else []
    return entries or ([(UNKNOWN, UNKNOWN)] if is_old(machine, value) else [])


def forced(machine: Machine, value: Value) -> Value:
    return machine.force(value) if isinstance(value, Lazy) else value


def store(machine: Machine, target: Value, key: Value, value: Value) -> None:
    at = key.value if isinstance(key, Const) and type(key.value) is int else -1
    if isinstance(target, Items) and machine.entry_time and not is_old(machine, target) and 0 <= at < len(target.items):
        target.items = [*target.items[:at], any_of([target.items[at], value]), *target.items[at + 1 :]]
    elif isinstance(target, Items):
        machine.heap.grow(target, [value])
        target.exact = False
    elif isinstance(target, Holder):
        names = options_of(key)
        if all(isinstance(name, Const) for name in names):
            spelled = names
        else:
            # A name to which a setting may add a prefix.
            spelled = [usual] if string_of(usual := usual_value(key)) else []
        for name in (str(name.value) for name in spelled if isinstance(name, Const)):
            machine.heap.write(target, name.replace(HOLE, ""), value)
        if spelled is names:
            return
        for slot, added in ((Record.ANY, value), ("%keys", machine.derived([informed(key, machine.facts)]))):
            old = target.slots.get(slot)
            machine.heap.write(target, slot, any_of([old, added]) if old else added)
