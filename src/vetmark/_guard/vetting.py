"""Holds servers against the audit policy. What it fails, `install` does not start and the guard does not serve."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from vetmark._approval.standing import is_approved
from vetmark._audit.acceptance import has_passed, how_changed, open_findings
from vetmark._audit.dossier import Dossier
from vetmark._audit.verdict import judge
from vetmark._guard.last_audit import last_audit
from vetmark._untrusted.wording import listed
from vetmark.model import Finding, ServerReport
from vetmark.model._findings import rank
from vetmark.model._lock import KnownFinding, Pin
from vetmark.model._policy import Acceptance, Policy


class Failure(NamedTuple):
    reason: str
    """With no word of the server's, as the model reads it."""
    findings: Sequence[Finding] = ()


def with_approvals(policy: Policy, pins: Sequence[Pin | None]) -> Policy:
    """What a current approval accepts counts as the policy's own acceptances do."""
    return msgspec.structs.replace(
        policy, accepted=(*policy.accepted, *(each for pin in pins for each in _approved_findings(pin)))
    )


def static_failures(dossiers: Sequence[Dossier], policy: Policy) -> list[Failure | None]:
    """For collected dossiers. The score waits for the live list."""
    from vetmark._audit.pipeline import assess

    if not dossiers:
        return []
    policy = msgspec.structs.replace(policy, fail_on_score_below=None)
    return [failure_of(server, policy) for server in assess(dossiers, (), dossiers[0].options, policy).report.servers]


def failure_of(server: ServerReport, policy: Policy) -> Failure | None:
    verdict = judge([server], (), (), policy)
    if verdict.outcome != "fail":
        return None
    findings = [each for each in open_findings(server) if rank(each.severity) >= rank(policy.fail_on)]
    rules = f" ({listed(dict.fromkeys(each.rule for each in findings), 3)})" if findings else ""
    return Failure(listed(each.removeprefix(f"{server.name}: ") for each in verdict.reasons) + rules, findings)


def unmet_requirements(server: ServerReport, policy: Policy) -> list[str]:
    required = (each for each in server.coverage if each.check in policy.require and each.status != "done")
    return [f"the policy requires the check {each.check}: {each.reason}" for each in required]


def pinned_failure(pin: Pin, dossier: Dossier, policy: Policy) -> str:
    """Why the findings that a pin was made with fail the policy today. Empty if they do not."""
    names, vouched = (dossier.subject.name, dossier.subject.target), last_audit(dossier).accepted

    def covers(acceptance: Acceptance, finding: KnownFinding) -> bool:
        is_same = not how_changed(acceptance.evidence, finding.evidence) and acceptance.server in names
        is_for_it = is_same or (finding.evidence, acceptance.evidence) in vouched
        return acceptance.fingerprint == finding.fingerprint and is_for_it and not has_passed(acceptance.expires)

    accepted = with_approvals(policy, [pin]).accepted
    rules = dict.fromkeys(
        f"{finding.severity} {finding.rule}"
        for finding in pin.findings
        if rank(finding.severity) >= rank(policy.fail_on) and not any(covers(each, finding) for each in accepted)
    )
    return f"it was pinned with findings that nobody has accepted ({listed(rules, 3)})" if rules else ""


def _approved_findings(pin: Pin | None) -> tuple[Acceptance, ...]:
    return pin.decision.accepted if pin and pin.decision and is_approved(pin) else ()
