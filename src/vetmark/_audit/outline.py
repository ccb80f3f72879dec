"""Keeps of an analysis what a later version of the code is compared with."""

import re
from collections.abc import Iterable

from vetmark._code.conduct.acts import Act
from vetmark._code.flows.records import TaintFlow
from vetmark._code.source_file import Site, SourceFile, pattern
from vetmark._targets.value_parts import concealed, hidden_parts
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_object
from vetmark._untrusted.secrets import mask
from vetmark.model import Surface
from vetmark.model._outline import Outline, Sink, SourceLine

_LONGEST_COMMAND = 200
_QUOTED = re.compile(r"""(["']).*?(?:\1|$)""")
_MOST_REFUSALS = 8
_REFUSAL = r"\b(if\b[^\n]{1,200}?)[\s{:]+(?:throw|raise|return)\b"
_TESTS_A_VALUE = re.compile(r"\w\(| in \w|\bin [(\[{]|[!=]= *[\"']\w")
_COMPARES_A_RESULT = re.compile(r"\) *[!=]==? *(?!None|null|undefined|nil)[a-z_]")


def outline_of(
    flows: Iterable[TaintFlow], commands: Iterable[Act], files: Iterable[SourceFile], surface: Surface
) -> Outline:
    alike: dict[tuple[Site, str, str, bool, frozenset[str]], list[TaintFlow]] = {}
    for flow in sorted(flows, key=lambda flow: (flow.reach.site.order, flow.reach.use, flow.verdict.state)):
        reach = flow.reach
        alike.setdefault((reach.site, reach.use, reach.call, flow.verdict.state == "safe", reach.needs), []).append(
            flow
        )
    sinks = (
        Sink(
            use=use,
            call=call,
            at=_line(site),
            inputs=_inputs(flows),
            is_safe=is_safe,
            guards=tuple(map(_line, sorted({each for flow in flows for each in _guards(flow)}, key=_order))),
            needs=tuple(sorted(needs)),
        )
        for (site, use, call, is_safe, needs), flows in alike.items()
    )
    last_first = sorted(commands, key=lambda each: each.site.order, reverse=True)
    started = {one_line(concealed(each.subject), _LONGEST_COMMAND): _line(each.site) for each in last_first}
    return Outline(tuple(sinks), dict(sorted(started.items())), _refusals(files, surface))


def without_written_secrets(code: str) -> str:
    """A lock is shared. Only what stands in quotes can be a secret: `token=token` names a variable."""
    quoted = [found.span() for found in _QUOTED.finditer(code)]
    parts = ((part.start, part.end) for part in hidden_parts(code))
    return mask(code, [(start, end) for start, end in parts if any(a < start and end <= b for a, b in quoted)])


def _refusals(files: Iterable[SourceFile], surface: Surface) -> dict[str, tuple[SourceLine, ...]]:
    """By their text, as the analysis forgets a value once a test has shown it to be harmless."""
    parameters = {name for tool in surface.tools for name in as_object(tool, "inputSchema", "properties")}
    found: dict[str, list[SourceLine]] = {}
    for file in files if parameters else ():
        for refusal in pattern(_REFUSAL).finditer(file.data):
            test = Site(file, refusal.start(1), refusal.end(1))
            if _TESTS_A_VALUE.search(code := test.excerpt()) and not _COMPARES_A_RESULT.search(code):
                for name in parameters.intersection(re.findall(r"\w+", code)):
                    found.setdefault(name, []).append(_line(test))
    return {name: tuple(lines) for name, lines in sorted(found.items()) if len(lines) <= _MOST_REFUSALS}


def _inputs(flows: list[TaintFlow]) -> dict[str, tuple[str, ...]]:
    inputs: dict[str, set[str]] = {}
    for flow in flows:
        inputs.setdefault(flow.entry.name or f"a {flow.entry.kind}", set()).add(flow.parameter or "")
    return {entry: tuple(sorted(parameters)) for entry, parameters in sorted(inputs.items())}


def _guards(flow: TaintFlow) -> list[Site]:
    """Only a test whose outcome holds on every path guards the value. The others merely choose a branch."""
    known = flow.reach.taint.known
    checks = [check.site for check in known.checks if check.gives & known.holds]
    sanitisers = [site for site, note in flow.trace() if note.startswith("passed through ")]
    return [*checks, *sanitisers, *filter(None, [flow.verdict.sanitiser])]


def _order(site: Site) -> tuple[str, int, int]:
    return site.order


def _line(site: Site) -> SourceLine:
    return SourceLine(site.file.path, site.line, without_written_secrets(site.excerpt()))
