"""Reads the server's code."""

from vetmark._audit.dossier import Dossier


def analyse_source(dossier: Dossier) -> None:
    dossier.cover("source", "skipped", "not built yet")
