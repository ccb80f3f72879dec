"""Lists a remote server."""

from vetmark._audit.dossier import Dossier


def list_remote(dossier: Dossier) -> None:
    dossier.cover("auth", "skipped", "not built yet")
