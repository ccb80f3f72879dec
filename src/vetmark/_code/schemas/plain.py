"""Between the solver's values and JSON."""

import json
import re
from collections.abc import Callable
from typing import Any

from vetmark._code.schemas import UNREAD, Schema, Text
from vetmark._code.solver.containers import forced
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.knowledge import ENVIRONMENT, MACHINE
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    BESIDE_UNKNOWN,
    DECODED,
    HOLE,
    UNCERTAIN,
    UNKNOWN,
    Const,
    Data,
    External,
    Items,
    Record,
    Taint,
    Value,
    options_of,
)
from vetmark._code.source_file import Site

MAX_DEPTH = 32
MAX_NODES = 20_000
GAP = "…"
"""Stands for text that is only known when the server runs."""
LIBRARY_READERS: list[Callable[[Machine, External], Schema | None]] = []
"""For a validator's type that stands inside plain data. They convert plain data in turn, so they add themselves."""

_PROSE = ("description", "title")
_SCHEMAS = ("properties", "items", "anyOf", "oneOf", "allOf")
_INTERNAL = re.compile("%(?:any|keys|map|base|this|prototype|held|factory|on.*)")


class _Absent:
    pass


ABSENT = _Absent()


def is_internal(slot: str) -> bool:
    """A server's own key may start with `%` too."""
    return slot.startswith("%") and bool(_INTERNAL.fullmatch(slot))


def text(value: Value | None) -> str | None:
    """As the defaults leave it. None where nothing of it is known."""
    if value is None:
        return None
    usual = _spelled(usual_value(value))
    options = [each for each in options_of(value) if not isinstance(each, Const) or isinstance(each.value, str)]
    known = [*dict.fromkeys(filter(None, (usual, *map(_spelled, options))))]
    is_whole = all(map(_is_worked_out, options))
    if not known or (is_whole and known == [usual]):
        return usual
    made = Text(known[0])
    made.is_whole, made.others = is_whole, tuple(known[1:])
    return made


def prose(value: Value) -> str | None:
    """Text that the model reads. What is not known of it shows. None where there is none."""
    if (known := text(value)) is not None or all(isinstance(each, Const) for each in options_of(value)):
        return known
    made = Text(GAP)
    made.is_whole, made.stands_for = all(map(_is_worked_out, options_of(value))), value
    return made


def _spelled(value: Value) -> str | None:
    if isinstance(value, Const):
        return value.value if isinstance(value.value, str) else None
    return value.text.replace(HOLE, GAP) if isinstance(value, Data) and value.text.strip(HOLE) else None


def _is_worked_out(value: Value) -> bool:
    """What the operator's settings or the machine fill in, such as a folder or the date, is not the author's text."""
    if not isinstance(value, Data):
        return isinstance(value, Const)
    return HOLE not in value.text or (bool(value.taints) and all(map(_fills_in, value.taints)))


def _fills_in(taint: Taint) -> bool:
    # A setting's default is the author's, so a setting that was decoded, or went through a library, may be any text.
    is_plain_setting = taint.origin.kind == ENVIRONMENT and not taint.marks & {UNCERTAIN, DECODED}
    return (is_plain_setting or taint.origin.kind == MACHINE) and BESIDE_UNKNOWN not in taint.marks


def _text_under(key: str, value: Value) -> str | None:
    """A default or a choice of which nothing is known is left out, so one that is known in part is no gap either."""
    known = text(value)
    if isinstance(known, Text) and key in ("default", "enum"):
        known.is_whole = True
    return known


def _is_a_types_description(value: External, key: str) -> bool:
    """As a server's own converter reads it from a validator."""
    return key in _PROSE and value.name.endswith(".description") and not value.name.endswith(".shape.description")


def _told_by(schema: Schema, value: Value) -> Any:
    return schema.get("description", prose(value) if UNREAD in schema else ABSENT)


def to_json(machine: Machine, value: Value, is_schema: bool = False) -> Any:
    """What is known of the value, or `ABSENT`. Shared parts count against one budget, so they cannot multiply."""
    remaining = MAX_NODES

    def convert(given: Value, depth: int, key: str = "") -> Any:
        nonlocal remaining
        remaining -= 1
        value = usual_value(given := forced(machine, given))
        if depth > MAX_DEPTH or remaining < 0:
            return {UNREAD: value}
        if isinstance(value, Const):
            return value.value if (known := _text_under(key, given)) is None else known
        if isinstance(value, Items):
            return [each for item in value.items if (each := convert(item, depth + 1, key)) is not ABSENT]
        for read in LIBRARY_READERS:
            if isinstance(value, External) and (schema := read(machine, value)) is not None:
                return _told_by(schema, given) if _is_a_types_description(value, key) else schema
        if isinstance(value, Record) or (isinstance(value, External) and value.keywords):
            return of_object(value, depth, key)
        if key in _PROSE:
            return prose(given)
        return _text_under(key, given) or ({UNREAD: value} if key in _SCHEMAS else ABSENT)

    def of_object(value: Record | External, depth: int, key: str) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        slots = value.slots if isinstance(value, Record) else value.keywords
        for included in value.includes if isinstance(value, Record) else ():
            # Any object in a schema may have a description, so what is spread into one must be known.
            each = convert(included, depth + 1, "items" if is_schema and not key else key)
            merged |= each if isinstance(each, dict) else {}
        if key == "properties" and Record.ANY in slots:
            merged[UNREAD] = slots[Record.ANY]
        for name, inner in list(slots.items()):
            if not is_internal(name):
                made = convert(inner, depth + 1, "items" if key == "properties" else name)
                if made is not ABSENT and (made is not None or name == "default"):
                    merged[name] = made
        return merged

    return convert(value, 0)


def from_json(machine: Machine, source: str, site: Site) -> Value:
    try:
        return from_plain(machine, json.loads(source, parse_constant=lambda _: None), site)
    except (ValueError, RecursionError):
        return UNKNOWN


def from_plain(machine: Machine, document: Any, site: Site) -> Value:
    made: dict[int, Value] = {}

    def convert(value: Any, depth: int) -> Value:
        if not isinstance(value, list | dict):
            return Const(value if isinstance(value, str | int | float | None) else str(value))
        if depth > MAX_DEPTH:
            return UNKNOWN
        # YAML's aliases share their parts.
        if id(value) not in made:
            if isinstance(value, list):
                made[id(value)] = Items(machine.heap.clock, [convert(inner, depth + 1) for inner in value])
            else:
                record = Record(machine.heap.clock, site)
                record.slots = {str(key): convert(inner, depth + 1) for key, inner in value.items()}
                made[id(value)] = record
        return made[id(value)]

    return convert(document, 0)
