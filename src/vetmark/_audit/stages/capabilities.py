"""Says what each tool can do."""

from vetmark._audit.dossier import Dossier
from vetmark._rules.capability.facts import Tools
from vetmark._rules.registry import apply_rules
from vetmark._surface.capabilities import capabilities_of, profile_tools


def judge_capabilities(dossier: Dossier) -> None:
    surface = dossier.surface
    dossier.profiles = profile_tools(surface, dossier.sinks_reached)
    dossier.capabilities = capabilities_of(dossier.profiles)
    dossier.claims += apply_rules("capability", Tools(surface, dossier.profiles))
