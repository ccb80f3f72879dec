"""Turns what the solver saw registered into the protocol's lists."""

import inspect
import re
from typing import Any

from vetmark._code.analysis import Analysis
from vetmark._code.registration.records import Registration
from vetmark._code.schemas import public
from vetmark._code.schemas.plain import ABSENT, GAP, text, to_json
from vetmark._code.solver.machine import Machine
from vetmark._code.source_file import Site
from vetmark._untrusted.wording import count
from vetmark.model import Location, Surface
from vetmark.model._base import JsonObject

_TOOL_NAME = re.compile(r"[\w.:/-]{1,128}")


def surface_from_source(analysis: Analysis) -> tuple[Surface, list[str]]:
    """The surface, and the reasons for which its list of tools may be incomplete."""
    machine, registry = analysis.machine, analysis.registry
    lists: dict[str, dict[str, tuple[JsonObject, Site]]] = {
        key: {} for key in ("tools", "prompts", "resources", "resource_templates")
    }
    for registration in registry.registrations:
        if registration.name:
            entry = _entry(machine, registration)
            key = "resource_templates" if "uriTemplate" in entry else registration.kind + "s"
            known = lists[key].get(registration.name)
            if known is None or len(repr(entry)) > len(repr(known[0])):
                lists[key][registration.name] = entry, registration.site

    gaps = list(dict.fromkeys(registry.gaps))
    unnamed = {each.site for each in registry.registrations if each.kind == "tool" and not each.name}
    if unnamed:
        first = min(unnamed, key=lambda site: site.order)
        gaps.append(f"{count(len(unnamed), 'place')} ({first.file.path}:{first.line}) may register more tools")
    if unnamed or not lists["tools"]:
        dispatched = [each for each in analysis.tracer.dispatched if _TOOL_NAME.fullmatch(each[0])]
        if missing := {name: site for name, site in dispatched if name not in lists["tools"]}:
            lists["tools"] |= {name: ({"name": name}, site) for name, site in missing.items()}
            gaps.append(f"only the name is known of {count(len(missing), 'tool')}")
    if computed := [name for name, (tool, _) in lists["tools"].items() if tool.get("description") == GAP]:
        gaps.append(f"the description of {count(len(computed), 'tool')} is computed when the server runs")

    places = {
        f"/{key}/{position}": _location(site)
        for key, entries in lists.items()
        for position, (_, site) in enumerate(entries.values())
    }
    server = {key: text(value) for key, (value, _) in registry.server_fields.items()}
    if instructions := server.pop("instructions", None):
        places["/instructions"] = _location(registry.server_fields["instructions"][1])
    found: dict[str, Any] = {key: tuple(entry for entry, _ in entries.values()) for key, entries in lists.items()}
    if not instructions and not any(found.values()):
        return Surface(), gaps
    return Surface(origin="source", server_info=server or None, instructions=instructions, places=places, **found), gaps


def _location(site: Site) -> Location:
    return Location(site.file.path, site.line)


def _entry(machine: Machine, registration: Registration) -> JsonObject:
    entry: JsonObject = {"name": registration.name}
    for key, value in registration.fields.items():
        converted = to_json(machine, value)
        if key == "description" and converted is ABSENT:
            converted = GAP
        if converted is not ABSENT and converted not in (None, "", {}):
            entry[key] = public(converted)
    if registration.convention == "keywords" and isinstance(entry.get("description"), str):
        entry["description"] = inspect.cleandoc(entry["description"])
    schema = public(registration.schema or {})
    if registration.kind == "tool":
        entry["inputSchema"] = {"type": "object"} | schema
    elif registration.kind == "prompt" and isinstance(properties := schema.get("properties"), dict) and properties:
        entry["arguments"] = [
            {"name": name, "required": name in schema.get("required", ())}
            | ({"description": each["description"]} if isinstance(each, dict) and "description" in each else {})
            for name, each in properties.items()
        ]
    return entry
