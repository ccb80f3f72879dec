"""JSON Schemas read from code: zod chains, plain objects, signatures and model classes.

While the solver holds a schema, keys that start with `%` carry what JSON cannot, such as validator functions.
"""

from typing import Any

Schema = dict[str, Any]

OPTIONAL = "%optional"
VALIDATORS = "%validators"
"""Pairs of how a function validates (`tests`, `converts`) and the function."""
CLASS = "%class"


def public(value: Any) -> Any:
    """A schema as a client would be sent it."""
    if isinstance(value, dict):
        return {key: public(inner) for key, inner in value.items() if key not in (OPTIONAL, VALIDATORS, CLASS)}
    return [public(inner) for inner in value] if isinstance(value, list) else value


def object_schema(properties: dict[str, Schema]) -> Schema:
    required = [name for name, schema in properties.items() if not schema.get(OPTIONAL)]
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}
