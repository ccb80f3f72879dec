from typing import Literal, get_args

from vetmark.model._base import Record
from vetmark.model._reproduction import Reproduction

Severity = Literal["info", "low", "medium", "high", "critical"]
Proof = Literal["quoted", "traced", "reproduced"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def rank(severity: Severity) -> int:
    return SEVERITIES.index(severity)


class Location(Record, frozen=True, omit_defaults=True):
    """A line of a file (from the package root, or a config's path), a JSON pointer into the surface, or both."""

    file: str | None = None
    line: int | None = None
    pointer: str | None = None


class Evidence(Record, frozen=True):
    """One checkable fact.

    A `quote` stands verbatim at its location. A `step` is one line of a source trace. An `observation` was seen
    while the server ran or was looked up, and an `exchange` is a captured request with its reply.
    """

    kind: Literal["quote", "step", "observation", "exchange"]
    text: str
    note: str = ""
    location: Location | None = None


class _Statement(Record, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    message: str
    fix: str
    owasp: tuple[str, ...] = ()
    cwe: tuple[int, ...] = ()
    tools: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    location: Location | None = None
    evidence: tuple[Evidence, ...] = ()
    fingerprint: str


class Finding(_Statement, frozen=True, kw_only=True):
    """Something wrong with a server, and the proof."""

    proof: Proof
    reproduction: Reproduction | None = None
    """What `vetmark replay` runs, where a probe showed the flaw."""


class Lead(_Statement, frozen=True, kw_only=True):
    """A suspicion, and the proof that it lacks. A lead never fails a run."""

    missing: str
