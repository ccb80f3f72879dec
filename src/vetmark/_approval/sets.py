"""Puts the sets among a schema's defaults in one order. A Python server lists them in another at every start."""

from contextlib import suppress
from typing import Any

from vetmark._untrusted import pointer
from vetmark._untrusted.digest import canonical
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.model._base import JsonObject

SCHEMA_MAPS = frozenset({"properties", "$defs", "definitions", "patternProperties"})
SUBSCHEMAS = frozenset({"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"})

_MOST_ALTERNATIVES = 32
"""Followed for one value, which keeps the work linear whatever a schema's references do."""


def with_sorted_sets(definition: Any) -> Any:
    """Only a list that its schema calls `uniqueItems` is a set. The order of any other may matter."""
    if not isinstance(definition, dict):
        return definition
    keys = [key for key in ("inputSchema", "outputSchema") if key in definition]
    return definition | {key: _schema(definition[key], definition[key]) for key in keys}


def _schema(schema: Any, root: Any) -> Any:
    if isinstance(schema, list):
        return [_schema(each, root) for each in schema]
    if not isinstance(schema, dict):
        return schema
    form = dict(schema)
    for key, value in schema.items():
        if key in SCHEMA_MAPS and isinstance(value, dict):
            form[key] = {name: _schema(each, root) for name, each in value.items()}
        elif key in SUBSCHEMAS:
            form[key] = _schema(value, root)
        elif key in ("default", "const"):
            form[key] = _value(value, [schema], root)
        elif key == "examples" and isinstance(value, list):
            form[key] = [_value(each, [schema], root) for each in value]
    return form


def _value(value: Any, described_by: list[Any], root: Any) -> Any:
    if not isinstance(value, dict | list) or not (schemas := _alternatives(described_by, root)):
        return value
    if isinstance(value, dict):
        return {key: _value(inner, [_member(each, key) for each in schemas], root) for key, inner in value.items()}
    items = [_value(inner, [_item(each, at) for each in schemas], root) for at, inner in enumerate(value)]
    return sorted(items, key=canonical) if any(each.get("uniqueItems") is True for each in schemas) else items


def _alternatives(schemas: list[Any], root: Any) -> list[JsonObject]:
    """These schemas, and those that they refer to or combine."""
    found = [each for each in schemas if isinstance(each, dict)]
    for schema in found:
        more = [each for key in ("anyOf", "oneOf", "allOf") for each in as_list(schema.get(key))[:_MOST_ALTERNATIVES]]
        if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
            with suppress(LookupError, ValueError):
                more.append(pointer.follow(root, reference[1:]))
        found += [each for each in more if isinstance(each, dict)][: _MOST_ALTERNATIVES - len(found)]
    return found


def _member(schema: JsonObject, key: str) -> Any:
    return as_object(schema.get("properties")).get(key, schema.get("additionalProperties"))


def _item(schema: JsonObject, index: int) -> Any:
    leading = as_list(schema.get("prefixItems") or schema.get("items"))
    return leading[index] if index < len(leading) else schema.get("items")
