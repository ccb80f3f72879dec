"""Calls whose body is not in the release: what the models say of them, and what is assumed where they say nothing."""

import re
from functools import partial

from msgspec.structs import replace

from vetmark._code.library import Known
from vetmark._code.model_format import Barrier, Summary
from vetmark._code.solver.branching import Fork, over_options
from vetmark._code.solver.carried import COLLECTS
from vetmark._code.solver.catalogues import answer_to, looked_up
from vetmark._code.solver.checks import arguments_in, learn, tested
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import distinct, text_of
from vetmark._code.solver.knowledge import ARGUMENT, QUOTED_WITH_OTHERS, Knowledge, Origin, both, lacks, safe_for
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import is_hook
from vetmark._code.solver.use import PURE, REGISTERED, Use
from vetmark._code.solver.values import (
    CHANGED,
    GUESSED,
    HOLE,
    NONE,
    REPLY,
    UNCERTAIN,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Native,
    Record,
    Taint,
    Value,
    options_of,
    taints_of,
)
from vetmark._code.solver.widening import note_change, note_use

_MAX_NAME = 160
_KEPT = "%kept"
_HELD = re.compile(r"(?:\[\]|\.get\(\)|(?:state|context)\.\w+)$")
_MAX_CANDIDATES = 4
_MAX_CANDIDATES_FOR_ARGUMENT = 32
_MAX_CANDIDATE_BYTES = 40_000
_REPLY_MARKS = frozenset({CHANGED, UNCERTAIN, REPLY})


def call_library(machine: Machine, callee: External, invocation: Invocation) -> Value:
    invocation.name = name = callee.name
    invocation.receiver, invocation.callee = callee.parent, callee
    known = machine.library.about(name)
    if (decided := _observed(machine, invocation, known)) is not None:
        return decided
    summary = known.summary
    operands = list(invocation.arguments)
    if summary is None and callee.parent and not known.sinks and not known.barrier:
        general = machine.library.about("value." + name.rpartition(".")[2]).summary
        inserted = general and general.inserts and "()" in name and any(map(taints_of, operands[1:]))
        if general and (general.on_libraries or _holds_more_than_a_reply(callee) or inserted):
            summary, operands = general, [callee.parent, *operands]
    if (result := _by_model(machine, invocation, known, summary, operands)) is not None:
        return result

    given = [*invocation.arguments, *invocation.keywords.values()]
    if _is_held(machine, callee) and any(map(arguments_in, given)):
        # What a library's cache or context gives back may be an object of the server's own.
        own = replace(invocation, name="", callee=None)
        if (result := _call_by_name(machine, name.rpartition(".")[2], own)) is not None:
            return result
    if len(given) == 1 and isinstance(given[0], (Closure, Class)) and _decorates(machine, invocation):
        if isinstance(given[0], Closure) and not machine.entry_time:
            machine.callbacks.append(given[0])
            given[0].slots["%decorator"] = callee
        return given[0]
    carried = [callee] if known.sinks or "()" in name else [callee, *given]
    taints = machine.derived(carried, UNCERTAIN, view=f"part.{invocation.site.start}").taints
    taints = taints or looked_up(machine, callee, invocation)
    if "()" in name and not _is_sink(known) and (reply := _reply(machine, invocation)):
        taints = distinct((*taints, *reply))
        # An object that the handler made may keep what it is given, and give it back from another method.
        if callee.parent and callee.parent.site and callee.parent.serial > machine.entry_serial and machine.heap.since:
            callee.parent.keywords[_KEPT] = Data(reply)
    if callee.taints and all(taint.view == "member" for taint in callee.taints):
        taints = () if name.endswith(machine.names.read_member) else callee.taints
    if known.source:
        label = invocation.first(known.source.label) if known.source.label else None
        origin = Origin(known.source.origin, (text_of(label) if label else name,))
        taints = machine.source(origin, invocation.site, f"comes from {name}").taints
    if len(name) > _MAX_NAME:
        return Data(taints)
    made = External(name + "()", callee, taints, invocation.arguments, dict(invocation.keywords), invocation.site)
    _run_callbacks(machine, invocation, External(name + "().%given", made, taints))
    return made


def _is_held(machine: Machine, method: External) -> bool:
    """What came from a web server or a database is only data."""
    if not (method.parent and _HELD.search(method.parent.name)):
        return False
    return not any(_is_sink(machine.library.about(link.name)) for link in method.chain() if link.name[-2:] != "[]")


def _holds_more_than_a_reply(value: External) -> bool:
    return any(REPLY not in taint.marks for taint in value.taints)


def _is_sink(known: Known) -> bool:
    """What a database or a web server answers is not the caller's text."""
    return bool(known.sinks) and not all(sink.needs_text for sink in known.sinks)


def _reply(machine: Machine, invocation: Invocation) -> tuple[Taint, ...]:
    """One taint for each argument that an unknown method was given."""
    given = (*invocation.arguments, *invocation.keywords.values(), *invocation.more_keywords)
    given += tuple(invocation.receiver.keywords.values()) if isinstance(invocation.receiver, External) else ()
    first = {t.origin: t for value in given for t in taints_of(value) if t.origin.kind == ARGUMENT}
    step, marks = partial(machine.stepped, site=invocation.site, note="passed to an unknown method"), _REPLY_MARKS
    return tuple(Taint(t.origin, step(t), REPLY, marks, t.known) for t in first.values())


def _decorates(machine: Machine, invocation: Invocation) -> bool:
    site = invocation.site
    return site.file.data[site.start : site.start + 1] == b"@"


def call_value_method(machine: Machine, name: str, invocation: Invocation) -> Value:
    owner = invocation.receiver or UNKNOWN
    # A queue is a list here. On anything else, that name is more likely a request.
    invocation.name = "value." + ("append" if isinstance(owner, Items) and name in machine.names.enqueue else name)
    known = machine.library.about(invocation.name)
    if known.summary and known.summary.does in COLLECTS:
        note_change(machine, owner, invocation.arguments)
    blank = isinstance(owner, Data) and not arguments_in(owner)
    if blank and text_of(owner) == HOLE and any(map(arguments_in, invocation.select("all"))):
        machine.state_read.add(machine.blind_calls)
    if isinstance(owner, (Data, Const)) and (decided := _observed(machine, invocation, known)) is not None:
        return decided
    own = () if known.summary or name in machine.methods else machine.value_methods.get(name, ())
    if len(own) == 1 and own[0].file.language == invocation.site.file.language:
        return machine.call(own[0].bound(owner), invocation)
    if blank and not known.summary and (result := _call_by_name(machine, name, invocation)) is not None:
        return result
    if (result := _by_model(machine, invocation, known, known.summary, [owner, *invocation.arguments])) is not None:
        return result
    derived = UNKNOWN if _is_sink(known) else machine.derived([owner], view=f"part.{invocation.site.start}")
    if blank and known.summary and known.summary.does == "get" and len(invocation.select("all")) == 1:
        derived = Data((*derived.taints, *answer_to(machine, invocation.arguments).taints))
    elif not _is_sink(known) and (reply := _reply(machine, invocation)):
        derived = Data(distinct((*derived.taints, *reply)))
    if known.source:
        derived = machine.source(Origin(known.source.origin, (text_of(owner),)), invocation.site, f"comes from {name}")
    _run_callbacks(machine, invocation, derived)
    return derived


def _call_by_name(machine: Machine, name: str, invocation: Invocation) -> Value | None:
    """A method of an unknown object, taken to be one that the program defines. Among several, that is a guess."""
    candidates = list(machine.methods.get(name, {}).values())
    if not candidates or is_hook(machine, name):
        return None
    is_given = any(map(arguments_in, (*invocation.arguments, *invocation.keywords.values())))
    if len(candidates) > _MAX_CANDIDATES and not (is_given and _are_affordable(candidates, name)):
        machine.cut_short |= is_given
        return None
    roots = {id([each for each in of.lineage if name in each.slots][-1]) for of in candidates}
    if len(roots) > 1 and not all(of.instance for of in candidates):

        def guessed(value: Value) -> Value:
            return machine.derived([value], GUESSED) if isinstance(value, Data) and value.taints else value

        keywords = {key: guessed(value) for key, value in invocation.keywords.items()}
        invocation = replace(invocation, arguments=list(map(guessed, invocation.arguments)), keywords=keywords)
    start, fork = machine.facts, Fork(machine)
    for of in candidates:
        fork.arm(start, partial(machine.call_method, some_instance(machine, of), name, replace(invocation)))
    result = fork.join()
    if not machine.live:
        machine.facts, machine.live = start, True
    return result


def _are_affordable(candidates: list[Class], name: str) -> bool:
    """Few, or short, as the converters are that each of a program's record types has."""
    methods = (each.slots[name] for each in candidates)
    size = sum(each.node.end - each.node.start for each in methods if isinstance(each, Closure))
    return len(candidates) <= _MAX_CANDIDATES_FOR_ARGUMENT or size <= _MAX_CANDIDATE_BYTES


def call_unknown(machine: Machine, invocation: Invocation) -> Value:
    given = [*invocation.arguments, *invocation.keywords.values()]
    if len(given) == 1 and isinstance(given[0], (Closure, Class)) and _decorates(machine, invocation):
        return given[0]
    _run_callbacks(machine, invocation, UNKNOWN)
    return machine.derived(given, UNCERTAIN, view=f"part.{invocation.site.start}")


def _observed(machine: Machine, invocation: Invocation, known: Known) -> Value | None:
    decided = None
    if known.sinks or isinstance(invocation.receiver, Data):
        note_use(machine, invocation, known)
    for observer in machine.observers:
        result = observer(invocation, known)
        decided = decided or result
    return decided


def _by_model(
    machine: Machine, invocation: Invocation, known: Known, summary: Summary | None, operands: list[Value]
) -> Value | None:
    result = _summarised(machine, invocation, summary, operands) if summary else None
    if known.barrier and known.barrier.how != "agent":
        return _barred(machine, invocation, known.barrier, result)
    return result


def _summarised(machine: Machine, invocation: Invocation, summary: Summary, operands: list[Value]) -> Value | None:
    if summary.operands:
        operands = [value for selector in summary.operands for value in invocation.select(selector) or [NONE]]
    action, first = REGISTERED[summary.does], operands[0] if operands else NONE
    if isinstance(first, Either) and summary.does in PURE and len(first.options) <= 8:
        return over_options(
            machine, first, lambda option: action(Use(machine, invocation, summary, [option, *operands[1:]])) or UNKNOWN
        )
    return action(Use(machine, invocation, summary, operands))


def _barred(machine: Machine, invocation: Invocation, barrier: Barrier, result: Value | None) -> Value:
    gives = safe_for(*barrier.clears) | lacks(*barrier.lacks)
    subject = machine.derived(invocation.select(barrier.input))
    if barrier.how == "tests":
        return tested(machine, subject, invocation.site, "library", gives)
    if barrier.how == "throws":
        machine.facts = both(machine.facts, learn(subject, invocation.site, "library", gives))
        return result or subject
    plain = invocation.first(barrier.input)
    if isinstance(result or plain, Const):
        return result or plain or UNKNOWN
    cleaned = []
    for taint in taints_of(result or subject):
        in_command = barrier.clears == ("shell",) and " " in taint.before and not gives <= taint.known.holds
        known = Knowledge(gives | {QUOTED_WITH_OTHERS} if in_command else gives)
        cleaned.append(replace(taint, known=taint.known.plus(known)))
    return machine.noted(Data(tuple(cleaned)), invocation.site, f"passed through {invocation.name}")


def _run_callbacks(machine: Machine, invocation: Invocation, given: Value) -> None:
    """A library may call the functions that it is given: at once in a handler, and after set-up otherwise."""
    for value in (*invocation.arguments, *invocation.keywords.values()):
        inner = value.slots.values() if isinstance(value, Record) and not value.of and not machine.entry_time else ()
        for callback in (*options_of(value), *inner):
            if isinstance(callback, Closure) and not machine.entry_time:
                machine.callbacks.append(callback)
            elif isinstance(callback, (Closure, Native)):
                start, fork = machine.facts, Fork(machine)
                own = replace(invocation, arguments=(), keywords={}, more_arguments=given, constructs=False)
                if isinstance(callback, Native):
                    own.arguments = [given]
                fork.arm(start, partial(machine.call, callback, own))
                fork.skip(start)
                fork.join()
