"""Checks the supply chain."""

from vetmark._audit.dossier import Dossier


def look_up_advisories(dossier: Dossier) -> None:
    dossier.cover("advisories", "skipped", "not built yet")
