"""What each tool can do, from its name, description and schema, its siblings, and what its source reaches."""

from collections.abc import Iterable, Mapping, Set

import msgspec

from vetmark._surface.capabilities.caution import graver, siblings_of
from vetmark._surface.capabilities.deeds import judge_deed
from vetmark._surface.capabilities.profile import changes_things, profile_of
from vetmark._surface.capabilities.reading import read_tools
from vetmark.model._capabilities import Capability, ToolProfile
from vetmark.model._surface import Surface

_EFFECTS = ("read", "write", "execute")
_MARKS = ("irreversible", "ingress", "private", "egress")
_NO_SINKS: Set[str] = frozenset()


def profile_tools(surface: Surface, sinks_reached: Mapping[str, Set[str]]) -> tuple[ToolProfile, ...]:
    """One profile for each tool, in the list's order."""
    readings = read_tools(surface)
    deeds = list(map(judge_deed, readings))
    has_account = any(map(changes_things, deeds))
    reached = [sinks_reached.get(tool["name"], _NO_SINKS) for tool in surface.tools]
    siblings = siblings_of(readings, deeds, reached)
    profiles = []
    for index, (tool, reading, deed) in enumerate(zip(surface.tools, readings, deeds, strict=True)):
        sinks = reached[index]
        feared = graver(reading, deed, sinks, siblings)
        profiles.append(profile_of(tool["name"], index, reading, deed, feared, sinks, has_account))
    return tuple(profiles)


def capabilities_of(profiles: Iterable[ToolProfile]) -> dict[str, Capability]:
    """By name. A client may call either of two tools with one name, so that name gets the marks of both."""
    found: dict[str, Capability] = {}
    for profile in profiles:
        twin = found.get(profile.name)
        found[profile.name] = _both(twin, profile.capability) if twin else profile.capability
    return found


def _both(one: Capability, other: Capability) -> Capability:
    graver = max(one, other, key=lambda each: (_EFFECTS.index(each.effect), each.irreversible))
    added = [mark for mark in _MARKS if getattr(one, mark) != getattr(other, mark) and not getattr(graver, mark)]
    basis = graver.basis + "".join(f"; {mark}: another tool of the same name" for mark in added)
    return msgspec.structs.replace(graver, basis=basis, **dict.fromkeys(added, True))
