"""Turns traced flows into claims, one for each cause."""

from collections import Counter
from collections.abc import Sequence

from vetmark._code.flows.children import WORKING_FOLDER
from vetmark._code.flows.records import TaintFlow
from vetmark._code.flows.settings import Settings
from vetmark._code.source_file import Site, SourceFile
from vetmark._code.source_maps import SourceMaps
from vetmark._rules.dataflow import explanations
from vetmark._rules.dataflow.assessment import Assessment, assess
from vetmark._rules.dataflow.facts import Traced
from vetmark._rules.dataflow.taint_paths import taint_paths
from vetmark.model import Evidence, Location
from vetmark.model._claims import Claim
from vetmark.model._findings import rank

_MAX_OTHER_SINKS = 8
_SINKS = {
    "program": "process",
    "argument": "process",
    "template": "code",
    "pipeline": "query",
    "file-list": "file-read",
    "extract": "file-write",
}


def sinks_reached(flows: Sequence[TaintFlow]) -> dict[str, set[str]]:
    """By tool. A value that is quoted or bound still starts a process or a query, but chooses none."""
    reached: dict[str, set[str]] = {}
    for flow in flows:
        use = flow.reach.use
        if flow.reach.dialect == WORKING_FOLDER:
            continue
        chosen = flow.verdict.state != "safe" or use.startswith("file") or use in ("request", "argument", "program")
        if (
            flow.entry.kind == "tool"
            and flow.entry.name
            and use not in ("request-path", "attribute")
            and (chosen or use == "shell")
        ):
            reached.setdefault(flow.entry.name, set()).add(_SINKS.get(use, use) if chosen else "process")
    return reached


def check(traced: Traced) -> list[Claim]:
    assessed = assess(traced.flows, traced.surface, traced.settings)
    shell = {(each.flow.reach.site, each.flow.parameter) for each in assessed if each.flow.reach.use == "shell"}
    assessed = [
        each
        for each in assessed
        if each.flow.reach.use != "argument" or (each.flow.reach.site, each.flow.parameter) not in shell
    ]
    assessed.sort(
        key=lambda each: (-rank(each.severity), each.flow.reach.use == "file-list", each.flow.reach.site.order)
    )

    claims: list[Claim] = []
    taken: Counter[str] = Counter()
    # Powers are numbered last, so that none changes a flaw's fingerprint.
    for group in sorted(
        _by_cause(assessed), key=lambda group: (group[0].severity == "info", _first(group).reach.site.order)
    ):
        flow = _first(group)
        anchor = flow.verdict.first_test or flow.verdict.sanitiser or flow.reach.site
        cause = f"{group[0].rule.id} {anchor.file.path} {anchor.excerpt()} {bool(explanations.doubt(flow))}"
        taken[cause] += 1
        claims.append(_claim(group, f"{cause} {taken[cause]}", traced.maps, traced.settings))
    return claims


def _first(group: list[Assessment]) -> TaintFlow:
    """The flow that names a group. It does not depend on which is worst, so a new grading keeps the fingerprint."""
    flows = [each.flow for each in group]
    first = min(flows, key=lambda flow: (flow.reach.use == "file-list", flow.reach.site.order))
    # Nor on which of several failing guards was met first.
    guarded = {
        f.verdict.sanitiser.order: f for f in flows[::-1] if f.reach.site == first.reach.site and f.verdict.sanitiser
    }
    return guarded[min(guarded)] if first.verdict.sanitiser else first


def _worst(group: list[Assessment]) -> Assessment:
    return min(group, key=lambda each: (-rank(each.severity), each.slightness, len(each.flow.reach.taint.origin.path)))


def _by_cause(assessed: list[Assessment]) -> list[list[Assessment]]:
    """Flows are one cause if they share a sink, a failing guard, a tool's parameter in queries, or the name of an
    unguarded file or URL parameter. Where any file or host is at stake, that name joins only the flows of one file.
    Commands and scripts are one cause where just the same parameters reach them.
    """
    leaders = list(range(len(assessed)))

    def leader(position: int) -> int:
        while leaders[position] != position:
            position = leaders[position] = leaders[leaders[position]]
        return position

    entries: dict[str | None, set[str]] = {}
    for each in assessed:
        entries.setdefault(each.flow.entry.name, set()).add(each.flow.entry.site.file.path)
    direct = {(each.flow.reach.site, (each.flow.parameter,)) for each in assessed}
    sources: dict[Site, set[object]] = {}
    for each in assessed:
        sources.setdefault(each.flow.reach.site, set()).add(each.flow.source)
    reached_by = {site: frozenset(each) for site, each in sources.items()}
    first_with: dict[object, int] = {}
    for position, (flow, rule, severity, reason, *_) in enumerate(assessed):
        tier = min(rank(severity), rank("medium"))
        kind = (rule.id, bool(explanations.doubt(flow)), tier, flow.verdict.weakness == "links")
        slight = reason == "forced" or tier < rank("medium")
        keys: list[object] = [flow.reach.site]
        if flow.reach.use == "request-path":
            keys = ["unencoded segments"]
        elif (flow.reach.site, flow.reach.taint.origin.path[1:2]) in direct:
            # A tool that passes its arguments on to the others does not make their flaws one.
            keys = [flow.reach.site]
        elif flow.reach.use in ("query", "attribute"):
            keys.append(flow.source)
        elif rule.id in ("path-traversal", "ssrf"):
            alike = (flow.parameter, None if slight else _joined_at(flow) or flow.reach.site.file)
            keys += [(flow.entry, flow.parameter), flow.verdict.sanitiser or alike]
        else:
            keys += [
                reached_by[flow.reach.site],
                *([(flow.source, flow.verdict.sanitiser)] if flow.verdict.sanitiser else []),
            ]
        if len(entries[flow.entry.name]) > 1:
            # One tool, registered in several copies of the code: its source, and its builds.
            keys.append((flow.entry.name, flow.parameter, flow.reach.call, flow.reach.text, flow.reach.use))
        for key in keys:
            first, own = sorted((leader(first_with.setdefault((kind, key), position)), leader(position)))
            leaders[own] = first
    groups: dict[int, list[Assessment]] = {}
    for position, each in enumerate(assessed):
        groups.setdefault(leader(position), []).append(each)
    return list(groups.values())


def _joined_at(flow: TaintFlow) -> SourceFile | None:
    """The file that first makes the value a path, which is where one check would do for all that use it."""
    return next((site.file for site, note in flow.trace() if note.endswith("a path")), None)


def _claim(group: list[Assessment], cause: str, maps: SourceMaps, settings: Settings) -> Claim:
    worst = _worst(group)
    flow, flows = worst.flow, [worst.flow, *(each.flow for each in group)]

    def step(site: Site, note: str) -> Evidence:
        return Evidence("step", site.excerpt(), note + maps.label(site), Location(site.file.path, site.line))

    *way, (sink, _) = flow.trace()
    steps = [step(site, note) for site, note in way]
    if flow.verdict.sanitiser:
        steps.append(step(flow.verdict.sanitiser, explanations.why_sanitiser_fails(flow) or "checked here"))
    steps.append(step(sink, "the sink"))
    others = {each.reach.site: each for each in flows if each.reach.site != sink}
    steps += [
        step(site, "also " + explanations.at_sink(each)) for site, each in list(others.items())[:_MAX_OTHER_SINKS]
    ]
    return Claim(
        rule=worst.rule,
        message=explanations.message(flow, worst.reason),
        cause=cause,
        evidence=tuple(steps),
        proof="traced",
        missing=explanations.doubt(flow),
        location=Location(sink.file.path, sink.line),
        tools=tuple(dict.fromkeys(each.entry.name for each in flows if each.entry.kind == "tool" and each.entry.name)),
        parameters=tuple(dict.fromkeys(each.parameter for each in flows if each.parameter)),
        severity=worst.severity,
        fix=explanations.fix(flow, worst.severity),
        cwe=tuple(dict.fromkeys(number for each in (worst, *group) for number in each.cwe)),
        trace=tuple(dict.fromkeys(site.order for each in flows for site in _sites(each))),
        paths=taint_paths([worst, *group], settings),
    )


def _sites(flow: TaintFlow) -> list[Site]:
    return [*(site for site, _ in flow.trace()), *filter(None, [flow.verdict.sanitiser])]
