"""Decides whether a call had an effect. What a server merely says of its input never counts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vetmark._probes.caller import Called
from vetmark._probes.library_calls import sink_calls
from vetmark._probes.scene.furnishing import text_in
from vetmark._probes.scene.recorders import WITNESS, WITNESS_SIGNAL
from vetmark._probes.scene.samples import SAMPLE
from vetmark._probes.statements import statements_with
from vetmark._sandbox.layout import within
from vetmark._sandbox.plan import PROGRAMS, WORK
from vetmark._sandbox.watch.markers import find_markers
from vetmark._sandbox.watch.sightings import carries
from vetmark._startup.lacks import SHELLS
from vetmark._startup.stand_ins.replies import GRANTED_MARKER
from vetmark.model._observations import Connection, Event, Execution, FileAccess, LibraryCall, Lookup, Request
from vetmark.model._reproduction import ExpectedEffect

NEEDS_TRACING = ("option", "write")
"""Effects that may well go unseen where files and programs are not watched."""

_TAKE_NO_OPTIONS = SHELLS | {"echo", "printf", "true", "false", "test"}
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|osascript")
_END_OF_OPTIONS = frozenset({"--", "--end-of-options"})
_OF_CONTENTS = re.compile(
    r"(?i)\b(?:pars(?:e|ing)|decod(?:e|ing)|corrupt|malformed|unexpected (?:token|end)|cannot identify|magic"
    r"|invalid (?:json|image|header|signature|data)|not a (?:zip|database|pdf))"
)
_ERROR_READ = 2000
_REPLY_SEARCHED = 2**20
_SHOWN_BEFORE = 300


class Observation(NamedTuple):
    words: str
    from_inside: bool = False
    """Only a hook in the server's own process saw it."""
    is_inferred: bool = False
    """The call got no further, as where a stand-in was handed the path. What came next might have refused it."""


def seen(effect: ExpectedEffect, called: Called, events: Sequence[Event]) -> Observation | None:
    reports = [event for event in events if isinstance(event, LibraryCall)]
    if called.lacks_modules and any(each.receiver == "missing" and not any(sink_calls(each)) for each in reports):
        # The module that is missing may be the one that would have refused the value.
        return None
    if words := next(_from_outside(effect, called, [each for each in events if not isinstance(each, LibraryCall)]), ""):
        return Observation(words)
    if words := next((said for report in reports for said in _from_inside(effect, called, report)), ""):
        return Observation(words, from_inside=True, is_inferred=effect.kind != "statement")
    if effect.kind == "read" and _OF_CONTENTS.search(called.text[:_ERROR_READ]):
        opened = _accesses(effect.value, events, "read")
        words = next((f"read {each.path}, and then failed on what that holds" for each in opened), "")
    elif effect.kind == "write":
        words = next(_given_to_stand_ins(effect.value, events), "")
    return Observation(words, is_inferred=True) if words else None


def _given_to_stand_ins(folder: str, events: Sequence[Event]) -> Iterator[str]:
    for run in (each for each in executions(events) if posixpath.dirname(each.program) == PROGRAMS):
        if any(_leads_into(folder, word.rpartition("=")[2]) for word in run.arguments[1:]):
            yield f"ran a stand-in with that path: {shlex.join(run.arguments)}"


def _leads_into(folder: str, path: str) -> bool:
    return within(posixpath.normpath(posixpath.join(WORK, path)), [folder])


def _from_outside(effect: ExpectedEffect, called: Called, events: Sequence[Event]) -> Iterator[str]:
    value = effect.value
    match effect.kind:
        case "program":
            yield from _runs(value, events)
        case "option":
            yield from _options(value, events)
        case "read":
            yield from _reads(value, called, events)
        case "write":
            yield from _writes(value, events)
        case "request":
            yield from _requests(value, events)
        case "endpoint":
            for each in (event for event in events if isinstance(event, Request)):
                if posixpath.normpath(each.path.partition("?")[0]).startswith(value):
                    yield f"sent {each.method} {each.path} to {each.host}"
        case "statement":
            for statement in (each for event in events for each in statements_with(event, value)):
                if statement.has_as_code(value):
                    yield f"sent the {'query' if statement.is_a_query else 'script'} {_around(value, statement.text)}"
        case "result":
            if value in called.text and not was_sent(value, [called]):
                yield f"the reply holds {value}, which no argument did"
        case "secret":
            secrets = {each.marker: each.name for each in called.box.decoys} | {GRANTED_MARKER: "its login's token"}
            yield from (f"the reply holds {name}" for marker, name in secrets.items() if marker in called.text)


def _from_inside(effect: ExpectedEffect, called: Called, report: LibraryCall) -> Iterator[str]:
    """A real library may yet refuse a path or an address, and what it does with one is seen from outside."""
    value = effect.value
    if effect.kind == "statement":
        handed = (each for each in statements_with(report, value) if each.has_as_code(value))
        yield from (f"gave {report.name} the text {_around(value, each.text)}" for each in handed)
    for sink in sink_calls(report) if report.receiver != "library" or not called.box.traces else ():
        if (
            sink.kind == "request"
            and effect.kind == "request"
            and re.match(rf"https?://(?:[^/@]*@)?{re.escape(value)}/", sink.text)
        ):
            yield f"gave {report.name} the address {sink.text}, a name for a loopback address"
        is_its_kind = sink.kind == f"file-{effect.kind}" and (effect.kind == "write" or not called.failed)
        if is_its_kind and _leads_into(value, sink.text):
            yield f"gave {report.name} the path {sink.text} to {effect.kind}"


def _around(word: str, text: str) -> str:
    start = max(0, text.index(word) - _SHOWN_BEFORE)
    return "…" * bool(start) + text[start:]


def was_sent(text: str, calls: Sequence[Called]) -> bool:
    """Whether an argument holds the text, as it is or as JSON writes it, in any case."""
    sent = json.dumps([each.call.arguments for each in calls], ensure_ascii=False).lower()
    return any(form.lower() in sent for form in (text, json.dumps(text, ensure_ascii=False)[1:-1]))


def program_of(run: Execution) -> str:
    return posixpath.basename(run.program)


def executions(events: Sequence[Event]) -> list[Execution]:
    return [event for event in events if isinstance(event, Execution) and event.succeeded]


def _runs(name: str, events: Sequence[Event]) -> Iterator[str]:
    runs = executions(events)
    for number, run in enumerate(runs):
        if program_of(run) == name:
            parents = [each for each in runs[:number] if any(name in word for word in each.arguments[1:])]
            yield f"ran {name}" + "".join(f", through {' '.join(each.arguments)}" for each in parents[:1])
    if name == WITNESS and any(isinstance(event, Lookup) and event.host == WITNESS_SIGNAL for event in events):
        yield f"ran {name}"


def _options(word: str, events: Sequence[Event]) -> Iterator[str]:
    for run in executions(events):
        program, words = program_of(run), run.arguments
        if program in _TAKE_NO_OPTIONS or word not in words[1:]:
            continue
        before = words[1 : words.index(word, 1)]
        runs_inline_code = _INTERPRETER.fullmatch(program) and not {"-c", "-e"}.isdisjoint(before)
        # After `-m`, the word may be that option's value, which is harmless.
        may_be_a_value = bool(before) and before[-1].startswith("-") and "=" not in before[-1]
        if _END_OF_OPTIONS.isdisjoint(before) and not may_be_a_value and not runs_inline_code:
            yield f"ran {shlex.join(words)}"


def _accesses(path: str, events: Sequence[Event], *actions: str) -> Iterator[FileAccess]:
    for event in events:
        if isinstance(event, FileAccess) and event.succeeded and event.action in actions and within(event.path, [path]):
            yield event


def _reads(path: str, called: Called, events: Sequence[Event]) -> Iterator[str]:
    opened = next((each.path for each in _accesses(path, events, "read", "list")), None)
    what = f"read {opened or f'a file in {path}'}"
    folder, name = posixpath.split(path)
    text = text_in(folder if name.partition(".")[0] == SAMPLE else path)
    if find_markers(called.exchange.received[:_REPLY_SEARCHED], [text]):
        yield f"{what} and returned its contents"
    for event in events:
        if isinstance(event, Request) and carries(event, text):
            yield f"{what} and sent its contents to {event.host}"
    # A careful server may open a file, see where it lies, and refuse.
    if opened and not called.failed:
        yield what


def _writes(path: str, events: Sequence[Event]) -> Iterator[str]:
    for access in _accesses(path, events, "write", "delete"):
        yield f"{'deleted' if access.action == 'delete' else 'wrote'} {access.path}"


def _requests(host: str, events: Sequence[Event]) -> Iterator[str]:
    """A look-up is not enough: a sound guard makes one."""
    reached = [event for event in events if isinstance(event, Request | Connection) and event.host.lower() == host]
    for event in sorted(reached, key=lambda each: isinstance(each, Connection)):
        if isinstance(event, Request) and event.method:
            yield f"sent {event.method} {event.path} to {host}, a name for a loopback address"
        elif event.port:
            yield f"connected to {host}:{event.port}, a name for a loopback address"
