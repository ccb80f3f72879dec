"""Every line that a review can have, of a server or of an extension."""

from collections.abc import Iterator
from typing import NamedTuple

from vetmark._audit.acceptance import open_findings
from vetmark.model import ExtensionReport, ServerReport
from vetmark.model._review import Needs, Question, Step

SERVER_LINES: dict[str, tuple[Step, str]] = {
    "tools-enumerated": ("tools", "Tools are enumerated in full"),
    "tools-read": ("text", "Tools are read for embedded instructions"),
    "tools-grouped": ("capabilities", "Tools are grouped as read, write and execute"),
    "tools-irreversible": ("capabilities", "Irreversible tools are named"),
    "credentials-listed": ("credentials", "All credentials are listed"),
    "credentials-narrowest": ("credentials", "The narrowest scope of each is identified"),
    "credentials-gap": ("credentials", "The gap is documented and accepted"),
    "credentials-not-personal": ("credentials", "No personal admin token is used"),
    "runtime-decoys": ("runtime", "It was exercised with decoys only"),
    "runtime-destinations": ("runtime", "Destinations are logged and expected"),
    "runtime-contained": ("runtime", "No decoy left"),
    "supply-version": ("pin", "The version is pinned"),
    "supply-hash": ("pin", "The content hash is recorded"),
    "supply-trigger": ("pin", "A trigger for the next review is agreed"),
    "decision-blast-radius": ("decision", "The blast radius is written down"),
    "decision-scope": ("decision", "The scope is recorded beside the version"),
    "decision-owner": ("decision", "An owner is named"),
}
_LINES: dict[str, tuple[Step, str]] = {
    **SERVER_LINES,
    "extension-read": ("text", "Its text and its code are read"),
    "extension-reach": ("capabilities", "What it can do is expected"),
    "extension-gaps": ("text", "What was not audited is accepted"),
}
FINDING_PREFIX = "finding-"
WHY_ANYWAY = "Why is that acceptable?"


class Line(NamedTuple):
    needs: Needs
    evidence: str = ""
    ask: str = ""
    draft: str = ""


def question(name: str, line: Line) -> Question:
    step, title = _LINES[name]
    return Question(id=name, step=step, title=title, **line._asdict())


def on_findings(audited: ServerReport | ExtensionReport, where: str = "") -> Iterator[Question]:
    for finding in open_findings(audited):
        if finding.severity != "info":
            yield Question(
                id=FINDING_PREFIX + finding.fingerprint,
                step="text",
                title=f"The {finding.severity} finding {finding.rule} is accepted",
                needs="reason",
                evidence=f"{where}{finding.message.rstrip('.')}.",
                ask=WHY_ANYWAY,
            )
