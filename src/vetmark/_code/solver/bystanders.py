"""A handler's calls in which no argument gets anywhere: not to a sink, the result or the server's state.

They can lead to no finding, so each is followed once for all the calls that look alike, in any handler.
"""

from collections.abc import Callable, Hashable
from functools import partial

from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import NO_FACTS
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.shapes import NoShape
from vetmark._code.solver.sketches import Retelling, Sketch
from vetmark._code.solver.substitution import Call
from vetmark._code.solver.summaries import PARTS_IN_A_STEP, apply, changes_read, record
from vetmark._code.solver.table import Function
from vetmark._code.solver.values import Caller, Closure, Value, next_serial

_COSTLY_STEPS = 60
_AMPLE_STEPS = 40_000
_GLANCE_STEPS = 1000
_PATIENCE = 8


def thriftily(
    machine: Machine, closure: Closure, invocation: Invocation, caller: Caller, follow: Callable[[], Value]
) -> Value:
    function = machine.table.about(closure)
    if (function.handlers and function.steps < _COSTLY_STEPS) or machine.incoming:
        return follow()
    function.sketch_misses += 1
    if function.sketch_misses > _PATIENCE and function.sketch_misses % _PATIENCE and function.steps < _GLANCE_STEPS:
        return follow()
    sketch = Sketch(machine)
    try:
        key = _key(machine, sketch, function, closure, invocation)
    except NoShape:
        return follow()
    finally:
        machine.steps += sketch.parts // PARTS_IN_A_STEP
    if not sketch.holds_argument and machine.table.renames:
        follow = partial(_within_bounds, machine, function, follow)
    call = Call(sketch, caller, machine.entry_time, machine.heap.clock, next_serial())
    summary = function.sketched.get(key)
    if key not in function.sketched or (summary and not summary.holds_for(call)):
        result, function.sketched[key] = record(machine, function, call, NO_FACTS, follow, Retelling)
        return result
    if not summary:
        return follow()
    if summary.allowed is not None and machine.limit - machine.steps > summary.allowed * 4 and not function.is_endless:
        del function.sketched[key]
        return follow()
    function.handlers.add(machine.entry_time)
    function.sketch_misses = min(function.sketch_misses, _PATIENCE) - _PATIENCE // 2
    return apply(machine, summary, call, machine.facts, Retelling)


def _key(machine: Machine, sketch: Sketch, function: Function, closure: Closure, call: Invocation) -> Hashable:
    given: list[tuple[Hashable, Value]] = [("%callee", closure), *enumerate(call.arguments), *call.keywords.items()]
    given += [("%more", each) for each in (*call.more_keywords, call.more_arguments) if each]
    outline = sketch.of_all(given)
    changes = changes_read(machine, function, sketch)
    state = changes and sketch.of_all(((each.holder, each.name), value) for each in changes for value in each.values)
    return outline, state or None, call.constructs, *machine.observers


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
