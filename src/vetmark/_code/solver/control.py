"""Branches, loops and exceptions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from vetmark._code import ir
from vetmark._code.solver.branching import Fork, arrive
from vetmark._code.solver.checks import narrowed, outcomes
from vetmark._code.solver.containers import element_of
from vetmark._code.solver.joins import any_of, either, informed
from vetmark._code.solver.knowledge import (
    ARGUMENT,
    HARMLESS,
    NOTHING,
    THROWN,
    Facts,
    Knowledge,
    both,
    failed_sites,
    failures_in,
    meet,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.preconditions import is_precondition, suppose_met
from vetmark._code.solver.values import (
    CHANGED,
    NONE,
    REPLY,
    UNCERTAIN,
    UNKNOWN,
    Data,
    Either,
    Lazy,
    Scope,
    Step,
    Taint,
    Value,
    is_none,
    options_of,
    paths_of,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_FEW_ARMS = 6


def block(machine: Machine, node: ir.Block) -> Value:
    outer = machine.scope
    machine.scope = Scope(machine.heap.clock, outer, "block", outer.file)
    value = machine.run(node.statements)
    machine.scope = outer
    return value


def _decide(machine: Machine, test: ir.Node) -> tuple[Facts | None, Facts | None]:
    """The facts with which each outcome goes on. None for one that cannot happen."""
    value = machine.evaluate(test)
    if not machine.live:
        return None, None
    if_true, if_false = outcomes(machine, value, machine.site(test))
    facts = machine.facts
    return None if if_true is None else both(facts, if_true), None if if_false is None else both(facts, if_false)


def _assume(machine: Machine, test: ir.Node, truth: bool) -> None:
    """Drops the options of a tested variable that the outcome rules out."""
    if type(test) is ir.Not:
        _assume(machine, test.operand, not truth)
    elif type(test) is ir.Logical and test.operator == ("and" if truth else "or"):
        for operand in test.operands:
            _assume(machine, operand, truth)
    elif type(test) is ir.Name or (type(test) is ir.Binary and not truth and _equals_constant(test)):
        name = test.left if isinstance(test, ir.Binary) else test
        if not isinstance(name, ir.Name):
            return
        scope: Scope | None = machine.scope
        while scope and name.name not in scope.slots:
            scope = scope.parent
        value = scope.slots[name.name] if scope else None
        if not scope or not isinstance(value, Either):
            return
        if name is test:
            machine.heap.write(scope, name.name, narrowed(machine, value, truth, machine.site(test)))
        elif isinstance(test, ir.Binary) and is_none(machine.evaluate(test.right)):
            machine.heap.write(scope, name.name, either([each for each in value.options if not is_none(each[0])]))


def _equals_constant(test: ir.Binary) -> bool:
    return test.operator == "==" and type(test.right) is ir.Constant


def _arm(machine: Machine, assumed: Sequence[tuple[ir.Node, bool]], statements: Sequence[ir.Node]) -> Value:
    for test, truth in assumed:
        _assume(machine, test, truth)
    return machine.run(statements)


def _branch(machine: Machine, arms: Iterable[tuple[ir.Node, Sequence[ir.Node]]], otherwise: Sequence[ir.Node]) -> Value:
    fork: Fork | None = None
    failed: list[tuple[ir.Node, bool]] = []
    unmet: list[ir.Node] = []
    last: Sequence[ir.Node] | None = otherwise
    for test, statements in arms:
        if_true, if_false = _decide(machine, test)
        if if_true is not None and if_false is None and is_precondition(machine, test, statements):
            fork, before = fork or Fork(machine), machine.facts
            fork.arm(if_true, partial(machine.run, statements))
            machine.facts, machine.live = before, True
            unmet.append(test)
            continue
        if if_true is not None and if_false is None:
            machine.facts, last = if_true, statements
            break
        if if_false is None:
            last = None
            break
        if if_true is not None:
            fork = fork or Fork(machine)
            fork.arm(if_true, partial(_arm, machine, [*failed[:2], (test, True)], statements))
            if not machine.live and machine.left_by == "return" and if_true is not if_false:
                _note_refusal(machine, machine.site(test), if_true, if_false)
            failed.append((test, False))
        machine.facts, machine.live = if_false, True
    if fork is None:
        return UNKNOWN if last is None else machine.run(last)
    if last is not None:
        fork.arm(machine.facts, partial(_arm, machine, failed[:3], last))
    value = fork.join()
    for test in unmet if machine.live else ():
        suppose_met(machine, test)
    return value


def _note_refusal(machine: Machine, test: Site, left: Facts, stayed: Facts) -> None:
    """Returning on a helper's verdict refuses as surely as throwing does."""
    for key, known in left.items():
        for site in failed_sites(known) if known != stayed.get(key, NOTHING) else ():
            if site.file is not test.file or not test.start <= site.start < test.end:
                machine.refusing.add(site)


def branch(machine: Machine, node: ir.If) -> Value:
    """Has the value of the last statement of the arm taken, for languages in which `if` is an expression."""
    jumps, exits = len(machine.frame.jumps), len(machine.exits)
    value = _branch(machine, _open_arms(machine, node) if len(node.arms) > _FEW_ARMS else node.arms, node.otherwise)
    if node.breakable:
        arrive(machine, "break", jumps, exits)
    return value


def _open_arms(machine: Machine, node: ir.If) -> Iterator[tuple[ir.Node, Sequence[ir.Node]]]:
    """Passes at no cost over those that compare a known name with another, or each tool would pay for all the rest."""
    variable, text = "", None
    for arm in node.arms:
        test = arm[0]
        if type(test) is ir.Binary and _equals_constant(test) and type(test.left) is ir.Name:
            if variable != test.left.name:
                variable, text = test.left.name, string_of(machine.evaluate(test.left))
            if text is not None and text != getattr(test.right, "value", text):
                continue
        variable = ""
        yield arm


def choice(machine: Machine, node: ir.Choice) -> Value:
    return _branch(machine, [(node.test, [node.then])], [node.otherwise])


def logical(machine: Machine, node: ir.Logical) -> Value:
    """Has the value of the operand that decides it."""
    fork = Fork(machine)
    start = machine.facts

    def rest() -> Value:
        for operand in node.operands[:-1]:
            value, site = machine.evaluate(operand), machine.site(operand)
            if not machine.live:
                return UNKNOWN
            if node.operator == "??":
                stop, go_on, kept = _nullish(value)
            else:
                wanted = node.operator == "or"
                if_true, if_false = outcomes(machine, value, site)
                stop, go_on = (if_true, if_false) if wanted else (if_false, if_true)
                kept = value if stop is None else narrowed(machine, value, wanted, site)
            if go_on is None:
                return kept
            if stop is not None:
                fork.skip(both(machine.facts, stop), kept)
            machine.facts = both(machine.facts, go_on)
        return machine.evaluate(node.operands[-1])

    fork.arm(start, rest)
    return fork.join()


def _nullish(value: Value) -> tuple[Facts | None, Facts | None, Value]:
    paths = paths_of(value)
    present = [path for path in paths if not is_none(path[0])]
    absent = [facts for option, facts in paths if is_none(option)]
    for option, facts in present:
        if isinstance(option, Data) and not option.truthy and not any(t.origin.kind != ARGUMENT for t in option.taints):
            gone = {(taint.origin, taint.view): Knowledge(frozenset({HARMLESS})) for taint in option.taints}
            absent.append(both(facts, gone))
    stop = meet([facts for _, facts in present]) if present else None
    return stop, meet(absent) if absent else None, either(present)


def attempt(machine: Machine, node: ir.Try) -> Value:
    fork, start, first_throw = Fork(machine), machine.facts, len(machine.thrown)
    writes = fork.arm(start, partial(machine.run, node.statements))
    # A handler that swallows a failed check lets the value through, and the trace should say so.
    failures: Facts = {}
    for facts in machine.thrown[first_throw:][:20]:
        failures = both(
            failures, {key: failed for key, known in facts.items() if (failed := failures_in(known)).checks}
        )
    caught = _carried_by(machine, machine.thrown[first_throw:], machine.site(node))
    if node.handlers:
        del machine.thrown[first_throw:]

    def handle(statements: Sequence[ir.Node]) -> Value:
        for (holder, name), value in writes.items():
            old = holder.slots.get(name)
            unmergeable = old is None or isinstance(old, Lazy) or isinstance(value, Lazy)
            machine.heap.write(holder, name, value if unmergeable or not old else any_of([old, value]))
        machine.scope.slots[ir.CAUGHT] = caught
        return machine.run(statements)

    for handler in node.handlers:
        fork.arm(both(start, failures), partial(handle, handler))
        if machine.live:
            machine.refusing -= {check.site for known in failures.values() for check in known.checks}
    value = fork.join()
    if node.final:
        live, left_by, machine.live = machine.live, machine.left_by, True
        machine.run(node.final)
        if machine.live and not live:
            machine.leave(left_by)
    return value


def _carried_by(machine: Machine, thrown: list[Facts], site: Site) -> Value:
    """The arguments that went into exceptions. Which one a handler catches is not known, so they end as leads."""
    carried = {origin: known for facts in thrown for (origin, view), known in facts.items() if view == THROWN}
    step, marks = Step(site, "carried by an exception", machine.caller, None), frozenset({CHANGED, UNCERTAIN, REPLY})
    return (
        Data(tuple(Taint(each, step, REPLY, marks, known) for each, known in carried.items())) if carried else UNKNOWN
    )


def give_back(machine: Machine, node: ir.Return) -> Value:
    value = machine.evaluate(node.value) if node.value else NONE
    if not machine.live:
        return UNKNOWN
    machine.frame.returns.append((informed(value, machine.facts), machine.facts))
    return machine.leave("return")


def give(machine: Machine, node: ir.Yield) -> Value:
    value = machine.evaluate(node.value)
    machine.frame.yields += options_of(element_of(machine, value)) if isinstance(node.value, ir.Spread) else [value]
    return value


def run_calls_in(machine: Machine, nodes: Sequence[ir.Node]) -> None:
    """For a message that goes nowhere: only what is called to make it can matter."""
    for node in nodes:
        if type(node) in (ir.Call, ir.Choice, ir.Logical, ir.Series):
            machine.evaluate(node)
        elif type(node) not in (ir.Name, ir.Constant):
            run_calls_in(machine, ir.children(node))


def _read_in(machine: Machine, node: ir.Node) -> Iterator[Value]:
    if type(node) is ir.Name or (type(node) is ir.Member and type(node.owner) is ir.Name):
        yield machine.evaluate(node)
    elif type(node) is not ir.Constant:
        for each in ir.children(node)[type(node) is ir.Call :]:
            yield from _read_in(machine, each)


def throw(machine: Machine, node: ir.Throw) -> Value:
    carried: Facts = {}
    if node.value and not machine.entry_time:
        machine.evaluate(node.value)
    elif node.value:
        run_calls_in(machine, ir.children(node.value))
        taints = (taint for value in _read_in(machine, node.value) for taint in taints_of(value, 0))
        carried = {(t.origin, THROWN): Knowledge(t.known.holds) for t in taints if t.origin.kind == ARGUMENT}
    machine.thrown.append(both(machine.facts, carried))
    machine.refusing.update(*map(failed_sites, machine.facts.values()))
    return machine.leave("throw")


def jump(machine: Machine, node: ir.Jump) -> Value:
    machine.frame.jumps.append((node.kind, machine.facts))
    return machine.leave(node.kind)
