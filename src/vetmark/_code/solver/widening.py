"""One summary for all calls of a function that does nothing with its data, as one that logs or counts.

A costly function whose result never varies is given stand-ins for its data. If the summary for those shows that an
argument gets nowhere, it holds for any data. If not, it is undone, and the function gets its real data from then on.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from vetmark._code.library import Known
from vetmark._code.solver.fixed_point import kind_of
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import ARGUMENT, NO_FACTS, THROWN, TOOL_NAME, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.shapes import NoShape, Shape
from vetmark._code.solver.table import Function, Recording, Sighting
from vetmark._code.solver.values import (
    HANDLER_TIME,
    UNCERTAIN,
    UNKNOWN,
    Caller,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Step,
    Taint,
    Value,
    holds_argument,
    options_of,
    taints_of,
)
from vetmark._code.source_file import Site

_STAND_IN = Origin(ARGUMENT, ("%stand-in",))
_CONTAINER = Data()
"""Stands for a list or a mapping that holds no argument."""
_COSTLY_STEPS = 800
_FEW_CALLS = 3


def widened(
    machine: Machine, function: Function, closure: Closure, given: Invocation, run: Callable[[Invocation], Value]
) -> Value | None:
    """The result of the call with stand-ins, or None where the real one must be followed."""
    varies = len(function.results) != 1 or function.changes_data
    if varies or function.all_steps < _COSTLY_STEPS or function.calls < _FEW_CALLS:
        return None
    general = _with_stand_ins(closure, given)
    if general is None:
        return None
    heap, recording = machine.heap, Recording(machine.caller.depth + 1 if machine.caller else 1)
    facts, thrown, exits, touched = machine.facts, len(machine.thrown), len(machine.exits), len(heap.touched)
    cut_short, mark = machine.cut_short, heap.begin()
    machine.table.recordings.append(recording)
    try:
        result = run(general)
    finally:
        machine.table.recordings.pop()
    stored = (value for each in heap.changed_state() for value in each.values) if heap.touched[touched:] else ()
    reaches = any(each.taint.origin.kind == ARGUMENT for each in recording.sightings.values())
    reaches |= any(key[1] == THROWN for each in machine.thrown[thrown:] for key in each)
    is_inert = machine.live and not (reaches or _holds_stand_in(stored) or _tells_of_it(machine, result))
    if is_inert and kind_of(result) in function.results and machine.cut_short == cut_short:
        heap.keep(mark)
        for each in recording.sightings.values():
            machine.table.sight(each)
        machine.facts = {key: known for key, known in machine.facts.items() if key[0].path[:1] != _STAND_IN.path}
        return result
    heap.discard(mark)
    del machine.thrown[thrown:], machine.exits[exits:]
    machine.facts, machine.live, machine.cut_short = facts, True, cut_short
    function.results.add(_STAND_IN)
    return None


def _tells_of_it(machine: Machine, result: Value) -> bool:
    """Whether the result holds a stand-in, or the call has checked one: by its verdict, or by not throwing."""
    shape = Shape(NO_FACTS, machine.entry_time, machine.entry_serial, True)
    try:
        shape.of(result)
    except NoShape:
        return True
    for known in (known for (origin, _), known in machine.facts.items() if origin.path[:1] == _STAND_IN.path):
        outcomes = {(check.site, check.passed) for check in known.checks}
        if known.holds or any((site, not passed) not in outcomes for site, passed in outcomes):
            return True
    return _STAND_IN.path[0] in shape.parameters


def stand_in_at(site: Site) -> Value:
    return Data((Taint(_STAND_IN, Step(site, "", None, None)),))


def _with_stand_ins(closure: Closure, given: Invocation) -> Invocation | None:
    stand_in = stand_in_at(closure.site)

    def general(value: Value) -> Value:
        if isinstance(value, Const) and not isinstance(value.value, str):
            return value
        if not is_plain(value, set()):
            return value
        can_change = any(isinstance(each, (Items, Record)) for each in options_of(value))
        return stand_in if holds_argument(value) else _CONTAINER if can_change else UNKNOWN

    made = replace(
        given,
        arguments=list(map(general, given.arguments)),
        keywords={name: general(value) for name, value in given.keywords.items()},
    )
    others = [*made.arguments, *made.keywords.values(), *made.more_keywords, made.more_arguments, closure.this]
    return None if any(each and each is not stand_in and holds_argument(each) for each in others) else made


def is_plain(value: Value, seen: set[Value], replies: bool = False) -> bool:
    """Text, numbers, and lists and mappings of them that the handler made. `replies`: also what libraries give."""
    if type(value) is Const or value in seen:
        return True
    if type(value) is Data:
        return all(taint.origin.kind != TOOL_NAME for taint in value.taints)
    seen.add(value)
    inner: Iterable[Value]
    if type(value) is Either:
        inner = (option for option, _ in value.options)
    elif type(value) is Items and value.born >= HANDLER_TIME:
        inner = value.items
    elif type(value) is Record and value.born >= HANDLER_TIME and not value.of:
        inner = (*value.slots.values(), *value.includes)
    else:
        # What was only read from a library, such as the platform's name, is data too.
        return type(value) is External and (replies if "()" in value.name else len(seen) > 1)
    return all(is_plain(each, seen, replies) for each in inner)


def _holds_stand_in(values: Iterable[Value]) -> bool:
    return any(taint.origin.path[:1] == _STAND_IN.path for value in values for taint in taints_of(value))


def note_arguments(machine: Machine, invocation: Invocation, known: Known) -> None:
    """At a sink. Whether it is a danger may rest on text that another call has, so any argument here counts."""
    for sink in known.sinks:
        taints = (taint for value in invocation.select_all(sink.input) for taint in taints_of(value))
        if taint := next(filter(_is_certain, taints), None):
            machine.table.sight(Sighting(_ignore, taint, machine.caller))


def note_change(machine: Machine, target: Value, added: Iterable[Value]) -> None:
    """What is put into a stand-in would have been put into something real."""
    if not machine.table.recordings or not any(map(_stands_for_data, options_of(target))):
        return
    if taint := next((t for value in added for t in taints_of(value) if t.origin.kind == ARGUMENT), None):
        machine.table.sight(Sighting(_ignore, taint, machine.caller))


def _stands_for_data(value: Value) -> bool:
    return value is _CONTAINER or (type(value) is Data and _holds_stand_in([value]))


def _is_certain(taint: Taint) -> bool:
    return taint.origin.kind == ARGUMENT and (UNCERTAIN not in taint.marks or taint.origin.path[:1] == _STAND_IN.path)


def _ignore(taint: Taint, caller: Caller | None) -> None:
    """Only the summaries around it count such a sighting."""
