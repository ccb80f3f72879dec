"""Whether a tool that takes a whole query is meant only to read, and whether that holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from vetmark._code.flows.records import TaintFlow, Verdict
from vetmark._code.flows.settings import Settings
from vetmark._code.flows.traits import TESTS_OF_A_START, names_a_read
from vetmark._code.solver.knowledge import BY_PATTERN, Check
from vetmark._code.source_file import SourceFile, pattern
from vetmark._surface.judge import Exposure
from vetmark._surface.purpose import Statement
from vetmark.model import Surface

_TEXT_TESTS = (*TESTS_OF_A_START, "deny-list")
_REFUSAL = (
    r"""(?i)["'`][^"'`\n]{0,120}(?:read[- ]?only (?:mode|quer|statement|operation|access|sql)"""
    r"|only (?:\w+,? ){0,2}(?:select|match|read)\b[^\n]{0,60}\b(?:allowed|permitted|supported)"
    r"|(?:write|modif\w+|mutat\w+) (?:\w+ ){0,2}(?:not allowed|not permitted|disabled))"
)
"""How a server tells a caller that it refuses changes."""
_WRITING_STAGES = (b"$out", b"$merge")


class ReadOnlyModes:
    def __init__(self, surface: Surface, flows: Sequence[TaintFlow], settings: Settings) -> None:
        self._surface, self._flows, self._settings = surface, flows, settings
        self._refuses = cache(lambda file: bool(pattern(_REFUSAL).search(file.data)))

    def applied(self, flow: TaintFlow, exposure: Exposure) -> tuple[TaintFlow, Exposure]:
        reach, said = flow.reach, exposure.statement
        if reach.use == "pipeline":
            return self._pipeline(flow, exposure)
        if exposure.embedded or not said.offers("query", exposure.whole):
            return flow, exposure
        tests = _text_tests(flow)
        outcomes = {(check.site, check.passed) for check in tests}
        one_way = (check for check in tests if (check.site, not check.passed) not in outcomes)
        gates = [check for check in one_way if check.passed or check.kind == "unknown"]
        starts = [check for check in gates if check.kind in TESTS_OF_A_START]
        for_reading = any(map(names_a_read, starts))
        promised = said.promises("query")
        if not promised and (
            said.is_for_writing or (said.offers_writing and not (gates and self._says_so(_files_of(flow))))
        ):
            return flow, replace(exposure, boundary="none")
        if not (promised or for_reading or reach.transaction or (tests and self._says_so(_files_of(flow)))):
            return flow, exposure

        exposure = replace(exposure, boundary="passed")
        stacked = reach.stacks and "lacks:;" not in reach.taint.known.holds
        session = reach.transaction or self._settings.read_only_session
        is_subquery = not stacked and reach.taint.before.rstrip().endswith("(")
        if reach.read_only or "cannot-write" in reach.traits or is_subquery or (session and not stacked):
            return flow, replace(exposure, at_most="info")
        test = next(iter(starts or gates or tests), None)
        parsed = any(check.kind == "unknown" and BY_PATTERN not in check.gives for check in reach.taint.known.checks)
        if parsed or flow.verdict.weakness in ("guessed-call", "unmodelled-call"):
            return flow, replace(exposure, at_most="medium")
        if starts and "inert-select" in reach.traits and not stacked:
            verdict, is_shown = Verdict("unsure", "writing-select", starts[0].site), False
        elif test:
            # One statement that starts well can write only with a function or a privilege that may not be there.
            searched = not starts or any(check.kind == "deny-list" and not check.gives for check in gates)
            verdict = Verdict("open", "word-list" if searched else test.kind, test.site)
            is_shown = stacked or bool(gates and not starts)
        else:
            verdict, is_shown = Verdict("open", "transaction" if session else "writes", session), bool(session)
        return _with(flow, verdict), replace(exposure, at_most="high" if is_shown else "medium")

    def _pipeline(self, flow: TaintFlow, exposure: Exposure) -> tuple[TaintFlow, Exposure]:
        """Two stages write, so a list that names both is complete."""
        switched = bool(self._settings.before_writes - flow.reach.obeys)
        screened = any(all(stage in file.data for stage in _WRITING_STAGES) for file in _files_of(flow))
        if screened and flow.reach.taint.known.checks:
            return flow, replace(exposure, boundary="passed", at_most="info")
        if not (switched or self._is_promised or exposure.statement.promises("query")):
            return flow, replace(exposure, at_most="info")
        verdict = Verdict("unsure", "stage-list") if screened else Verdict("open", "writes")
        return _with(flow, verdict if flow.verdict.state == "open" else flow.verdict), replace(
            exposure, boundary="passed"
        )

    @cached_property
    def _is_promised(self) -> bool:
        instructions = Statement({"description": self._surface.instructions}, ())
        files = {file for flow in self._flows for file in _files_of(flow)} | self._settings.writing_files
        return instructions.promises("query") or self._says_so(files)

    def _says_so(self, files: Iterable[SourceFile]) -> bool:
        return any(map(self._refuses, files))


def _text_tests(flow: TaintFlow) -> list[Check]:
    checks = (each for each in flow.reach.taint.known.checks if each.kind in _TEXT_TESTS or BY_PATTERN in each.gives)
    return sorted(checks, key=lambda check: (check.site != flow.verdict.sanitiser, *check.site.order, check.passed))


def _files_of(flow: TaintFlow) -> set[SourceFile]:
    return {site.file for site, _ in flow.trace()} | {check.site.file for check in flow.reach.taint.known.checks}


def _with(flow: TaintFlow, verdict: Verdict) -> TaintFlow:
    return replace(flow, verdict=verdict)
