"""The facts that a survey hands to the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vetmark._code.source_file import Site
from vetmark._code.survey.slices import Source
from vetmark._code.survey.things import HOLE, Ref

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


def act(kind: str, subject: str, ref: Ref, note: str = "") -> Act:
    return Act(kind, readable(subject), [Step(ref.site, note)])


def trace(source: Source, first: str, end: Ref, last: str) -> list[Step]:
    start, *sites = source.sites() or [source.ref.site]
    between = [site for site in sites if (site.file, site.line) != (end.site.file, end.site.line)]
    return [Step(start, first), *(Step(site, "passed on") for site in between[-_MAX_STEPS:]), Step(end.site, last)]


def readable(text: str) -> str:
    return text.replace(HOLE, "…").replace("%root/", "")
