"""The report as one page."""

import shlex

from vetmark._credentials.narrowing import narrower
from vetmark._render import extension_facts, phrases
from vetmark._render.html.flow_graph import flow_graphs
from vetmark._render.html.page import render_page
from vetmark._render.html.passages import exhibits, listings
from vetmark.model import Report, Surface
from vetmark.model._coverage import CHECKS
from vetmark.model._findings import SEVERITIES


def render_html(report: Report) -> str:
    several = len(report.servers) > 1
    return render_page(
        "report.html",
        report=report,
        several=several,
        audited=phrases.audited(report),
        facts=extension_facts,
        no_surface=Surface(),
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
