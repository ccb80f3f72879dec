"""Starts a local server in the sandbox."""

from vetmark._audit.dossier import Dossier


def run_in_sandbox(dossier: Dossier) -> None:
    dossier.cover("runtime", "failed", "not built yet")
