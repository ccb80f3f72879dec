"""Turns what the solver saw registered into the protocol's lists."""

import inspect
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from vetmark._code.analysis import Analysis
from vetmark._code.registration.records import Registration
from vetmark._code.schemas import UNREAD, Text, parts_of, public
from vetmark._code.schemas.plain import ABSENT, prose, text, to_json
from vetmark._code.solver.machine import Machine
from vetmark._code.source_file import Site
from vetmark.model import Location, Surface
from vetmark.model._base import JsonObject

_TOOL_NAME = re.compile(r"[\w.:/-]{1,128}")
_LISTS = ("tools", "prompts", "resources", "resource_templates")
INSTRUCTIONS = "the instructions"
_LOOSE = "a description"
_HINTS = {
    "read_only_hint": "readOnlyHint",
    "destructive_hint": "destructiveHint",
    "idempotent_hint": "idempotentHint",
    "open_world_hint": "openWorldHint",
}
"""As version 2 of the Python SDK spells them, and as it sends them."""


class SourceList(NamedTuple):
    surface: Surface
    unread: list[str]
    """The entries of which a text or a schema could not be worked out, by name."""


class _Form(NamedTuple):
    entry: JsonObject
    site: Site


def surface_from_source(analysis: Analysis) -> SourceList:
    machine, registry = analysis.machine, analysis.registry
    forms: dict[str, dict[str, list[_Form]]] = {key: {} for key in _LISTS}
    for registration in registry.registrations:
        if registration.name:
            entry = _entry(machine, registration)
            key = "resource_templates" if "uriTemplate" in entry else registration.kind + "s"
            forms[key].setdefault(registration.name, []).append(_Form(entry, registration.site))
    if not forms["tools"] or any(each.kind == "tool" and not each.name for each in registry.registrations):
        for name, site in analysis.tracer.dispatched:
            if _TOOL_NAME.fullmatch(name):
                forms["tools"].setdefault(name, [_Form({"name": name, UNREAD: None}, site)])

    lists: dict[str, Any] = {key: [] for key in (*_LISTS, "variants")}
    places, unread = {}, []

    def add(key: str, entry: JsonObject, site: Site) -> None:
        places[f"/{key}/{len(lists[key])}"] = Location(site.file.path, site.line)
        lists[key].append(entry)

    for key, by_name in forms.items():
        for name, same in by_name.items():
            same.sort(key=lambda form: not _is_whole(form.entry))
            shown, *others = _distinct(same)
            add(key, *shown)
            for other in others:
                add("variants", *other)
            unread += [name] if key == "tools" and not _is_known(same) else []

    server = {key: public(said) for key, (value, _) in registry.server_fields.items() if (said := text(value))}
    given = [_Form({"instructions": told}, site) for value, site in registry.instructions if (told := prose(value))]
    given.sort(key=lambda form: not _is_whole(form.entry))
    instructions = given[0].entry["instructions"] if given else None
    if given:
        places["/instructions"] = Location(given[0].site.file.path, given[0].site.line)
        for entry, site in islice(_distinct(given), 1, None):
            add("variants", {"name": INSTRUCTIONS, **entry}, site)
        unread += [] if _is_known(given) else [INSTRUCTIONS]
    if not any(lists.values()) and not any(text(value) for value, _ in registry.instructions):
        return SourceList(Surface(), [])
    listed = set(_texts(lists))
    loose = [_Form({"description": told}, site) for value, site in registry.loose_texts if (told := text(value))]
    for entry, site in _distinct(loose):
        if entry["description"] not in listed:
            add("variants", {"name": _LOOSE, **entry}, site)
    found: dict[str, Any] = {key: tuple(entries) for key, entries in lists.items()}
    return SourceList(
        Surface(origin="source", server_info=server or None, instructions=public(instructions), places=places, **found),
        unread,
    )


def _is_whole(entry: Any) -> bool:
    return not any(
        UNREAD in part if isinstance(part, dict) else isinstance(part, Text) and not part.is_whole
        for part in parts_of(entry)
    )


def _is_known(same: list[_Form]) -> bool:
    """Set-up may run one registration again with less known of its arguments. That is no other form."""
    whole = {form.site for form in same if _is_whole(form.entry)}
    return all(form.site in whole for form in same)


def _distinct(same: list[_Form]) -> Iterator[_Form]:
    """Each form that adds some text, under the default settings and then under others."""
    seen: set[str] = set()
    for entry, site in same:
        others = max((len(part.others) for part in parts_of(entry) if isinstance(part, Text)), default=0)
        for variant in (None, *range(others)):
            form = public(entry, variant)
            if not (texts := set(_texts(form))) <= seen:
                seen |= texts
                yield _Form(form, site)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(inner)


def _entry(machine: Machine, registration: Registration) -> JsonObject:
    entry: JsonObject = {"name": registration.name}
    for key, value in registration.fields.items():
        converted = prose(value) if key == "description" else to_json(machine, value)
        if converted is not ABSENT and converted not in (None, "", {}):
            entry[key] = public(converted) if key in ("_meta", "outputSchema") else converted
    if isinstance(hints := entry.get("annotations"), dict):
        entry["annotations"] = {_HINTS.get(key, key): each for key, each in hints.items()}
    if registration.convention == "keywords" and isinstance(told := entry.get("description"), str):
        entry["description"] = inspect.cleandoc(told)
        if isinstance(told, Text):
            cleaned = entry["description"] = Text(entry["description"])
            cleaned.is_whole, cleaned.others = told.is_whole, told.others
    schema = registration.schema or {}
    if registration.kind == "tool":
        entry["inputSchema"] = {"type": "object"} | schema
    elif registration.kind == "prompt" and isinstance(properties := schema.get("properties"), dict) and properties:
        entry["arguments"] = [
            {"name": name, "required": name in schema.get("required", ())}
            | ({"description": each["description"]} if isinstance(each, dict) and "description" in each else {})
            for name, each in properties.items()
            if name != UNREAD
        ]
    return entry
