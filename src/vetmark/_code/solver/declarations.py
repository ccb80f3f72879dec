"""Types as a compiled language declares them."""

from vetmark._code import ir
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import Closure, Scope, Value

VARIANT = "%variant"
VARIANTS = "%variants"
"""On an enum's class: the wire names of its variants, if none of them holds a value."""


def resolved(machine: Machine, declared: ir.Node | None, scope: Scope) -> tuple[ir.Node | Value | None, Scope]:
    """The class or library type that a declaration names, or else its shape, seen through `type Names []string`."""
    for _ in range(8):
        if isinstance(declared, (ir.Series, ir.Deferred)):
            declared = declared.steps[0] if isinstance(declared, ir.Series) else declared.value
            continue
        if not isinstance(declared, (ir.Name, ir.Member, ir.ClassOf)):
            break
        value = machine.evaluate_in(scope, declared)
        if not (isinstance(value, Closure) and value.node.name == "%conversion"):
            return value, scope
        declared, scope = value.node.body.parameters[0].annotation, value.scope
    return declared, scope
