"""A flaw, or a power that the tool offers? The one judge of what traces and probes show.

Boundaries come from the evidence. A tool's wording can promise one more, or lower a grade, and never hides a flow.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vetmark._surface.purpose import FILE_POWERS, Power, Statement, offers_any_sql, promises_a_screen
from vetmark.model import Severity, Surface
from vetmark.model._base import JsonObject
from vetmark.model._findings import rank

Boundary = Literal["none", "screen", "elsewhere", "uneven", "optional", "passed"]
"""`screen` is a defensive check, which by itself promises nothing. `elsewhere` is one that other tools keep to,
and `uneven` one that this tool keeps another of its paths to. `passed` is a folder, an allow-list or a read-only mode
that this value gets past. `optional` is one that is not there until the operator sets it."""

Reason = Literal["offered", "boundary", "promise", "narrower", "asked", "elsewhere", "web", "beside", "forced", "mode"]

_SCREENED: tuple[Power, ...] = ("command", "arguments", "code")
_INCLUDES: dict[Power, tuple[Power, ...]] = {
    "command": ("command", "arguments", "code", "attribute", "read", "write", "list"),
    "code": ("code", "attribute", "arguments", "read", "write", "list"),
    "query": ("query",),
    "write": ("read", "write", "list"),
}


@dataclass(frozen=True)
class Exposure:
    """What a caller was shown to be able to do through one parameter."""

    power: Power
    tool: JsonObject
    parameter: tuple[str, ...]
    whole: bool = True
    """The caller's text is the whole command, code, query, path or address."""
    embedded: bool = False
    """It stands where the server meant a plain value, as inside quotes or after a fixed program."""
    boundary: Boundary = "none"
    at_most: Severity = "high"
    """The harm that this sink can do."""
    forced_type: bool = False
    """The file's name, ending or format is not the caller's to choose."""
    sends_credential: bool = False
    off_by_default: bool = False
    remote: bool = False
    """It acts on another machine or in a container."""
    changes: bool = False
    """The server's own statement around it changes the database."""

    @property
    def statement(self) -> Statement:
        return Statement(self.tool, self.parameter)

    @property
    def runs_anything(self) -> bool:
        """Any command or code, on the server's own machine."""
        unlimited = self.whole and self.at_most == "high" and self.boundary == "none" and not self.off_by_default
        return unlimited and self.power in ("command", "code") and not self.remote


class Grade(NamedTuple):
    severity: Severity
    reason: Reason


OFFERED = Grade("info", "offered")


class Judge:
    def __init__(self, surface: Surface, exposures: Iterable[Exposure], untraced: Iterable[JsonObject] = ()) -> None:
        """`exposures` are all of the server's, as one tool's open power bears on another's flaw.

        The `untraced` tools are taken at their word where they offer any SQL.
        """
        shown = [surface.instructions, *(tool.get("description") for tool in surface.tools)]
        self._screens = {power for power in _SCREENED if any(promises_a_screen(text, power) for text in shown)}
        self._open: set[tuple[Power, bool]] = {("query", False)} if any(map(offers_any_sql, untraced)) else set()
        for each in exposures:
            whole = each.whole or (each.power == "query" and not each.embedded and offers_any_sql(each.tool))
            unlimited = whole and each.at_most == "high" and not (each.forced_type or each.off_by_default)
            if unlimited and each.boundary in ("none", "optional") and self._by_itself(each) == OFFERED:
                self._open.update((power, each.remote) for power in _INCLUDES.get(each.power, ()))

    def grade(self, exposure: Exposure) -> Grade:
        grade = self._by_itself(exposure)
        if (exposure.power, exposure.remote) in self._open and grade.reason not in ("boundary", "promise"):
            grade = _lowered(grade, Grade("medium" if _runs_unexpectedly(exposure) else "low", "beside"))
        if exposure.forced_type:
            grade = _lowered(grade, Grade("medium", "forced"))
        if exposure.off_by_default:
            grade = _lowered(grade, Grade("medium", "mode"))
        return _lowered(grade, Grade(exposure.at_most, grade.reason))

    def _by_itself(self, exposure: Exposure) -> Grade:
        power, said = exposure.power, exposure.statement
        if exposure.boundary == "passed":
            return Grade("high", "boundary")
        offered = not exposure.embedded and said.offers(power, exposure.whole)
        if exposure.boundary == "optional":
            promised = said.promises(power) or power in self._screens
            offered = offered or _reads_its_kind(exposure, said)
            if not offered and power in FILE_POWERS and said.discloses_its_reach:
                return Grade("medium", "boundary")
            return Grade("high", "boundary") if not offered else Grade("medium", "promise") if promised else OFFERED
        if said.promises(power) or (offered and exposure.boundary == "screen" and power in self._screens):
            return Grade("high", "promise")
        if power == "request" and exposure.sends_credential:
            return Grade("high", "narrower")
        if power == "request":
            return OFFERED if offered and exposure.boundary == "none" else Grade("medium", "web")
        if power in FILE_POWERS:
            return _unconfined_file(exposure, said, offered)
        return OFFERED if offered else Grade("high", "narrower")


def _runs_unexpectedly(exposure: Exposure) -> bool:
    """A client may ask before it calls the tool that gives as much away, and not before one that seems to do less."""
    if exposure.power == "query" and (exposure.changes or exposure.statement.offers("query", False)):
        return False
    return exposure.power in ("command", "code", "query") and exposure.at_most == "high"


def _reads_its_kind(exposure: Exposure, said: Statement) -> bool:
    return exposure.power == "read" and exposure.forced_type and not said.passes_files_on


def _unconfined_file(exposure: Exposure, said: Statement, offered: bool) -> Grade:
    """A path that the tool asks for is high only where a user who approves the tool is misled about its reach."""
    reads, is_an_oversight = exposure.power == "read", exposure.boundary in ("elsewhere", "uneven")
    if offered or _reads_its_kind(exposure, said) or exposure.power == "list":
        return Grade("medium", "elsewhere") if is_an_oversight and not said.offers_any_file else OFFERED
    if said.invites_any_path and exposure.boundary == "screen" and not said.passes_files_on:
        # One who asks for any path and screens it has chosen to offer it.
        return Grade("low", "narrower")
    if reads and said.keeps_the_file and (said.discloses_its_reach or not is_an_oversight):
        return Grade("low", "narrower")
    is_asked = said.asks_for_a_location or said.invites_any_path or (reads and said.studies_a_file)
    # An output path that may be left out is there for no other end than to save somewhere else.
    surprises = said.passes_files_on if reads else not said.may_be_left_out
    seems_narrower = exposure.boundary == "uneven" or (said.names_a_kind_of_file and surprises)
    if not is_asked or (seems_narrower and not said.discloses_its_reach):
        return Grade("high", "narrower")
    return Grade("medium", "elsewhere" if is_an_oversight else "asked")


def _lowered(grade: Grade, limit: Grade) -> Grade:
    return limit if rank(limit.severity) < rank(grade.severity) else grade
