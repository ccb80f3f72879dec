"""The statistics of cases: tables, CSV and a plot."""

import csv
import io
from xml.sax.saxutils import escape

from rich.console import Group, RenderableType
from rich.table import Table

from vetmark._render.terminal import BLANK, line
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count
from vetmark.model._case import Rate, Stats, StatsRow

_COUNTS = ("confirmed", "rejected", "leads", "open", "misses")
_RATES = {"precision": "#0969da", "recall": "#bc4c00"}
_LABEL_WIDTH, _PLOT_WIDTH, _ROW_HEIGHT, _TOP = 330, 400, 34, 56


def render_tables(stats: Stats) -> RenderableType:
    totals = (
        f"{count(stats.cases, 'case')}: {stats.confirmed} confirmed, {stats.rejected} rejected, "
        f"{count(stats.leads, 'lead')}, {stats.open} open ({stats.not_run} could not be run). "
        f"AI false positives: {stats.ai_false_positives}. "
        f"Missed by the AI: {stats.ai_misses}. Scripted decisions: {stats.scripted_decisions}."
    )
    rates = Table("instrument", "by", *_COUNTS, *_RATES, box=None, pad_edge=False)
    for row in stats.rows:
        cells = (str(getattr(row, name)) for name in _COUNTS)
        name = line(f"{row.instrument} ({row.origin})" if row.by == "all" else "", "bold")
        rates.add_row(name, line(row.group), *cells, _interval(row.precision), _interval(row.recall))
    errors = Table(
        "guessed severity by", "bands too high: how often", "mean", "mean absolute", box=None, pad_edge=False
    )
    for each in stats.severity_errors:
        spread = ", ".join(f"{bands:+}: {number}" for bands, number in each.by_bands_too_high.items())
        errors.add_row(
            line(each.instrument, "bold"), spread, f"{each.mean_error:+.2f}", f"{each.mean_absolute_error:.2f}"
        )
    method = line("In brackets: the 95% Wilson interval. Recall is against confirmed findings only.", "dim")
    return Group(line(totals), BLANK, rates, method, *((BLANK, errors) if stats.severity_errors else ()))


def render_csv(stats: Stats) -> str:
    errors = {each.instrument: each for each in stats.severity_errors}
    written = io.StringIO()
    writer = csv.writer(written, lineterminator="\n")
    rates = (f"{name}{end}" for name in _RATES for end in ("", "_low", "_high"))
    writer.writerow(
        ["origin", "instrument", "by", "group", *_COUNTS, *rates, "severity_mean_error", "severity_mean_absolute_error"]
    )
    for row in stats.rows:
        error = errors.get(row.instrument) if row.by == "all" else None
        writer.writerow(
            [
                *map(_as_text, (row.origin, row.instrument, row.by, row.group)),
                *(getattr(row, name) for name in _COUNTS),
                *(value for rate in (row.precision, row.recall) for value in (rate.value, rate.low, rate.high)),
                *((error.mean_error, error.mean_absolute_error) if error else (None, None)),
            ]
        )
    return written.getvalue()


def render_plot(stats: Stats) -> str:
    width, bottom = _LABEL_WIDTH + _PLOT_WIDTH + 60, _TOP + _ROW_HEIGHT * len(stats.rows)
    shapes = [f'<rect width="{width}" height="{bottom + 30}" fill="#fff"/>']
    shapes.append('<text x="12" y="26" font-weight="bold">With 95% Wilson intervals</text>')
    for number, (name, colour) in enumerate(_RATES.items()):
        shapes.append(f'<text x="{_LABEL_WIDTH + 100 * number}" y="26" fill="{colour}">● {name}</text>')
    for quarter in range(5):
        x = _x(quarter / 4)
        shapes.append(f'<path d="M{x} {_TOP - 10}V{bottom}" stroke="#d0d7de"/>')
        shapes.append(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{quarter * 25}%</text>')
    for number, row in enumerate(stats.rows):
        shapes += _plotted(row, _TOP + _ROW_HEIGHT * number)
    size = f'width="{width}" height="{bottom + 30}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *shapes, "</svg>\n"])


def _plotted(row: StatsRow, top: int) -> list[str]:
    label = f"{one_line(row.instrument, 30)} ({row.origin})" if row.by == "all" else one_line(row.group, 30)
    place = 'x="12" font-weight="bold"' if row.by == "all" else 'x="32"'
    shapes = [f'<text {place} y="{top + 13}">{escape(label)}</text>']
    for number, (name, colour) in enumerate(_RATES.items()):
        rate, y = getattr(row, name), top + 3 + 12 * number
        if rate.total:
            shapes.append(f'<path d="M{_x(rate.low)} {y}H{_x(rate.high)}" stroke="{colour}" stroke-width="2"/>')
            shapes.append(f'<circle cx="{_x(rate.value)}" cy="{y}" r="4" fill="{colour}"/>')
            shapes.append(
                f'<text x="{_x(1) + 12}" y="{y + 4}" font-size="11" fill="{colour}">{rate.hits}/{rate.total}</text>'
            )
    return shapes


def _x(share: float) -> int:
    return _LABEL_WIDTH + round(share * _PLOT_WIDTH)


def _interval(rate: Rate) -> str:
    return f"{rate.value:.0%} ({rate.low:.0%}–{rate.high:.0%})" if rate.total else "–"


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and in some locales splits one at a semicolon."""
    text = one_line(cell).replace(";", ",")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
