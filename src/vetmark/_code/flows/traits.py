"""What the models, and the objects that a call is made on, say of a sink apart from its input."""

import re
from collections.abc import Iterator

from vetmark._code.library import Known, Library, Trait
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import text_of, usual_value
from vetmark._code.solver.knowledge import ARGUMENT
from vetmark._code.solver.values import HOLE, Const, Data, External, Record, Step, Taint, Value, options_of, taints_of

_READ_ONLY_OPTION = re.compile(r"read_?only", re.I)
_READ_ONLY_STATEMENT = re.compile(r"\s*(?:(?:begin|start|set)\b[\w ]{0,60}read[ _]only|pragma query_only)", re.I)
_READ_ONLY_VALUE = re.compile(r"\bmode=ro\b|immutable=1|READ_?ONLY$|READ_ACCESS$|RoutingControl\.READ$|session\.READ$")


def links_of(value: Value | None) -> Iterator[External]:
    """A library's object, and all that it was made from."""
    for option in options_of(value) if value else ():
        if isinstance(option, External):
            yield from option.chain()


def traits_of(library: Library, value: Value | None) -> frozenset[Trait]:
    return frozenset(trait for link in links_of(value) for trait in library.about(link.name).traits)


def _options(invocation: Invocation) -> Iterator[tuple[str, Value]]:
    calls: list[Invocation | External] = [invocation, *links_of(invocation.receiver)]
    for each in calls:
        for name, value in (*each.keywords.items(), *(("", argument) for argument in each.arguments)):
            yield name, value
            yield from value.slots.items() if isinstance(value, Record) else ()


def is_opened_read_only(invocation: Invocation) -> bool:
    """Whether the database itself was told to refuse changes on this connection."""
    for name, value in _options(invocation):
        for option in options_of(value):
            if _READ_ONLY_OPTION.fullmatch(name) and not (isinstance(option, Const) and not option.value):
                return True
            is_input = any(taint.origin.kind == ARGUMENT for taint in taints_of(option, 0))
            text = option.name if isinstance(option, External) else text_of(option)
            if not is_input and _READ_ONLY_VALUE.search(text[-200:]):
                return True
    return False


def begins_read_only(invocation: Invocation, known: Known) -> bool:
    """A statement or a call that makes a transaction or a session read-only."""
    if any(sink.kind == "query" for sink in known.sinks):
        return any(_READ_ONLY_STATEMENT.match(text_of(each)) for each in invocation.arguments[:1])
    if invocation.name.endswith(("transaction", "set_session", "read_only=", "readonly=")):
        return "only=" in invocation.name or any(map(_READ_ONLY_OPTION.fullmatch, invocation.keywords))
    return False


def forces_name(path: Value) -> bool:
    """Whether the path ends in text of the server's: a file's name, or its ending."""
    if not isinstance(path := usual_value(path), Data):
        return False
    chosen = [taint for taint in path.taints if taint.origin.kind == ARGUMENT]
    return bool(chosen) and all(
        path.text[len(taint.before) :].strip(HOLE) or is_leading_folder(taint) for taint in chosen
    )


def is_leading_folder(taint: Taint) -> bool:
    """Whether other parts of a path were joined on after it."""
    step: Step | None = taint.step
    while step and step.note != "joined into a path":
        step = step.previous
    return bool(step) and not taint.before
