"""Compares servers with the lock. Nothing here writes it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from vetmark._approval.company_lock import is_url, personal_lock
from vetmark._approval.extension_pins import pins_of_extensions, without_review_files
from vetmark._approval.identity import match, place_of
from vetmark._approval.lock_file import read_whole_if_any
from vetmark._approval.locked_targets import open_every_extension, open_everything
from vetmark._approval.locks import Locks, open_locks
from vetmark._approval.memo import Memo
from vetmark._approval.pinning import Audited, audit_and_pin
from vetmark._approval.portable import Paths
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import lies_inside, settle
from vetmark._audit.stages.extensions import without_their_policy
from vetmark._audit.stages.targets import open_targets
from vetmark._audit.verdict import judge
from vetmark.errors import InputError
from vetmark.model import Report, Verdict
from vetmark.model._changes import CheckResult, ServerCheck
from vetmark.model._extension import Extension
from vetmark.model._lock import Allowance, Lock, Pin
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy

if TYPE_CHECKING:
    from vetmark._approval.ruling import Ruling


class _Opened(NamedTuple):
    dossiers: Sequence[Dossier] = ()
    unreadable: Sequence[str] = ()
    extensions: Sequence[Extension] = ()
    passed_over: Sequence[ServerCheck] = ()
    """Pins that cannot be looked at."""


def run_check(
    targets: Sequence[str],
    options: Options,
    policy: Policy,
    place: Path | str,
    lock_was_named: bool,
    progress: Progress,
    warn: Progress,
) -> CheckResult:
    """`place` is a lock's path or URL. With no target: all that the user's own lock names or a client loads."""
    companies = [str(place)] if is_url(place) else []
    is_personal = companies or (policy.company_lock and not lock_was_named and not Path(place).exists())
    lock = personal_lock() if is_personal else Path(place)
    own, paths = read_whole_if_any(lock), Paths(lock)
    places = (
        {paths.of_file(each) for each in targets if Path(each).exists()}
        if targets
        else {pin.target for pin in own.pins}
    )
    opened = _open(targets, places, own, paths, options, progress)
    policy, settled = settle(without_their_policy(policy, opened.extensions)[0], opened.dossiers)
    opened = opened._replace(dossiers=settled)
    if not lock.exists() and not companies and (lock_was_named or not policy.company_lock):
        raise InputError(f"{lock}: there is no lock yet; `vetmark pin` writes one")
    locks = open_locks({lock: own}, companies, policy)
    for warning in locks.warnings:
        warn(warning)
    wants_extensions = options.only == "extensions" or (locks.knows_extensions and not (options.only or options.server))
    if wants_extensions and not targets:
        opened = opened._replace(extensions=open_every_extension(own.extensions or (), paths, options, progress))
    dossiers, unreadable, extensions, passed_over = opened
    extensions = without_review_files(extensions, lock) if wants_extensions or not dossiers else []

    memo = Memo(
        dossiers,
        [locks, policy, unreadable, extensions, passed_over, sorted(places), str(paths.folder), lock_was_named],
    )
    # Whether a path is allowed depends on the links on the way to it, which are no part of the memo's key.
    follows_links = any(each.pin.decision and each.pin.decision.allowed != Allowance() for each in locks.pins)
    if not follows_links and (remembered := memo.recall()):
        return remembered

    report, audited = audit_and_pin(dossiers, unreadable, options, policy, lock, extensions)
    said, unnamed_lock = {(each.name, each.target) for each in passed_over}, None if lock_was_named else lock
    expected = [pin for pin in own.servers if pin.target in places and options.server in (None, pin.name)]
    expected = [pin for pin in expected if (pin.name, pin.target) not in said and options.only != "extensions"]
    checks = [*_checks(audited, locks, expected, policy, unnamed_lock), *passed_over]
    if wants_extensions or extensions:
        from vetmark._approval.extension_check import extension_checks

        within = [pin for pin in own.extensions or () if any(f"{pin.target}/".startswith(f"{at}/") for at in places)]
        found = pins_of_extensions(extensions, report.extensions, lock)
        checks += extension_checks(found, locks, within, policy, paths, unnamed_lock)
    result = CheckResult(verdict=_verdict(checks, report, policy), servers=tuple(checks))
    memo.keep(result, [each.dossier for each in audited])
    return result


def _open(
    targets: Sequence[str], places: set[str], own: Lock, paths: Paths, options: Options, progress: Progress
) -> _Opened:
    if targets:
        # What was pinned as a server before a lock knew extensions stays one.
        is_as_pinned = (
            own.extensions is None and places and places <= {pin.target for pin in own.servers if not pin.entry}
        )
        only = options.only or ("servers" if is_as_pinned else None)
        return _Opened(*open_targets(targets, msgspec.structs.replace(options, only=only), progress))
    if options.only == "extensions":
        return _Opened()
    dossiers, unreadable, passed_over = open_everything(own.servers, paths, options, progress)
    return _Opened(dossiers, unreadable, (), passed_over)


def brought_along(lock: Path, dossier: Dossier) -> bool:
    """Whether the lock is one of the files of a folder that is itself the target."""
    return not dossier.subject.configuration and lies_inside(lock, dossier.subject.source)


def _checks(
    audited: Sequence[Audited], locks: Locks, expected: Sequence[Pin], policy: Policy, unnamed_lock: Path | None
) -> Iterator[ServerCheck]:
    from vetmark._approval.local_ruling import fitted, seen_here
    from vetmark._approval.ruling import Rulings
    from vetmark._approval.standing import refused_through, removed, standing, unpinned

    matches = match([each.pin for each in audited], [pin for pin in locks.own if not pin.kind])
    rulings = Rulings(locks.pins)
    for now, here in zip(audited, matches, strict=True):
        ruling = rulings.on(seen_here(now.dossier, now.pin, now.paths, here))
        if ruling.through and ruling.pin and ruling.pin.decision:
            yield refused_through(now, ruling.through, ruling.pin.decision)
            continue
        pin = fitted(ruling, now.dossier, now.pin)
        if not pin or not (here or _reaches(ruling, now)):
            yield unpinned(now)
            continue
        came_along = unnamed_lock and ruling.locked and ruling.locked.lock == str(unnamed_lock)
        yield standing(now, pin, policy, not (came_along and unnamed_lock and brought_along(unnamed_lock, now.dossier)))
    seen = {(pin.name, place_of(pin.target)) for pin in matches if pin}
    for pin in expected:
        if (pin.name, place_of(pin.target)) not in seen:
            yield removed(pin, "it is pinned, but its config no longer has it; `vetmark pin` drops it from the lock")


def _reaches(ruling: "Ruling", now: Audited) -> bool:
    """Whether the pin of another place speaks for it. With no decision, only that of its name or package does."""
    assert ruling.pin
    if not ruling.pin.decision:
        return ruling.fits and (ruling.pin.name == now.pin.name or not ruling.pin.entry)
    is_disabled = bool(now.server.configuration and now.server.configuration.disabled)
    return ruling.fits or not (is_disabled or ruling.standing == "unknown")


def _verdict(checks: Sequence[ServerCheck], report: Report, policy: Policy) -> Verdict:
    # Findings and coverage were held against the pins. Scores, flows and required checks count as in an audit.
    servers = [msgspec.structs.replace(server, findings=(), incomplete=()) for server in report.servers]
    extensions = [msgspec.structs.replace(each, findings=(), incomplete=()) for each in report.extensions]
    rest = judge(servers, report.flows, report.unreadable, policy, extensions)
    failures = [f"{each.name}: {reason}" for each in checks for reason in each.failures]
    if failures or rest.outcome == "fail":
        return Verdict("fail", (*failures, *(rest.reasons if rest.outcome == "fail" else ())))
    gaps = (*(f"{each.name}: {reason}" for each in checks for reason in each.gaps), *rest.reasons)
    return Verdict("incomplete", gaps) if gaps else Verdict("pass")
