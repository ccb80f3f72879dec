"""Structs with declared fields: making one, giving it methods, and decoding the caller's JSON into one."""

import posixpath

from vetmark._code import ir
from vetmark._code.frontends.static_types import ANY, BOOLEAN, EMBEDDED, INTEGER, NUMBER, STRING, TUPLE, named_type
from vetmark._code.schemas.plain import from_json
from vetmark._code.schemas.structs import on_the_wire
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.containers import one_item, spread_items
from vetmark._code.solver.declarations import VARIANT, VARIANTS, resolved
from vetmark._code.solver.instances import typed
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    CHANGED,
    NONE,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Data,
    External,
    Items,
    Lazy,
    Record,
    Scope,
    Value,
    is_none,
    options_of,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_ZEROS: dict[object, Value] = {STRING: Const(""), BOOLEAN: Const(False), ANY: NONE}
_TEXT_BUFFERS = ("strings.Builder", "bytes.Buffer")
_MAX_DEPTH = 3
_MAX_INCLUDED = 200_000


def _zero(machine: Machine, declared: ir.Node | None, scope: Scope, site: Site, depth: int) -> Value:
    """Scalars are left unknown, as flags and settings files fill them in unseen."""
    named = named_type(declared)
    if named and (depth > 1 or not isinstance(declared, (ir.Name, ir.Member))):
        return typed(machine, UNKNOWN, named, scope) if not machine.entry_time else UNKNOWN
    kind, _ = resolved(machine, declared, scope)
    if isinstance(kind, ir.ListOf) or (isinstance(kind, External) and kind.name in _TEXT_BUFFERS):
        return Items(machine.heap.clock, [])
    if isinstance(kind, ir.RecordOf):
        return Record(machine.heap.clock, site)
    if isinstance(kind, Class):
        return instance_of(machine, kind, {}, site, depth + 1)
    return External(kind.name + "()", kind, site=site) if isinstance(kind, External) and kind.parent else UNKNOWN


def instance_of(machine: Machine, of: Class, given: dict[str, Value], site: Site, depth: int = 0) -> Record:
    made = Record(machine.heap.clock, site, of)
    for field in of.node.fields:
        value = given.get(field.name) or _zero(machine, field.annotation, of.scope, site, depth)
        made.slots[field.name] = (
            typed(machine, value, named, of.scope) if (named := named_type(field.annotation)) else value
        )
        if field.wire_name == EMBEDDED:
            inner = usual_value(made.slots[field.name])
            if isinstance(inner, Record):
                made.slots = inner.slots | made.slots
            elif isinstance(inner, External):
                made.slots["%base"] = inner
    made.slots.update(given)
    return made


@action("zero")
def _zero_value(use: Use) -> Value:
    machine, declared = use.machine, use[0]
    if not isinstance(declared, Lazy):
        return UNKNOWN
    if isinstance(declared.node, ir.Constant):
        return _ZEROS.get(declared.node.value, UNKNOWN)
    value = _zero(machine, declared.node, declared.scope, use.site, 0)
    if value is UNKNOWN and isinstance(declared.node, ir.Name):
        # A type parameter: something that JSON can be decoded into.
        value = use.record()
        value.includes = [UNKNOWN]
    return value


@action("make-struct")
def _make(use: Use) -> Value:
    """The operands are the type, and its fields by name or by position."""
    machine, of, fields = use.machine, use[0], use[1]
    given = dict(fields.slots) if isinstance(fields, Record) else {}
    if isinstance(of, External):
        if of.name in _TEXT_BUFFERS:
            return use.items([], True)
        return machine.call(of, Invocation(use.site, fields.items if isinstance(fields, Items) else (), given))
    if isinstance(of, Record) and of.of:
        of, given = of.of, of.slots | given
    if not isinstance(of, Class):
        shape = of.node.body.parameters[0].annotation if isinstance(of, Closure) and of.node.body.parameters else None
        return use.items([], True) if isinstance(shape, ir.ListOf) and isinstance(fields, Record) else fields
    if isinstance(fields, Items):
        given = {field.name: item for field, item in zip(of.node.fields, fields.items, strict=False)}
    made = instance_of(machine, of, given, use.site)
    if not machine.entry_time:
        of.instance = made if VARIANT not in given else of.instance
        for observer in machine.record_observers if any(isinstance(each, External) for each in given.values()) else ():
            observer(made)
        if {"description", "inputSchema"} <= {field.wire_name or field.name for field in of.node.fields}:
            listed = on_the_wire(machine, made)
            for observer in machine.record_observers if isinstance(listed, Record) else ():
                observer(listed)  # type: ignore[arg-type]
    return made


@action("define-method")
def _define_method(use: Use) -> Value:
    of, method = use[0], use[1]
    if isinstance(of, Class) and isinstance(method, Closure):
        of.slots[method.node.name], method.owner = method, of
        if method.node.receiver != "none":
            use.machine.methods.setdefault(method.node.name, {})[id(of.node)] = of
    elif isinstance(method, Closure) and method.node.receiver != "none":
        use.machine.value_methods.setdefault(method.node.name, []).append(method)
    return method


def _is_json(value: Value) -> bool:
    if isinstance(value, Record):
        return not value.of and TUPLE not in value.slots
    return isinstance(value, Data) and any(CHANGED not in taint.marks for taint in arguments_in(value))


def decoded(
    machine: Machine, declared: ir.Node | None, scope: Scope, value: Value, site: Site, depth: int = 0
) -> Value:
    """What a value of the declared type holds, once JSON has been decoded into it."""

    def one(option: Value) -> Value:
        if isinstance(kind, ir.Constant):
            return UNKNOWN if kind.value in (INTEGER, NUMBER, BOOLEAN) and taints_of(option, 0) else option
        if depth > _MAX_DEPTH or not (_is_json(option) or (isinstance(option, Items) and depth)):
            return option
        if isinstance(kind, ir.ListOf):
            item = any_of(map(one_item, spread_items(machine, option)[0]))
            item = decoded(machine, kind.items[0], home, item, site, depth + 1)
            return option if isinstance(item, Data) and item.taints else Items(machine.heap.clock, [item], False)
        if isinstance(kind, Class) and VARIANTS in kind.slots:
            return UNKNOWN
        if isinstance(kind, Class) and kind.node.fields:
            return instance_of(machine, kind, _decoded_fields(machine, kind, option, site, depth), site)
        return UNKNOWN if isinstance(kind, External) and kind.name.endswith(("Uuid", "UUID")) else option

    if not isinstance(declared, ir.Constant) and not any(_is_json(each) or depth for each in options_of(value)):
        return value
    kind, home = resolved(machine, declared, scope)
    return over_options(machine, value, one)


def _decoded_fields(machine: Machine, of: Class, source: Value, site: Site, depth: int) -> dict[str, Value]:
    fields = {}
    for field in of.node.fields:
        if field.wire_name != "-":
            key = field.wire_name or field.name
            if isinstance(source, Record) and key not in source.slots:
                key = next((name for name in source.slots if name.lower() == key.lower()), key)
            whole = key == EMBEDDED or key.isdigit()
            value = source if whole else get_member(machine, source, key, site)
            value = decoded(machine, field.annotation, of.scope, value, site, depth + 1)
            fields[field.name] = UNKNOWN if is_none(value) else value
    return fields


@action("as-type")
def _as_type(use: Use) -> Value:
    machine, value, declared = use.machine, use[0], use[1]
    if not isinstance(declared, Lazy):
        return value
    if named := named_type(declared.node):
        value = typed(machine, value, named, declared.scope)
    return decoded(machine, declared.node, declared.scope, value, use.site)


@action("decode-into")
def _decode_into(use: Use) -> Value:
    """The operands are the JSON, then the struct, map or list that it fills."""
    machine, source = use.machine, use[0]
    if (text := string_of(source)) is not None:
        source = from_json(machine, text, use.site)
    if isinstance(source, Record) and not source.of and not source.slots and len(source.includes) == 1:
        source = source.includes[0]
    for target in options_of(use[1]):
        if isinstance(target, Record) and target.of:
            fields = _decoded_fields(machine, target.of, source, use.site, 0)
            for name, value in instance_of(machine, target.of, fields, use.site).slots.items():
                # A settings file leaves a default in place unless it names it.
                if taints_of(value) or not isinstance(target.slots.get(name), Const):
                    machine.heap.write(target, name, value)
        elif isinstance(target, Record):
            target.includes = [source]
        elif isinstance(target, Items):
            machine.heap.grow(target, spread_items(machine, source)[0])
            target.exact = False
    return UNKNOWN


@action("include-file")
def _include_file(use: Use) -> Value:
    """The text of a file that the compiler builds in, named from the folder of the file that asks for it."""
    path = posixpath.join(posixpath.dirname(use.site.file.path), string_of(use[0]) or "")
    text = use.machine.program.read_text(path)
    return Const(text) if 0 < len(text) < _MAX_INCLUDED else UNKNOWN
