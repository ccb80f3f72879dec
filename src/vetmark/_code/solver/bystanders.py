"""A handler's calls that are given none of the caller's values, or only what a library made of one.

They can lead to no finding, so they are not left to spend the steps of those that can.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Literal

from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import ARGUMENT, HEADERS, both
from vetmark._code.solver.loops import owner_of, variables_in
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.repeats import Outline, record, repeat
from vetmark._code.solver.table import Function, Recording
from vetmark._code.solver.values import (
    UNCERTAIN,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Native,
    Record,
    Value,
    options_of,
)

_COSTLY_STEPS = 80
_AMPLE_STEPS = 40_000
_GLANCE_STEPS = 1000


def thriftily(machine: Machine, closure: Closure, invocation: Invocation, follow: Callable[[], Value]) -> Value:
    function = machine.table.about(closure)
    is_costly = function.steps >= _COSTLY_STEPS
    if (function.is_followed and not is_costly) or not machine.table.renames or machine.incoming:
        return follow()
    held = _held(machine, function, closure, invocation)
    if held == "argument":
        return follow()
    bounded = partial(_within_bounds, machine, function, follow)
    if held or not is_costly:
        return bounded()
    return _once(machine, Outline(machine.entry_time).of_call(closure, invocation), bounded)


def _held(machine: Machine, function: Function, closure: Closure, call: Invocation) -> Literal["", "lead", "argument"]:
    """The most that the call is given, closes over, or may find stored."""
    waiting = [closure, *call.arguments, *call.keywords.values(), *call.more_keywords]
    waiting += [call.more_arguments] if call.more_arguments else []
    for each in machine.heap.changed_state() if function.state_read else ():
        if each.is_among(function.state_read):
            waiting += each.values
    seen: set[Value] = set()
    has_lead = False
    for value in waiting:
        if type(value) is Const or value in seen:
            continue
        seen.add(value)
        if type(value) is Data or type(value) is External:
            for taint in value.taints:
                if taint.origin.kind == ARGUMENT and UNCERTAIN not in taint.marks:
                    return "argument"
                has_lead = has_lead or taint.origin.kind == ARGUMENT
        elif isinstance(value, Native) and value.serial >= machine.entry_serial:
            return "argument"
        waiting += _parts(machine, value)
    return "lead" if has_lead else ""


def _parts(machine: Machine, value: Value) -> Iterable[Value]:
    if type(value) is Either:
        return options_of(value)
    if type(value) is External:
        is_new = value.serial >= machine.entry_serial
        return (*value.arguments, *value.keywords.values(), value.parent or UNKNOWN) if is_new else ()
    if type(value) is Closure:
        is_new = value.scope.born >= machine.entry_time
        names = set().union(*variables_in(machine, value.node)) if is_new else ()
        owners = ((name, owner_of(value.scope, name)) for name in names)
        return (value.this or UNKNOWN, *(e.slots[name] for name, e in owners if e and e.born >= machine.entry_time))
    if not isinstance(value, (Record, Items, Class)) or value.born < machine.entry_time:
        return ()
    return value.items if isinstance(value, Items) else (*value.slots.values(), *getattr(value, "includes", ()))


def _within_bounds(machine: Machine, function: Function, follow: Callable[[], Value]) -> Value:
    """One that has run out of ample steps will again. The handler then counts as cut short."""
    kept = machine.limit - machine.steps - (_GLANCE_STEPS if function.is_endless else _AMPLE_STEPS)
    if kept <= 0:
        return follow()
    machine.limit -= kept
    result = follow()
    function.is_endless |= machine.spent
    machine.limit += kept
    return result


def _once(machine: Machine, call: Hashable, follow: Callable[[], Value]) -> Value:
    """Made again in one handler, it can do nothing new. It is told nothing of the path that first made it."""
    table, facts = machine.table, machine.facts
    seen = {key: known for key, known in facts.items() if key[0].path[:1] == (HEADERS,)}
    key = call, frozenset(seen.items())
    if key in table.in_handler:
        done, machine.facts, thrown, sightings = table.in_handler[key]
        result = repeat(machine, done)
    else:
        machine.facts, first, recording = seen, len(machine.thrown), Recording(0)
        table.recordings.append(recording)
        try:
            done = record(machine, follow)
        finally:
            table.recordings.pop()
        result, thrown, sightings = done.result, machine.thrown[first:], list(recording.sightings.values())
        del machine.thrown[first:]
        if machine.live and not any(each.taint.origin.kind == ARGUMENT for each in sightings):
            table.in_handler[key] = done, machine.facts, list({id(each): each for each in thrown}.values()), sightings
    machine.facts = both(facts, machine.facts)
    machine.thrown += [both(facts, each) for each in thrown]
    for each in sightings:
        table.sight(each)
    return result
