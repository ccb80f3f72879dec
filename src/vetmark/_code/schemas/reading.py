"""Reads whatever a registration gives as a schema."""

import re
from functools import reduce

from vetmark._code.schemas import UNREAD, Schema, combined
from vetmark._code.schemas.annotations import AnnotationReader
from vetmark._code.schemas.plain import LIBRARY_READERS, to_json
from vetmark._code.schemas.signatures import signature_schema
from vetmark._code.schemas.typebox import is_typebox, typebox_schema
from vetmark._code.schemas.zod import ZodReader, is_zod
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import Class, Const, External, Record, Value, is_callable, options_of

_MAX_OPTIONS = 8
_PART = re.compile(r"%schema\(\)(?=\.)(?:\.(?:definitions|\$defs)\.[^.()]+)?(\.properties)?")
"""What a server takes out of a converter's result, which may put the schema under its name."""
_FROM_JSON_SCHEMA = (".fromJSONSchema()", ".fromJsonSchema()", ".jsonSchema()", ".toJsonSchema()")


def library_schema(machine: Machine, value: External) -> Schema | None:
    """For a zod type, or what a converter made of one or of a model class."""
    if value.name in ("%schema()", "pydantic.TypeAdapter()") and value.arguments:
        first = value.arguments[0]
        return signature_schema(machine, first) if is_callable(first) else read_schema(machine, first)
    if value.parent and (part := _PART.fullmatch(value.name)):
        whole = library_schema(machine, next(each for each in value.chain() if each.name == "%schema()")) or {}
        return whole.get("properties", {}) if part[1] and UNREAD not in whole else whole
    if value.name.endswith(_FROM_JSON_SCHEMA) and value.arguments:
        return read_schema(machine, value.arguments[0])
    if is_typebox(value):
        return typebox_schema(machine, value)
    return ZodReader(machine).schema(value) if is_zod(value) else None


LIBRARY_READERS.append(library_schema)


def read_schema(machine: Machine, value: Value) -> Schema | None:
    """Of several, the usual one with the texts of the others."""
    usual = usual_value(value)
    options = sorted(options_of(value), key=lambda each: each is not usual)
    schemas = [schema for each in options[:_MAX_OPTIONS] if (schema := _read_one(machine, each)) is not None]
    if not schemas:
        return None if isinstance(usual, Const) else {UNREAD: usual}
    return dict(reduce(combined, schemas), **({UNREAD: usual} if options[_MAX_OPTIONS:] else {}))


def _read_one(machine: Machine, value: Value) -> Schema | None:
    if isinstance(value, Class):
        return AnnotationReader(machine).of_class(value)
    if isinstance(value, External):
        return library_schema(machine, value) or (to_json(machine, value) if "properties" in value.keywords else None)
    if not isinstance(value, Record):
        return None
    if not is_json_schema(value):
        return ZodReader(machine).schema(value)
    schema = to_json(machine, value, is_schema=True)
    return schema if isinstance(schema, dict) else None


def is_json_schema(value: Value) -> bool:
    """As opposed to a validator's own types. The TypeScript SDK does not enforce one."""
    if not isinstance(value := usual_value(value), Record):
        return False
    if any(isinstance(each, External) and each.name == "%schema()" for each in value.includes):
        return True
    given = {key: usual_value(value.slots[key]) for key in ("type", "properties", "$schema") if key in value.slots}
    # A parameter may be called `type` too.
    return any(
        not is_zod(each) and (key == "properties" or not isinstance(each, Record)) for key, each in given.items()
    )
