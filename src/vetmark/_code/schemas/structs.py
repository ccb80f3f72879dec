"""JSON Schemas of Go and Rust structs, and their values as they are sent."""

from vetmark._code import ir
from vetmark._code.frontends.static_types import ANY, EMBEDDED
from vetmark._code.schemas import OPTIONAL, Schema, object_schema
from vetmark._code.schemas.plain import from_json, to_json
from vetmark._code.solver.declarations import VARIANTS, resolved
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNKNOWN, Class, External, Items, Record, Scope, Value, string_of

_MAX_DEPTH = 12
_MAX_NODES = 5000


def schema_of(machine: Machine, declared: ir.Node | None, scope: Scope) -> Schema:
    remaining = _MAX_NODES

    def read(declared: ir.Node | None, scope: Scope, within: tuple[Class, ...], depth: int) -> Schema:
        nonlocal remaining
        remaining -= 1
        if remaining < 0 or depth > _MAX_DEPTH:
            return {}
        kind, scope = resolved(machine, declared, scope)
        if isinstance(kind, ir.Constant):
            return {} if kind.value == ANY else {"type": str(kind.value).removeprefix("%")}
        if isinstance(kind, ir.ListOf):
            return {"type": "array", "items": read(kind.items[0], scope, within, depth + 1)}
        if not isinstance(kind, Class) or kind in within:
            return {"type": "object"} if isinstance(kind, ir.RecordOf | Class) else {}
        if variants := kind.slots.get(VARIANTS):
            return {"type": "string", "enum": to_json(machine, variants)}
        properties: dict[str, Schema] = {}
        for field in (each for each in kind.node.fields if each.wire_name != "-"):
            inner = read(field.annotation, kind.scope, (*within, kind), depth + 1)
            if field.name == "0":
                return inner
            if field.wire_name == EMBEDDED:
                properties |= inner.get("properties", {})
                continue
            inner |= {"description": field.doc} if field.doc else {}
            inner |= {OPTIONAL: True} if isinstance(field.annotation, ir.Deferred) else {}
            properties[field.wire_name or field.name] = inner
        return object_schema(properties) if properties or not within else {}

    return read(declared, scope, (), 0)


def on_the_wire(machine: Machine, value: Value) -> Value:
    """The value with its fields under their JSON names. A library's `ReadOnlyHint` is taken to be `readOnlyHint`."""
    remaining = _MAX_NODES

    def convert(value: Value, depth: int) -> Value:
        nonlocal remaining
        remaining -= 1
        value = usual_value(value)
        if remaining < 0 or depth > _MAX_DEPTH:
            return UNKNOWN
        if isinstance(value, Items):
            return Items(machine.heap.clock, [convert(item, depth + 1) for item in value.items])
        if isinstance(value, External) and value.keywords and value.site:
            fields = {key[:1].lower() + key[1:]: inner for key, inner in value.keywords.items()}
        elif isinstance(value, Record) and value.of:
            names = {each.wire_name or each.name: each.name for each in value.of.node.fields}
            fields = {wire: value.slots[name] for wire, name in names.items() if name in value.slots and wire != "-"}
            fields = {key: inner for key, inner in fields.items() if not _is_unset(inner)}
        elif isinstance(value, Record):
            fields = value.slots
        else:
            return value
        made = Record(machine.heap.clock, value.site)  # type: ignore[arg-type]
        for key, inner in fields.items():
            if key.endswith("Schema") and (text := string_of(inner)):
                inner = from_json(machine, text, made.site)
            made.slots[key] = convert(inner, depth + 1)
        return made

    return convert(value, 0)


def _is_unset(value: Value) -> bool:
    return (isinstance(value, Items) and not value.items) or (isinstance(value, Record) and not value.slots)
