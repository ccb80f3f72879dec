"""The review of a skill, plugin, hook or the like. One decision covers all that a target holds."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vetmark._approval.extension_changes import compare_extension
from vetmark._approval.extension_pins import AuditedExtension
from vetmark._approval.questions import WHY_ANYWAY, Line, on_findings, question
from vetmark._untrusted.wording import count, listed
from vetmark.model import ExtensionReport
from vetmark.model._changes import Comparison
from vetmark.model._lock import Pin
from vetmark.model._review import Question


class ExtensionReview(NamedTuple):
    report: ExtensionReport
    pin: Pin
    questions: tuple[Question, ...]
    changes: Comparison | None
    """Since its earlier approval."""


def extension_reviews(
    audited: Sequence[AuditedExtension], reviewer: str, earlier: Callable[[Pin], Pin | None]
) -> list[ExtensionReview]:
    reports = [each.report for each in audited]
    files = count(sum(len(each.files) for each in reports), "file")
    labels = listed((each.label for each in reports), 8)
    scope = Line("text", "", "What use is approved?", "These files, unchanged, wherever they are installed.")
    questions = [
        question("extension-read", Line("yes", f"{labels}: {files}.", "Have you read them?")),
        *_reach(audited),
        *(asked for each in reports for asked in on_findings(each, f"In {each.label}: ")),
        replace(question("decision-scope", scope), title="The scope is recorded"),
        question("decision-owner", Line("text", "", "Who answers for it?", reviewer)),
    ]
    shared = tuple({each.id: each for each in questions}.values())
    pairs = ((each, earlier(each.pin)) for each in audited)
    return [
        ExtensionReview(now.report, now.pin, shared, compare_extension(old, now) if old else None) for now, old in pairs
    ]


def _reach(audited: Sequence[AuditedExtension]) -> Iterator[Question]:
    reports = [each.report for each in audited]
    reach = {
        "Runs unasked": [hook.command or hook.url for each in reports for hook in each.hooks],
        "Allows": [rule.setting for each in reports for rule in each.permissions if rule.decision == "allow"],
        "Starts": [program for each in reports for program in each.abilities.programs],
        "Reaches": [host for each in reports for host in each.abilities.hosts],
        "Reads the variables": [name for each in reports for name in each.abilities.variables],
    }
    if said := [f"{label}: {listed(dict.fromkeys(texts), 8)}." for label, texts in reach.items() if texts]:
        yield question("extension-reach", Line("yes", " ".join(said), "Is that what you expect?"))
    if gaps := [gap for each in reports for gap in each.incomplete]:
        yield question("extension-gaps", Line("reason", f"{listed(gaps, 5)}.", WHY_ANYWAY))
