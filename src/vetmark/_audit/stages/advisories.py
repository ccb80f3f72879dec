"""Checks the supply chain."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier
from vetmark.model import Dependency


def known_malware(dossier: Dossier, dependencies: Sequence[Dependency] = ()) -> str | None:
    return None


def look_up_advisories(dossier: Dossier) -> None:
    dossier.cover("advisories", "skipped", "not built yet")
