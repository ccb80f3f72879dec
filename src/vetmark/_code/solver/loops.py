"""Loops. A known list is unrolled; any other is run until a further round would carry nothing new."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from vetmark._code import ir
from vetmark._code.solver.branching import Fork, arrive
from vetmark._code.solver.carried import Variables, variables_of
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.fixed_point import placements, unlike
from vetmark._code.solver.joins import any_of, usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    HANDLER_TIME,
    UNKNOWN,
    Const,
    Data,
    Either,
    External,
    Items,
    Lazy,
    Record,
    Scope,
    Value,
    string_of,
    taints_of,
)

_FEW_ROUNDS = 3
_PLACES_IN_A_STEP = 4
_MAX_WALK = 8
_MAX_ROUNDS_IN_HANDLER = 48


def loop(machine: Machine, node: ir.Loop) -> Value:
    """What one round checks counts for every item."""
    unknown: list[Value] = [UNKNOWN]
    items, exact = spread_items(machine, machine.evaluate(node.items)) if node.items else (unknown, False)
    if not machine.live:
        return UNKNOWN
    items, exact = rounds_for(machine, items, exact)
    jumps, exits = len(machine.frame.jumps), len(machine.exits)
    rounds = partial(_rounds, machine, node, items, exact)
    # With nothing known of its items it may not run at all, so no list is sure to hold what it adds.
    mark = machine.heap.begin() if not exact and all(isinstance(each, (Data, External)) for each in items) else None
    if not node.items and not machine.entry_time:
        machine.standing_loops[id(node)] = Lazy(node, machine.scope)
        _walk(machine, node)
    elif exact or not machine.entry_time:
        rounds()
    else:
        repeat(machine, machine.scope, node, items, rounds)
    if mark:
        for each in machine.heap.first_lengths(mark):
            each.exact = False
        machine.heap.keep(mark)
    if machine.live and node.otherwise:
        machine.run(node.otherwise)
    arrive(machine, "break", jumps, exits)
    return UNKNOWN


def _rounds(machine: Machine, node: ir.Loop, items: list[Value], exact: bool) -> Value:
    outer = machine.scope
    for position, item in enumerate(items):
        before, jumps, exits = machine.facts, len(machine.frame.jumps), len(machine.exits)
        if position and machine.spent:
            machine.cut_short = True
            break
        if node.scoped:
            machine.scope = Scope(machine.heap.clock, outer, "block", outer.file)
        machine.scope.slots[node.item] = item
        machine.run(node.statements)
        machine.scope = outer
        arrive(machine, "continue", jumps, exits)
        if not machine.live:
            if exact:
                break
            machine.facts, machine.live = before, True
    return UNKNOWN


def _walk(machine: Machine, node: ir.Loop) -> None:
    """A `while` of the set-up goes on as long as it moves along known text, as up the folders to a package's root."""
    names = variables_in(machine, node).written

    def texts() -> list[str | None]:
        return [string_of(usual_value(owner.slots[name])) for name in names if (owner := owner_of(machine.scope, name))]

    for _ in range(_MAX_WALK):
        before = texts()
        _rounds(machine, node, [UNKNOWN], False)
        if not any(old and new and len(new) < len(old) for old, new in zip(before, texts(), strict=False)):
            return
        if isinstance(test := machine.evaluate(node.statements[0]), Const) and not test.value:
            return


def variables_in(machine: Machine, body: ir.Loop | ir.Function) -> Variables:
    if id(body) not in machine.carried:
        machine.carried[id(body)] = variables_of(body, machine.library)
    return machine.carried[id(body)]


def rounds_for(machine: Machine, items: list[Value], exact: bool) -> tuple[list[Value], bool]:
    """The items to run a body on, and whether each still stands for one."""
    if not machine.entry_time:
        return items, exact
    items = items if exact else unlike(items)
    return ([any_of(items)], False) if _too_many(items, exact) else (items, exact)


def _too_many(items: list[Value], exact: bool) -> bool:
    """A table of tools or of forbidden words is worth unrolling. What piled up from several paths is not."""
    if len(items) <= _FEW_ROUNDS:
        return False
    if isinstance(items[0], (Record, Items)):
        return not exact and (items[0].born >= HANDLER_TIME or bool(taints_of(items[0])))
    return len(items) > _MAX_ROUNDS_IN_HANDLER or all(isinstance(item, (Data, Either)) for item in items)


def repeat(
    machine: Machine, scope: Scope, body: ir.Loop | ir.Function, items: Sequence[Value], run: Callable[[], Value]
) -> None:
    """Runs a body that may run any number of times, to a fixed point of the variables that it carries."""
    variables = variables_in(machine, body)
    if isinstance(body, ir.Function) and not variables.changed:
        run()
        return
    earlier = [(owner, name, owner.slots[name]) for name in variables.written if (owner := owner_of(scope, name))]
    touched = len(machine.heap.touched)
    seen = set().union(*_state(machine, scope, variables, touched))
    run()
    for owner, name, value in earlier:
        # With no round at all, the variable keeps the argument that it had.
        if {each.origin for each in arguments_in(value)} and not arguments_in(owner.slots[name]):
            machine.heap.write(owner, name, any_of([value, owner.slots[name]]))
    while machine.live:
        placed, kinds = _state(machine, scope, variables, touched)
        if (placed | kinds) <= seen or not (placed or any(map(arguments_in, items))):
            return
        if machine.spent:
            machine.cut_short = True
            return
        seen |= placed | kinds
        start, fork = machine.facts, Fork(machine)
        fork.skip(start)
        fork.arm(start, run)
        fork.join()


def owner_of(scope: Scope | None, name: str) -> Scope | None:
    while scope and name not in scope.slots:
        scope = scope.parent
    return scope


def _state(machine: Machine, scope: Scope, variables: Variables, touched: int) -> tuple[set[Hashable], set[Hashable]]:
    """Where the arguments stand, and what may decide a test, such as a flag that the first round turns over."""
    own = ((name, owner_of(scope, name)) for name in variables.carried)
    values: list[tuple[Hashable, Value]] = [
        (name, owner.slots[name]) for name, owner in own if owner and owner.born >= machine.entry_time
    ]
    kinds: set[Hashable] = {(name, _kind(value)) for name, value in values}
    if places := machine.state_read.intersection(machine.heap.touched[touched:]):
        changes = (each for each in machine.heap.changed_state() if (each.holder, each.name) in places)
        values += [((each.holder, each.name), value) for each in changes for value in each.values]
    placed = placements(values)
    machine.steps += len(placed) // _PLACES_IN_A_STEP
    return placed, kinds


def _kind(value: Value) -> Hashable:
    if isinstance(value, Const):
        return value.value is None, bool(value.value)
    return bool(value.items) if isinstance(value, Items) else None
