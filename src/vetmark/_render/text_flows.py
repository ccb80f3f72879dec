"""Injection flows, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from vetmark._render.terminal import indented, joined, line
from vetmark.model import Report


def flows_section(report: Report, verbose: bool) -> Iterator[RenderableType]:
    yield joined(line("Flows", "bold underline"), line("hypotheses, not findings", "dim"))
    yield indented(*(line(flow.hypothesis) for flow in report.flows))
