"""Runs the stages in order, and assembles the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._audit.acceptance import with_acceptances
from vetmark._audit.collecting import collect
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import settle
from vetmark._audit.redaction import redacted
from vetmark._audit.server_report import server_report
from vetmark._audit.stage import Facts
from vetmark._audit.stages.capabilities import judge_capabilities
from vetmark._audit.stages.chains import Chains, unasked_chains
from vetmark._audit.stages.eras import judge_other_eras
from vetmark._audit.stages.extensions import approvals_on_servers, audit_extension, secrets_in, without_their_policy
from vetmark._audit.stages.flows import find_flows
from vetmark._audit.stages.targets import open_targets
from vetmark._audit.stages.text import judge_text
from vetmark._audit.verdict import judge
from vetmark._version import VERSION
from vetmark.model import Flow, Report
from vetmark.model._extension import Extension
from vetmark.model._flows import ToolRef
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy

_MOST_JUDGED_AGAIN = 2000


class AuditResult(NamedTuple):
    report: Report
    dossiers: list[Dossier]
    """All that was learned of each of its servers."""


def run_audit(targets: Sequence[str], options: Options, policy: Policy, progress: Progress) -> Report:
    dossiers, unreadable, extensions = open_targets(targets, options, progress)
    return audit_dossiers(dossiers, unreadable, options, policy, extensions, progress).report


def audit_dossiers(
    dossiers: Sequence[Dossier],
    unreadable: Sequence[str],
    options: Options,
    policy: Policy,
    extensions: Sequence[Extension] = (),
    progress: Progress = lambda _: None,
) -> AuditResult:
    """The report's servers and extensions are in the order given."""
    policy, extensions = without_their_policy(policy, extensions)
    policy, dossiers = settle(policy, dossiers)
    return assess(list(map(collect, dossiers)), unreadable, options, policy, extensions, progress)


def assess(
    dossiers: Sequence[Dossier],
    unreadable: Sequence[str],
    options: Options,
    policy: Policy,
    extensions: Sequence[Extension] | None = None,
    progress: Progress = lambda _: None,
) -> AuditResult:
    """Judges collected dossiers under a settled policy. With no `extensions`, what the client confirms is left out."""
    dossiers = [each.plus(judge_capabilities(each.surface, each.sinks_reached)) for each in dossiers]
    if any(dossier.subject.proxies for dossier in dossiers):
        # It loads the parsers.
        from vetmark._audit.stages.proxies import examine_proxies

        dossiers = list(map(Dossier.plus, dossiers, examine_proxies(dossiers)))

    flows: list[Flow] = []
    breakers: list[ToolRef] = []
    groups = _groups(dossiers, options.together)
    for numbers in groups:
        group = with_text([dossiers[number] for number in numbers])
        group = list(map(Dossier.plus, group, judge_other_eras(group)))
        for number, dossier in zip(numbers, group, strict=True):
            dossiers[number] = dossier
        group_flows, group_breakers = find_flows(group)
        flows += group_flows
        breakers += group_breakers

    chains = unasked_chains(dossiers, groups, extensions) if extensions is not None else Chains([], {}, {})
    for number, claims in chains.on_entries.items():
        dossiers[number] = dossiers[number].plus(Facts(claims=tuple(claims)))
    unasked = chains.flows
    marked = {(each.source, each.sink, each.harm) for each in unasked}
    flows = list(
        dict.fromkeys([*unasked, *(each for each in flows if (each.source, each.sink, each.harm) not in marked)])
    )
    servers = tuple(with_acceptances(server_report(dossier), dossier, policy) for dossier in dossiers)
    secrets, on_servers = secrets_of(dossiers), approvals_on_servers(dossiers)
    audited = tuple(
        redacted(
            audit_extension(
                each, options, policy, progress, chains.claims.get((each.kind, each.target), ()), on_servers
            ),
            [*secrets, *secrets_in(each)],
        )
        for each in extensions or ()
    )
    report = Report(
        vetmark=VERSION,
        verdict=judge(servers, flows, unreadable, policy, audited),
        servers=servers,
        flows=tuple(flows),
        flow_breakers=tuple(dict.fromkeys(breakers)),
        unreadable=tuple(unreadable),
    )
    return AuditResult(msgspec.structs.replace(redacted(report, secrets), extensions=audited), dossiers)


def secrets_of(dossiers: Sequence[Dossier]) -> list[str]:
    return [secret for dossier in dossiers for secret in (*dossier.subject.secrets, *dossier.secrets)]


def with_text(group: Sequence[Dossier]) -> list[Dossier]:
    judged = []
    for dossier, facts in zip(group, judge_text([(each.subject.name, each.surface) for each in group]), strict=True):
        # Reading all that the source gave does not make up for the texts that it did not give.
        lacks_texts = dossier.surface.origin == "source" and "text" in dossier.coverage
        coverage = tuple(each for each in facts.coverage if each.status != "done" or not lacks_texts)
        judged.append(dossier.plus(replace(facts, coverage=coverage)))
    return judged


def _groups(dossiers: Sequence[Dossier], together: bool) -> list[list[int]]:
    """The numbers of the servers that a model meets together."""
    groups: dict[str | int, list[int]] = {}
    for number, dossier in enumerate(dossiers):
        groups.setdefault("" if together else dossier.subject.group or number, []).append(number)
    return [each for group in groups.values() for each in ([group] if together else _by_project(dossiers, group))]


def _by_project(dossiers: Sequence[Dossier], group: list[int]) -> list[list[int]]:
    """Claude Code keeps every project's servers in one file, and a model meets one project's, with the user's own."""
    shared: list[int] = []
    projects: dict[Path, list[int]] = {}
    for number in group:
        entry = configured.entry if (configured := dossiers[number].configured) else None
        if entry and entry.pointer.startswith("/projects/"):
            projects.setdefault(entry.workspace, []).append(number)
        else:
            shared.append(number)
    if len(projects) < 2 or len(projects) * len(shared) > _MOST_JUDGED_AGAIN:
        return [group]
    return [[*shared, *own] for own in projects.values()]
