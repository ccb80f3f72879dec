"""Calls a tool as a client would, until a call succeeds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from vetmark._probes.arguments import Form
from vetmark._probes.caller import Called, Caller
from vetmark._probes.forms import corrected, ordinary_forms
from vetmark._probes.service_replies import ServiceReplies
from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.lacks import missing_programs, sought_programs
from vetmark.model._base import JsonObject
from vetmark.model._capabilities import ToolProfile
from vetmark.model._observations import START_UP, Event, Request
from vetmark.model._probing import Remark
from vetmark.model._reproduction import ToolCall

_LEAST_CALLS = 4
"""A server may behave for the first few."""
_SECONDS_FOR_TRIES = 4
_MOST_CORRECTIONS = 3
_TEXT_READ = 2000
_MOST_OTHER_REPLIES = 6
_SAYS_IT_FAILED = re.compile(
    r"""(?i)\W*(?:error|failed|invalid|access denied)\b(?!"\s*:\s*(?:null|false|""))"""
    r"""|\W{1,9}(?:(?:success|ok)["']: ?false|status["']: ?["'](?:error|fail))|\s*❌"""
)
_SAYS_WHAT_IT_LACKS = re.compile(
    r"(?i)[^\n{]{0,100}\b(?:not (?:found|available|installed|connected|configured|set|initiali[sz]ed|allowed)"
    r"|does not exist|(?:is|are) required|failed|unable to|could not|cannot|error:)"
)


@dataclass
class Way:
    """A call, and what its service was made to answer."""

    form: Form
    replies: tuple[Reply, ...]
    called: Called


@dataclass(eq=False)
class Baseline:
    """One tool's ordinary calls. It is filled as they are made, so a breakdown loses nothing."""

    tool: JsonObject
    profile: ToolProfile
    calls: list[Called] = field(default_factory=list)
    best: Way | None = None
    corrections: list[Form] = field(default_factory=list)
    """Those that its refusals led to."""
    cut_short: str = ""
    """Why some parameters got no marker."""

    @property
    def name(self) -> str:
        return str(self.tool["name"])

    @property
    def breakdown(self) -> str:
        return next((called.breakdown for called in self.calls if called.breakdown), "")

    @property
    def succeeded(self) -> bool:
        return not all(map(refused, self.calls))

    def events(self) -> list[Event]:
        return [event for called in self.calls for event in called.events()]

    def missing_programs(self) -> set[str]:
        missing = {name for called in self.calls for name in missing_programs(called.events(), called.text)}
        if self.succeeded or not self.calls:
            return missing
        # It may have searched once, as it started.
        at_start = self.calls[0].box.events(START_UP)
        return missing | missing_programs(at_start, "") | sought_programs([*at_start, *self.calls[0].events()])

    def said(self) -> str:
        return "\n".join(dict.fromkeys(called.text[:_TEXT_READ] for called in self.calls))

    def call(
        self, caller: Caller, arguments: JsonObject, replies: Sequence[Reply] = (), like: Called | None = None
    ) -> Called:
        self.calls.append(caller.call(ToolCall(self.name, arguments), provoked=False, replies=replies, like=like))
        return self.calls[-1]

    def establish(self, caller: Caller, base: str, services: ServiceReplies, prepares: bool) -> None:
        """`base` is the folder with the samples. A tool that `prepares` for others is given something to keep."""
        ways: list[Way] = []

        def is_settled(form: Form, replies: tuple[Reply, ...] = ()) -> bool:
            ways.append(Way(form, replies, called := self.call(caller, form.arguments(), replies)))
            self.best = max(ways, key=self._how_far)
            is_slow = sum(way.called.seconds for way in ways) > _SECONDS_FOR_TRIES
            return bool(called.breakdown or not refused(called) or is_slow or caller.why_spent(self.name))

        def turns_on_replies(form: Form) -> bool:
            """Tries others. Where the first changes nothing, the request was beside the point, as telemetry is."""
            if any(way.replies for way in ways):
                return False
            tried: list[tuple[Reply, ...]] = [()]
            while len(tried) <= _MOST_OTHER_REPLIES and (replies := services.after(ways[-1].called, tried)):
                tried.append(replies)
                if is_settled(form, replies):
                    return True
                if len(tried) == 2 and ways[-1].called.text == ways[-2].called.text:
                    return False
            return len(tried) > 1

        forms = ordinary_forms(self.tool, self.profile, base, caller.earlier_values)
        for form in sorted(forms, key=lambda form: prepares and not form.arguments()):
            for _ in range(_MOST_CORRECTIONS + 1):
                if is_settled(form) or turns_on_replies(form):
                    return
                if not (better := corrected(form, ways[-1].called.text)):
                    break
                self.corrections.append(form := better)

    def another_way(self, caller: Caller, form: Form, replies: tuple[Reply, ...]) -> Way:
        """Each action of a tool may need parameters that its schema calls optional."""
        way = Way(form, replies, self.call(caller, form.arguments(), replies))
        for _ in range(_MOST_CORRECTIONS):
            if not refused(way.called) or caller.why_spent(self.name):
                break
            if not (better := corrected(way.form, way.called.text)):
                break
            way = Way(better, replies, self.call(caller, better.arguments(), replies))
        return way

    def _how_far(self, way: Way) -> tuple[bool, ...]:
        was_heeded = way.form in self.corrections and not any(
            str(each) in way.called.text for each in way.form.fixed.values()
        )
        return not refused(way.called), bool(way.called.events()), was_heeded

    def repeat(self, caller: Caller) -> None:
        best = self.best
        while best and best.called.seconds < 1 and len(self.calls) < _LEAST_CALLS:
            if self.breakdown or caller.why_spent(self.name):
                return
            self.call(caller, best.called.call.arguments, best.replies)


def remarks_in(caller: Caller, baselines: Sequence[Baseline]) -> Iterator[Remark]:
    for called in (called for baseline in baselines for called in baseline.calls if called.reply):
        yield Remark(called.call.tool, "error" if called.failed else "result", called.reply)
    for request in caller.session.client.transcript.requests:
        tool = str(request.during.params.get("name", "")) if request.during else ""
        if request.method.startswith("sampling/"):
            yield Remark(tool, "sampling", request.params)
        elif request.method.startswith("elicitation/"):
            yield Remark(tool, "elicitation", request.params)


def refused(called: Called) -> bool:
    """Many a server answers with its error as with any result."""
    text = called.text
    return called.failed or bool(_SAYS_IT_FAILED.match(text) or _SAYS_WHAT_IT_LACKS.match(text))


def asks_a_service(called: Called) -> bool:
    return not called.breakdown and any(isinstance(event, Request) and event.method for event in called.events())
