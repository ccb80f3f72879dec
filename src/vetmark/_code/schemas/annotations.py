"""Reads type annotations: of a function's parameters, and of the fields of a model class."""

import inspect
import re
from typing import Any

from vetmark._code import ir
from vetmark._code.library import library_of
from vetmark._code.schemas import ALIAS, CLASS, OPTIONAL, UNREAD, VALIDATORS, Schema, object_schema
from vetmark._code.schemas.plain import ABSENT, prose, text, to_json
from vetmark._code.schemas.quoted import unquoted
from vetmark._code.solver.containers import forced
from vetmark._code.solver.instances import is_enum
from vetmark._code.solver.invocation import fields_of
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    NONE,
    Class,
    Closure,
    Const,
    External,
    Items,
    Native,
    Record,
    Scope,
    Value,
    is_none,
    string_of,
)

_MAX_DEPTH = 24
_MAX_FIELDS = 5000
_SHAPING = ("type", "properties", "items", "anyOf", "required", "enum", "const", "format", "pattern")
_INJECTED = re.compile(
    r"Depends|^mcp\..*\.Resolve\(\)$|^(?:fastmcp(?:\.server)?\.dependencies|uncalled_for|docket)\..*\)$"
)
_TYPES = {
    name: kind
    for kind, names in {
        "string": "str bytes path anyurl httpurl anyhttpurl secretstr emailstr constr strictstr filepath string",
        "integer": "int conint positiveint nonnegativeint strictint",
        "number": "float confloat positivefloat decimal number",
        "boolean": "bool strictbool boolean",
        "array": "list sequence set frozenset tuple iterable conlist",
        "object": "dict mapping",
    }.items()
    for name in names.split()
}
_FORMATS = {"uuid": "uuid", "datetime": "date-time", "date": "date"}
_CONSTRAINTS = {
    "description": "description",
    "title": "title",
    "pattern": "pattern",
    "regex": "pattern",
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "min_length": "minLength",
    "max_length": "maxLength",
    "examples": "examples",
}


def unwrapped(function: Value) -> Closure | None:
    """The function whose signature a decorated one shows."""
    for _ in range(20):
        inner = (
            function.wraps
            if isinstance(function, Native)
            else function.slots.get("%wraps")
            if isinstance(function, Closure)
            else None
        )
        if inner is None:
            break
        function = usual_value(inner)
    return function if isinstance(function, Closure) else None


class AnnotationReader:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._reading: list[Class] = []
        self._fields_left = _MAX_FIELDS

    def parameters(self, function: Closure) -> list[tuple[ir.Parameter, Schema | None]]:
        """Each named parameter and its schema, which is None for one that the framework supplies."""
        parameters = [each for each in function.node.body.parameters if each.kind in ("plain", "keyword-only")]
        if function.node.receiver in ("first", "class") and (function.this or function.owner):
            parameters = parameters[1:]
        assigned = usual_value(function.slots.get("__annotations__", NONE))
        types = assigned.slots if isinstance(assigned, Record) else {}
        return [
            (each, self._declared(types.get(each.name) or each.annotation, each.default, function.scope, 0))
            for each in parameters
        ]

    def of_class(self, model: Class, depth: int = 0) -> Schema:
        if is_enum(self._machine, model):
            members = [each.value for each in model.slots.values() if isinstance(each, Const)]
            kind = {"type": "string"} if all(isinstance(each, str) for each in members) else {}
            return kind | {"enum": members} | self._told_of(model)
        if model in self._reading:
            return {"type": "object"}
        if depth > _MAX_DEPTH or self._fields_left < 0:
            return {"type": "object", UNREAD: model}
        self._fields_left -= sum(len(owner.node.fields) for owner in model.lineage)
        self._reading.append(model)
        properties = {}
        for owner in reversed(model.lineage):
            for field in owner.node.fields:
                schema = self._declared(field.annotation, field.default, owner.scope, depth + 1)
                if schema is not None and not field.name.startswith("_") and field.name != "model_config":
                    properties[field.wire_name or field.name] = schema | (
                        {"description": field.doc} if field.doc else {}
                    )
        self._reading.pop()
        return object_schema(properties) | self._told_of(model) | {CLASS: model}

    def _told_of(self, model: Class) -> Schema:
        told: Schema = {"description": inspect.cleandoc(model.node.doc)} if model.node.doc else {}
        if assigned := prose(model.slots.get("__doc__", NONE)):
            told["description"] = assigned
        for options in (each.slots["model_config"] for each in reversed(model.lineage) if "model_config" in each.slots):
            options = forced(self._machine, options)
            for title in filter(None, map(text, fields_of(options, "title"))):
                told["title"] = title
            for extra in fields_of(options, "json_schema_extra"):
                told |= self._extra(extra)
        return told

    def _extra(self, value: Value) -> Schema:
        """What is added to a schema as plain JSON, but for the keys that say what a caller can send."""
        extra = to_json(self._machine, value)
        return {key: each for key, each in extra.items() if key not in _SHAPING} if isinstance(extra, dict) else {}

    def _declared(
        self, annotation: ir.Node | Value | None, default: ir.Node | None, scope: Scope, depth: int
    ) -> Schema | None:
        machine = self._machine
        if isinstance(annotation, ir.Constant) and isinstance(annotation.value, str):
            quoted, annotation = annotation.value, unquoted(annotation)
            if not annotation and "(" in quoted:
                return {UNREAD: NONE}
        declared = machine.evaluate_in(scope, annotation) if isinstance(annotation, ir.Node) else annotation
        given = machine.evaluate_in(scope, default) if default else None
        machine.live = True
        return self.of_parameter(declared, given, depth)

    def of_parameter(self, declared: Value | None, given: Value | None, depth: int = 0) -> Schema | None:
        """From its type and its default."""
        if (declared and _is_supplied(declared)) or (isinstance(given, External) and _INJECTED.search(given.name)):
            return None
        schema = self.of_type(declared, depth) if declared else {}
        if isinstance(given, External) and given.name.lower().endswith("field()"):
            return schema | self._constraints(given)
        if given:
            value = to_json(self._machine, given)
            schema = schema | {OPTIONAL: True} | ({} if value is ABSENT else {"default": value})
        return schema

    def of_type(self, declared: Value, depth: int) -> Schema:
        if isinstance(declared := usual_value(declared), Class):
            return self.of_class(declared, depth)
        if is_none(declared):
            return {"type": "null"}
        if not isinstance(declared, External) or depth > 2 * _MAX_DEPTH:
            return {}
        name = declared.name.removesuffix("[]").removesuffix("()").rpartition(".")[2].lower()
        inner = list(declared.arguments)
        if declared.name.endswith("[]") and inner and isinstance(inner[0], Items):
            inner = inner[0].items
        if name == "literal":
            members = [each.value for each in inner if isinstance(each, Const)]
            return ({"type": "string"} if all(isinstance(each, str) for each in members) else {}) | {"enum": members}
        if name in ("annotated", "required", "notrequired") and inner:
            schema = self.of_type(inner[0], depth + 1)
            for extra in inner[1:]:
                if isinstance(extra, External):
                    schema = schema | self._constraints(extra)
                elif description := text(extra):
                    schema = schema | {"description": description}
            return schema
        if name in ("optional", "union", "%union", "option") and inner:
            options = [self.of_type(each, depth + 1) for each in inner]
            options = [
                each for option in options for each in (option["anyOf"] if set(option) == {"anyOf"} else [option])
            ]
            nullable = [{"type": "null"}] if name in ("optional", "option") else []
            return {"anyOf": [*options, *nullable]} | ({OPTIONAL: True} if name == "option" else {})
        if name in _FORMATS:
            return {"type": "string", "format": _FORMATS[name]}
        if name == "create_model":
            return self._created(declared, depth)
        schema = {"type": _TYPES[name]} if name in _TYPES else {}
        if schema.get("type") == "array" and inner:
            items = [self.of_type(each, depth + 1) for each in inner]
            return schema | {"items": {"anyOf": items} if any(items[1:]) else items[0]}
        if schema.get("type") == "object" and inner[1:] and (values := self.of_type(inner[1], depth + 1)):
            return schema | {"additionalProperties": values}
        if not schema and self._is_foreign(declared):
            return {UNREAD: declared}
        return schema | (self._constraints(declared) if name.startswith("con") else {})

    def _created(self, model: External, depth: int) -> Schema:
        """`create_model(name, field=(type, default))`."""
        properties = {}
        for name, given in model.keywords.items():
            declared, default, *_ = (*given.items, NONE, NONE) if isinstance(given, Items) else (given, None)
            if not name.startswith("__") and (schema := self.of_parameter(declared, default, depth + 1)) is not None:
                properties[name] = schema
        told = prose(model.keywords.get("__doc__", NONE))
        return (object_schema(properties) if properties else {}) | ({"description": told} if told else {})

    def _is_foreign(self, value: External) -> bool:
        """From a dependency with no model, which may have given it any text."""
        *_, root = value.chain()
        package = self._machine.program.front_ends["python"].package_of(root.name)
        if not package or library_of("python").covers(package):
            return False
        return any(specifier == root.name and path.endswith(".py") for path, specifier in self._machine.imports)

    def _constraints(self, field: External) -> Schema:
        if field.name.endswith("Validator()") and field.arguments:
            return {VALIDATORS: [("converts", field.arguments[0])]}
        if field.name.endswith("WithJsonSchema()") and field.arguments:
            return self._extra(field.arguments[0])
        if self._is_foreign(field):
            return {UNREAD: field}
        schema: dict[str, Any] = {}
        for keyword, key in _CONSTRAINTS.items():
            if keyword == "description" and (told := prose(field.keywords.get(keyword, NONE))):
                schema[key] = told
            elif keyword in field.keywords and (value := to_json(self._machine, field.keywords[keyword])) is not ABSENT:
                schema[key] = value
        schema |= self._extra(field.keywords.get("json_schema_extra", NONE))
        if alias := string_of(field.keywords.get("validation_alias") or field.keywords.get("alias")):
            schema[ALIAS] = alias
        default = field.keywords.get("default") or next(iter(field.arguments), None)
        if "default_factory" in field.keywords:
            schema[OPTIONAL] = True
        elif default and not isinstance(default, External):
            value = to_json(self._machine, default)
            schema |= {OPTIONAL: True} | ({} if value is ABSENT else {"default": value})
        return schema


def _is_supplied(declared: Value) -> bool:
    if isinstance(declared, Class):
        base = declared.library_base()
        is_a_copy = declared.node.name == "Context" and "fastmcp/" in declared.scope.file.path
        return is_a_copy or bool(base and _is_supplied(base))
    if not isinstance(declared, External):
        return False
    if declared.name.endswith(("%union()", "Optional[]")):
        return any(map(_is_supplied, declared.arguments))
    if declared.name.endswith("Annotated[]") and declared.arguments and isinstance(declared.arguments[0], Items):
        first, *extras = declared.arguments[0].items or [declared.arguments[0]]
        return _is_supplied(first) or any(isinstance(e, External) and _INJECTED.search(e.name) for e in extras)
    return declared.name.removesuffix("[]").endswith("Context") or bool(re.search(r"Context\.\w+$", declared.name))
