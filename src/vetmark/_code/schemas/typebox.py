"""Reads TypeBox, whose calls spell JSON Schema nearly as it is."""

from vetmark._code.schemas import OPTIONAL, UNREAD, Schema, object_schema
from vetmark._code.schemas.plain import MAX_DEPTH, to_json
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import NONE, External, Record, Value

_PLAIN = ("string", "number", "integer", "boolean", "null", "any", "unknown")
_MAX_NODES = 20_000


def is_typebox(value: Value) -> bool:
    return isinstance(value, External) and value.name.startswith(("@sinclair/typebox", "typebox"))


def typebox_schema(machine: Machine, root: Value) -> Schema:
    remaining = _MAX_NODES

    def read(value: Value, depth: int) -> Schema:
        nonlocal remaining
        remaining -= 1
        value = usual_value(value)
        if not isinstance(value, External) or not is_typebox(value) or depth > MAX_DEPTH or remaining < 0:
            return {UNREAD: value}
        kind = value.name.removesuffix("()").rpartition(".")[2].lower()
        first, second, *_ = (*value.arguments, NONE, NONE)
        given = to_json(machine, first if kind in _PLAIN else second)
        options = given if isinstance(given, dict) else {}
        if kind in _PLAIN:
            return ({} if kind in ("any", "unknown") else {"type": kind}) | options
        if kind == "object" and isinstance(first, Record):
            return object_schema({name: read(each, depth + 1) for name, each in first.slots.items()}) | options
        if kind in ("optional", "readonly"):
            return read(first, depth + 1) | ({OPTIONAL: True} if kind == "optional" else {})
        if kind == "array":
            return {"type": "array", "items": read(first, depth + 1)} | options
        if kind == "union":
            return {"anyOf": [read(each, depth + 1) for each in spread_items(machine, first)[0]]} | options
        if kind in ("literal", "enum"):
            known = to_json(machine, first)
            return {"enum": list(known.values()) if isinstance(known, dict) else [str(known)]} | options
        return (
            {"type": "object", "additionalProperties": read(second, depth + 1)} if kind == "record" else {UNREAD: value}
        )

    return read(root, 0)
