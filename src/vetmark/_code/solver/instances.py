"""Classes and their instances."""

from vetmark._code import ir
from vetmark._code.solver.checks import restrict
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import find_hook, get_member
from vetmark._code.solver.settings import setting
from vetmark._code.solver.use import REGISTERED, Use
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Class,
    Closure,
    Const,
    External,
    Items,
    Record,
    Scope,
    Value,
    is_none,
    options_of,
)
from vetmark._code.source_file import Site


def define_class(machine: Machine, node: ir.ClassOf) -> Value:
    outer, defining = machine.scope, machine.defining
    bases = [option for base in node.bases for option in options_of(machine.evaluate(base))]
    named = Scope(machine.heap.clock, outer, "block", outer.file)
    made = machine.defining = Class(machine.heap.clock, node, named, bases)
    made.library_bases = [e for e in bases if isinstance(e, External) and not machine.type_is(e, "no-behaviour")]
    if node.name:
        named.slots[node.name] = made
    machine.scope = Scope(machine.heap.clock, named, "class", outer.file)
    made.slots = machine.scope.slots
    machine.run(node.statements)
    machine.scope, machine.defining, machine.live = outer, defining, True
    result = stand_in(machine, made)
    if result is made:
        for name, member in made.slots.items():
            if isinstance(member, Closure):
                machine.methods.setdefault(name, {})[id(node)] = made
        hooks = (each.slots.get(name) for each in made.lineage[1:] for name in machine.names.on_subclass)
        hook = next(filter(None, hooks), None)
        if isinstance(hook, Closure):
            machine.call(hook.bound(made), Invocation(machine.site(node)))
            machine.live = True
    return result


def stand_in(machine: Machine, value: Record | Class | Closure) -> Value:
    """The library itself, in place of a copy that a bundler made."""
    if len(value.slots) > 3:
        for bundled in machine.library.bundled:
            if all(member in value.slots for member in bundled.members):
                for member in value.slots.values():
                    if isinstance(member, Closure) and isinstance(value, Class):
                        machine.entered.add(id(member.node))
                return External(bundled.stands_for)
    return value


def is_enum(machine: Machine, of: Class) -> bool:
    return machine.type_is(of.library_base(), "enum")


def construct(machine: Machine, of: Class, invocation: Invocation) -> Value:

    if is_enum(machine, of):
        given = invocation.arguments[0] if invocation.arguments else UNKNOWN
        return given if isinstance(given, Const) else restrict(machine, given, invocation.site)
    instance = Record(machine.heap.clock, invocation.site, of)
    lineage, base = of.lineage, of.library_base()
    if base:
        instance.slots["%base"] = External(base.name + "()", base, (), invocation.arguments, dict(invocation.keywords))
    if not machine.entry_time:
        of.instance = instance
    constructor = next((each.slots[of.node.constructor] for each in lineage if of.node.constructor in each.slots), None)
    fields = {field.name: (field, each) for each in reversed(lineage) for field in each.node.fields}
    for name, (field, owner) in fields.items():
        # A subclass may give a field its value without declaring it again.
        if any(name in each.slots for each in lineage[: lineage.index(owner)]):
            continue
        scope = Scope(machine.heap.clock, owner.scope, "block", owner.scope.file)
        scope.slots["this"] = instance
        value = _default(machine, machine.evaluate_in(scope, field.default)) if field.default else UNKNOWN
        if machine.type_is(base, "settings"):
            value = setting(machine, Const(name.upper()), value, invocation.site)
        instance.slots[name] = typed(machine, value, field.annotation, owner.scope) if field.annotation else value
    machine.live = True
    if isinstance(constructor, Closure):
        machine.call(constructor.bound(instance), invocation)
        # A constructor that seems always to throw lacks a setting, which a working server has.
        machine.live = True
    elif fields or not base or (invocation.keywords and machine.type_is(base, "takes-fields")):
        _fill(machine, instance, list(fields), invocation)
    else:
        instance.slots["%base"] = machine.call(base, invocation)
    if not machine.entry_time:
        for observer in machine.record_observers:
            observer(instance)
    return instance


def _fill(machine: Machine, instance: Record, names: list[str], invocation: Invocation) -> None:
    for mapping in invocation.more_keywords:
        for name in names:
            instance.slots[name] = any_of(
                get_member(machine, each, name, invocation.site) for each in (instance, mapping)
            )
    instance.slots.update(zip(names, invocation.arguments, strict=False))
    instance.slots.update(invocation.keywords)
    if model := machine.type_model(instance.of.library_base() if instance.of else None):
        REGISTERED[model.does](Use(machine, invocation, model, [instance]))
    after = find_hook(machine, instance, machine.names.on_filled, invocation.site)
    if isinstance(after, Closure):
        machine.call(after, Invocation(invocation.site))


def _default(machine: Machine, value: Value) -> Value:
    """Sees through a library's declaration of a field."""
    names = machine.names
    if not (isinstance(value, External) and value.name.lower().endswith(names.field) and value.site):
        return value
    for factory in filter(None, map(value.keywords.get, names.field_factory)):
        return machine.call(factory, Invocation(value.site))
    given = next(filter(None, (*map(value.keywords.get, names.field_default), *value.arguments)), UNKNOWN)
    return UNKNOWN if isinstance(given, External) else given


def some_instance(machine: Machine, of: Class) -> Value:
    """One that set-up made, or else one made from unknown arguments."""
    if of.instance is None:
        site = Site(of.scope.file, of.node.start, of.node.end)
        of.instance = Record(0, site, of)
        with machine.apart():
            construct(machine, of, Invocation(site, more_arguments=UNKNOWN, more_keywords=[UNKNOWN]))
    return of.instance


def typed(machine: Machine, value: Value, annotation: ir.Node, scope: Scope) -> Value:
    """A value of the declared type, in place of one of which nothing is known."""
    if value is not UNKNOWN and not (UNKNOWN in options_of(value) and all(map(_blank, options_of(value)))):
        return value
    if isinstance(annotation, ir.Constant) and isinstance(annotation.value, str):
        annotation = ir.Name(annotation.start, annotation.end, annotation.value)
    declared, names = machine.evaluate_in(scope, annotation), machine.names
    may_be_absent = any(map(is_none, options_of(value)))
    for _ in range(3):
        if isinstance(declared, External) and declared.name.endswith(("%union()", *names.optional, *names.annotated)):
            may_be_absent = may_be_absent or not declared.name.endswith(names.annotated)
            inner = declared.arguments[0]
            declared = inner.items[0] if isinstance(inner, Items) and inner.items else inner
    if isinstance(declared, Class) and not is_enum(machine, declared):
        descendants = [
            each
            for each in {id(c): c for name in declared.slots for c in machine.methods.get(name, {}).values()}.values()
            if each is not declared and declared in each.lineage
        ]

        kinds = [*([declared] if declared.instance or not descendants else ()), *descendants[:6]]
        instances = [some_instance(machine, each) for each in kinds]
        return any_of([*instances, NONE] if may_be_absent and machine.entry_time else instances)
    if isinstance(declared, External) and declared.parent and not machine.type_is(declared, "built-in"):
        return External(declared.name.removesuffix("[]") + "()", declared)
    return value


def _blank(value: Value) -> bool:
    return value is UNKNOWN or value is NONE or is_none(value)
