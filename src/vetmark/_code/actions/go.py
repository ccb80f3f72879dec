"""Actions for Go's idioms: several results with an error last, `range`, text buffers and requests built in steps."""

from msgspec.structs import replace

from vetmark._code.frontends.static_types import TUPLE
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.checks import MAYBE, among_fixed, arguments_in, negated, result, tested
from vetmark._code.solver.comparisons import compare, contains
from vetmark._code.solver.containers import entries_of, spread_items
from vetmark._code.solver.formatting import percent_formatted
from vetmark._code.solver.joins import concatenated, either, text_of
from vetmark._code.solver.knowledge import NO_FACTS, NOT_ABSOLUTE, Knowledge, lacks
from vetmark._code.solver.members import length_of
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    CHANGED,
    FALSE,
    NONE,
    POSITIVE,
    TRUE,
    UNKNOWN,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Value,
    is_none,
    options_of,
    paths_of,
    string_of,
)

_ERROR = Data(truthy=True)
_ERROR_OR_NIL = Either([(NONE, NO_FACTS), (_ERROR, NO_FACTS)])


def _results(use: Use, *values: Value) -> Record:
    made = use.record()
    made.slots = {str(position): value for position, value in enumerate(values)} | {TUPLE: Const(len(values))}
    return made


@action("error")
def _error(use: Use) -> Value:
    return _ERROR


@action("result")
def _result(use: Use) -> Value:
    """One of a call's results, by its position and their number. A model gives only the first."""
    position, last = text_of(use[1]), str(int(text_of(use[2])) - 1)
    paths = list(paths_of(use[0]))
    if position != last:
        # What comes with an error is a placeholder.
        paths = [path for path in paths if not _has_failed(path[0], last)] or paths

    def pick(value: Value) -> Value:
        if isinstance(value, Record) and TUPLE in value.slots:
            return value.slots.get(position, UNKNOWN)
        return value if position == "0" else _ERROR_OR_NIL if position == last else use.machine.derived([value])

    return either([(pick(value), facts) for value, facts in paths])


def _has_failed(value: Value, last: str) -> bool:
    return isinstance(value, Record) and TUPLE in value.slots and value.slots.get(last) is _ERROR


@action("present", pure=True)
def _present(use: Use) -> Value:
    """Whether a value is there. An argument that is absent can do no harm. After a type assertion, any may fail."""
    value = use[0]
    if is_none(value):
        return FALSE
    if isinstance(value, Data) and not value.truthy:
        taints = arguments_in(value)
        return result(NO_FACTS, among_fixed(value)) if all(CHANGED not in each.marks for each in taints) else MAYBE
    return MAYBE if isinstance(value, External) or not is_none(use[1]) else TRUE


@action("addressed", pure=True)
def _addressed(use: Use) -> Value:
    """A variable whose address is taken may be written by whatever gets it."""
    return UNKNOWN if isinstance(use[0], Const) and not use[0].value else use[0]


@action("pairs")
def _pairs(use: Use) -> Value:
    machine, value = use.machine, use[0]
    if any(isinstance(each, Record) for each in options_of(value)):
        pairs, exact = entries_of(machine, value), False
    else:
        items, exact = spread_items(machine, value)
        key = machine.derived([value]) if isinstance(value, Data) else UNKNOWN
        pairs = [(Const(position) if exact else key, item) for position, item in enumerate(items)]
    return use.items([use.items(pair, True) for pair in pairs], exact)


@action("size", pure=True)
def _size(use: Use) -> Value:
    """With `value = "empty"`, whether it is zero."""
    value = use[0]
    size: Value = UNKNOWN
    if isinstance(value, Items) and (value.items or not value.exact or value.born >= use.machine.entry_time > 0):
        size = length_of(use.machine, value)
    elif isinstance(value, Data) and arguments_in(value):
        size = Either([(Const(0), among_fixed(value)), (POSITIVE, NO_FACTS)])
    return negated(use.machine, size, use.site) if use.summary.value else size


@action("parse-plain")
def _parse_plain(use: Use) -> Value:
    """A conversion that fails unless the text is a number, a date or the like."""
    return Either([(_results(use, UNKNOWN, NONE), among_fixed(use[0])), (_results(use, UNKNOWN, _ERROR), NO_FACTS)])


@action("cut")
def _cut(use: Use) -> Value:
    """`strings.CutPrefix`: the rest, and whether it started so."""
    return _results(use, use.machine.derived([use[0]]), use.then("starts-with", use[0], use[1]))


@action("contains-any")
def _contains_any(use: Use) -> Value | None:
    characters = string_of(use[1])
    if not characters:
        return MAYBE
    return use.then("some", use.items([_holds(use, each) for each in characters[:80]], True))


def _holds(use: Use, character: str) -> Value:
    return over_options(use.machine, use[0], lambda text: contains(use.machine, text, Const(character), use.site))


@action("replacer")
def _replacer(use: Use) -> Value:
    """`strings.NewReplacer(old, new, ...).Replace(text)`. The operands are the replacer, then the text."""
    text, pairs = use[1], use[0].arguments if isinstance(use[0], External) else ()
    for old, new in zip(pairs[::2], pairs[1::2], strict=False):
        text = use.then("replace", text, old, new)
    return text


@action("write-formatted")
def _write_formatted(use: Use) -> Value:
    for buffer in options_of(use[0]):
        if isinstance(buffer, Items):
            text = percent_formatted(use.machine, use[1], use.items(use.operands[2:]), use.site)
            use.machine.heap.grow(buffer, [text])
    return UNKNOWN


@action("buffer-text", pure=True)
def _buffer_text(use: Use) -> Value | None:
    if isinstance(use[0], Items):
        return use.machine.noted(concatenated(use[0].items[:400]), use.site, "joined into text")
    return use[0] if isinstance(use[0], (Const, Data)) else None


@action("request")
def _request(use: Use) -> Value:
    """A request that is sent later, with its URL and the headers that it gains meanwhile."""
    headers = use.record()
    fields = {"URL": use[0], "Header": headers, "headers": headers}
    return External(str(use.summary.value), None, (), (), fields, use.site)


@action("parse-address", pure=True)
def _parse_address(use: Use) -> Value:
    """A name that parses as an address is still only text. What a dialer's hook is given is an address already."""
    value = use.machine.derived([use[0]])
    hooked = [replace(each, view="address") for each in value.taints if each.origin.path == ("%hook",)]
    return Data(tuple(hooked)) if hooked else value


@action("is-local")
def _is_local(use: Use) -> Value:
    """True of a relative path that cannot leave its folder by `..`."""
    return tested(use.machine, use[0], use.site, "deny-list", lacks("..") | {NOT_ABSOLUTE})


@action("equal")
def _equal(use: Use) -> Value:
    return compare(use.machine, "==", use[0], use[1], use.site)


@action("opened")
def _opened(use: Use) -> Value:
    """An open file remembers its path, in case it is then read as an archive."""
    return External(use.invocation.name + "()", None, (), [_path_of(use[0])], site=use.site)


def _path_of(value: Value) -> Value:
    return value.arguments[0] if isinstance(value, External) and value.arguments else value


@action("archive")
def _archive(use: Use) -> Value:
    return use.then("archive-members", _path_of(use[0]))


@action("command")
def _command(use: Use) -> Value:
    """A command whose arguments and input may still be set through its fields."""
    return External("os/exec.Cmd()", None, (), use.operands, {"Args": use.items(use.operands, True)}, use.site)


@action("url-of-parts")
def _url_of_parts(use: Use) -> Value:
    host, path = (use.invocation.keywords.get(name, UNKNOWN) for name in ("Host", "Path"))
    return use.then("url", concatenated([Const("https://"), host, Const("/"), path]))


@action("clean-path", pure=True)
def _clean_path(use: Use) -> Value:
    """Cleaning a path that starts at `/` drops every `..`."""
    cleaned = use.then("resolve-path", use[0])
    if not isinstance(cleaned, Data):
        return cleaned
    known = Knowledge(lacks(".."))
    taints = (replace(each, known=each.known.plus(known)) if each.before == "/" else each for each in cleaned.taints)
    return Data(tuple(taints), cleaned.text, True)


@action("stored-default")
def _stored_default(use: Use) -> Value:
    """A settings library: given a key and a value it keeps that default, and given a key it reads the setting."""
    store, key = use.invocation.receiver, string_of(use[0])
    if not isinstance(store, External) or key is None:
        return UNKNOWN
    if len(use.operands) > 1:
        store.keywords["%default " + key] = use[1]
    return use.then("setting", use[0], default) if (default := store.keywords.get("%default " + key)) else UNKNOWN


@action("look-up-setting")
def _look_up_setting(use: Use) -> Value:
    """The variable's value, and whether it is set."""
    found = use.then("setting", use[0], Const(""))
    paths = paths_of(found)
    return Either([(_results(use, each, Const(not isinstance(each, Const))), facts) for each, facts in paths])
