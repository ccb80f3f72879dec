"""Actions for Rust's idioms. `Some(x)` and `Ok(x)` are `x` itself, `None` is null, and every `Err` is one marker."""

from collections.abc import Callable
from functools import partial

from vetmark._code.frontends.static_types import TUPLE
from vetmark._code.solver.branching import Fork
from vetmark._code.solver.checks import MAYBE, among_fixed, arguments_in, negated, outcomes, tested
from vetmark._code.solver.comparisons import compare
from vetmark._code.solver.containers import entries_of, spread_items
from vetmark._code.solver.declarations import VARIANT
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import either, informed, text_of
from vetmark._code.solver.knowledge import NO_FACTS, NOT_ABSOLUTE, both, lacks
from vetmark._code.solver.members import get_item
from vetmark._code.solver.paths import joined_path
from vetmark._code.solver.settings import setting
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    FALSE,
    NONE,
    PATH,
    TRUE,
    UNKNOWN,
    Class,
    Const,
    Data,
    Either,
    External,
    Items,
    Native,
    Pattern,
    Record,
    Value,
    is_callable,
    is_none,
    options_of,
    string_of,
    taints_of,
)

FAILURE = External("%failure")
_COMPONENTS = {"ParentDir": "..", "RootDir": "/"}


def _holds(use: Use, value: Value, variant: str) -> Value:
    """Whether one option of a value is `Some` or `Ok`."""
    if value is FAILURE or (is_none(value) and variant == "Some"):
        return FALSE
    if isinstance(value, Data) and value.taints and not arguments_in(value):
        return TRUE
    if variant == "Ok":
        return MAYBE if isinstance(value, Data | External) else TRUE
    return use.then("present", value)


@action("is-variant", pure=True)
def _is_variant(use: Use) -> Value:
    machine, value, name = use.machine, use[0], text_of(use[1])
    if isinstance(value, Either):
        return either([(use.then("is-variant", each, use[1]), facts) for each, facts in value.options])
    if name in ("Some", "Ok"):
        return _holds(use, value, name)
    if name in ("None", "Err"):
        return negated(machine, _holds(use, value, "Some" if name == "None" else "Ok"), use.site)
    if name in _COMPONENTS:
        return compare(machine, "==", value, Const(_COMPONENTS[name]), use.site)
    if name == "Normal" and arguments_in(value):
        return tested(machine, value, use.site, "allow-list", lacks("..") | {NOT_ABSOLUTE})
    if isinstance(value, Record) and VARIANT in value.slots:
        return Const(string_of(value.slots[VARIANT]) == name)
    return TRUE if isinstance(value, Record) and value.of and value.of.node.name == name else MAYBE


def _inside(value: Value, variant: str) -> Value:
    if not isinstance(value, Either):
        return UNKNOWN if value is FAILURE else value
    return either(
        [each for each in value.options if each[0] is not FAILURE and (variant == "Ok" or not is_none(each[0]))]
    )


@action("inside")
def _inside_of(use: Use) -> Value:
    return informed(_inside(use[0], text_of(use[1])), use.machine.facts)


@action("failure")
def _failure(use: Use) -> Value:
    return FAILURE


def _cases(use: Use, present: Callable[[Value], Value], absent: Callable[[], Value]) -> Value:
    machine, start = use.machine, use.machine.facts
    if_present, if_absent = outcomes(machine, use.then("is-variant", use[0], Const("Some")), use.site)
    fork = Fork(machine)
    if if_present is not None:
        facts = both(start, if_present)
        fork.arm(facts, partial(present, informed(_inside(use[0], "Some"), facts)))
    if if_absent is not None:
        fork.arm(both(start, if_absent), absent)
    return fork.join()


def _applied(use: Use, function: Value, *arguments: Value) -> Value:
    """`str::trim` and the like stand for the method."""
    if isinstance(function, External) and arguments and not use.machine.library.about(function.name).summary:
        name = function.name.rpartition(".")[2]
        if name.startswith(("as_", "to_", "into")) or name in ("from", "clone"):
            return arguments[0]
        if use.machine.library.about("value." + name).summary:
            return use.machine.call_method(arguments[0], name, Invocation(use.site))
    return use.call(function, *arguments)


@action("option")
def _option(use: Use) -> Value:
    """The methods of `Option` and `Result`."""
    machine, method = use.machine, use.invocation.name.rpartition(".")[2]
    failed = FAILURE if FAILURE in options_of(use[0]) else NONE

    def filtered(value: Value) -> Value:
        kept, dropped = outcomes(machine, _applied(use, use[1], value), use.site)
        return either([(each, facts) for each, facts in ((value, kept), (NONE, dropped)) if facts is not None])

    def same(value: Value) -> Value:
        return value

    def mapped(value: Value) -> Value:
        return _applied(use, use.operands[-1], value)

    match method:
        case "unwrap" | "expect":
            if all(each is FAILURE or is_none(each) for each in options_of(use[0])):
                return UNKNOWN
            return _cases(use, same, lambda: machine.leave("throw"))
        case "unwrap_or" | "or" | "map_or":
            return _cases(use, mapped if method == "map_or" else same, lambda: use[1])
        case "unwrap_or_else" | "or_else" | "map_or_else":
            return _cases(use, mapped if method == "map_or_else" else same, lambda: use.call(use[1], UNKNOWN))
        case "unwrap_or_default" | "ok" | "ok_or" | "ok_or_else":
            return _cases(use, same, lambda: {"ok": NONE, "unwrap_or_default": UNKNOWN}.get(method, FAILURE))
        case "is_some" | "is_ok" | "is_none" | "is_err":
            return use.then("is-variant", use[0], Const(method[3:].title()))
        case "is_some_and" | "is_ok_and" | "is_none_or":
            return _cases(use, mapped, lambda: Const(method == "is_none_or"))
    if isinstance(use[0], Items) and not use[0].exact and method != "and_then":
        return use.then(method, use[0], use[1])
    return _cases(use, filtered if method == "filter" else mapped, lambda: failed)


@action("field", pure=True)
def _field(use: Use) -> Value:
    """Of a tuple, by position. A library's wrapper, such as `Parameters(x)`, is what it wraps."""
    value, position = use[0], text_of(use[1])
    if isinstance(value, Record) and position in value.slots:
        return value.slots[position]
    if isinstance(value, Items) and value.exact and len(value.items) == 2:
        return get_item(use.machine, value, Const(int(position[:3])), use.site)
    return UNKNOWN if isinstance(value, Record) and {TUPLE, VARIANT} & set(value.slots) else value


@action("variant")
def _variant(use: Use) -> Value:
    """A variant is a value by itself, and is called to be given the values that it holds."""
    made = Record(use.machine.heap.clock, use.site, use[0] if isinstance(use[0], Class) else None)

    def filled(invocation: Invocation) -> Value:
        copy = Record(use.machine.heap.clock, invocation.site, made.of)
        copy.slots = {VARIANT: use[1]} | {str(position): each for position, each in enumerate(invocation.arguments)}
        return copy

    made.slots = {VARIANT: use[1], "__call__": Native(filled)}
    return made


@action("implements")
def _implements(use: Use) -> Value:
    if isinstance(use[0], Class) and isinstance(use[1], Class):
        use[0].bases = [*use[0].bases, use[1]]
    return NONE


@action("iterate")
def _iterate(use: Use) -> Value:
    if isinstance(use[0], Record) and not use[0].of:
        return use.items([use.items(entry, True) for entry in entries_of(use.machine, use[0])])
    return use[0] if isinstance(use[0], Items) else use.items(*spread_items(use.machine, use[0]))


@action("collected")
def _collected(use: Use) -> Value:
    """The second operand says whether the result is text."""
    joins = isinstance(use[0], Items) and isinstance(use[1], Const) and use[1].value
    return use.then("join", use[0], Const("")) if joins else use[0]


@action("push")
def _push(use: Use) -> Value:
    """Onto a list, a path or a string. Gives what the variable then holds."""
    if any(isinstance(each, Items) for each in options_of(use[0])):
        use.then("append", use[0], use[1])
        return use[0]
    if len(string_of(use[1]) or "") == 1:
        return use.then("concat", use[0], use[1])
    return joined_path(use.machine, [use[0], use[1]], use.site, resets=True)


@action("join-either")
def _join_either(use: Use) -> Value:
    """`join` is a list's with a separator, or a path's with one more part."""
    separator = string_of(use[1])
    if any(isinstance(each, Items) for each in options_of(use[0])) or (
        separator is not None and not separator.strip(" ,;&|\n")
    ):
        return use.then("join", use[0], use[1])
    if "://" in text_of(use[0])[:12]:
        return use.then("url", use[1], use[0])
    return joined_path(use.machine, [use[0], use[1]], use.site, resets=True)


def _is_path(value: Value) -> bool:
    return any(PATH in taint.marks for taint in taints_of(value))


@action("starts-with-either", pure=True)
def _starts_with_either(use: Use) -> Value:
    """A path is compared by whole components, and text by characters."""
    whole = _is_path(use[0]) and string_of(use[1]) not in ("-", "/", "..")
    return use.then("is-within", use[0]) if whole else use.then("starts-with", use[0], use[1])


@action("strip-prefix", pure=True)
def _strip_prefix(use: Use) -> Value:
    starts, other = outcomes(use.machine, use.then("starts-with-either", use[0], use[1]), use.site)
    paths = ((use.machine.derived([use[0]]), starts), (FAILURE, other))
    return either(
        [
            (Data(each.taints, truthy=True) if isinstance(each, Data) else each, facts)
            for each, facts in paths
            if facts is not None
        ]
    )


@action("contains-pattern")
def _contains_pattern(use: Use) -> Value:
    """Text is searched for a string, any of some characters, or one that a function accepts."""
    if is_callable(use[1]):
        return use.then("some", use[0], use[1])
    if isinstance(use[1], Items) and arguments_in(use[0]):
        return use.then("contains-any", use[0], Const("".join(map(text_of, use[1].items))))
    return use.then("contains", use[0], use[1])


@action("replace-pattern", pure=True)
def _replace_pattern(use: Use) -> Value:
    if isinstance(use[0], Pattern):
        return use.then("replace", use[1], use[0], use[2])
    text = use[0]
    for old in use[1].items[:40] if isinstance(use[1], Items) else [use[1]]:
        text = use.then("replace", text, old, use[2])
    return text


@action("plain-or-failure")
def _plain_or_failure(use: Use) -> Value:
    return Either([(Data(truthy=True), among_fixed(use[0])), (FAILURE, NO_FACTS)])


@action("variable")
def _variable(use: Use) -> Value:
    return setting(use.machine, use[0], FAILURE, use.site)


@action("builder")
def _builder(use: Use) -> Value:
    """A command or request whose operands are kept until it is run. `value` is its name."""
    links = use.invocation.receiver.chain() if isinstance(use.invocation.receiver, External) else ()
    settings = {link.name.removesuffix("()").rpartition(".")[2]: link for link in links}
    fields: dict[str, Value] = {"words": use.items(use.operands, True), "target": use[0]}
    fields |= {"redirect": FALSE} if "redirect" in settings else {}
    fields |= {"auth": TRUE} if "default_headers" in settings else {}
    return External(str(use.summary.value), None, (), (), fields, use.site)


@action("build")
def _build(use: Use) -> Value:
    """One step of a builder. `value` is `word` or `words` for a command's arguments, and `auth` for credentials."""
    builder, step = use.invocation.receiver, use.summary.value
    if not isinstance(builder, External):
        return UNKNOWN
    if step in ("word", "words") and isinstance(words := builder.keywords.get("words"), Items):
        added = [use[0]] if step == "word" else spread_items(use.machine, use[0])[0]
        use.machine.heap.grow(words, added)
    elif step == "auth" or (
        step == "header" and "authorization" in (getattr(use[0], "name", "") + text_of(use[0])).lower()
    ):
        builder.keywords["auth"] = TRUE
    return builder


@action("components")
def _components(use: Use) -> Value:
    return use.items([use.machine.derived([use[0]], view="piece")])


@action("insert")
def _insert(use: Use) -> Value:
    """Into a set or list, or under a key of a map."""
    return use.then("append", use[0], use.operands[-1]) if isinstance(use[0], Items) else use.then("set", *use.operands)


@action("unit-value")
def _unit_value(use: Use) -> Value:
    """The name of a struct with no fields is also its one value."""
    return (
        use.then("make-struct", use[0], use.record())
        if isinstance(use[0], Class) and not use[0].node.fields
        else use[0]
    )
