"""The facts that a sweep hands to the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vetmark._code.solver.values import HOLE, Taint
from vetmark._code.source_file import Site

_MAX_STEPS = 8


class Step(NamedTuple):
    site: Site
    note: str


@dataclass(frozen=True, slots=True)
class Act:
    """One thing that the code does. The last step is where it happens."""

    kind: str
    subject: str
    steps: Sequence[Step]

    @property
    def site(self) -> Site:
        return self.steps[-1].site


def act(kind: str, subject: str, site: Site, note: str = "") -> Act:
    return Act(kind, readable(subject), [Step(site, note)])


def sites_of(taint: Taint) -> list[Site]:
    """From where it was read onwards."""
    step, sites = taint.step, [taint.step.site]
    while step.previous:
        step = step.previous
        sites.append(step.site)
    return sites[::-1]


def trace(sites: Sequence[Site], first: str, end: Site, last: str) -> list[Step]:
    lines = {(site.file, site.line): site for site in sites[1:]}
    between = [site for line, site in lines.items() if line not in ((each.file, each.line) for each in (sites[0], end))]
    return [Step(sites[0], first), *(Step(site, "passed on") for site in between[-_MAX_STEPS:]), Step(end, last)]


def readable(text: str) -> str:
    return text.replace(HOLE, "…").replace("%root/", "")
