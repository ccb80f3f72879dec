"""Reads a chain of zod calls, or of Joi, yup or valibot, which spell most things alike."""

from functools import reduce

from vetmark._code.schemas import OPTIONAL, UNREAD, VALIDATORS, Schema, combined, object_schema
from vetmark._code.schemas.plain import ABSENT, MAX_DEPTH, is_internal, prose, to_json
from vetmark._code.solver.containers import forced, spread_items
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    NONE,
    Closure,
    Const,
    External,
    Items,
    Pattern,
    Record,
    Value,
    is_callable,
    options_of,
    string_of,
)

_TYPES = {
    "string": "string",
    "number": "number",
    "boolean": "boolean",
    "int": "integer",
    "bigint": "integer",
    "null": "null",
}
_FORMATS = {"url": "uri", "email": "email", "uuid": "uuid", "datetime": "date-time", "date": "date", "ipv4": "ipv4"}
_FORMATS |= dict.fromkeys(("guid", "uuidv4", "uuidv6", "uuidv7"), "uuid")
_FORMATS |= {name: name for name in ("ip", "ipv6", "cuid", "cuid2", "ulid", "time", "duration")}
_ALPHABETS = {"alphanum": "^[a-zA-Z0-9]+$", "token": r"^\w+$", "hostname": "^[a-zA-Z0-9][a-zA-Z0-9.-]*$"}
_MADE_OF_AN_OBJECT = ("object", "strictObject", "looseObject", "enum", "nativeEnum", "literal")
_BOUNDS = {"string": "Length", "array": "Items"}


def is_zod(value: Value) -> bool:
    return isinstance(value, External) and value.name.startswith(
        ("zod.", "zod/", "joi.", "@hapi/joi.", "yup.", "valibot.")
    )


def method_of(call: External) -> str:
    return call.name.removesuffix("()").rpartition(".")[2]


def _extended(schema: Schema, more: Schema) -> Schema:
    properties = schema.get("properties", {}) | more.get("properties", {})
    unread = {UNREAD: more[UNREAD]} if UNREAD in more else {}
    return {key: each for key, each in schema.items() if key != "required"} | object_schema(properties) | unread


def _told_in_options(kind: str, given: list[Value]) -> Schema:
    """A constructor's options follow what it is made of."""
    for options in map(usual_value, given[kind in _MADE_OF_AN_OBJECT :]):
        told = options.slots.get("description", NONE) if isinstance(options, Record) else NONE
        if not is_zod(usual_value(told)) and (description := prose(told)):
            return {"description": description}
    return {}


class ZodReader:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._remaining = 20_000
        self._unfolding: list[Closure] = []

    def schema(self, value: Value, depth: int = 0) -> Schema:
        """Of a zod type, or of a plain object of them."""
        if len(options := [each for each in options_of(value) if is_zod(each) or isinstance(each, Record)]) > 1:
            usual = usual_value(value)
            options.sort(key=lambda each: each is not usual)
            return reduce(combined, (self.schema(each, depth + 1) for each in options))
        value = options[0] if options else usual_value(value)
        self._remaining -= 1
        if depth > MAX_DEPTH or self._remaining < 0:
            return {UNREAD: value}
        if isinstance(value, Record):
            return self._of_shape(value, depth)
        if not isinstance(value, External) or not is_zod(value):
            return {} if isinstance(value, Const) else {UNREAD: value}
        schema: Schema | None = None
        for link in reversed(list(value.chain())):
            method = method_of(link)
            if link.site and link.name.endswith("()"):
                given = [*link.arguments, NONE, NONE]
                if schema is None:
                    schema = self._made(method, given, depth) | _told_in_options(method, given)
                else:
                    schema = self._changed(schema, method, given, depth)
            elif schema is not None and link.parent and link.parent.name.endswith(".shape"):
                schema = dict(schema.get("properties", {}).get(method, {}))
        return schema or {}

    def _of_shape(self, shape: Record, depth: int) -> Schema:
        schema = object_schema({})
        for included in shape.includes:
            schema = _extended(schema, self.schema(included, depth + 1))
        properties = {
            name: self.schema(forced(self._machine, inner), depth + 1)
            for name, inner in list(shape.slots.items())
            if not is_internal(name)
        }
        schema = _extended(schema, object_schema(properties))
        if Record.ANY in shape.slots:
            schema[UNREAD] = shape.slots[Record.ANY]
        return {UNREAD: schema[UNREAD]} if UNREAD in schema and not schema["properties"] else schema

    def _unfolded(self, function: Value, depth: int) -> Schema:
        """`lazy`, by which a type holds itself."""
        if not isinstance(function, Closure):
            return {UNREAD: function}
        if any(each.node is function.node for each in self._unfolding):
            return {}
        self._unfolding.append(function)
        schema = self.schema(self._machine.call(function, Invocation(function.site)), depth + 1)
        self._unfolding.pop()
        self._machine.live = True
        return schema

    def _made(self, kind: str, given: list[Value], depth: int) -> Schema:
        first = usual_value(given[0])
        schema: Schema = {}
        if kind in _TYPES:
            schema = {"type": _TYPES[kind]}
        elif kind in _FORMATS:
            schema = {"type": "string", "format": _FORMATS[kind]}
        elif kind in ("object", "strictObject", "looseObject"):
            return self.schema(given[0], depth + 1) or object_schema({})
        elif kind == "lazy":
            return self._unfolded(first, depth)
        elif kind in ("array", "set"):
            return {"type": "array", "items": self.schema(first, depth + 1)}
        elif kind == "tuple":
            members = spread_items(self._machine, first)[0]
            return {"type": "array", "prefixItems": [self.schema(each, depth + 1) for each in members]}
        elif kind == "record":
            values = self.schema(given[1] if is_zod(usual_value(given[1])) else first, depth + 1)
            return {"type": "object"} | ({"additionalProperties": values} if values else {})
        elif kind in ("enum", "nativeEnum", "picklist"):
            members = to_json(self._machine, first)
            members = list(members.values()) if isinstance(members, dict) else members
            return {"type": "string", "enum": members if isinstance(members, list) else []}
        elif kind == "literal":
            return {"const": None if (constant := to_json(self._machine, first)) is ABSENT else constant}
        elif kind in ("union", "discriminatedUnion"):
            listed = next((each for each in given if isinstance(each, Items)), NONE)
            return {"anyOf": [self.schema(each, depth + 1) for each in spread_items(self._machine, listed)[0]]}
        elif kind in ("optional", "nullable", "nullish"):
            return self._changed(self.schema(first, depth + 1), kind, [NONE], depth)
        elif kind == "pipe" and isinstance(first, External) and first.name == "zod.transform()":
            return self.schema(given[1], depth + 1)
        elif kind == "pipe":
            schema = self.schema(first, depth + 1)
            for step in (each for each in given[1:] if isinstance(each, External)):
                schema = self._changed(schema, method_of(step), [*step.arguments, NONE], depth)
        elif kind == "preprocess":
            return self.schema(given[1], depth + 1)
        elif kind in ("intersection", "extend"):
            return self._changed(self.schema(first, depth + 1), "merge", given[1:], depth)
        elif kind == "map":
            return {"type": "object", "additionalProperties": self.schema(given[1], depth + 1)}
        elif is_zod(first) or kind in ("effects", "default"):
            return self.schema(first, depth + 1)
        return schema

    def _changed(self, schema: Schema, method: str, given: list[Value], depth: int) -> Schema:
        first, kind = usual_value(given[0]), schema.get("type")
        if method in ("optional", "nullish"):
            return schema | {OPTIONAL: True}
        if method in ("default", "prefault", "catch"):
            default = to_json(self._machine, first)
            return schema | {OPTIONAL: True} | ({} if default is ABSENT else {"default": default})
        if method in ("describe", "description") and (description := prose(given[0])) is not None:
            return schema | {"description": description}
        if method in ("meta", "openapi") and isinstance(extra := to_json(self._machine, first), dict):
            return schema | extra
        if method == "register" and isinstance(extra := to_json(self._machine, given[1]), dict):
            return schema | extra
        if method == "catchall":
            return schema | {"additionalProperties": self.schema(first, depth + 1)}
        if method == "int":
            return schema | {"type": "integer"}
        if method in _FORMATS:
            return schema | {"format": _FORMATS[method]}
        if method in _ALPHABETS:
            return schema | {"pattern": _ALPHABETS[method]}
        if method in ("valid", "oneOf"):
            listed = first.items if isinstance(first, Items) else given
            return schema | {"enum": [name for each in listed if (name := string_of(each))]}
        if method in ("items", "of", "rest"):
            return schema | {"items": self.schema(first, depth + 1)}
        if method in ("regex", "pattern", "matches") and isinstance(first, Pattern):
            return schema | {"pattern": first.source}
        if method in ("min", "max") and isinstance(bound := to_json(self._machine, first), int | float):
            return schema | {method + _BOUNDS.get(str(kind), "imum"): bound}
        if method == "array":
            return {"type": "array", "items": schema}
        if method == "or":
            return {"anyOf": [schema, self.schema(first, depth + 1)]}
        if method == "pipe":
            return schema | self.schema(first, depth + 1)
        if method in ("refine", "superRefine", "check", "transform") and is_callable(first):
            how = {"refine": "tests", "transform": "converts"}.get(method, "reports")
            return schema | {VALIDATORS: [*schema.get(VALIDATORS, ()), (how, first)]}
        properties = schema.get("properties", {})
        if method in ("extend", "safeExtend", "merge", "and", "keys", "shape"):
            return _extended(schema, self.schema(given[0], depth + 1))
        if method in ("pick", "omit") and isinstance(first, Record):
            properties = {
                name: each for name, each in properties.items() if (name in first.slots) == (method == "pick")
            }
        elif method == "partial":
            properties = {name: each | {OPTIONAL: True} for name, each in properties.items()}
        else:
            return schema
        return {key: each for key, each in schema.items() if key != "required"} | object_schema(properties)
