"""Finds the audit that `publish` signs: a new one, a saved one, or one with the lock's decision."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._approval.check import brought_along
from vetmark._approval.comparison import compare, drift
from vetmark._approval.identity import match
from vetmark._approval.lock_file import read_lock
from vetmark._approval.pinning import Audited, audit_and_pin, open_one
from vetmark._approval.signatures import Approvers
from vetmark._approval.standing import describe, is_approved
from vetmark._audit.policy import in_force
from vetmark._audit.stored_report import read_report
from vetmark._audit.verdict import judge
from vetmark._trust.assessment import require_own_name
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError, TrustError
from vetmark.model import Report, ServerReport
from vetmark.model._lock import LOCK_NAME, Decision, Pin
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy


class Result(NamedTuple):
    server: ServerReport
    scanner_version: str
    objection: str
    """Why the audit did not pass. Empty if it did."""
    decision: Decision | None = None


def saved_result(path: Path, name: str | None) -> Result:
    report = read_report(path)
    servers = [server for server in report.servers if name in (None, server.name)]
    if len(servers) != 1:
        raise InputError(
            f"{path}: pick one of its servers with --server: {listed((s.name for s in report.servers), 20)}"
        )
    return Result(servers[0], report.vetmark, _objection(servers[0], report))


def new_result(
    target: str,
    options: Options,
    lock: Path | None,
    lock_was_named: bool,
    policy: Policy,
    progress: Progress,
    *,
    has_id: bool,
) -> Result:
    """With a `lock`, the server must still be the configuration that was decided on, by an approver."""
    pins = read_lock(lock) if lock else ()
    dossier = open_one(target, options, progress)
    if not has_id:
        require_own_name(dossier.subject)
    if lock and not lock_was_named and brought_along(lock, dossier):
        raise TrustError(f"{lock} lies in the audited folder, and may have come with it; if it is yours, add --lock")
    report, (audited,) = audit_and_pin([dossier], [], options, Policy(), lock or Path(LOCK_NAME))
    decision = _decision(audited, pins, Approvers(in_force(policy, [dossier]).approvers)) if lock else None
    return Result(audited.server, report.vetmark, _objection(audited.server, report), decision)


def _objection(server: ServerReport, report: Report) -> str:
    """A report of this server alone may have failed a stricter policy. A laxer one makes no pass for strangers."""
    own = report.verdict.reasons if len(report.servers) == 1 and report.verdict.outcome != "pass" else ()
    unexcused = msgspec.structs.replace(server, accepted=tuple(each for each in server.accepted if each.false_alarm))
    return listed(judge([unexcused], (), (), Policy()).reasons or own, 3)


def _decision(now: Audited, pins: tuple[Pin, ...], approvers: Approvers) -> Decision:
    (pin,) = match([now.pin], pins)
    name = now.server.name
    if not pin or not pin.decision:
        raise TrustError(f"{name}: the lock holds no decision on it; `vetmark approve` makes one")
    if objection := approvers.objection(pin):
        raise TrustError(f"{name}: its decision does not count: {objection}")
    if drift(compare(pin, now.pin)) or pin.sha256 != now.pin.sha256:
        raise TrustError(f"{name}: it has drifted since it was {pin.decision.outcome}; see `vetmark check`")
    if pin.decision.outcome == "approved" and not is_approved(pin):
        raise TrustError(f"{name}: its approval has expired ({describe(pin.decision)})")
    return pin.decision
