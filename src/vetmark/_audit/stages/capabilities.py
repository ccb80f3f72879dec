"""Says what each tool can do."""

from vetmark._audit.dossier import Dossier
from vetmark._rules.capability.annotations import misleading_annotations
from vetmark._rules.capability.own_limits import changeable_limits
from vetmark._surface.capabilities import capabilities_of, profile_tools


def judge_capabilities(dossier: Dossier) -> None:
    surface = dossier.surface
    dossier.profiles = profile_tools(surface, dossier.sinks_reached)
    dossier.capabilities = capabilities_of(dossier.profiles)
    dossier.claims += misleading_annotations(surface, dossier.profiles)
    dossier.claims += changeable_limits(surface, dossier.profiles)
