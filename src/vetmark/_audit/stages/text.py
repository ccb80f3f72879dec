"""Judges what the model reads."""

from collections.abc import Sequence

from vetmark._audit.stage import Facts
from vetmark._rules.text.judge import judge_surfaces
from vetmark._surface.text.passages import entries
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed
from vetmark.model import Coverage, Surface


def judge_text(servers: Sequence[tuple[str, Surface]]) -> list[Facts]:
    """For each named surface, among those that a model meets with it."""
    readable = {number: each for number, each in enumerate(servers) if any(entries(each[1]))}
    facts = [Facts()] * len(servers)
    for number, (claims, unread) in zip(readable, judge_surfaces(list(readable.values())), strict=True):
        reason = f"too long to read whole: {listed((one_line(each, 80) for each in unread), 1)}" if unread else ""
        facts[number] = Facts(
            claims=tuple(claims), coverage=(Coverage("text", "partial" if unread else "done", reason),)
        )
    return facts
