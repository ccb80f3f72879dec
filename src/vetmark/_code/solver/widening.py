"""One summary for all calls of a costly function that does nothing with its data, or only makes its result of it.

The function is given stand-ins. If one reaches a sink or the server's state, the call is undone, and the function gets
its real data from then on. If only the result or the path's facts depend on them, as in one that formats a reply, the
handler goes on by speculation. Should a sink follow, or the result be kept or used as an object, it is run again.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from vetmark._code.library import Known
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.fixed_point import kind_of
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of
from vetmark._code.solver.knowledge import ARGUMENT, NO_FACTS, THROWN, TOOL_NAME, Facts, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.shapes import NoShape, Shape
from vetmark._code.solver.table import Function, Recording, Sighting
from vetmark._code.solver.values import (
    HANDLER_TIME,
    PATH,
    TRUE,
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
    is_none,
    options_of,
    string_of,
    taints_of,
)

_STAND_IN = "%stand-in"
_FOR_ARGUMENTS = Origin(ARGUMENT, (_STAND_IN,))
_FOR_DATA, _FOR_REPLIES = Origin(_STAND_IN), Origin(_STAND_IN, ("reply",))
_SPECULATED = "speculated"
_COSTLY_STEPS, _WORTH_A_RERUN = 800, 1500
_TRIAL_STEPS = 30_000
_FEW_CALLS = 2


class Misspeculated(Exception):
    """The handler must be run again."""


def widened(
    machine: Machine, function: Function, closure: Closure, given: Invocation, run: Callable[[Invocation], Value]
) -> Value | None:
    """The result of the call with stand-ins, or None where the real one must be followed."""
    if function.all_steps < _COSTLY_STEPS or function.calls < _FEW_CALLS or function.steps > _TRIAL_STEPS:
        return None
    speculates = _may_speculate(machine, function)
    if function.needs_data or function.changes_data or not (speculates or len(function.results) == 1):
        return None
    replies = speculates and not function.needs_replies
    if (general := _with_stand_ins(closure, given, replies)) is None:
        return None

    heap, recording = machine.heap, Recording(0)
    facts, thrown, exits, touched = machine.facts, len(machine.thrown), len(machine.exits), len(heap.touched)
    cut_short, limit, mark = machine.cut_short, machine.limit, heap.begin()
    machine.cut_short, machine.limit, function.misses = False, min(limit, machine.steps + _TRIAL_STEPS), 0
    machine.table.recordings.append(recording)
    try:
        result = run(general)
    finally:
        machine.table.recordings.pop()
    is_whole, machine.cut_short, machine.limit = machine.live and not machine.cut_short, cut_short, limit

    changes = heap.changed_state() if heap.touched[touched:] else ()
    stored = (taint for each in changes for value in each.values for taint in taints_of(value))
    reached = [each.taint for each in recording.sightings.values()]
    escapes = any(t.origin.kind in (ARGUMENT, _STAND_IN) for t in reached) or any(map(_stands_in, stored))
    is_exact = kind_of(result) in function.results and not _tells_of_it(machine, result, machine.thrown[thrown:])
    if is_whole and not escapes and (is_exact or (speculates and not reached)):
        heap.keep(mark)
        for each in recording.sightings.values():
            machine.table.sight(each)
        machine.facts = _without_stand_ins(machine.facts)
        machine.thrown[thrown:] = map(_without_stand_ins, machine.thrown[thrown:])
        return result if is_exact else _speculated(machine, closure, given, result)
    heap.discard(mark)
    del machine.thrown[thrown:], machine.exits[exits:]
    machine.facts, machine.live = facts, True
    if any(taint.origin == _FOR_REPLIES for taint in reached):
        function.needs_replies = True
    else:
        function.needs_data = True
    return None


def _may_speculate(machine: Machine, function: Function) -> bool:
    has_acted = function.has_sightings or function.gives_code or function.is_needed
    return machine.table.speculated is not None and function.all_steps >= _WORTH_A_RERUN and not has_acted


def _with_stand_ins(closure: Closure, given: Invocation, replies: bool) -> Invocation | None:
    step, made = Step(closure.site, "", None, None), set[Value | None]()

    def general(value: Value) -> Value:
        if all(each is UNKNOWN or (type(each) is Const and string_of(each) is None) for each in options_of(value)):
            return value
        if _is_plain(value, set(), False):
            origins = [_FOR_ARGUMENTS if holds_argument(value) else _FOR_DATA]
        elif replies and _is_plain(value, set(), True):
            origins = [_FOR_ARGUMENTS, _FOR_REPLIES]
        else:
            return value
        absent = filter(is_none, options_of(value))
        made.add(stand_in := any_of([Data(tuple(Taint(each, step) for each in origins)), *absent]))
        return stand_in

    call = replace(
        given,
        arguments=list(map(general, given.arguments)),
        keywords={name: general(value) for name, value in given.keywords.items()},
    )
    others = [*call.arguments, *call.keywords.values(), *call.more_keywords, call.more_arguments, closure.this]
    return None if any(each and each not in made and holds_argument(each) for each in others) else call


def _is_plain(value: Value, seen: set[Value], replies: bool) -> bool:
    """Text, numbers, and lists and mappings of them that the handler made. `replies`: also what libraries give."""
    if type(value) is Const or value in seen:
        return True
    if type(value) is Data:
        return all(taint.origin.kind != TOOL_NAME for taint in value.taints)
    seen.add(value)
    inner: Iterable[Value]
    if type(value) is Either:
        inner = options_of(value)
    elif type(value) is Items and value.born >= HANDLER_TIME:
        inner = value.items
    elif type(value) is Record and value.born >= HANDLER_TIME and not value.of:
        inner = (*value.slots.values(), *value.includes)
    else:
        # What was only read from a library, such as the platform's name, is data too.
        return type(value) is External and (replies if "()" in value.name else len(seen) > 1)
    return all(_is_plain(each, seen, replies) for each in inner)


def _stands_in(taint: Taint) -> bool:
    return taint.origin.path[:1] == _FOR_ARGUMENTS.path


def _without_stand_ins(facts: Facts) -> Facts:
    return {key: known for key, known in facts.items() if key[0].path[:1] != _FOR_ARGUMENTS.path}


def _tells_of_it(machine: Machine, result: Value, thrown: list[Facts]) -> bool:
    """Whether the result or an exception holds a stand-in, or the call has checked one."""
    shape = Shape(NO_FACTS, machine.entry_time, machine.entry_serial, True)
    try:
        shape.of(result)
    except NoShape:
        return True
    for known in (known for (origin, _), known in machine.facts.items() if origin.path[:1] == _FOR_ARGUMENTS.path):
        outcomes = {(check.site, check.passed) for check in known.checks}
        if known.holds or any((site, not passed) not in outcomes for site, passed in outcomes):
            return True
    return _STAND_IN in shape.parameters or any(view == THROWN for facts in thrown for _, view in facts)


def _speculated(machine: Machine, closure: Closure, given: Invocation, general: Value) -> Value:
    notes, name = machine.table.speculated, str(id(closure.node))
    assert notes
    machine.heap.write(notes, name, TRUE)
    machine.state_read.add((notes, _SPECULATED))
    own = Data(tuple(t for t in taints_of(general) if t.origin.kind != _STAND_IN and not _stands_in(t)))
    return machine.derived([machine.source(Origin(_SPECULATED, (name,)), closure.site, ""), own, *given.select("all")])


def note_use(machine: Machine, call: Invocation, known: Known) -> None:
    """For each call of a sink, and each method of a value whose type is not known."""
    table, is_method = machine.table, call.name.startswith("value.") and isinstance(call.receiver, Data)
    if table.recordings and (taint := _escaping(machine, call, known, is_method)):
        table.sight(Sighting(_ignore, taint, machine.caller))
    if not table.speculated:
        return
    if known.sinks and _may_be_sink(call, known):
        machine.state_read.add((table.speculated, ""))
        _retract(machine, table.speculated.slots)
    elif is_method and table.speculated.slots and (not known.summary or _is_given_argument(call)):
        _retract(machine, _speculated_in(call.select("self")))


def _escaping(machine: Machine, call: Invocation, known: Known, is_method: bool) -> Taint | None:
    """Whether a sink is a danger may rest on text that another call has, so any argument there counts."""
    for sink in known.sinks:
        for taint in (taint for value in call.select_all(sink.input) for taint in taints_of(value)):
            if taint.origin.kind == ARGUMENT and (UNCERTAIN not in taint.marks or _stands_in(taint)):
                return taint
    if all(each.depth for each in machine.table.recordings):
        return None
    # A constant may be a request's method or a statement, and so decide what the tool changes.
    candidates = call.select("all") if known.sinks and _may_be_sink(call, known) else []
    if is_method and not known.summary:
        # What it stands for may be an object, whose method leads to a sink.
        is_own = call.name.removeprefix("value.") in machine.methods
        on = (t for each in call.select("self") for t in taints_of(each))
        wanted = (_FOR_ARGUMENTS, _FOR_DATA) if is_own else (_FOR_REPLIES,) if _is_given_argument(call) else ()
        if found := next((taint for taint in on if taint.origin in wanted), None):
            return found
    return next((t for each in candidates for t in taints_of(each, 0) if t.origin.kind == _STAND_IN), None)


def note_change(machine: Machine, target: Value, added: Iterable[Value]) -> None:
    """What is put into a stand-in would have been put into something real."""
    held = (taint for each in options_of(target) if type(each) is Data for taint in each.taints)
    if not machine.table.recordings or not any(t.origin.kind == _STAND_IN or _stands_in(t) for t in held):
        return
    if taint := next((t for value in added for t in taints_of(value) if t.origin.kind == ARGUMENT), None):
        machine.table.sight(Sighting(_ignore, taint, machine.caller))


def confirm_speculation(machine: Machine) -> None:
    """At the end of a handler."""
    if (machine.table.speculated, _SPECULATED) in machine.state_read:
        _retract(machine, _speculated_in([value for each in machine.heap.left_behind() for value in each.values]))


def _retract(machine: Machine, names: Iterable[str]) -> None:
    table = machine.table
    if table.speculated and (wrong := [each for name in names if not (each := table.functions[int(name)]).is_needed]):
        for function in wrong:
            function.is_needed = True
        table.forget({(table.speculated, _SPECULATED)})
        raise Misspeculated


def _may_be_sink(call: Invocation, known: Known) -> bool:
    """Not by a method that text has too, nor by reading an attribute that no argument names."""
    if all(sink.needs_path for sink in known.sinks):
        taints = (taint for each in call.select_all(("self", "all")) for taint in taints_of(each))
        return any(PATH in taint.marks or taint.origin.kind == _SPECULATED for taint in taints)
    if all(sink.kind == "attribute" for sink in known.sinks):
        return any(holds_argument(each) for sink in known.sinks for each in call.select_all(sink.input))
    return True


def _is_given_argument(call: Invocation) -> bool:
    return any(map(arguments_in, call.select("all")))


def _speculated_in(values: list[Value]) -> set[str]:
    return {taint.origin.path[0] for each in values for taint in taints_of(each) if taint.origin.kind == _SPECULATED}


def _ignore(taint: Taint, caller: Caller | None) -> None:
    """Only the summaries around it count such a sighting."""
