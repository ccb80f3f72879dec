"""Judges what the model reads."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier
from vetmark._rules.text.judge import judge_surfaces
from vetmark._surface.text.passages import entries
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed


def judge_text(group: Sequence[Dossier]) -> None:
    readable = [dossier for dossier in group if any(entries(dossier.surface))]
    judgements = judge_surfaces([(dossier.subject.name, dossier.surface) for dossier in readable])
    for dossier, (claims, unread) in zip(readable, judgements, strict=True):
        dossier.claims += claims
        from_source = dossier.coverage.get("text") if dossier.surface.origin == "source" else None
        if unread:
            dossier.cover(
                "text", "partial", f"too long to read whole: {listed((one_line(each, 80) for each in unread), 1)}"
            )
        elif not from_source:
            dossier.cover("text", "done")
