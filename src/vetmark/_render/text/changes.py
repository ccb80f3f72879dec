"""The results of `pin`, `check` and `diff`, for a terminal: one unwrapped line at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from vetmark._render.changes_phrases import shown, signed, status, tally
from vetmark._render.phrases import ORIGINS
from vetmark._render.terminal import OUTCOME_STYLES, SEVERITY_STYLES
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.model import Finding, Verdict
from vetmark.model._changes import Change, CheckResult, Comparison, DiffResult, Pinned, ServerCheck

_RISK_STYLES = {"high": "bold red", "medium": "yellow", "low": "dim"}
_STATUS_STYLES = {"unchanged": "green", "drifted": "bold red", "unpinned": "bold red"}
_REMOVED_LENGTH = 200
_LINE_LENGTH = 1500


def changes_lines(result: CheckResult | DiffResult, verbose: bool) -> Iterator[Text]:
    return _check_lines(result, verbose) if isinstance(result, CheckResult) else _diff_lines(result, verbose)


def _check_lines(result: CheckResult, verbose: bool) -> Iterator[Text]:
    for server in result.servers:
        yield from _server(server, verbose)
    skipped: dict[str, list[str]] = {}
    for server in result.servers:
        for part in server.comparison.not_compared:
            skipped.setdefault(part, []).append(server.name)
    yield Text()
    for part, names in skipped.items():
        whose = "" if len(names) == len(result.servers) else f" for {listed(names, 4)}"
        yield _line(f"Not compared{whose}: {part}", "dim")
    statuses = Counter(map(status, result.servers))
    yield from verdict_lines(result.verdict, ", ".join(f"{number} {word}" for word, number in statuses.items()))
    if result.verdict.outcome == "fail":
        # A pin mends neither a missing approval nor a refusal.
        pin_helps = any(server.failures and server.status != "unchanged" for server in result.servers)
        commands = "`vetmark approve` or `vetmark pin`" if pin_helps else "`vetmark approve`"
        yield _line(f"Next: review it, then {commands} that target", "dim", 2)


def _diff_lines(result: DiffResult, verbose: bool) -> Iterator[Text]:
    yield _line(f"{result.old} → {result.new}", "bold")
    yield from comparison_lines(result.comparison, verbose)
    yield Text()
    yield from (_line(f"Not compared: {part}", "dim") for part in result.comparison.not_compared)
    if result.verdict.outcome == "pass":
        yield _line(tally(result.comparison).capitalize() + " to review" * bool(result.comparison.changes), "bold")
    else:
        yield from verdict_lines(result.verdict, tally(result.comparison))


def changed_lines(name: str, comparison: Comparison) -> Iterator[Text]:
    yield _line(name, "bold")
    yield from comparison_lines(comparison, verbose=True)


def finding_lines(name: str, findings: Sequence[Finding]) -> Iterator[Text]:
    if findings:
        yield _line(name, "bold")
    for each in findings:
        where = each.location
        place = f" at {where.file}:{where.line}" if where and where.file and where.line else ""
        summary = _line(f"{each.rule} {each.fingerprint}{place}. {each.message}")
        yield Text.assemble("  ", (f"{each.severity:<9}", SEVERITY_STYLES[each.severity]), summary)
        yield from (_line(f"│ {quote.text}", "dim", 11) for quote in each.evidence[:1] if quote.kind == "quote")


def pin_lines(servers: Iterable[Pinned]) -> Iterator[Text]:
    for each in servers:
        pin = each.pin
        tools = f"{count(len(pin.tools), 'tool')} {ORIGINS[pin.listed]}" if pin.listed != "none" else "no tool list"
        facts = [
            pin.version,
            pin.sha256 and f"sha256 {pin.sha256[:12]}",
            pin.kind or tools,
            pin.dependencies and count(len(pin.dependencies), "dependency", "dependencies"),
            pin.decision and pin.decision.outcome,
        ]
        yield Text.assemble(_line(pin.name, "bold"), "  ", _line(" · ".join(fact for fact in facts if fact)))
        yield from (_line(remark, "yellow", 2) for remark in each.remarks)
        if each.entry:
            yield Text(f"  {each.entry}", "cyan")


def verdict_lines(verdict: Verdict, summary: str) -> Iterator[Text]:
    yield Text.assemble((verdict.outcome.upper(), OUTCOME_STYLES[verdict.outcome]), "  ", _line(summary))
    yield from (_line(reason, indent=2) for reason in verdict.reasons)


def _server(server: ServerCheck, verbose: bool) -> Iterator[Text]:
    style = "bold red" if server.failures else _STATUS_STYLES.get(server.status, "yellow")
    kind = "" if server.kind == "server" else server.kind
    about = " · ".join(part for part in (kind, server.target, server.decision) if part)
    yield Text.assemble((f"{status(server):<10}", style), _line(server.name, "bold"), "  ", _line(about, "dim"))
    yield from comparison_lines(server.comparison, verbose)
    yield from (_line(f"warning: {warning}", "yellow", 2) for warning in server.warnings)


def comparison_lines(comparison: Comparison, verbose: bool) -> Iterator[Text]:
    for change in comparison.changes:
        yield from _change(change, verbose)
    if folded := comparison.folded:
        names = listed(folded, None if verbose else 3)
        yield _line(f"folded: only schema boilerplate or order differs in {names}", "dim", 2)


def _change(change: Change, verbose: bool) -> Iterator[Text]:
    from vetmark._render.text.changed_words import changed_words

    yield Text.assemble("  ", (f"{change.risk:<8}", _RISK_STYLES[change.risk]), _line(change.summary))
    edits, lines, left_out = shown(change, verbose)
    for edit in edits:
        words = changed_words(edit.old, edit.new, None if verbose else _REMOVED_LENGTH)
        if not verbose and (more := len(words) - _LINE_LENGTH) > 0:
            words = Text.assemble(words[:_LINE_LENGTH], (f"… {more:,} more characters with --verbose", "bold"))
        yield Text.assemble((" " * 10 + "│ ", "dim"), (f"{one_line(edit.place, 120)}: ", "cyan"), words)
    for each in lines:
        code = _line(signed(each), "red" if each.side == "old" else "green")
        yield Text.assemble((" " * 10 + "│ ", "dim"), (f"{one_line(each.file, 200)}:{each.line}  ", "cyan"), code)
    if left_out:
        yield _line(f"│ and {left_out:,} more with --verbose", "dim", 10)


def _line(text: str, style: str = "", indent: int = 0) -> Text:
    return Text(" " * indent + one_line(text, _LINE_LENGTH), style)
