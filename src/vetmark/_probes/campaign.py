"""Tries the payloads, all in one sandbox. What works there is only a hit: it has yet to be repeated."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from vetmark._probes.caller import Called, Caller
from vetmark._probes.effects import executions, program_of, seen
from vetmark._probes.payloads.archives import archive_payloads
from vetmark._probes.payloads.code import code_payloads
from vetmark._probes.payloads.commands import allowed_program_payloads, command_payloads, option_payloads
from vetmark._probes.payloads.paths import path_payloads
from vetmark._probes.payloads.payload import Aim, Payload
from vetmark._probes.payloads.queries import query_payloads
from vetmark._probes.payloads.serialised import serialised_payloads
from vetmark._probes.payloads.urls import url_payloads
from vetmark._probes.scene.furnishing import MOST_FILES, Scene
from vetmark._probes.scene.recorders import WITNESS
from vetmark._startup.lacks import SHELLS
from vetmark._startup.stand_ins.programs import MOST_STAND_INS
from vetmark.model._observations import Event
from vetmark.model._probing import Suspicion
from vetmark.model._reproduction import ExpectedEffect, Reproduction, ToolCall

_MOST_FILES = MOST_FILES - MOST_STAND_INS
_HITS_OF_ONE_CAUSE = 2
"""One may not come again in a fresh sandbox."""
_KINDS = (
    command_payloads,
    allowed_program_payloads,
    code_payloads,
    serialised_payloads,
    archive_payloads,
    path_payloads,
    option_payloads,
    query_payloads,
    url_payloads,
)


class Hit(NamedTuple):
    aim: Aim
    payload: Payload
    effect: ExpectedEffect
    events: tuple[Event, ...] = ()

    @property
    def tool(self) -> str:
        return self.aim.point.tool

    @property
    def parameter(self) -> str:
        return self.aim.point.slot.parameter

    @property
    def suspicion(self) -> Suspicion | None:
        return self.aim.suspicion_of(self.payload)

    def reproduction(self, scene: Scene) -> Reproduction:
        point, payload = self.aim.point, self.payload
        return Reproduction(
            control=(point.control(), *point.then),
            calls=_calls(self.aim, payload),
            effect=self.effect,
            folders=tuple(dict.fromkeys((*scene.folders, *payload.folders))),
            files=tuple(dict.fromkeys((*scene.files, *payload.files))),
            programs=scene.programs,
            replies=tuple(msgspec.to_builtins((*payload.replies, *point.replies))),
        )


class Campaign:
    def __init__(self, aims: Sequence[Aim], usual: Scene, traced_only: bool = False, shown: Sequence[Hit] = ()) -> None:
        """`shown` are the hits that have been confirmed, so that their causes need no more proof."""
        self.hits: list[Hit] = []
        self.cut_short: dict[str, str] = {}
        """By tool, why some of its probes were not made."""
        self._files = dict.fromkeys(usual.files)
        self._hits_of_cause = {hit.suspicion.cause: [hit] * _HITS_OF_ONE_CAUSE for hit in shown if hit.suspicion}
        lists = ((aim, _distinct(kind(aim))) for aim in aims for kind in _KINDS)
        self._lists = [
            (aim, self._fitting(aim, [each for each in payloads if not traced_only or aim.suspicion_of(each)]))
            for aim, payloads in lists
        ]
        needed = (folder for _, payloads in self._lists for each in payloads for folder in each.folders)
        self.scene = usual._replace(folders=tuple(dict.fromkeys((*usual.folders, *needed))), files=tuple(self._files))
        """With all that any payload needs."""

    def _fitting(self, aim: Aim, payloads: list[Payload]) -> list[Payload]:
        """Those whose files the sandbox still has room for."""
        fitting = []
        for payload in payloads:
            if len(self._files) + sum(file not in self._files for file in payload.files) > _MOST_FILES:
                self.cut_short[aim.point.tool] = "too many files would have been needed"
            else:
                self._files |= dict.fromkeys(payload.files)
                fitting.append(payload)
        return fitting

    def run(self, caller: Caller) -> None:
        """Raises what the caller does, and keeps the hits so far."""
        for aim, payloads in self._lists:
            point = aim.point
            for payload in payloads:
                if self._is_moot(aim, payload):
                    continue
                if why := caller.why_spent(point.tool):
                    self.cut_short[point.tool] = why
                    break
                for call in _calls(aim, payload, caller.cost.calls):
                    replies = (*payload.replies, *point.replies)
                    called = caller.call(call, provoked=True, replies=replies, like=point.marked)
                if effect := _effect_of(aim, payload, called):
                    self.hits.append(hit := Hit(aim, payload, effect, called.events()))
                    if hit.suspicion:
                        self._hits_of_cause.setdefault(hit.suspicion.cause, []).append(hit)

    def _is_moot(self, aim: Aim, payload: Payload) -> bool:
        earlier = [hit for hit in self.hits if hit.aim is aim]
        if not (alike := aim.suspicions_like(payload)):
            earlier += (hit for each in aim.suspicions for hit in self._hits_of_cause.get(each.cause, ()))
        elif all(len(self._hits_of_cause.get(each.cause, ())) >= _HITS_OF_ONE_CAUSE for each in alike):
            return True
        return any(payload.is_moot_after(hit.payload) for hit in earlier)


def _calls(aim: Aim, payload: Payload, turn: int = 0) -> tuple[ToolCall, ...]:
    second = (aim.point.call_with(payload.then),) if payload.then else ()
    return aim.point.call_with(payload.value, payload.others, turn), *aim.point.then, *second


def _distinct(payloads: list[Payload]) -> list[Payload]:
    first: dict[tuple[object, ...], Payload] = {}
    for payload in payloads:
        first.setdefault((repr(payload.value), payload.files), payload)
    return list(first.values())


def _effect_of(aim: Aim, payload: Payload, called: Called) -> ExpectedEffect | None:
    def so_far() -> ExpectedEffect | None:
        events = called.events()
        found = ((effect, seen(effect, called, events)) for effect in payload.effects)
        return next((effect for effect, how in found if how and (may_be_inferred or not how.is_inferred)), None)

    may_be_inferred = payload.flaw != "argument-injection" and aim.suspicion_of(payload)
    if effect := so_far():
        return effect
    shells = [run for run in executions(called.events()) if program_of(run) in SHELLS]
    acts_late = aim.point.reach != aim.point.at_once
    if acts_late or aim.point.reach.sinks or any(WITNESS in word for run in shells for word in run.arguments):
        called.box.settle(0.2 if acts_late else 0.02, 1)
        return so_far()
    return None
