"""Reviews the step from one server, or one set of extensions, to another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._approval.comparison import compare_with, lists_compare, new_finding
from vetmark._approval.extension_changes import compare_extension, with_both_at_hand
from vetmark._approval.extension_pins import AuditedExtension, pins_of_extensions
from vetmark._approval.pinning import Audited, audit_and_pin, sole_server
from vetmark._approval.ranking import Ranked, Weight, riskiest_first
from vetmark._audit.acceptance import open_findings
from vetmark._audit.policy import in_force
from vetmark._audit.stages.extensions import without_their_policy
from vetmark._audit.stages.targets import Opened, open_targets
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.wording import count, listed
from vetmark.model import ExtensionReport, Finding, ServerReport, Verdict
from vetmark.model._changes import Comparison, DiffResult
from vetmark.model._findings import rank
from vetmark.model._lock import LOCK_NAME
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy

_Part = Audited | AuditedExtension
_RISKS = ("high", "medium", "low")


class _Side(NamedTuple):
    parts: dict[str, _Part]
    """By a label such as `skill tidy`."""
    gaps: list[str]


def run_diff(old_target: str, new_target: str, options: Options, policy: Policy, progress: Progress) -> DiffResult:
    opened = {target: open_targets([target], options, progress) for target in (old_target, new_target)}
    for target, each in opened.items():
        if not each.extensions:
            sole_server(target, each.dossiers)
        policy = without_their_policy(policy, each.extensions)[0]
    policy = in_force(policy, [dossier for each in opened.values() for dossier in each.dossiers])
    # One audit each: together, the two versions would be judged to shadow each other.
    sides = {target: _audited(each, options, policy) for target, each in opened.items()}
    old, new = sides[old_target], sides[new_target]

    pairs = list(_paired(old.parts, new.parts))
    comparison = _as_one({label: _compared(before, after) for label, before, after in pairs})
    gaps = tuple(dict.fromkeys((*old.gaps, *new.gaps)))
    verdict = Verdict("incomplete", gaps) if gaps else Verdict("pass")
    added = [finding for _, before, after in pairs for finding in _new_findings(before, after)]
    if failing := sum(rank(finding.severity) >= rank(policy.fail_on) for finding in added):
        verdict = Verdict("fail", (f"{count(failing, 'new finding')} of {policy.fail_on} severity or more",))
    return DiffResult(verdict=verdict, old=_name(old, old_target), new=_name(new, new_target), comparison=comparison)


def _audited(opened: Opened, options: Options, policy: Policy) -> _Side:
    lock = Path(LOCK_NAME)
    report, servers = audit_and_pin(opened.dossiers, opened.unreadable, options, policy, lock, opened.extensions)
    labelled: list[tuple[str, _Part]] = [
        (f"server {each.server.name}" if servers[1:] else "server", each) for each in servers
    ]
    extensions = pins_of_extensions(opened.extensions, report.extensions, lock)
    labelled += ((f"{each.report.kind} {each.report.name}", each) for each in extensions)
    parts, uses = dict[str, _Part](), Counter[str]()
    for label, part in labelled:
        uses[label] += 1
        parts[label if uses[label] == 1 else f"{label} ({uses[label]})"] = part
    gaps = [f"{_report(each).target}: {gap}" for each in parts.values() for gap in _report(each).incomplete]
    return _Side(parts, [*gaps, *report.unreadable])


def _paired(old: dict[str, _Part], new: dict[str, _Part]) -> Iterator[tuple[str, _Part | None, _Part | None]]:
    """Where each side has one part of a kind, those are a pair, whatever their names."""
    kinds = [Counter(each.pin.kind for each in side.values()) for side in (old, new)]
    sole = {part.pin.kind: label for label, part in old.items() if all(each[part.pin.kind] == 1 for each in kinds)}
    left = dict(old)
    for label, part in new.items():
        yield label, left.pop(sole.get(part.pin.kind, label), None), part
    yield from ((label, part, None) for label, part in left.items())


def _compared(old: _Part | None, new: _Part | None) -> Comparison:
    more = list(map(new_finding, _new_findings(old, new)))
    if not old or not new:
        come_or_gone = (
            Ranked(Weight.REACH, "artifact", "it is new") if new else Ranked(Weight.REMOVAL, "artifact", "it is gone")
        )
        return Comparison(changes=riskiest_first([*more, come_or_gone]))
    has = {finding.fingerprint for finding in _report(new).findings}
    gone = Counter(each.rule for each in _report(old).findings if each.fingerprint not in has)
    if gone and lists_compare(old.pin, new.pin):
        rules = (rule if times == 1 else f"{rule} ({times})" for rule, times in gone.items())
        more.append(Ranked(Weight.DETAIL, "resolved", f"no longer found: {listed(rules, 10)}"))
    if isinstance(new, Audited):
        return compare_with(old.pin, new, more)
    assert isinstance(old, AuditedExtension)
    return compare_extension(old.pin, new, [*more, *with_both_at_hand(old, new)])


def _new_findings(old: _Part | None, new: _Part | None) -> Sequence[Finding]:
    had = {finding.fingerprint for finding in _report(old).findings} if old else set()
    return [finding for finding in open_findings(_report(new)) if finding.fingerprint not in had] if new else ()


def _as_one(comparisons: dict[str, Comparison]) -> Comparison:
    changes = [
        msgspec.structs.replace(change, summary=f"{label}: {change.summary}") if len(comparisons) > 1 else change
        for label, each in comparisons.items()
        for change in each.changes
    ]
    # The hints in brackets are for a check.
    skipped = (part.partition(" (")[0] for each in comparisons.values() for part in each.not_compared)
    return Comparison(
        changes=tuple(sorted(changes, key=lambda change: _RISKS.index(change.risk))),
        folded=tuple(name for each in comparisons.values() for name in each.folded),
        not_compared=tuple(dict.fromkeys(skipped)),
    )


def _report(part: _Part) -> ServerReport | ExtensionReport:
    return part.server if isinstance(part, Audited) else part.report


def _name(side: _Side, typed: str) -> str:
    """A report's own target has been cleared of secrets."""
    servers = [each.server.target for each in side.parts.values() if isinstance(each, Audited)]
    return servers[0] if len(side.parts) == len(servers) == 1 else concealed(typed) if "://" in typed else typed
