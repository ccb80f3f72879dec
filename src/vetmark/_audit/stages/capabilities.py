"""Says what each tool can do."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from vetmark._audit.stage import Facts
from vetmark._rules.capability.facts import Tools
from vetmark._rules.registry import apply_rules
from vetmark._surface.capabilities import capabilities_of, profile_tools
from vetmark.model import Surface
from vetmark.model._capabilities import Capability, ToolProfile


@dataclass(frozen=True, kw_only=True)
class CapabilityFacts(Facts):
    profiles: tuple[ToolProfile, ...]
    capabilities: Mapping[str, Capability]


def judge_capabilities(surface: Surface, sinks: Mapping[str, Set[str]]) -> CapabilityFacts:
    profiles = profile_tools(surface, sinks)
    claims = tuple(apply_rules("capability", Tools(surface, profiles)))
    return CapabilityFacts(claims=claims, profiles=profiles, capabilities=capabilities_of(profiles))
