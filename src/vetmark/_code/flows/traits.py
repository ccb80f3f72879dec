"""What the models, and the objects that a call is made on, say of a sink apart from its input."""

import re
from collections.abc import Iterator

from vetmark._code.flows.records import Forced
from vetmark._code.library import Known, Library
from vetmark._code.model_format import Sink, Trait
from vetmark._code.solver.checks import FIXED_ENDING
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import known_of, text_of
from vetmark._code.solver.knowledge import ARGUMENT, Check, Facts
from vetmark._code.solver.values import (
    ENDED,
    HOLE,
    UNKNOWN,
    Const,
    External,
    Record,
    Step,
    Taint,
    Value,
    options_of,
    taints_of,
)

_READ_ONLY_OPTION = re.compile(r"read_?only", re.I)
_READ_ONLY_STATEMENT = re.compile(
    r"\s*(?:(?:begin|start|set)\b[\w ]{0,60}read[ _]only|pragma query_only|set readonly ?= ?[12])", re.I
)
_READ_ONLY_VALUE = re.compile(r"\bmode=ro\b|immutable=1|READ_?ONLY$|READ_ACCESS$|RoutingControl\.READ$|session\.READ$")
_READING_WORD = re.compile(rb"""(?i)["'^(|*]\(?(?:select|match)(?: ?["'|)]|\\[sb])""")
TESTS_OF_A_START = ("prefix", "first-word", "allow-list")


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


def names_a_read(test: Check) -> bool:
    """Code also looks at how a query starts in order to tidy it. The list that it tests may stand well above."""
    site = test.site
    return bool(_READING_WORD.search(site.file.data, max(0, site.start - 3000), site.end))


def is_tested_as_a_query(value: Value, facts: Facts) -> bool:
    """Text that must start with `SELECT` is a query, whatever client it is given to."""
    checks = (check for taint in taints_of(value, 0) for check in known_of(taint, facts).checks)
    return any(check.kind in TESTS_OF_A_START and names_a_read(check) for check in checks)


def forced_part(path: Value, facts: Facts) -> Forced:
    """How much of the path's end is the server's."""
    chosen = [taint for taint in taints_of(path, 0) if taint.origin.kind == ARGUMENT]
    free = [each for each in chosen if ENDED not in each.marks and not known_of(each, facts).holds >= FIXED_ENDING]
    if not free:
        return "ending" if chosen else ""
    text = text_of(path)
    # A path may be taken apart, and put together again with the server's text among its parts.
    followed = {each.origin for each in free if text[len(each.before) :].strip(HOLE + "/")}
    ends = (each for each in free if each.origin not in followed and not is_leading_folder(each))
    return "name" if all(text[len(each.before) :].strip(HOLE) for each in ends) else ""


def is_leading_folder(taint: Taint) -> bool:
    """Whether other parts of a path were joined on after it."""
    step: Step | None = taint.step
    while step and step.note != "joined into a path":
        step = step.previous
    return bool(step) and not taint.before


def opens_for_writing(sink: Sink, invocation: Invocation, only: bool = False) -> bool:
    """Whether it may, or with `only`, whether it surely does and reads nothing."""
    mode = invocation.first(sink.mode) if sink.mode else None
    modes = [set(text_of(each).partition(":")[0]) for each in options_of(mode or UNKNOWN)]
    return all(each & set("wax") for each in modes) if only else any(each & set("wax+") for each in modes)


def written_path(invocation: Invocation) -> Value:
    """Of a `file-content` sink: the path that is given beside the content, or that its receiver stands for."""
    return opened_path(invocation.arguments[0] if len(invocation.arguments) > 1 else invocation.receiver or UNKNOWN)


def opened_path(file: Value) -> Value:
    """The path from which a file was opened. Any other value is given back."""
    opened = (link for link in links_of(file) if link.name.endswith("open()") and link.arguments)
    return next((link.arguments[0] for link in opened), file)
