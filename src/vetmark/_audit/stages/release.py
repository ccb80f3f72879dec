"""Puts the server's code on disk."""

from vetmark._audit.dossier import Dossier


def obtain_release(dossier: Dossier) -> None:
    dossier.notes.append("Releases are not fetched yet.")
