"""Says what each tool can do."""

from vetmark._audit.dossier import Dossier


def judge_capabilities(dossier: Dossier) -> None:
    dossier.capabilities = {}
