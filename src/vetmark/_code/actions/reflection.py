"""Actions by which code looks at itself: its variables, an object's methods, a container of services."""

from vetmark._code.solver.checks import outcomes
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import fields_of
from vetmark._code.solver.knowledge import NO_FACTS, both
from vetmark._code.solver.members import get_member
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Class,
    Const,
    External,
    Holder,
    Native,
    Record,
    Value,
    is_callable,
)


@action("locals")
def _locals(use: Use) -> Value:
    variables = use.record()
    variables.slots.update(use.machine.scope.slots)
    return variables


@action("members")
def _members(use: Use) -> Value | None:
    """Pairs of a name and what an object, class or module holds under it."""
    owner = use[0]
    if not isinstance(owner, Holder):
        return None
    holders = owner.of.lineage if isinstance(owner, Record) and owner.of else [owner]
    names = dict.fromkeys(name for each in holders for name in each.slots if not name.startswith(("%", "__")))
    return use.items([use.items([Const(name), get_member(use.machine, owner, name, use.site)], True) for name in names])


@action("prototype-of")
def _prototype_of(use: Use) -> Value | None:
    """That of a function leads to the constructor of functions, which `value` names."""
    if not is_callable(use[0]):
        return None
    prototype = use.record()
    prototype.slots["constructor"], prototype.includes = External(str(use.summary.value)), [UNKNOWN]
    return prototype


@action("instance-of")
def _instance_of(use: Use) -> Value | None:
    """What a dependency injector gives for a class."""
    return some_instance(use.machine, use[0]) if isinstance(use[0], Class) else None


@action("require-true")
def _require_true(use: Use) -> Value:
    """An assertion that is written as a call."""
    machine = use.machine
    holds, fails = outcomes(machine, use[0], use.site)
    if fails is not None:
        machine.thrown.append(both(machine.facts, fails))
    machine.facts = both(machine.facts, holds or NO_FACTS)
    return NONE


@action("proxy")
def _proxy(use: Use) -> Value:
    """One around an empty object gives what its `get` computes. Any other is taken to pass calls on."""
    target, getters = use[0], fields_of(use[1], "get")
    if not getters or not isinstance(target, Record) or target.slots or target.of:
        return target
    made = use.record()
    made.slots["__getattr__"] = Native(lambda read: use.call(getters[0], target, *read.arguments))
    return made
