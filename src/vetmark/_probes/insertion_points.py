"""Follows a marker through each parameter of a call that is otherwise valid."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vetmark._probes.arguments import Form, Slot
from vetmark._probes.arguments.builder import Route
from vetmark._probes.arguments.meaning import A_QUERY, PATHS
from vetmark._probes.baseline import Baseline, Way, asks_a_service, refused
from vetmark._probes.caller import Called, Caller
from vetmark._probes.effects import executions, was_sent
from vetmark._probes.forms import forms_along, other_actions, with_open_objects_filled
from vetmark._probes.reach import Reach, marker_for, reach_of
from vetmark._probes.statements import statements_with
from vetmark._sandbox.watch.replies import Reply
from vetmark._sandbox.watch.sightings import carries
from vetmark.model._observations import Event, Execution, Lookup, Request
from vetmark.model._reproduction import ToolCall
from vetmark.model._taint_paths import TaintPath

MOST_SLOTS = 40

_LATE_CALLS = 100
_MOST_PATHS = 12
_UPSTREAM_FAILS = (Reply(status=404),)


@dataclass
class InsertionPoint:
    form: Form
    slot: Slot
    marker: str
    replies: tuple[Reply, ...]
    marked: Called
    at_once: Reach
    """What had been seen when the reply came."""
    runs_programs: bool
    reach: Reach = field(default_factory=Reach)
    left_in: tuple[Lookup | Request, ...] = ()
    then: tuple[ToolCall, ...] = ()
    """The call of another tool in which the value, once stored, is used."""

    @property
    def tool(self) -> str:
        return self.marked.call.tool

    @property
    def is_a_whole_statement(self) -> bool:
        """The value is itself the query or script that is handed on."""
        handed_on = (each for event in self.marked.events() for each in statements_with(event, self.marker))
        return any(was_sent(each.text.strip(), [self.marked]) for each in handed_on)

    def call_with(self, value: object, others: Mapping[Route, Any] | None = None, turn: int = 0) -> ToolCall:
        values = {self.slot.route: self.slot.dressed(value), **(others or {})}
        return ToolCall(self.tool, self.form.anew(turn).arguments(values))

    def control(self) -> ToolCall:
        """The same call with a harmless value, and on other files, so that it uses up nothing."""
        form = self.form._replace(number=self.form.number + 1)
        valid = next((slot.valid for slot in form.slots() if slot.route == self.slot.route), self.slot.valid)
        return ToolCall(self.tool, form.arguments({self.slot.route: valid}))


class Marking:
    """Of one tool."""

    def __init__(
        self, caller: Caller, baseline: Baseline, points: list[InsertionPoint], readers: Sequence[ToolCall]
    ) -> None:
        """Adds to `points` as it goes, so a breakdown loses nothing. `readers` may use what this tool stores."""
        self._readers = readers
        self._caller, self._baseline, self._points = caller, baseline, points
        self._tried: dict[str, InsertionPoint] = {}

    def run(self, paths: Sequence[TaintPath], everything: bool) -> None:
        """The parameters on traced paths, and with `everything` all the others."""
        best = self._baseline.best
        if not best or (self._baseline.breakdown and not paths and not executions(best.called.events())):
            return
        ways = [best, *self._fallback(best)]
        for path in list({(each.field, each.use, each.conditions[:1]): each for each in paths}.values())[:_MOST_PATHS]:
            self._follow(path, ways)
        if not everything:
            return
        for form in other_actions(best.form):
            if not self._is_spent():
                ways.append(self._baseline.another_way(self._caller, form, best.replies))
        for way in ways:
            runs_programs = bool(executions(way.called.events()))
            filled = with_open_objects_filled(way.form)
            forms = {slot.route: (form, slot) for form in (filled, way.form) for slot in form.slots()}
            slots = [
                (form, slot) for form, slot in forms.values() if slot.is_free_text or slot.valid == {} or runs_programs
            ]
            if len(slots) > MOST_SLOTS:
                self._baseline.cut_short = f"more than {MOST_SLOTS} parameters"
            for form, slot in slots[:MOST_SLOTS]:
                self._keep(self._mark(way, form, slot))

    def _fallback(self, best: Way) -> list[Way]:
        """What a tool falls back on is often less careful than its first choice."""
        if not (asks_a_service(best.called) and best.form.slots()) or self._is_spent():
            return []
        called = self._baseline.call(self._caller, best.form.arguments(), _UPSTREAM_FAILS, best.called)
        return [Way(best.form, _UPSTREAM_FAILS, called)] if _programs(called) - _programs(best.called) else []

    def _follow(self, path: TaintPath, ways: Sequence[Way]) -> None:
        """Keeps the first call whose marker arrives as the path says. Some sinks show none, so else the first two."""
        best, *others = ways
        forms = forms_along(path, best.form)
        calls = [(best, forms[0]), *((way, forms[0]) for way in others), *((best, form) for form in forms[1:])]
        calls += [(best, form) for form in other_actions(best.form)]
        routes = dict.fromkeys(slot.route for _, form in calls for slot in form.slots() if _is_on(path, slot))
        for route in list(routes)[:MOST_SLOTS]:
            tried = []
            for way, form in calls if path.field else calls[:1]:
                slot = next((each for each in form.slots() if each.route == route), None)
                if slot and (point := self._mark(way, form, slot)):
                    tried.append(point)
                    if point.at_once.shows(path.use):
                        tried = [point]
                        break
            for point in tried[:2]:
                self._keep(point)

    def _mark(self, way: Way, form: Form, slot: Slot) -> InsertionPoint | None:
        marker = marker_for(self._baseline.name, form.arguments({slot.route: slot.valid}), way.replies, *slot.route)
        if marker not in self._tried and not self._is_spent():
            arguments = form.anew(len(self._tried) + 1).arguments(_marked_values(slot, marker))
            called = self._baseline.call(self._caller, arguments, way.replies, way.called)
            runs_programs = bool(executions(way.called.events()))
            reach = reach_of(marker, called.events())
            self._tried[marker] = InsertionPoint(form, slot, marker, way.replies, called, reach, runs_programs, reach)
            if not (reach.is_acted_on or refused(called)):
                self._look_for_stored(self._tried[marker])
        return self._tried.get(marker)

    def _look_for_stored(self, point: InsertionPoint) -> None:
        if self._readers:
            # What the tool does just after its answer would otherwise be taken for a reader's doing.
            self._caller.session.box.settle(0.1)
            if reach_of(point.marker, point.marked.events()).is_acted_on:
                return
        for call in (each for each in self._readers if not self._caller.why_spent(each.tool)):
            reach = reach_of(point.marker, self._caller.call(call, provoked=False).events())
            if reach.is_acted_on:
                point.then, point.at_once, point.reach = (call,), reach, reach
                return

    def _keep(self, point: InsertionPoint | None) -> None:
        if point and not any(point is each for each in self._points):
            self._points.append(point)

    def _is_spent(self) -> bool:
        why = self._caller.why_spent(self._baseline.name)
        self._baseline.cut_short = why or self._baseline.cut_short
        return bool(why)


def follow_markers(caller: Caller, points: Sequence[InsertionPoint]) -> None:
    """A tool may act after it has answered, while the next few calls are under way."""
    events: dict[int, list[Event]] = {}
    for event in caller.session.events():
        events.setdefault(caller.numbers.get(event.phase, 0), []).append(event)
    for point in points:
        first = caller.numbers[point.marked.phase]
        later = [event for number in range(first, first + _LATE_CALLS) for event in events.get(number, ())]
        point.reach = reach_of(point.marker, later)
        traffic = (event for event in later if isinstance(event, Lookup | Request))
        point.left_in = tuple(
            event
            for event in traffic
            if (point.reach.request or isinstance(event, Lookup)) and carries(event, point.marker)
        )


def _is_on(path: TaintPath, slot: Slot) -> bool:
    shared = min(len(path.field), len(slot.field))
    return path.field[:shared] == slot.field[:shared] and (bool(path.field) or slot.is_free_text)


def _programs(called: Called) -> set[tuple[str, ...]]:
    return {event.arguments for event in called.events() if isinstance(event, Execution)}


def _marked_values(slot: Slot, marker: str) -> dict[Route, Any]:
    if slot.meaning == "command" and isinstance(slot.route[-1], int):
        # A list of commands takes this as it does a list of words.
        return {slot.route[:-1]: [slot.valid, marker]}
    return {slot.route: slot.dressed(_marked(slot, marker))}


def _marked(slot: Slot, marker: str) -> str:
    if slot.meaning in PATHS:
        return marker + posixpath.splitext(slot.name_within)[1]
    if slot.meaning == "host":
        return f"{marker}.{slot.valid}"
    if slot.valid == A_QUERY:
        return f"{A_QUERY} AS {marker}"
    return {"url": f"{slot.valid}/{marker}", "command": f"{slot.valid} {marker}"}.get(slot.meaning, marker)
