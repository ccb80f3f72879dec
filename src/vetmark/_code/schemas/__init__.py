"""JSON Schemas read from code: zod chains, plain objects, signatures and model classes.

While the solver holds a schema, keys that start with `%` carry what JSON cannot, such as validator functions.
"""

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

OPTIONAL = "%optional"
VALIDATORS = "%validators"
"""Pairs of how a function validates (`tests`, `converts`) and the function."""
CLASS = "%class"
UNREAD = "%unread"
"""Marks an object of which a part could not be worked out. It holds the value that stood there."""
ALIAS = "%alias"
"""The name that a client sees, where it is not the one in the code."""
_PRIVATE = (OPTIONAL, VALIDATORS, CLASS, UNREAD, ALIAS)


class Text(str):
    """Text that is not simply what the server sends."""

    is_whole = True
    """False where a part of it could not be worked out."""
    others: tuple[str, ...] = ()
    """What it is under other settings."""
    stands_for: Any = None
    """The value, where nothing of its text is known."""


def public(value: Any, variant: int | None = None) -> Any:
    """A schema as a client would be sent it: by default, or with that one of each text's others."""
    if isinstance(value, dict):
        shown = {key: public(inner, variant) for key, inner in value.items() if key not in _PRIVATE}
        return _under_aliases(shown, value["properties"]) if isinstance(value.get("properties"), dict) else shown
    if isinstance(value, Text):
        return value.others[variant] if variant is not None and variant < len(value.others) else str(value)
    return [public(inner, variant) for inner in value] if isinstance(value, list) else value


def _under_aliases(schema: Schema, declared: Schema) -> Schema:
    aliases = {name: each[ALIAS] for name, each in declared.items() if isinstance(each, dict) and ALIAS in each}
    if aliases:
        schema["properties"] = {aliases.get(name, name): each for name, each in schema["properties"].items()}
        if isinstance(required := schema.get("required"), list):
            schema["required"] = [aliases.get(name, name) for name in required]
    return schema


def parts_of(value: Any) -> Iterator[Any]:
    """Each object and text in it."""
    yield value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in _PRIVATE and isinstance(inner, dict | list | Text):
                yield from parts_of(inner)


def object_schema(properties: dict[str, Schema]) -> Schema:
    required = [name for name, schema in properties.items() if not schema.get(OPTIONAL)]
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def combined(usual: Any, other: Any) -> Any:
    """The usual one, with the texts and the parameters that the other has in their place or besides."""
    if isinstance(usual, str) and isinstance(other, str) and (usual != other or isinstance(other, Text)):
        made = Text(usual)
        known = (*getattr(usual, "others", ()), str(other), *getattr(other, "others", ()))
        made.others = tuple(each for each in dict.fromkeys(known) if each != usual)
        made.is_whole = getattr(usual, "is_whole", True) and getattr(other, "is_whole", True)
        return made
    if not isinstance(usual, dict) or not isinstance(other, dict):
        return usual
    return usual | {
        key: combined(usual[key], inner) if key in usual else inner
        for key, inner in other.items()
        if key in ("description", "title", UNREAD) or (isinstance(inner, dict) and key not in _PRIVATE)
    }
