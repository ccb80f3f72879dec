"""The report as one page."""

import shlex

from vetmark._render import phrases
from vetmark._render.html.flow_graph import flow_graphs
from vetmark._render.html.page import render_page
from vetmark._render.html.passages import exhibits, listings
from vetmark._surface.credentials.narrowing import narrower
from vetmark.model import Report
from vetmark.model._coverage import CHECKS
from vetmark.model._findings import SEVERITIES


def render_html(report: Report) -> str:
    several = len(report.servers) > 1
    return render_page(
        "report.html",
        report=report,
        several=several,
        items=phrases.items(report),
        graphs=flow_graphs(phrases.by_priority(report.flows), report.flow_breakers, several),
        checks=CHECKS,
        severities=SEVERITIES[::-1],
        phrases=phrases,
        exhibits=exhibits,
        listings=listings,
        narrower=narrower,
        command_line=shlex.join,
    )
