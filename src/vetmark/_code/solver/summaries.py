"""Spares a handler's call by the summary of an earlier one. The most general context that is safe is tried first.

1. Widened: stand-ins take the place of its data, where the function lets no data get anywhere.
2. Its outline, where no argument got to a sink, the result or the server's state in the first such call.
3. Its exact shape, whichever tool's parameters it carries.
"""

from collections.abc import Callable, Hashable
from functools import partial

from vetmark._code.solver.fixed_point import kind_of
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import NO_FACTS, SETTINGS, Facts
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.outlines import Outline, OutlineSubstitution
from vetmark._code.solver.recording import PARTS_IN_A_STEP, apply, changes_read, record
from vetmark._code.solver.shapes import NoShape, Shape
from vetmark._code.solver.substitution import Call, Substitution
from vetmark._code.solver.table import Function
from vetmark._code.solver.values import Caller, Class, Closure, Native, Value, is_none, next_serial, options_of
from vetmark._code.solver.widening import widened

_CHEAP_STEPS = 40
"""Following a function that costs less is quicker than matching it with a summary."""
_PATIENCE = 12
"""Once so many calls have all differed, only one in so many looks for a summary."""
_AMPLE_STEPS = 40_000
_GLANCE_STEPS = 1000

Follow = Callable[[Invocation], Value]


def summarised(machine: Machine, closure: Closure, invocation: Invocation, caller: Caller, follow: Follow) -> Value:
    function, outer, machine.state_read = machine.table.about(closure), machine.state_read, set()
    is_cheap = function.handlers and function.steps < _CHEAP_STEPS
    function.handlers.add(machine.entry_time)
    thrown = len(machine.thrown)
    try:
        if is_cheap or machine.incoming:
            result = _followed(machine, function, follow, invocation)
        else:
            result = _most_general(machine, function, closure, caller, follow, invocation)
        function.gives_nothing &= is_none(result) and len(machine.thrown) == thrown and not invocation.constructs
        function.gives_code |= any(isinstance(each, (Closure, Native, Class)) for each in options_of(result))
        return result
    finally:
        function.state_read |= machine.state_read
        outer |= machine.state_read
        machine.state_read = outer


def _followed(machine: Machine, function: Function, follow: Follow, invocation: Invocation) -> Value:
    start = machine.steps
    result = follow(invocation)
    function.steps = max(machine.steps - start, function.steps // 2)
    return result


def _most_general(
    machine: Machine, function: Function, closure: Closure, caller: Caller, follow: Follow, invocation: Invocation
) -> Value:
    by_shape = partial(_by_shape, machine, function, closure, caller, follow)
    if general := widened(machine, function, closure, invocation, by_shape):
        return general

    def with_its_data(*, needs_shape: bool = True) -> Value:
        start = machine.steps
        run = by_shape if needs_shape and function.calls else partial(_followed, machine, function, follow)
        result = run(invocation)
        function.all_steps, function.calls = function.all_steps + machine.steps - start, function.calls + 1
        if len(function.results) < 2:
            function.results.add(kind_of(result) if machine.live else machine.left_by)
        return result

    return _by_outline(machine, function, closure, caller, with_its_data, invocation)


def _by_outline(
    machine: Machine, function: Function, closure: Closure, caller: Caller, run: Callable[..., Value], given: Invocation
) -> Value:
    function.outline_misses += 1
    if _is_hopeless(function.outline_misses) and function.steps < _GLANCE_STEPS:
        return run()
    outline = Outline(machine)
    try:
        key = _outline_key(machine, outline, function, closure, given)
    except NoShape:
        return run()
    finally:
        machine.steps += outline.parts // PARTS_IN_A_STEP
    call = Call(outline, caller, machine.entry_time, machine.heap.clock, next_serial())
    summary = function.by_outline.get(key)
    is_new = key not in function.by_outline or bool(summary and not summary.holds_for(call))
    if not outline.holds_argument and machine.table.renames:
        # The summary of a new outline will serve each call that one of its shape could.
        run = partial(_within_bounds, machine, function, partial(run, needs_shape=not is_new))
    if is_new:
        result, function.by_outline[key] = record(machine, function, call, NO_FACTS, run, OutlineSubstitution)
        return result
    if not summary:
        return run()
    if summary.allowed is not None and machine.limit - machine.steps > summary.allowed * 4 and not function.is_endless:
        del function.by_outline[key]
        return run()
    function.outline_misses = _after_a_hit(function.outline_misses)
    return apply(machine, summary, call, machine.facts, OutlineSubstitution)


def _outline_key(
    machine: Machine, outline: Outline, function: Function, closure: Closure, call: Invocation
) -> Hashable:
    given: list[tuple[Hashable, Value]] = [("%callee", closure), *enumerate(call.arguments), *call.keywords.items()]
    given += [("%more", each) for each in (*call.more_keywords, call.more_arguments) if each]
    key = outline.of_all(given)
    changes = changes_read(machine, function, outline)
    state = changes and outline.of_all(((each.holder, each.name), value) for each in changes for value in each.values)
    return key, state or None, call.constructs, *machine.observers


def _within_bounds(machine: Machine, function: Function, run: Callable[[], Value]) -> Value:
    """For a call that can lead to no finding. One that has run out of ample steps will again."""
    kept = machine.limit - machine.steps - (_GLANCE_STEPS if function.is_endless else _AMPLE_STEPS)
    if kept <= 0:
        return run()
    machine.limit -= kept
    result = run()
    function.is_endless |= machine.spent
    machine.limit += kept
    return result


def _is_hopeless(misses: int) -> bool:
    return misses > _PATIENCE and misses % _PATIENCE > 0


def _after_a_hit(misses: int) -> int:
    return min(misses, _PATIENCE) - _PATIENCE // 2


def _by_shape(
    machine: Machine, function: Function, closure: Closure, caller: Caller, follow: Follow, invocation: Invocation
) -> Value:
    function.misses += 1
    if _is_hopeless(function.misses):
        return follow(invocation)
    shape = Shape(machine.facts, machine.entry_time, machine.entry_serial, machine.table.renames)
    try:
        facts, key = _shape_key(machine, shape, function, closure, invocation)
    except NoShape:
        return follow(invocation)
    finally:
        machine.steps += shape.parts // PARTS_IN_A_STEP
    call = Call(shape, caller, machine.entry_time, machine.heap.clock, next_serial())
    unseen = {each: known for each, known in machine.facts.items() if each not in facts}
    if (summary := function.by_shape.get(key)) and summary.holds_for(call):
        function.misses = _after_a_hit(function.misses)
        return apply(machine, summary, call, unseen, Substitution)
    machine.facts = facts
    result, summary = record(machine, function, call, unseen, partial(follow, invocation), Substitution)
    if summary and summary.allowed is None:
        function.by_shape[key] = summary
    return result


def _shape_key(
    machine: Machine, shape: Shape, function: Function, closure: Closure, invocation: Invocation
) -> tuple[Facts, Hashable]:
    given = (
        shape.of(closure),
        tuple(map(shape.of, invocation.arguments)),
        shape.fields(invocation.keywords),
        shape.of(invocation.more_arguments),
        tuple(map(shape.of, invocation.more_keywords)),
        invocation.constructs,
    )
    changes = changes_read(machine, function, shape)
    state = tuple((each.holder, each.name, *map(shape.of, each.values)) for each in changes)
    # A query may ask which settings could have ended the handler before a sink.
    refusals = shape.taints and frozenset(each[SETTINGS] for each in machine.thrown if SETTINGS in each)
    facts, known = shape.seen_facts()
    return facts, (given, state, known, refusals or None, *machine.observers)
