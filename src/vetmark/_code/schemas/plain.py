"""Between the solver's values and JSON."""

import json
from typing import Any

from vetmark._code.solver.containers import forced
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import HOLE, UNKNOWN, Const, Data, External, Items, Record, Value
from vetmark._code.source_file import Site

MAX_DEPTH = 14
MAX_NODES = 20_000
GAP = "…"
"""Stands for text that is only known when the server runs."""


class _Absent:
    pass


ABSENT = _Absent()


def text(value: Value | None) -> str | None:
    value = usual_value(value) if value else None
    if isinstance(value, Const):
        return value.value if isinstance(value.value, str) else None
    return value.text.replace(HOLE, GAP) if isinstance(value, Data) and value.text.strip(HOLE) else None


def to_json(machine: Machine, value: Value) -> Any:
    """What is known of the value, or `ABSENT`. Shared parts count against one budget, so they cannot multiply."""
    from vetmark._code.schemas.reading import library_schema

    remaining = MAX_NODES

    def convert(value: Value, depth: int) -> Any:
        nonlocal remaining
        remaining -= 1
        value = usual_value(forced(machine, value))
        if depth > MAX_DEPTH or remaining < 0:
            return ABSENT
        if isinstance(value, Const):
            return value.value
        if isinstance(value, Items):
            return [each for item in value.items if (each := convert(item, depth + 1)) is not ABSENT]
        if isinstance(value, External) and (schema := library_schema(machine, value)) is not None:
            return schema
        if isinstance(value, Record) or (isinstance(value, External) and value.keywords):
            merged: dict[str, Any] = {}
            for included in value.includes if isinstance(value, Record) else ():
                merged |= each if isinstance(each := convert(included, depth + 1), dict) else {}
            slots = value.slots if isinstance(value, Record) else value.keywords
            pairs = ((key, convert(inner, depth + 1)) for key, inner in list(slots.items()) if not key.startswith("%"))
            return merged | {
                key: inner for key, inner in pairs if inner is not ABSENT and (inner is not None or key == "default")
            }
        return text(value) or ABSENT

    return convert(value, 0)


def from_json(machine: Machine, source: str, site: Site) -> Value:
    def convert(value: Any, depth: int) -> Value:
        if depth > MAX_DEPTH:
            return UNKNOWN
        if isinstance(value, list):
            return Items(machine.heap.clock, [convert(inner, depth + 1) for inner in value])
        if isinstance(value, dict):
            record = Record(machine.heap.clock, site)
            record.slots = {key: convert(inner, depth + 1) for key, inner in value.items()}
            return record
        return Const(value)

    try:
        return convert(json.loads(source, parse_constant=lambda _: None), 0)
    except (ValueError, RecursionError):
        return UNKNOWN
