"""Turns answers into a decision, and records it."""

import getpass
import json
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import msgspec

from vetmark._approval.answers import judge_answer
from vetmark._approval.comparison import outlives
from vetmark._approval.identity import code_of, extension_place, match, package_of
from vetmark._approval.lock_file import update_whole
from vetmark._approval.pinning import RECORDS_FOLDER
from vetmark._approval.questions import FINDING_PREFIX
from vetmark._approval.signatures import Approvers, sign
from vetmark._approval.standing import is_approved
from vetmark._audit.acceptance import today
from vetmark._releases.manifests import purl
from vetmark._releases.programs import find_program
from vetmark._targets.specs import npm_package, pinning_of, pypi_package
from vetmark._untrusted.digest import digest
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.wording import listed
from vetmark._untrusted.writing import make_folder
from vetmark.errors import InputError
from vetmark.model._lock import ChecklistLine, Decision, Lock, Pin
from vetmark.model._policy import Acceptance, Policy
from vetmark.model._review import Question

if TYPE_CHECKING:
    from vetmark._signing.keys import Signer


class Asked(Protocol):
    """The review of a server or of an extension."""

    @property
    def pin(self) -> Pin: ...

    @property
    def questions(self) -> tuple[Question, ...]: ...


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


def signer_for(policy: Policy, key: Path | None) -> "Signer | None":
    """The reviewer's key, where there is one. Raises InputError where the policy would not take its decision."""
    from vetmark._signing.keys import has_key, load_key

    signer = load_key(key) if key or policy.approvers or has_key() else None
    if signer and policy.approvers and signer.did not in policy.approvers:
        raise InputError(f"{policy.file}: your key, {signer.did}, is not among the approvers; name another with --key")
    return signer


def earlier_approval(pin: Pin, lock: Lock, policy: Policy) -> Pin | None:
    """The pin that a decision on this one would replace, if its approval holds."""
    earlier = _in_its_place(pin, lock)
    return earlier if earlier and is_approved(earlier) and not Approvers(policy.approvers).objection(earlier) else None


def blockers(review: Asked, answers: Mapping[str, str]) -> list[tuple[Question, ChecklistLine]]:
    return [pair for pair in _judged(review, answers) if pair[1].status in ("no", "unanswered")]


def decide(review: Asked, answers: Mapping[str, str], reviewer: str, expires: str, refusal: str | None) -> Decision:
    """An approval, for which nothing may block; or a refusal, which keeps the lines as they stand."""
    lines = [line for _, line in _judged(review, answers)]
    checklist = tuple(line for line in lines if not line.id.startswith(FINDING_PREFIX))
    made = msgspec.structs.replace(_refusal(reviewer), checklist=checklist)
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


def record(pin: Pin, markdown: str, lock: Path, policy: Policy, signer: "Signer | None", keeps_earlier: bool) -> Path:
    """Of a pin with its decision. Writes the record first: a decision in the lock always has one. Returns its path."""
    assert pin.decision
    path = _write_beside(lock, pin, f"-{pin.decision.date}-{pin.decision.outcome}.md", markdown)

    def with_decision(before: Lock) -> Lock:
        earlier = _in_its_place(pin, before)
        # An approver signs no list that just anybody could have put into the lock.
        is_vouched = earlier and earlier.decision and not Approvers(policy.approvers).objection(earlier)
        decided = _with_live_list(pin, earlier) if is_vouched or not policy.approvers else pin
        pins = (*(each for each in _of_its_kind(pin, before) if each is not earlier), _signed(decided, signer))
        superseded = [each for each in before.superseded if each.is_refused or is_approved(each)]
        # Refusing an upgrade says nothing against the version in use.
        if earlier and is_approved(earlier) and code_of(earlier) != code_of(pin) and (keeps_earlier or pin.is_refused):
            superseded.append(earlier)
        changed = {"extensions" if pin.kind else "servers": pins}
        return msgspec.structs.replace(before, **changed, superseded=tuple(superseded))

    update_whole(lock, with_decision)
    return path


def revoke(what: str, reason: str, reviewer: str, lock: Path, signer: "Signer | None") -> list[Pin]:
    """Turns each approval of that code into a refusal. Nothing is audited, as a bad release may be gone already."""
    refusal = msgspec.structs.replace(_refusal(reviewer), reason=redact(reason), revokes=True)
    revoked: list[Pin] = []

    def with_refusals(before: Lock) -> Lock:
        approved = [pin for pin in before.pins if pin.decision and not pin.is_refused]
        named = {code_of(pin) for pin in approved if what in _names_of(pin)}
        if not named:
            names = listed((f"{package_of(pin)}@{pin.version}" if pin.package else pin.name for pin in approved), 20)
            raise InputError(f"{lock} holds no approval of {what}" + (f"; it has: {names}" if names else ""))

        def changed(pin: Pin) -> Pin:
            if pin not in approved or code_of(pin) not in named:
                return pin
            revoked.append(_signed(msgspec.structs.replace(pin, decision=refusal), signer))
            return revoked[-1]

        servers, superseded = tuple(map(changed, before.servers)), tuple(map(changed, before.superseded))
        return Lock(before.schema, servers, before.extensions and tuple(map(changed, before.extensions)), superseded)

    update_whole(lock, with_refusals)
    return revoked


def refuse_unseen(release: Pin, reason: str, reviewer: str, lock: Path, signer: "Signer | None") -> None:
    """A registry withdraws the worst releases, and caches and mirrors keep them."""
    refusal = msgspec.structs.replace(_refusal(reviewer), reason=redact(reason))
    pin = _signed(msgspec.structs.replace(release, decision=refusal), signer)
    update_whole(lock, lambda before: msgspec.structs.replace(before, superseded=(*before.superseded, pin)))


def release_named(target: str) -> Pin | None:
    """All that is known of a package in one exact version before it is fetched."""
    scheme, _, spec = target.partition(":")
    package = npm_package(spec) if scheme == "npm" else pypi_package(spec) if scheme == "pypi" else None
    if not package or not package.version or pinning_of(package) != "exact":
        return None
    identifier = purl(package.ecosystem, package.name, package.version)
    return Pin(name=package.name, target=target, package=identifier, version=package.version, listed="none")


def keep_answers(review: Asked, answers: Mapping[str, str], lock: Path) -> Path:
    """So that a review which was cut short can go on with `--answers`."""
    asked = {each.id: redact(answers.get(each.id, "")) for each in review.questions if each.is_open}
    return _write_beside(lock, review.pin, ".answers.json", json.dumps(asked, indent=2) + "\n")


def _refusal(reviewer: str) -> Decision:
    time = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    return Decision(outcome="refused", reviewer=reviewer, date=today().isoformat(), time=time)


def _signed(pin: Pin, signer: "Signer | None") -> Pin:
    return sign(pin, signer) if signer else pin


def _of_its_kind(pin: Pin, lock: Lock) -> tuple[Pin, ...]:
    return (lock.extensions or ()) if pin.kind else lock.servers


def _in_its_place(pin: Pin, lock: Lock) -> Pin | None:
    if not pin.kind:
        return match([pin], lock.servers)[0]
    return next((each for each in lock.extensions or () if extension_place(each) == extension_place(pin)), None)


def _names_of(pin: Pin) -> set[str | None]:
    package = package_of(pin)
    own = {pin.name, pin.sha256, pin.setup.url, None if pin.entry else pin.target}
    return own | ({package, f"{package}@{pin.version}", f"{package}=={pin.version}"} if package else set())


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


def _judged(review: Asked, answers: Mapping[str, str]) -> list[tuple[Question, ChecklistLine]]:
    return [(each, judge_answer(each, answers.get(each.id, ""))) for each in review.questions]


def _write_beside(lock: Path, pin: Pin, ending: str, text: str) -> Path:
    name = re.sub(r"[^a-z0-9]+", "-", pin.name.lower()).strip("-")[:60] or "server"
    path = (
        lock.parent
        / RECORDS_FOLDER
        / f"{name}-{digest(msgspec.to_builtins(msgspec.structs.replace(pin, decision=None)))[:8]}{ending}"
    )
    if path.parent.is_symlink() or path.is_symlink():
        raise InputError(f"{path}: a link stands in the way of the record")
    make_folder(path.parent)
    write_atomically(path, text.encode("utf-8", "backslashreplace"))
    return path
