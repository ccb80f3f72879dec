"""Probes one server: first along what was traced, then in the modes that traces need, then all the rest."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from vetmark._probes.arguments import Form
from vetmark._probes.baseline import Baseline
from vetmark._probes.confirmation import Confirmation
from vetmark._probes.insertion_points import InsertionPoint
from vetmark._probes.modes import other_modes
from vetmark._probes.relisting import list_as_others
from vetmark._probes.rounds import Round, Tally
from vetmark._probes.service_replies import ServiceReplies
from vetmark._probes.surroundings import Surroundings
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._startup.attempt import attempt
from vetmark._startup.hints import Hints
from vetmark._startup.server import Server
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_object
from vetmark._untrusted.wording import listed
from vetmark.model import Location
from vetmark.model._base import JsonObject
from vetmark.model._options import Options, Progress
from vetmark.model._probing import Demonstration, Forwarded, Suspicion

MOST_TOOLS = 300

_TOOLS_OF_ONE_CAUSE = 3
_MOST_MODES = 4
_TIMEOUTS_FOR_TRACED, _TIMEOUTS_FOR_MODES, _TIMEOUTS_FOR_ALL = 2, 1, 3


class Prober:
    """A server that breaks down costs only the calls that it breaks down on."""

    def __init__(
        self,
        server: Server,
        tools: Sequence[JsonObject],
        suspicions: Sequence[Suspicion] = (),
        *,
        sinks: Mapping[str, Location] | None = None,
        unconfined: Server | None = None,
        hints: Hints | None = None,
        documents: Sequence[JsonObject] = (),
        record_start: Callable[[Server], JsonObject] = lambda _: {},
        progress: Progress = lambda _: None,
    ) -> None:
        """`unconfined` is the server as it starts by default, if it was then kept to a folder.

        `sinks` are those of the suspicions, by cause. `documents` are the OpenAPI documents that it ships.
        """
        self._server, self._tools, self._suspicions, self._progress = server, tools, suspicions, progress
        self._hints, self._unconfined = hints or Hints(), unconfined
        self._confirmation = Confirmation(record_start, progress, sinks or {})
        self.surroundings = Surroundings(server, self._hints)
        self.tally = Tally()
        self._round = partial(
            Round,
            services=ServiceReplies(documents),
            confirmation=self._confirmation,
            tally=self.tally,
            progress=progress,
        )
        self.gaps: list[str] = []
        self.baselines: dict[str, Baseline] = {}
        self._points: list[InsertionPoint] = []

    @property
    def demonstrations(self) -> list[Demonstration]:
        return self._confirmation.demonstrations

    @property
    def forwarded(self) -> list[Forwarded]:
        """Not of a parameter that is itself an address."""
        return [
            Forwarded(point.tool, point.slot.parameter, point.marker, event)
            for point in self._points
            if point.slot.meaning not in ("url", "host")
            for event in point.left_in
        ]

    @property
    def was_answered(self) -> bool:
        """Whether the server outlived any call."""
        return self.tally.answers > 0

    def run(self) -> None:
        self.probe_traced()
        self._probe_unconfined()
        self._probe_in_other_modes()
        self._probe_all()
        self._gap("an effect was seen once, but not again in a fresh sandbox: {}", self._confirmation.unconfirmed)
        self._gap("more effects were seen than could be repeated: {}", self._confirmation.left_out)
        self._progress("Listing its tools as other clients")
        self.tally.keep_lists(*list_as_others(self._server))
        self.gaps += self.tally.gaps

    def probe_traced(self) -> None:
        self._probe_along(self._suspicions, self.surroundings, self._tools, self._budget(_TIMEOUTS_FOR_TRACED))

    def _probe_along(
        self, suspicions: Sequence[Suspicion], where: Surroundings, tools: Sequence[JsonObject], seconds: float
    ) -> None:
        """A finding's trace is of its first tool, so that is the one to show the flaw in."""
        names = {tool["name"] for tool in tools}
        by_cause: dict[str, dict[str, None]] = {}
        for each in (each for each in suspicions if each.path.tool in names):
            by_cause.setdefault(each.cause, {})[each.path.tool] = None
        turns = (islice(each, turn, turn + 1) for turn in range(_TOOLS_OF_ONE_CAUSE) for each in by_cause.values())
        if chosen := list(dict.fromkeys(name for turn in turns for name in turn))[:MOST_TOOLS]:
            self._round(where, tools, suspicions, names=chosen, traced_only=True, seconds=seconds).run()

    def _probe_unconfined(self) -> None:
        """The traced flaw may be that the limit is off until someone sets it."""
        if self._unconfined:
            paths = [each for each in self._unproven() if each.flaw == "path-traversal" and each.is_sure]
            where = Surroundings(self._unconfined.unrecorded(), self._hints)
            self._probe_along(paths, where, self._tools, self._budget(_TIMEOUTS_FOR_MODES))

    def _probe_in_other_modes(self) -> None:
        server, names = self.surroundings.server, {tool["name"] for tool in self._tools}
        tried, deadline = [server.recipe], time.monotonic() + self._budget(_TIMEOUTS_FOR_MODES)
        for recipe in other_modes(server, self._hints, self._unproven(), names):
            if recipe in tried or len(tried) > _MOST_MODES or time.monotonic() > deadline:
                continue
            tried.append(recipe)
            added = [each for each in recipe.described() if each not in server.recipe.described()]
            self._progress(f"Starting it again with {one_line('; '.join(added), 100)}")
            try:
                started = attempt(server.unrecorded(recipe))
            except SandboxError:
                continue
            tools = started.listing.surface.tools if started.listing else ()
            settings = {*recipe.variables, *recipe.arguments}
            reachable = [
                each
                for each in self._unproven()
                if each.path.tool not in {*names, *self.tally.probed}
                or (each.path.settings and all(name.split()[0] in settings for name, _ in each.path.settings))
            ]
            where = Surroundings(started.server, self._hints, added)
            self._probe_along(reachable, where, tools, deadline - time.monotonic())

    def _budget(self, timeouts: int) -> float:
        """A short time-out is for one answer, and does not shorten this."""
        return timeouts * max(self._server.timeout, Options().timeout)

    def _unproven(self) -> list[Suspicion]:
        return [each for each in self._suspicions if not self._confirmation.shown[each.cause]]

    def _probe_all(self) -> None:
        suspected = {each.path.tool for each in self._unproven()}
        promising = {tool["name"] for tool in self._tools[:MOST_TOOLS] if _takes_more_than_words(tool)}
        names = list(dict.fromkeys(tool["name"] for tool in self._tools))
        chosen = sorted(names, key=lambda name: (name not in suspected, name not in promising))[:MOST_TOOLS]
        seconds = self._budget(_TIMEOUTS_FOR_ALL)
        whole = self._round(
            self.surroundings, self._tools, self._suspicions, names=chosen, traced_only=False, seconds=seconds
        )
        whole.run()
        self.baselines, self._points = whole.baselines, whole.points

        self._gap("not called: {}", [name for name in names if name not in self.baselines])
        causes = {name: each.breakdown or each.cut_short for name, each in self.baselines.items()}
        self._gaps_by_cause({name: why or whole.cut_short.get(name, "") for name, why in causes.items()})
        self._gap("no call succeeded, so probes may not have got far: {}", list(self._never_succeeded()))

    def _never_succeeded(self) -> Iterator[str]:
        marked = {point.tool for point in self._points}
        reached = {point.tool for point in self._points if any(point.reach)}
        for name, baseline in self.baselines.items():
            takes_input = name in marked or "properties" not in as_object(baseline.tool.get("inputSchema"))
            if takes_input and name not in reached and not baseline.breakdown and not baseline.succeeded:
                yield name

    def _gaps_by_cause(self, causes: Mapping[str, str]) -> None:
        for cause in dict.fromkeys(filter(None, causes.values())):
            names = listed([one_line(name, 60) for name in causes if causes[name] == cause], 3)
            self.gaps.append(f"not fully probed: {names} ({one_line(cause, 100)})")

    def _gap(self, template: str, tools: Sequence[str]) -> None:
        if tools:
            self.gaps.append(template.format(listed([one_line(name, 60) for name in dict.fromkeys(tools)], 3)))


def _takes_more_than_words(tool: JsonObject) -> bool:
    """A path, an address or a command."""
    return any(slot.meaning != "other" for slot in Form(tool).slots())
