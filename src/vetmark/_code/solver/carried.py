"""The variables by which one round of a loop can reach the next."""

from collections.abc import Iterable
from typing import NamedTuple

from vetmark._code import ir
from vetmark._code.library import Library

COLLECTS = ("append", "merge", "set")


class Variables(NamedTuple):
    carried: set[str]
    """Read before the round has set them. Adding to a text or a list is no reading of it."""
    written: set[str]
    changed: set[str]
    """Those from outside the round that it sets, adds to or stores into."""


def variables_of(body: ir.Loop | ir.Function, library: Library) -> Variables:
    found = Variables(set(), set(), set())

    def visit_all(nodes: Iterable[ir.Node], known: set[str]) -> None:
        for node in nodes:
            visit(node, known)

    def store_into(owner: ir.Node, known: set[str]) -> None:
        while isinstance(owner, ir.Member):
            owner = owner.owner
        if isinstance(owner, ir.Name):
            found.changed.add(owner.name)
        else:
            visit(owner, known)

    def visit(node: ir.Node, known: set[str]) -> None:
        if type(node) is ir.Name:
            if node.name not in known:
                found.carried.add(node.name)
        elif type(node) is ir.Assign and type(node.target) is ir.Name:
            name, value = node.target.name, node.value
            adds = type(value) is ir.Binary and value.operator == "+" and getattr(value.left, "name", None) == name
            visit(value.right if adds and isinstance(value, ir.Binary) else value, known)
            found.written.add(name)
            if name not in known and (node.binding == "outer" or isinstance(body, ir.Loop)):
                found.changed.add(name)
            known.update(() if adds else (name,))
        elif type(node) is ir.Assign and isinstance(node.target, (ir.Index, ir.Member)):
            store_into(node.target.owner, known)
            visit_all((node.value, *ir.children(node.target)[1:]), known)
        elif type(node) is ir.Call and type(node.callee) is ir.Member and _collects(node.callee.name, library):
            store_into(node.callee.owner, known)
            visit_all(ir.children(node)[1:], known)
        elif type(node) is ir.If:
            for test, statements in node.arms:
                visit(test, known)
                visit_all(statements, set(known))
            visit_all(node.otherwise, set(known))
        elif type(node) is ir.Function:
            visit_all(node.body.statements, known | {each.name for each in node.body.parameters})
        elif type(node) is ir.Loop:
            visit_all(ir.children(node), known | {node.item})
        else:
            visit_all(ir.children(node), set(known) if type(node) in (ir.Try, ir.Choice, ir.Logical) else known)

    if isinstance(body, ir.Loop):
        visit_all(body.statements, {body.item})
    else:
        visit(body, set())
    return found


def _collects(method: str, library: Library) -> bool:
    summary = library.about("value." + method).summary
    return bool(summary and summary.does in COLLECTS)
