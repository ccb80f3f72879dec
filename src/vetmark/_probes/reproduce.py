"""Runs tool calls in a fresh sandbox, and tests for an effect."""

import json
import time
from collections.abc import Sequence

import msgspec

from vetmark._probes.caller import Called, Caller, calling
from vetmark._probes.effects import NEEDS_TRACING, Observation, seen, was_sent
from vetmark._probes.scene.furnishing import Scene
from vetmark._protocol.client import ConnectFailed
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.server import Server
from vetmark._untrusted.escape import one_line
from vetmark.errors import InputError
from vetmark.model import Evidence
from vetmark.model._base import JsonObject
from vetmark.model._observations import without_decoys
from vetmark.model._probing import Outcome
from vetmark.model._reproduction import REPRODUCTION_VERSION, Reproduction

_MOST_CALLS = 100
_LATE_SECONDS = 1.0
_LONGEST_EVIDENCE = 600
_FROM_OUTSIDE = "in a fresh sandbox, seen from outside the server"
_FROM_INSIDE = "in a fresh sandbox, reported by a hook inside it, which the server could forge"


def reproduce(server: Server, reproduction: Reproduction, tools: Sequence[JsonObject] = ()) -> Outcome:
    """`tools` is the server's list. Raises InputError for a record that cannot be run anywhere."""
    return reproduce_each(server, [reproduction], tools)[0]


def reproduce_each(server: Server, reproductions: Sequence[Reproduction], tools: Sequence[JsonObject]) -> list[Outcome]:
    """One after another, in one sandbox."""
    replies = [validate(each) for each in reproductions]
    scene = Scene(
        tuple(dict.fromkeys(folder for each in reproductions for folder in each.folders)),
        tuple(dict.fromkeys(file for each in reproductions for file in each.files)),
        tuple(dict.fromkeys(name for each in reproductions for name in each.programs)),
    )
    outcomes: list[Outcome] = []
    try:
        with calling(server.unrecorded(), scene, tools) as caller:
            outcomes += (_run(caller, each, answers) for each, answers in zip(reproductions, replies, strict=True))
    except (ConnectFailed, SandboxError) as error:
        outcomes += [Outcome("not-run", f"the server did not start: {error}")] * (len(reproductions) - len(outcomes))
    return outcomes


def validate(reproduction: Reproduction) -> tuple[Reply, ...]:
    """Its replies. Raises InputError."""
    if reproduction.version > REPRODUCTION_VERSION:
        raise InputError(f"reproduction version {reproduction.version} is from a later Vetmark")
    total = len(reproduction.setup) + len(reproduction.control) + len(reproduction.calls)
    if not reproduction.calls or total > _MOST_CALLS:
        raise InputError(f"a reproduction needs from 1 to {_MOST_CALLS} calls")
    if not reproduction.effect.value.strip("/ "):
        raise InputError("a reproduction's effect needs a value")
    Scene(reproduction.folders, reproduction.files, reproduction.programs).placed()
    try:
        return msgspec.convert(reproduction.replies, tuple[Reply, ...])
    except msgspec.ValidationError as error:
        raise InputError(f"a reproduction's replies are damaged: {error}") from error


def _run(caller: Caller, reproduction: Reproduction, replies: Sequence[Reply]) -> Outcome:
    effect = reproduction.effect
    setup = []
    for call in reproduction.setup:
        setup.append(caller.call(call, provoked=True))
        caller.build_on(setup[-1])
    control = [caller.call(call, provoked=True, replies=replies) for call in reproduction.control]
    caller.session.box.settle(0.05, _LATE_SECONDS)
    attack = [caller.call(call, provoked=True, replies=replies) for call in reproduction.calls]

    def observation(calls: Sequence[Called]) -> Observation | None:
        return next(filter(None, (seen(effect, each, each.events()) for each in calls)), None)

    deadline = time.monotonic() + _LATE_SECONDS
    while not (observed := observation(attack)) and time.monotonic() < deadline:
        time.sleep(0.05)
    evidence = (
        *(_exchange(each, "set-up") for each in setup),
        *(_exchange(each, "control") for each in control),
        *(_exchange(each, "probe") for each in attack),
    )
    if not observed:
        if effect.kind in NEEDS_TRACING and not caller.session.box.traces:
            return Outcome("not-run", "this sandbox cannot watch files and programs")
        unanswered = next((each.breakdown for each in attack if each.breakdown), "")
        if unanswered:
            return Outcome("not-run", f"a call was not answered: {unanswered}", evidence)
        return Outcome("not-reproduced", "the effect was not seen", evidence)
    if observation([*setup, *control]):
        return Outcome("not-reproduced", "the effect came without the probe too", evidence)
    if effect.kind == "result" and was_sent(effect.value, [*setup, *control, *attack]):
        return Outcome("not-reproduced", "the reply may only repeat an earlier argument", evidence)
    words = _tidied(observed.words, attack[-1])
    note = (_FROM_INSIDE if observed.from_inside else _FROM_OUTSIDE) + ("; the control call did not" if control else "")
    return Outcome("reproduced", words, (*evidence, Evidence("observation", words, note)))


def _exchange(called: Called, role: str) -> Evidence:
    request = f"{called.call.tool} {json.dumps(called.call.arguments, ensure_ascii=False)}"
    reply = called.breakdown or f"{'error: ' if called.failed else ''}{called.text or '(nothing)'}"
    return Evidence("exchange", f"{_tidied(request, called)} -> {_tidied(reply, called)}", role)


def _tidied(text: str, called: Called) -> str:
    return one_line(without_decoys(text[: 4 * _LONGEST_EVIDENCE], called.box.decoys), _LONGEST_EVIDENCE)
