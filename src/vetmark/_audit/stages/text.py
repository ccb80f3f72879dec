"""Judges what the model reads."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier


def judge_text(group: Sequence[Dossier]) -> None:
    for dossier in group:
        dossier.cover("text", "skipped", "not built yet")
