"""What each tool can do, from its name, description and schema, its siblings, and what its source reaches."""

from collections.abc import Iterable, Mapping, Set

import msgspec

from vetmark._surface.capabilities.escalation import escalated, siblings_of
from vetmark._surface.capabilities.features import features_of
from vetmark._surface.capabilities.operations import classify
from vetmark._surface.capabilities.profile import changes_things, profile_of
from vetmark.model._capabilities import Capability, ToolProfile
from vetmark.model._surface import Surface

_EFFECTS = ("read", "write", "execute")
_MARKS = ("irreversible", "ingress", "private", "egress")
_NO_SINKS: Set[str] = frozenset()


def profile_tools(surface: Surface, sinks_reached: Mapping[str, Set[str]]) -> tuple[ToolProfile, ...]:
    """One profile for each tool, in the list's order."""
    tools = features_of(surface)
    classified = list(map(classify, tools))
    has_account = any(map(changes_things, classified))
    reached = [sinks_reached.get(tool["name"], _NO_SINKS) for tool in surface.tools]
    siblings = siblings_of(tools, classified, reached)
    profiles = []
    for index, (tool, stated, sinks) in enumerate(zip(tools, classified, reached, strict=True)):
        assumed = escalated(tool, stated, sinks, siblings)
        profiles.append(profile_of(surface.tools[index]["name"], index, tool, stated, assumed, sinks, has_account))
    return tuple(profiles)


def capabilities_of(profiles: Iterable[ToolProfile]) -> dict[str, Capability]:
    """By name. A client may call either of two tools with one name, so that name gets the marks of both."""
    found: dict[str, Capability] = {}
    for profile in profiles:
        twin = found.get(profile.name)
        found[profile.name] = _both(twin, profile.capability) if twin else profile.capability
    return found


def _both(one: Capability, other: Capability) -> Capability:
    worse = max(one, other, key=lambda each: (_EFFECTS.index(each.effect), each.irreversible))
    added = [mark for mark in _MARKS if getattr(one, mark) != getattr(other, mark) and not getattr(worse, mark)]
    basis = worse.basis + "".join(f"; {mark}: another tool of the same name" for mark in added)
    return msgspec.structs.replace(worse, basis=basis, **dict.fromkeys(added, True))
