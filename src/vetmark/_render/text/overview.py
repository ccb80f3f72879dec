"""Several servers side by side, and what could not be checked of them, for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from vetmark._audit.acceptance import open_findings
from vetmark._render.phrases import tools_by_effect
from vetmark._render.terminal import SEVERITY_STYLES, indented, joined, labelled, line
from vetmark._untrusted.wording import count, listed
from vetmark.model import ServerReport
from vetmark.model._findings import SEVERITIES
from vetmark.model._report import Audited

A = TypeVar("A", bound=Audited)

_GAPS = 6
_GAP_LENGTH = 200


def worst_first(servers: Sequence[A]) -> list[A]:
    """What could not be seen ranks below a high finding, and above the rest. Those go by their scores."""

    def order(server: Audited) -> list[int]:
        critical, high, medium, *rest = _counts(server)
        score = server.score.value if isinstance(server, ServerReport) else None
        if score is None:
            score = 0 if medium else 100
        return [-critical, -high, -bool(server.incomplete), score, -medium, *(-number for number in rest)]

    return sorted(servers, key=order)


def overview(servers: Sequence[ServerReport]) -> Iterator[RenderableType]:
    has_clients = len({each.configuration and each.configuration.client for each in servers}) > 1
    table = Table.grid(padding=(0, 2, 0, 0))
    for _ in range(4 + has_clients):
        table.add_column(overflow="fold")
    for server in worst_first(servers):
        score, entry = server.score, server.configuration
        points = line("no score", "dim") if score.value is None else line(f"{score.value}/100", str(score.band))
        name = joined(line(server.name, "bold", 50), line("(off)", "dim") if entry and entry.disabled else None)
        client = [line(entry.client if entry else "", "dim", 30)] * has_clients
        table.add_row(name, *client, points, _tools(server), standing(server))
    yield joined(line("Servers", "bold underline"), line("the worst first", "dim"))
    yield indented(table)


def gaps_section(servers: Sequence[ServerReport]) -> Iterator[RenderableType]:
    """Each reason once: what makes an audit incomplete, then any other check that failed or fell short."""
    whose: dict[str, list[str]] = {}
    for server in worst_first(servers):
        for reason in _gaps(server):
            whose.setdefault(reason, []).append(server.name)
    if not whose:
        return
    decisive = {server.name for server in servers if server.incomplete}
    gaps = sorted(whose.items(), key=lambda each: not decisive.issuperset(each[1]))
    yield line("Not checked", "bold underline")
    rows = [
        (line(_who(names, len(servers)), "bold", 30), line(reason, limit=_GAP_LENGTH)) for reason, names in gaps[:_GAPS]
    ]
    yield indented(labelled(rows))
    if rest := gaps[_GAPS:]:
        names = listed(dict.fromkeys(name for _, names in rest for name in names), 5)
        yield indented(line(f"{count(len(rest), 'more gap')}, in {names}", "dim", _GAP_LENGTH))


def _gaps(server: ServerReport) -> Iterator[str]:
    short = (f"{each.check}: {each.reason}" for each in server.coverage if each.status in ("failed", "partial"))
    checks: dict[str, list[str]] = {}
    own_name = f"{server.configuration.resolved.removeprefix('image ')}: " if server.configuration else ""
    for check, _, reason in (gap.partition(": ") for gap in dict.fromkeys(server.incomplete or short)):
        checks.setdefault(reason.removeprefix("not checked: ").removeprefix(own_name), []).append(check)
    return (": ".join(filter(None, (", ".join(names), reason))) for reason, names in checks.items())


def _who(names: list[str], among: int) -> str:
    return "all" if len(names) == among else ", ".join(names) if len(names) < 3 else count(len(names), "server")


def _counts(server: Audited) -> list[int]:
    """Of its open findings, from critical down."""
    by_severity = Counter(finding.severity for finding in open_findings(server))
    return [by_severity[each] for each in reversed(SEVERITIES)]


def _tools(server: ServerReport) -> Text:
    if not server.surface.tools:
        return line("not listed", "dim")
    by_effect = tools_by_effect(server)
    gravest = next((effect for effect in ("execute", "write") if by_effect[effect]), None)
    return line(
        count(len(server.surface.tools), "tool") + (f", {len(by_effect[gravest])} {gravest}" if gravest else "")
    )


def standing(server: Audited) -> Text:
    counts = zip(reversed(SEVERITIES), _counts(server), strict=True)
    parts = [line(f"{number:,} {severity}", SEVERITY_STYLES[severity]) for severity, number in counts if number]
    if server.incomplete:
        parts.insert(0, line("incomplete", "bold yellow"))
    return joined(*parts[:3], separator=", ") or line("no open finding", "dim")
