"""Gives each traced flow its rule, and the judge's grade."""

from collections.abc import Sequence
from typing import NamedTuple

from vetmark._code.flows.children import INPUT, VARIABLES
from vetmark._code.flows.records import Reach, TaintFlow
from vetmark._code.flows.settings import Settings
from vetmark._code.solver.values import MANY
from vetmark._rules.dataflow import path_traversal
from vetmark._rules.dataflow.exposures import Exposures
from vetmark._rules.registry import rule_modules
from vetmark._surface.judge import Exposure, Judge, Reason
from vetmark._surface.purpose import FILE_POWERS
from vetmark.model import Severity, Surface
from vetmark.model._base import JsonObject
from vetmark.model._claims import Rule
from vetmark.model._findings import rank


class Assessment(NamedTuple):
    flow: TaintFlow
    rule: Rule
    severity: Severity
    reason: Reason
    cwe: tuple[int, ...]
    slightness: int
    """Orders the sinks of one grade: a write before a read, any file before one kind, and text before a number."""


def assess(flows: Sequence[TaintFlow], surface: Surface, settings: Settings) -> list[Assessment]:
    """Of each flow that no guard stops."""
    named = {flow.reach.site for flow in flows if flow.parameter}
    # Where a parameter is known to arrive, all the arguments as one are a blurred view of that.
    flows = [flow for flow in flows if flow.parameter or flow.reach.site not in named]
    exposed = list(filter(None, map(Exposures(surface, flows, settings).of, flows)))
    judge = Judge(
        surface, [exposure for flow, exposure in exposed if flow.verdict.state == "open"], _untraced(flows, surface)
    )
    graded = [(flow, exposure, judge.grade(exposure)) for flow, exposure in exposed]
    handed_over = {
        _outlet(flow, exposure)
        for flow, exposure, grade in graded
        if grade.reason == "offered" and exposure.power in ("command", "code", "query", "request")
    }
    runs_anything = {
        flow.entry
        for flow, exposure, grade in graded
        if grade.reason == "offered" and exposure.runs_anything and flow.verdict.state == "open"
    }
    rules = {sink: each.RULE for each in rule_modules("dataflow") for sink in getattr(each, "SINKS", ())}
    assessments = []
    written: dict[object, tuple[Severity, Reason]] = {}
    for flow, exposure, (severity, reason) in graded:
        opens_a_file = exposure.power in FILE_POWERS and not flow.verdict.sanitiser
        is_beside = _outlet(flow, exposure) in handed_over or (opens_a_file and flow.entry in runs_anything)
        if is_beside and rank(severity) > rank("low") and not exposure.sends_credential:
            # The tool gives the caller all of that, through another parameter.
            severity, reason = "low", "beside"
        place = flow.source, flow.reach.text, flow.verdict.state
        if flow.reach.use == "file-write" and "makes-folder" not in flow.reach.traits:
            written[place] = severity, reason
        elif flow.reach.use == "file-read" and place in written and rank(written[place][0]) < rank(severity):
            # It reads back what it has just written.
            severity, reason = written[place]
        rule = rules.get(flow.reach.use, path_traversal.RULE)
        cwe = _weaknesses(flow, reason) or rule.cwe
        assessments.append(Assessment(flow, rule, severity, reason, cwe, _slightness(flow, exposure)))
    flawed = {(each.rule.id, each.flow.entry, each.flow.parameter) for each in assessments if _is_alarm(each)}
    return [
        each
        for each in assessments
        if each.severity != "info" or (each.rule.id, each.flow.entry, each.flow.parameter) not in flawed
    ]


def _untraced(flows: Sequence[TaintFlow], surface: Surface) -> list[JsonObject]:
    """The tools in which no query was seen, as where it goes to a client that is not known."""
    asking = {flow.entry.name for flow in flows if flow.reach.use == "query"}
    return [tool for tool in surface.tools if tool["name"] not in asking]


def _outlet(flow: TaintFlow, exposure: Exposure) -> object:
    """One shell of a tool's is as good as another, unless only one of them has a boundary."""
    use, is_free = flow.reach.use, exposure.boundary != "passed"
    if use == "query" and is_free and exposure.parameter[1:]:
        # A tool that relays its arguments to the others also reaches the one that runs any query.
        return flow.entry, use, flow.parameter
    return flow.entry, use, exposure.remote if use == "shell" and is_free else flow.reach.site


def _is_alarm(each: Assessment) -> bool:
    return rank(each.severity) >= rank("medium") and each.flow.verdict.state == "open"


def _slightness(flow: TaintFlow, exposure: Exposure) -> int:
    if flow.reach.use == "request-path":
        # These are all one finding, which the plainest of them shows best.
        return 100 * exposure.statement.is_a_number + flow.reach.taint.step.length
    if flow.reach.use == "argument":
        # An item of a list may only seem to stand by itself, so a plain value shows it better.
        return MANY in flow.reach.taint.marks and flow.reach.taint.view != "piece"
    prepares = exposure.power == "list" or "makes-folder" in flow.reach.traits
    return 8 * prepares + 4 * exposure.forced_type + 2 * (exposure.power == "read") + exposure.statement.is_a_number


def _weaknesses(flow: TaintFlow, reason: Reason) -> tuple[int, ...]:
    reach = flow.reach
    if reach.use in ("query", "pipeline"):
        kind = 89 if reach.use == "query" and reach.dialect in ("", "SQL") else 943
        return (kind, 284) if reason == "boundary" else (kind,)
    if reach.use.startswith("file"):
        return (59,) if flow.verdict.weakness == "links" else (22,) if reason == "boundary" else (22, 73)
    if reach.use == "request":
        return (918, 522) if reach.sends_credential else (918,)
    return _of_code(reach) if reach.use == "code" else _BY_USE.get(reach.use, ())


_BY_USE = {"template": (1336, 94), "attribute": (470, 94), "request-path": (918, 22)}


def _of_code(reach: Reach) -> tuple[int, ...]:
    if reach.dialect in ("AppleScript", "PowerShell"):
        return 94, 78
    return (94, 77) if reach.program or reach.dialect in (INPUT, VARIABLES) else (94, 95)
