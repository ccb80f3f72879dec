"""One round of probing some tools: ordinary calls and markers, then payloads, then the repeats."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import msgspec

from vetmark._probes.baseline import Baseline, refused, remarks_in
from vetmark._probes.boundaries import homes_of, hosts_named
from vetmark._probes.caller import Budget, Caller, calling
from vetmark._probes.campaign import Campaign
from vetmark._probes.confirmation import Confirmation
from vetmark._probes.effects import executions
from vetmark._probes.insertion_points import InsertionPoint, Marking, follow_markers
from vetmark._probes.payloads.payload import Aim
from vetmark._probes.relisting import list_again
from vetmark._probes.scene.furnishing import Scene
from vetmark._probes.scope import Scope
from vetmark._probes.service_replies import ServiceReplies
from vetmark._probes.surroundings import Surroundings
from vetmark._protocol.client import ConnectFailed
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._startup.server import Server
from vetmark._surface.capabilities import profile_tools
from vetmark._untrusted.wording import count
from vetmark.model import Surface
from vetmark.model._base import JsonObject
from vetmark.model._capabilities import ToolProfile
from vetmark.model._observations import FileAccess
from vetmark.model._options import Progress
from vetmark.model._probing import Relisting, Remark, Suspicion
from vetmark.model._reproduction import ToolCall

_STARTS_FOR_BASELINES = 4
_LEAST_STAGE_SECONDS = 15
_LEAST_WAIT = 10
_MOST_SETUP_CALLS = 8
_MOST_READERS = 3
_MAKERS = ("create", "save", "overwrite")
_OPENERS = frozenset(
    {"connect", "open", "start", "launch", "login", "init", "initialize", "new", "load", "use", "select"}
)
_CLOSERS = frozenset({"disconnect", "close", "stop", "end", "logout", "quit", "exit", "shutdown", "kill", "reset"})
_DATABASE = re.compile(r"(?i)\.(?:db|sqlite3?)(?:-\w+)?$|sqlite")


@dataclass
class Tally:
    """What all rounds add to."""

    calls: int = 0
    answers: int = 0
    """The calls that the server outlived."""
    call_seconds: float = 0.0
    probed: set[str] = field(default_factory=set)
    """The tools that got their payloads."""
    remarks: list[Remark] = field(default_factory=list)
    relistings: list[Relisting] = field(default_factory=list)
    limits: dict[str, None] = field(default_factory=dict)
    """The sandbox's limits at which it was stopped, in words."""
    gaps: list[str] = field(default_factory=list)

    def keep_lists(self, *relistings: Relisting | None) -> None:
        self.relistings += filter(None, relistings)
        if not all(relistings):
            self.gaps.append("it would not list its tools again, so a change in them may have been missed")


@dataclass
class Round:
    where: Surroundings
    tools: Sequence[JsonObject]
    suspicions: Sequence[Suspicion]
    services: ServiceReplies
    confirmation: Confirmation
    tally: Tally
    progress: Progress
    names: Sequence[str]
    traced_only: bool
    """A tool gets only what could confirm a suspicion."""
    seconds: float

    def __post_init__(self) -> None:
        self.baselines: dict[str, Baseline] = {}
        self.points: list[InsertionPoint] = []
        self.cut_short: dict[str, str] = {}
        """By tool, why some of its payloads were not tried."""
        self._deadline = time.monotonic() + self.seconds
        self._paths = [each.path for each in self.suspicions if each.path.tool in self.names]
        self._setup: dict[str, ToolCall] = {}
        self._marked: set[str] = set()
        self._may_start_again = True

    def run(self) -> None:
        self._establish()
        self._attack()

    def _establish(self) -> None:
        # With no sinks, a profile holds only what a tool says of itself.
        profiles = {each.name: each for each in profile_tools(Surface(tools=tuple(self.tools)), {})}
        by_name = {tool["name"]: tool for tool in self.tools}
        needed = [name for path in self._paths for name in path.after if name in by_name]
        openers = [name for name, each in profiles.items() if not _OPENERS.isdisjoint(each.name_words)]
        makers = [name for name, each in profiles.items() if each.operation in _MAKERS]
        safe = (name for name in dict.fromkeys((*needed, *openers, *makers)) if not _goes_last(profiles[name]))
        earlier = sorted(list(safe)[:_MOST_SETUP_CALLS], key=lambda name: name not in openers)

        names = list(self.names)
        for starts_left in reversed(range(_STARTS_FOR_BASELINES)):
            self._may_start_again = bool(starts_left)
            baselines = [Baseline(by_name[name], profiles[name]) for name in dict.fromkeys((*earlier, *names))]
            self.where.prepare_for(baselines, self._paths)
            self.progress(f"Calling {count(len(baselines), 'traced tool' if self.traced_only else 'tool')}")
            work = partial(self._call_each, baselines, earlier, set(names))
            while not self._in_sandbox(
                self.where.server, self.where.scene, self._share(0.5), work, self.where.step_back
            ):
                pass
            again = self.where.supply([each for each in baselines if each.calls])
            if not again:
                break
            names = [name for name in self.names if name in again or name not in self._marked]

    def _call_each(
        self, baselines: Sequence[Baseline], earlier: Sequence[str], names: set[str], caller: Caller
    ) -> None:
        """Each tool gets a call before any gets markers, but for those that destroy or change the server's limits."""
        points: list[InsertionPoint] = []
        last = [each for each in baselines if _goes_last(each.profile)]
        groups = [[each for each in baselines if each not in last]]
        groups += ([each] for each in sorted(last, key=lambda each: bool(each.profile.limit_word)))
        try:
            for group in groups:
                for baseline in (each for each in group if not caller.why_spent(each.name)):
                    baseline.establish(caller, self.where.scene.folders[0], self.services, baseline.name in earlier)
                    if self._may_start_again and baseline.breakdown and self.where.can_answer_for(baseline):
                        # The others would wait for that service too.
                        return
                    if baseline.name in earlier and baseline.best and not refused(baseline.best.called):
                        caller.build_on(baseline.best.called)
                        self._setup[baseline.name] = baseline.best.called.call
                for baseline in (each for each in group if each.name in names and not self._is_put_off(each)):
                    paths = [path for path in self._paths if path.tool == baseline.name]
                    readers = self._readers(baseline, groups[0]) if baseline.name in earlier or paths else ()
                    Marking(caller, baseline, points, readers).run(paths, everything=not self.traced_only)
                    self._marked |= {baseline.name} if baseline.calls else set()
                    if not self.traced_only:
                        baseline.repeat(caller)
            caller.session.box.settle(0.1)
        finally:
            follow_markers(caller, points)
            called = {each.name: each for each in baselines if each.calls and each.name in names}
            self.baselines |= called
            self.points = [*(point for point in self.points if point.tool not in called), *points]
            self.tally.remarks += remarks_in(caller, baselines)

    def _readers(self, writer: Baseline, others: Sequence[Baseline]) -> list[ToolCall]:
        """Calls that may use what this tool keeps: those that the source names, and then any that run a program."""
        traced = {path.tool for path in self._paths if writer.name in path.after}
        calls = [each.best.called for each in others if each.best and each is not writer and not each.breakdown]
        running = [called for called in calls if called.call.tool in traced or executions(called.events())]
        # One that takes no arguments can only be using what was stored.
        running.sort(key=lambda called: (called.call.tool not in traced, bool(called.call.arguments)))
        return [called.call for called in running[:_MOST_READERS]]

    def _is_put_off(self, baseline: Baseline) -> bool:
        """Its markers would only meet the same missing program."""
        return self._may_start_again and bool(self.where.can_stand_in_for(baseline.missing_programs()))

    def _aims(self) -> list[Aim]:
        server = self.where.server
        events = [event for box in server.boxes for event in box.events()]
        homes = homes_of(server, self.points, events)
        has_database = any(isinstance(event, FileAccess) and _DATABASE.search(event.path) for event in events)
        plan = server.prepared().plan
        aims = []
        for point in sorted(self.points, key=lambda point: self.names.index(point.tool)):
            suspicions = tuple(each for each in self.suspicions if each.is_of(point.tool, point.slot.parameter))
            hosts = hosts_named(point, (each.path for each in suspicions))
            runtime, has_lists = plan.runtime if plan.interpreter else "", bool(self.where.allow_lists())
            aims.append(Aim(point, suspicions, runtime, homes, hosts, has_database, has_lists))
        return sorted(aims, key=self._turn)

    def _turn(self, aim: Aim) -> tuple[bool, ...]:
        """The likeliest first, as time may run out. But a tool that changes limits or ends a session would mislead."""
        is_promising = aim.point.reach.is_acted_on or aim.point.slot.meaning != "other"
        profile = self.baselines[aim.point.tool].profile
        return (
            bool(profile.limit_word),
            not _CLOSERS.isdisjoint(profile.name_words),
            not is_promising,
            not aim.suspicions,
        )

    def _attack(self) -> None:
        if not (aims := self._aims()):
            return
        where, setup = self.where, tuple(self._setup.values())
        where.scene = where.scene._replace(folders=tuple(dict.fromkeys([*where.scene.folders, *aims[0].homes])))
        campaign = Campaign(aims, where.scene, self.traced_only, self.confirmation.confirmed)

        def attack(caller: Caller) -> None:
            for call in setup:
                caller.build_on(caller.call(call, provoked=True))
            campaign.run(caller)
            self.tally.probed |= {aim.point.tool for aim in aims} - set(campaign.cut_short)

        self.progress(f"Probing {count(len(aims), 'parameter')}")
        # What we provoke is not the server's own behaviour, and stays out of the record of it.
        self._in_sandbox(where.server.unrecorded(), campaign.scene, self._share(0.9), attack)
        self.cut_short = campaign.cut_short
        scope = Scope(campaign.hits, self.tools, where.server.prepared().plan.directory, bool(where.granted))
        hits = list(filter(scope.is_flaw, campaign.hits))
        shown = self.confirmation.demonstrations
        first = len(shown)
        self.confirmation.run(hits, scope, where.server, where.scene, self.tools, setup, self._share(1))
        shown[first:] = [msgspec.structs.replace(each, mode="; ".join(where.mode())) for each in shown[first:]]

    def _share(self, part: float) -> float:
        """Of the time that is left."""
        return max(_LEAST_STAGE_SECONDS, part * (self._deadline - time.monotonic()))

    def _in_sandbox(
        self,
        server: Server,
        scene: Scene,
        seconds: float,
        work: Callable[[Caller], None],
        step_back: Callable[[], bool] = lambda: False,
    ) -> bool:
        """Ends with another look at its lists. False if it would not start, and `step_back` has changed something."""
        tally, caller = self.tally, None
        # A traced flaw is worth a slow answer. Among all tools, a few that hang must not use up the time.
        budget = Budget(seconds, server.timeout if self.traced_only else max(_LEAST_WAIT, server.timeout / 3))
        try:
            with calling(server, scene, self.tools, budget) as caller:
                try:
                    work(caller)
                finally:
                    tally.calls += caller.cost.calls
                    tally.answers += caller.cost.calls - caller.cost.breakdowns
                    tally.call_seconds += caller.cost.seconds
                    tally.limits |= dict.fromkeys(filter(None, (box.broken_limit() for box in caller.session.boxes)))
                if not self.traced_only:
                    caller.revive()
                    tally.keep_lists(list_again(caller.session.client))
        except (ConnectFailed, SandboxError) as error:
            if caller is None and step_back():
                return False
            tally.gaps.append(f"probing ended early, as the server would not start again: {error}")
        return True


def _goes_last(profile: ToolProfile) -> bool:
    return bool(profile.limit_word) or profile.operation == "destroy" or not _CLOSERS.isdisjoint(profile.name_words)
