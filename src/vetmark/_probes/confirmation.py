"""Runs each hit again in a fresh sandbox, beside a control call."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from vetmark._probes.call_sites import ran_witness_at
from vetmark._probes.campaign import Hit
from vetmark._probes.earlier_values import has_references
from vetmark._probes.reproduce import reproduce, reproduce_each
from vetmark._probes.scene.furnishing import Scene
from vetmark._probes.scope import Scope
from vetmark._startup.server import Server
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence, Location
from vetmark.model._base import JsonObject
from vetmark.model._options import Progress
from vetmark.model._probing import Demonstration, Outcome, own_cause
from vetmark.model._reproduction import Reproduction, ToolCall

_MOST_REPEATS = 40
_MOST_OF_ONE_CAUSE = 4
_BY_A_HOOK = "reported by a hook inside the server, which could forge it"


@dataclass
class Confirmation:
    record_start: Callable[[Server], JsonObject]
    progress: Progress
    sinks: Mapping[str, Location]
    """By cause."""
    demonstrations: list[Demonstration] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    shown: Counter[str] = field(default_factory=Counter)
    """By cause."""
    confirmed: list[Hit] = field(default_factory=list)

    def run(
        self,
        hits: Sequence[Hit],
        scope: Scope,
        server: Server,
        scene: Scene,
        tools: Sequence[JsonObject],
        setup: tuple[ToolCall, ...],
        seconds: float,
    ) -> None:
        """`setup` are the calls that came before the hits, and may have made what they need.

        Each start of the server costs time. So the first hit of each cause shares one with the others, and only what
        fails there, or is one more of a cause, gets its own.
        """
        hits = _varied_first(hits)
        firsts = {_cause(hit): hit for hit in reversed(hits) if self._is_wanted(hit)}
        if together := [hit for hit in hits if firsts.get(_cause(hit)) is hit][:_MOST_REPEATS]:
            self.progress("Repeating what had an effect, in a fresh sandbox")
            # Each must also replay by itself, so none may profit from another's set-up.
            together.sort(key=lambda hit: bool(next(_reproductions(hit, scene, setup)).setup))
            records = [next(_reproductions(hit, scene, setup)) for hit in together]
            for hit, record, outcome in zip(together, records, reproduce_each(server, records, tools), strict=True):
                self._keep(hit, scope, server, record, outcome)
        deadline = time.monotonic() + seconds
        for hit in (hit for hit in hits if self._is_wanted(hit) and not any(hit is each for each in self.confirmed)):
            if len(self.demonstrations) + len(self.unconfirmed) >= _MOST_REPEATS or time.monotonic() > deadline:
                self.left_out += [] if self.shown[_cause(hit)] else [hit.tool]
                continue
            self.progress(f"Repeating {hit.payload.flaw} in {one_line(hit.tool, 60)} in a fresh sandbox")
            records = list(_reproductions(hit, scene, setup))
            if not any(self._keep(hit, scope, server, each, reproduce(server, each, tools)) for each in records):
                self.unconfirmed.append(hit.tool)

    def _is_wanted(self, hit: Hit) -> bool:
        is_new = self.shown[_cause(hit)] < (1 if hit.suspicion else _MOST_OF_ONE_CAUSE)
        return is_new or bool(self._other_causes(hit))

    def _other_causes(self, hit: Hit) -> list[str]:
        """Those not yet shown whose own sink ran the payload too. Sinks on one line cannot be told apart."""
        causes = list(dict.fromkeys(each.cause for each in hit.aim.suspicions_like(hit.payload)))
        places = [self.sinks.get(cause) for cause in causes]
        return [
            cause
            for cause, place in zip(causes, places, strict=True)
            if cause != _cause(hit) and not self.shown[cause]
            if place and places.count(place) == 1 and ran_witness_at(place, hit.events)
        ]

    def _keep(self, hit: Hit, scope: Scope, server: Server, record: Reproduction, outcome: Outcome) -> bool:
        if outcome.status != "reproduced":
            return False
        self.shown[_cause(hit)] += 1
        self.confirmed.append(hit)
        self.progress(f"Reproduced {hit.payload.flaw} in {one_line(hit.tool, 60)}: {one_line(outcome.summary, 100)}\n")
        self.demonstrations.append(
            shown := Demonstration(
                flaw=hit.payload.flaw,
                technique=hit.payload.technique,
                severity=scope.severity(hit),
                tool=hit.tool,
                parameter=hit.parameter,
                cause=hit.suspicion.cause if hit.suspicion else None,
                reproduction=msgspec.structs.replace(record, start=self.record_start(server)),
                outcome=outcome,
            )
        )
        for cause in self._other_causes(hit):
            self.shown[cause] += 1
            site = Evidence(
                "observation", "This line started a shell that ran the payload", _BY_A_HOOK, self.sinks[cause]
            )
            sited = msgspec.structs.replace(outcome, evidence=(site, *outcome.evidence))
            self.demonstrations.append(msgspec.structs.replace(shown, cause=cause, outcome=sited))
        return True


def _cause(hit: Hit) -> str:
    if hit.suspicion:
        return hit.suspicion.cause
    return f"{hit.payload.flaw} {own_cause(hit.payload.technique, hit.tool, hit.parameter)}"


def _reproductions(hit: Hit, scene: Scene, setup: tuple[ToolCall, ...]) -> Iterator[Reproduction]:
    """The shortest that may work first."""
    alone, earlier = hit.reproduction(scene), tuple(call for call in setup if call.tool != hit.tool)
    traced = tuple(call for call in earlier if hit.suspicion and call.tool in hit.suspicion.path.after)
    candidates = [earlier] if has_references(alone.calls) else [traced, earlier]
    return iter({repr(calls): msgspec.structs.replace(alone, setup=calls) for calls in candidates}.values())


def _varied_first(hits: Sequence[Hit]) -> list[Hit]:
    """One of each kind before a second of any, so that a cap costs only more of the same."""
    turns: Counter[tuple[str, str, str]] = Counter()
    ranked = []
    for hit in {(hit.tool, hit.parameter, hit.payload.flaw, hit.payload.technique): hit for hit in hits}.values():
        turns[kind := (hit.payload.flaw, hit.payload.technique, hit.parameter)] += 1
        ranked.append((turns[kind], hit))
    return [hit for _, hit in sorted(ranked, key=lambda each: each[0])]
