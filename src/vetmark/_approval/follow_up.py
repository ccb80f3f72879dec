"""Narrows the review of an upgrade to what changed. The other answers are carried over from the approval before."""

from collections.abc import Mapping

import msgspec

from vetmark._approval import drafts
from vetmark._approval.answers import judge_answer
from vetmark._approval.comparison import compare_with, drift, lists_compare
from vetmark._approval.pinning import Audited
from vetmark._approval.questions import FINDING_PREFIX
from vetmark._audit.acceptance import how_changed
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.model._changes import Change, Comparison
from vetmark.model._lock import ChecklistLine, Decision, Pin
from vetmark.model._review import Question, Review, Upgrade

CHANGES = "upgrade-changes"

_SETUP = frozenset({"argument", "setting", "credential"})
_WORDS = frozenset({"tool", "instructions", "surface"})
_REACH = frozenset({"sink", "guard", "host", "profile"})
_CONDUCT = _SETUP | _REACH | {"variable", "dependency"}
# By the first start that fits a line's id: the kinds of change that put its answer in doubt.
_DOUBTED_BY = {
    "tools-enumerated": _SETUP,
    "tools-": _WORDS,
    "credentials-": _SETUP | {"variable"},
    "runtime-": _CONDUCT,
    "supply-version": _SETUP,
    "decision-blast-radius": _SETUP | _REACH | {"variable", "tool"},
    "decision-scope": _SETUP,
}
_DOUBTED_BY_NEW_TOOLS = (
    "tools-",
    "credentials-narrowest",
    "credentials-gap",
    "decision-blast-radius",
    "decision-scope",
)


def follow_up(now: Audited, review: Review, earlier: Pin, answers: Mapping[str, str], expires: str | None) -> Review:
    """`earlier` has an approval that holds. Without `expires`, the new one ends with it.

    The review stays whole where nothing drifted, where it is another server, and where `answers` complete it.
    """
    approval, comparison = earlier.decision, compare_with(earlier, now)
    assert approval and approval.expires
    is_answered = all(judge_answer(each, answers.get(each.id, "")).status != "unanswered" for each in review.questions)
    if is_answered or not drift(comparison) or not _is_same_server(earlier, now.pin):
        return review
    since = f"{approval.reviewer} approved {earlier.version or 'it'} on {approval.date}"
    upgrade = Upgrade(earlier=earlier, since=since, comparison=comparison, expires=expires or approval.expires)
    lines = {line.id: line for line in approval.checklist if line.answered_by == "reviewer"}

    def narrowed(question: Question) -> Question:
        if question.id.startswith(FINDING_PREFIX):
            line = _acceptance(question, approval, now.pin)
        else:
            line = lines.get(question.id) if question.is_open and not _is_in_doubt(question, now, upgrade) else None
        return msgspec.structs.replace(question, carried=line and _carried(question, line, upgrade))

    return msgspec.structs.replace(
        review, upgrade=upgrade, questions=(_about(comparison, earlier), *map(narrowed, review.questions))
    )


def _is_same_server(earlier: Pin, pin: Pin) -> bool:
    """What was said of one package or address says nothing of another, nor of what cannot be compared."""
    packages = {(each.package or "").partition("@")[0] for each in (earlier, pin)}
    is_compared = bool(earlier.sha256 and pin.sha256) or lists_compare(earlier, pin)
    return is_compared and len(packages) == 1 and earlier.setup.url == pin.setup.url


def _about(comparison: Comparison, earlier: Pin) -> Question:
    changes = comparison.changes
    riskiest = listed((one_line(f"[{each.risk}] {each.summary}", 200) for each in changes), 5)
    unknown = "".join(f" Not compared: {part}." for part in comparison.not_compared)
    return Question(
        id=CHANGES,
        step="changes",
        title="The changes since the last approval are read",
        needs="yes",
        evidence=f"{count(len(changes), 'change')} since {earlier.version or 'then'}: {riskiest}.{unknown}",
        ask="Have you read them, and do you accept them?",
    )


def _is_in_doubt(question: Question, now: Audited, upgrade: Upgrade) -> bool:
    earlier, pin = upgrade.earlier, now.pin
    kinds = next((kinds for start, kinds in _DOUBTED_BY.items() if question.id.startswith(start)), frozenset[str]())
    if any(change.kind in kinds and _matters(change) for change in upgrade.comparison.changes):
        return True
    has_new_tools = not lists_compare(earlier, pin) or bool(pin.tools.keys() - earlier.tools.keys())
    if has_new_tools and question.id.startswith(_DOUBTED_BY_NEW_TOOLS):
        return True
    if earlier.sha256 != pin.sha256 and question.id.startswith(("runtime-", "decision-blast-radius")):
        # What a run showed of this code was never put to anyone, and sinks that were not compared may be new.
        is_from_a_run = question.id.startswith("runtime-") and now.server.runtime is not None
        return is_from_a_run or any("sinks and guards" in part for part in upgrade.comparison.not_compared)
    return question.id == "supply-trigger" and bool(earlier.decision and earlier.decision.expires != upgrade.expires)


def _matters(change: Change) -> bool:
    return change.risk != "low" or change.kind in _SETUP


def _acceptance(question: Question, approval: Decision, pin: Pin) -> ChecklistLine | None:
    """Where the finding has the evidence that it was accepted on."""
    fingerprint = question.id.removeprefix(FINDING_PREFIX)
    before = next((each for each in approval.accepted if each.fingerprint == fingerprint), None)
    now = next(each for each in pin.findings if each.fingerprint == fingerprint)
    if not before or how_changed(before.evidence, now.evidence):
        return None
    return ChecklistLine(id=question.id, status="exception", answered_by="reviewer", answer=before.reason)


def _carried(question: Question, line: ChecklistLine, upgrade: Upgrade) -> ChecklistLine | None:
    """A yes does not pass a line that the evidence now denies."""
    if question.needs == "reason" and line.status != "exception":
        return None
    if question.id == "decision-scope" and line.answer == drafts.scope(upgrade.earlier):
        return msgspec.structs.replace(line, answer=question.draft)
    return line
