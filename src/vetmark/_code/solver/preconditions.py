"""A handler that refuses until an earlier call has been made: "connect first", "no project is open".

Each handler starts from the state that set-up left, in which such a test always refuses. The code after it is there to
be run, so it is followed too.
"""

import re
from collections.abc import Iterator, Sequence

from vetmark._code import ir
from vetmark._code.solver.containers import is_old
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNKNOWN, Const, Holder, Record, Scope, options_of

_COMPLAINT = re.compile(rb"""(?i)error|fail|["'`][^"'`\n]{0,80}\b(?:not?|first|must)\b""")
_LONGEST_COMPLAINT = 600


def is_precondition(machine: Machine, test: ir.Node, statements: Sequence[ir.Node]) -> bool:
    """Of a test that is true on every path, and what it then runs."""
    return machine.tracing and _refuses(machine, statements) and _asks_for_state(machine, test)


def suppose_met(machine: Machine, test: ir.Node) -> None:
    """What was found missing is there, though nothing is known of it."""
    for place in _missing(test):
        for holder, name in _places(machine, place):
            if isinstance(value := holder.slots.get(name), Const) and not value.value:
                machine.heap.write(holder, name, UNKNOWN)


def _refuses(machine: Machine, statements: Sequence[ir.Node]) -> bool:
    last = statements[-1] if statements else None
    if isinstance(last, ir.Block):
        return _refuses(machine, last.statements)
    if isinstance(last, ir.Return):
        return bool(
            _COMPLAINT.search(machine.scope.file.data, last.start, min(last.end, last.start + _LONGEST_COMPLAINT))
        )
    return isinstance(last, ir.Throw)


def _asks_for_state(machine: Machine, test: ir.Node) -> bool:
    if isinstance(test, ir.Logical):
        return any(_asks_for_state(machine, each) for each in test.operands) and test.operator == "or"
    denied = test.operand if isinstance(test, ir.Not) else None
    if isinstance(denied, ir.Binary) and denied.operator == "in":
        return isinstance(denied.left, ir.Constant) and _is_read(denied.right)
    if isinstance(denied, ir.Binary) and denied.operator == "==" and not _is_nothing(denied.right):
        # A phase other than the first. The name of the tool that is called is tested so too, but does not last.
        return any(is_old(machine, holder) for holder, _ in _places(machine, denied.left))
    return any(map(_is_read, _missing(test)))


def _missing(test: ir.Node) -> Iterator[ir.Node]:
    if isinstance(test, ir.Logical) and test.operator == "or":
        yield from (each for operand in test.operands for each in _missing(operand))
    elif isinstance(test, ir.Not):
        yield test.operand
    elif isinstance(test, ir.Binary) and test.operator == "==" and _is_nothing(test.right):
        yield test.left


def _is_nothing(node: ir.Node) -> bool:
    return isinstance(node, ir.Constant) and not node.value


def _is_read(node: ir.Node) -> bool:
    """It is given nothing, so it judges no value."""
    if isinstance(node, ir.Call):
        return not node.arguments and not node.keywords and _is_read(node.callee)
    return _is_read(node.owner) if isinstance(node, ir.Member) else isinstance(node, ir.Name)


def _places(machine: Machine, node: ir.Node) -> list[tuple[Holder, str]]:
    """Where a variable or a chain of fields is kept. Nothing is run to find that."""
    if isinstance(node, ir.Member):
        owners = (holder.slots.get(name) for holder, name in _places(machine, node.owner))
        return [(each, node.name) for owner in owners if owner for each in options_of(owner) if type(each) is Record]
    scope: Scope | None = machine.scope
    while isinstance(node, ir.Name) and scope:
        if node.name in scope.slots:
            return [(scope, node.name)]
        scope = scope.parent
    return []
