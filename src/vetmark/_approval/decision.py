"""Turns answers into a decision, and records it."""

import getpass
import json
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from vetmark._approval.answers import judge_answer
from vetmark._approval.checklist import FINDING_PREFIX
from vetmark._approval.comparison import outlives
from vetmark._approval.identity import match
from vetmark._approval.lock_file import update_lock
from vetmark._approval.pinning import RECORDS_FOLDER
from vetmark._audit.acceptance import today
from vetmark._releases.programs import find_program
from vetmark._untrusted.digest import digest
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.writing import make_folder
from vetmark.errors import InputError
from vetmark.model._lock import ChecklistLine, Decision, Pin
from vetmark.model._policy import Acceptance
from vetmark.model._review import Question, Review


def current_user() -> str:
    """Git's name for the user, else the login. The repository's own settings have no say."""
    with suppress(InputError, OSError, subprocess.SubprocessError, UnicodeError):
        command = [find_program("git", "the reviewer's name"), "config", "--global", "user.name"]
        if name := subprocess.run(command, capture_output=True, encoding="utf-8", timeout=5).stdout.strip():
            return name
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        raise InputError("name the reviewer with --by") from None


def blockers(review: Review, answers: Mapping[str, str]) -> list[tuple[Question, ChecklistLine]]:
    return [pair for pair in _judged(review, answers) if pair[1].status in ("no", "unanswered")]


def decide(review: Review, answers: Mapping[str, str], reviewer: str, expires: str, refusal: str | None) -> Decision:
    """An approval, for which nothing may block; or a refusal, which keeps the lines as they stand."""
    lines = [line for _, line in _judged(review, answers)]
    checklist = tuple(line for line in lines if not line.id.startswith(FINDING_PREFIX))
    made = Decision(outcome="refused", reviewer=reviewer, date=today().isoformat(), checklist=checklist)
    if refusal is not None:
        return msgspec.structs.replace(made, reason=redact(refusal))
    assert not blockers(review, answers)
    reasons = {line.id: line.answer for line in lines}
    accepted = tuple(
        Acceptance(
            server=review.pin.name,
            rule=each.rule,
            fingerprint=each.fingerprint,
            evidence=each.evidence,
            reason=reasons[FINDING_PREFIX + each.fingerprint],
            expires=expires,
            by=reviewer,
        )
        for each in review.pin.findings
        if FINDING_PREFIX + each.fingerprint in reasons
    )
    return msgspec.structs.replace(made, outcome="approved", expires=expires, accepted=accepted)


def record(pin: Pin, decision: Decision, markdown: str, lock: Path) -> Path:
    """Writes the record first: a decision in the lock always has one. Returns its path."""
    ending = f"-{decision.date}-{decision.outcome}.md"
    path = _write_beside(lock, pin, ending, markdown)

    def with_decision(pins: tuple[Pin, ...]) -> list[Pin]:
        (earlier,) = match([pin], pins)
        decided = msgspec.structs.replace(_with_live_list(pin, earlier), decision=decision)
        return [*(each for each in pins if each is not earlier), decided]

    update_lock(lock, with_decision)
    return path


def keep_answers(review: Review, answers: Mapping[str, str], lock: Path) -> Path:
    """So that a review which was cut short can go on with `--answers`."""
    asked = {each.id: redact(answers.get(each.id, "")) for each in review.questions if each.needs != "nothing"}
    return _write_beside(lock, review.pin, ".answers.json", json.dumps(asked, indent=2) + "\n")


def _with_live_list(pin: Pin, earlier: Pin | None) -> Pin:
    """A review without --run keeps the same configuration's live list. Findings in it stay unaccepted."""
    if not earlier or not outlives(earlier, pin):
        return pin
    findings = {(each.rule, each.fingerprint): each for each in (*earlier.findings, *pin.findings)}
    known = tuple(findings[key] for key in sorted(findings))
    return msgspec.structs.replace(
        pin,
        listed="live",
        surface=earlier.surface,
        release_day_dependencies=earlier.release_day_dependencies,
        findings=known,
    )


def _judged(review: Review, answers: Mapping[str, str]) -> list[tuple[Question, ChecklistLine]]:
    return [(each, judge_answer(each, answers.get(each.id, ""))) for each in review.questions]


def _write_beside(lock: Path, pin: Pin, ending: str, text: str) -> Path:
    name = re.sub(r"[^a-z0-9]+", "-", pin.name.lower()).strip("-")[:60] or "server"
    path = lock.parent / RECORDS_FOLDER / f"{name}-{digest(msgspec.to_builtins(pin))[:8]}{ending}"
    if path.parent.is_symlink() or path.is_symlink():
        raise InputError(f"{path}: a link stands in the way of the record")
    make_folder(path.parent)
    write_atomically(path, text.encode("utf-8", "backslashreplace"))
    return path
