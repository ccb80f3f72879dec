"""Compares servers with the lock. Nothing here writes it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from vetmark._approval.identity import as_configured, match, place_of
from vetmark._approval.lock_file import read_lock
from vetmark._approval.locked_targets import open_everything
from vetmark._approval.memo import Memo
from vetmark._approval.pinning import Audited, audit_and_pin
from vetmark._approval.portable import Paths
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import lies_inside, settle
from vetmark._audit.stages.targets import open_dossiers
from vetmark._audit.verdict import judge
from vetmark.model import Report, Verdict
from vetmark.model._changes import CheckResult, ServerCheck
from vetmark.model._lock import Pin
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy


def run_check(
    targets: Sequence[str], options: Options, policy: Policy, lock: Path, lock_was_named: bool, progress: Progress
) -> CheckResult:
    """With no target: all that the lock names, and the configs of the installed clients."""
    pins, paths = read_lock(lock), Paths(lock)
    passed_over: list[ServerCheck] = []
    if targets:
        dossiers, unreadable = open_dossiers(targets, options, progress)
        places = {paths.of_file(target) for target in targets if Path(target).is_file()}
    else:
        dossiers, unreadable, passed_over = open_everything(pins, paths, options, progress)
        places = {pin.target for pin in pins}
    policy = settle(policy, dossiers)
    memo = Memo(dossiers, [pins, policy, unreadable, passed_over, sorted(places), str(paths.folder), lock_was_named])
    if remembered := memo.recall():
        return remembered

    report, audited = audit_and_pin(dossiers, unreadable, options, policy, lock)
    expected = [pin for pin in pins if pin.target in places and options.server in (None, pin.name)]
    said = {(each.name, each.target) for each in passed_over}
    expected = [pin for pin in expected if (pin.name, pin.target) not in said]
    checks = (*_checks(audited, pins, expected, policy, None if lock_was_named else lock), *passed_over)
    result = CheckResult(verdict=_verdict(checks, report, policy), servers=checks)
    memo.keep(result)
    return result


def brought_along(lock: Path, dossier: Dossier) -> bool:
    """Whether the lock is one of the files of a folder that is itself the target."""
    return not dossier.subject.configuration and lies_inside(lock, dossier.subject.source)


def _checks(
    audited: Sequence[Audited], pins: Sequence[Pin], expected: Sequence[Pin], policy: Policy, unnamed_lock: Path | None
) -> Iterator[ServerCheck]:
    from vetmark._approval.standing import removed, standing, unpinned

    matches = match([each.pin for each in audited], pins)
    for now, pin in zip(audited, matches, strict=True):
        trusted = not (unnamed_lock and brought_along(unnamed_lock, now.dossier))
        pin = pin or _twin(now.pin, pins)
        yield standing(now, pin, policy, trusted) if pin else unpinned(now)
    seen = {(pin.name, place_of(pin.target)) for pin in matches if pin}
    for pin in expected:
        if (pin.name, place_of(pin.target)) not in seen:
            yield removed(pin, "it is pinned, but its config no longer has it; `vetmark pin` drops it from the lock")


def _twin(now: Pin, pins: Sequence[Pin]) -> Pin | None:
    """The same code, set-up and list in another place is the configuration that was pinned."""
    from vetmark._approval.comparison import compare, drift, lists_compare

    def is_twin(pin: Pin) -> bool:
        was_compared = pin.sha256 == now.sha256 and (pin.sha256 or lists_compare(pin, now))
        return bool(was_compared) and not drift(compare(pin, now))

    candidates = [pin for pin in pins if pin.name == now.name]
    if now.entry:
        # `"TOKEN": "${TOKEN}"` in the printed entry says no more than the secret's name did.
        passed_on = {
            name: f"${{{name}}}" for name in now.entry.secrets if now.entry.settings.get(name) == f"${{{name}}}"
        }
        candidates += (as_configured(pin, passed_on) for pin in pins if not pin.entry)
    twins = list(filter(is_twin, candidates))
    refused = (pin for pin in twins if pin.decision and pin.decision.outcome == "refused")
    return next(refused, twins[0] if twins else None)


def _verdict(checks: Sequence[ServerCheck], report: Report, policy: Policy) -> Verdict:
    # Findings and coverage were held against the pins. Scores, flows and required checks count as in an audit.
    servers = [msgspec.structs.replace(server, findings=(), incomplete=()) for server in report.servers]
    rest = judge(servers, report.flows, report.unreadable, policy)
    failures = [f"{each.name}: {reason}" for each in checks for reason in each.failures]
    if failures or rest.outcome == "fail":
        return Verdict("fail", (*failures, *(rest.reasons if rest.outcome == "fail" else ())))
    gaps = (*(f"{each.name}: {reason}" for each in checks for reason in each.gaps), *rest.reasons)
    return Verdict("incomplete", gaps) if gaps else Verdict("pass")
