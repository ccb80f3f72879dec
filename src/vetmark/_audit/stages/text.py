"""Judges what the model reads."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier
from vetmark._rules.text.judge import judge_surfaces
from vetmark._surface.text.passages import entries
from vetmark._untrusted.escape import one_line


def judge_text(group: Sequence[Dossier]) -> None:
    readable = [dossier for dossier in group if any(entries(dossier.surface))]
    judgements = judge_surfaces([(dossier.subject.name, dossier.surface) for dossier in readable])
    for dossier, (claims, unread) in zip(readable, judgements, strict=True):
        dossier.claims += claims
        if unread:
            more = f" and {len(unread) - 1} more" if len(unread) > 1 else ""
            dossier.cover("text", "partial", f"too long to read whole: {one_line(unread[0], 80)}{more}")
        else:
            dossier.cover("text", "done")
