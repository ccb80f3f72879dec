"""Actions that ask something of a value: its type, how it starts or ends, what it holds."""

import re

from vetmark._code.solver.branching import over_options
from vetmark._code.solver.checks import (
    EMPTY,
    FIXED_ENDING,
    FIXED_ORIGIN,
    MAYBE,
    among_fixed,
    arguments_in,
    negated,
    outcomes,
    result,
    tested,
)
from vetmark._code.solver.comparisons import contains, type_test
from vetmark._code.solver.conditions import note_test
from vetmark._code.solver.joins import either, text_of, usual_value
from vetmark._code.solver.knowledge import (
    AT_START,
    HOST_FIXED,
    IS_URL,
    NO_DASH,
    NO_FACTS,
    NOT_ABSOLUTE,
    PROGRAM_FIXED,
    TOKENS,
    both,
    lacks,
    meet,
)
from vetmark._code.solver.paths import containment, ends_in_separator, is_absolute, refusal_of
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    FALSE,
    HOLE,
    MANY,
    NORMALISED,
    PATH,
    POSITIVE,
    ROOTED,
    TRUE,
    UNCERTAIN,
    UNKNOWN,
    Class,
    Const,
    Data,
    External,
    Items,
    Value,
    string_of,
)

_AT_THE_PORT = re.compile(r"[\w\]]:\d{0,5}$")
_WHOLE_ORIGIN = re.compile(r"\w+://[^/]+/")


@action("is-plain", pure=True)
def _is_plain(use: Use) -> Value:
    """True only of digits, letters or a number. With `value = false`, false only of those."""
    converted = use[0].arguments[0] if isinstance(use[0], External) and use[0].name == "%number()" else use[0]
    removed = (
        check.gives for each in arguments_in(converted) for check in each.known.checks if check.kind == "replace"
    )
    if may_hold := EMPTY.union(*removed) & lacks(*";&|$`'\"\n/"):
        # The test is of a copy from which these were taken.
        return tested(
            use.machine, converted, use.site, "allow-list", lacks(*TOKENS) - may_hold - lacks("..") | {NO_DASH}
        )
    facts = among_fixed(converted)
    return result(NO_FACTS, facts) if use.summary.value is False else result(facts, NO_FACTS)


@action("truth")
def _truth(use: Use) -> Value:
    return negated(use.machine, negated(use.machine, use[0], use.site), use.site)


@action("type-of")
def _type_of(use: Use) -> Value:
    """With `value = "text"`, only of what is known to be text."""
    if use.summary.value == "text" and not (isinstance(use[0], Data) and use[0].text.strip(HOLE)):
        return UNKNOWN
    return External("%type()", None, (), [use[0]], site=use.site)


@action("is-instance")
def _is_instance(use: Use) -> Value:
    def names(kind: Value) -> list[str]:
        if isinstance(kind, Items) or (isinstance(kind, External) and kind.name == "%union()"):
            return [
                name for each in (kind.items if isinstance(kind, Items) else kind.arguments) for name in names(each)
            ]
        return [kind.name if isinstance(kind, External) else "class" if isinstance(kind, Class) else "other"]

    if any(UNCERTAIN in taint.marks for taint in arguments_in(use[0])):
        return tested(use.machine, use[0], use.site, "unknown", EMPTY, whole=True)
    return type_test(use.machine.names, use[0], [str(use.summary.value)] if use.summary.value else names(use[1]))


@action("starts-with", pure=True)
def _starts_with(use: Use) -> Value:
    if isinstance(use[1], Items):
        return _any_of(use, [_one_start(use, use[0], prefix) for prefix in use[1].items[:40]])
    if arguments_in(use[0]) and not isinstance(use[1], Const):
        return _one_start(use, use[0], use[1])
    return over_options(use.machine, use[1], lambda prefix: _one_start(use, use[0], prefix))


def _any_of(use: Use, tests: list[Value]) -> Value:
    each = [outcomes(use.machine, test, use.site) for test in tests]
    if any(if_false is None for _, if_false in each):
        return TRUE
    none = NO_FACTS
    for _, if_false in each:
        none = both(none, if_false or NO_FACTS)
    some = [if_true for if_true, _ in each if if_true is not None]
    return result(meet(some), none) if some else FALSE


def _one_start(use: Use, value: Value, prefix: Value) -> Value:
    machine, site, text = use.machine, use.site, string_of(prefix)
    if text is None and "://" in (usual := string_of(usual_value(prefix)) or ""):
        text = usual
    start = text_of(value).partition(HOLE)[0]
    taints = arguments_in(value)
    if text is not None and (isinstance(value, Const) or (len(start) >= len(text) and not taints)):
        return Const(start.startswith(text))
    if not taints or arguments_in(prefix):
        return MAYBE
    note_test(machine, value, "starts", [text or ""])
    views = {taint.view for taint in taints}
    if "host" in views:
        return tested(machine, value, site, "host-text", EMPTY, on=False, whole=True)
    if "relative" in views:
        return containment(machine, value, site, separated=True, on=False) if text_of(prefix)[:2] == ".." else MAYBE
    if text == "-":
        is_unsplit = views == {""} and not any(MANY in taint.marks for taint in taints)
        return tested(machine, value, site, "dash", frozenset({NO_DASH, *[AT_START] * is_unsplit}), on=False)
    if text and text.startswith("-"):
        return tested(machine, value, site, "deny-list", EMPTY, on=False)
    if text == "/":
        return MAYBE if all(ROOTED in taint.marks for taint in taints) else is_absolute(machine, value, site)
    if text in ("..", "../"):
        normal = all(NORMALISED in taint.marks for taint in taints)
        return tested(machine, value, site, "deny-list", lacks("..") if normal else EMPTY, on=False)
    if text in ("http://", "https://", "http:", "https:") and not any(taint.before for taint in taints):
        return tested(machine, value, site, "prefix", frozenset({NO_DASH, NOT_ABSOLUTE, IS_URL}))
    ends_host = FIXED_ORIGIN if text and _AT_THE_PORT.search(text) else EMPTY
    if text and "://" in text and not text.endswith("://"):
        fixed = {HOST_FIXED} if _WHOLE_ORIGIN.match(text) else set()
        return tested(machine, value, site, "url-prefix", frozenset({NO_DASH, *fixed, *ends_host}))
    if text is not None and not text.startswith(("/", "%", "~/")) and not any(PATH in taint.marks for taint in taints):
        gives = frozenset({NO_DASH, NOT_ABSOLUTE, *ends_host, *([PROGRAM_FIXED] if text.endswith(" ") else [])})
        return tested(machine, value, site, "prefix", gives) if not any(t.before for t in taints) else MAYBE
    refusal = refusal_of(machine, value, prefix, site)
    return refusal or containment(machine, value, site, separated=ends_in_separator(prefix))


@action("matches-wildcards")
def _matches_wildcards(use: Use) -> Value | None:
    """Where `*` stands for any text, only what comes before it is tested."""
    if (pattern := string_of(use[1])) is None:
        return None
    start = re.split(r"[*?\[]", pattern)[0]
    if start == pattern:
        return contains(use.machine, use.items([use[1]], True), use[0], use.site)
    return _one_start(use, use[0], Const(start)) if start else MAYBE


@action("ends-with", pure=True)
def _ends_with(use: Use) -> Value:
    if (text := string_of(use[0])) is not None and (end := string_of(use[1])) is not None:
        return Const(text.endswith(end))
    endings = [text_of(each) for each in (use[1].items if isinstance(use[1], Items) else [use[1]])]
    note_test(use.machine, use[0], "ends", endings)
    if not any(taint.view == "host" for taint in arguments_in(use[0])):
        fixed = not arguments_in(use[1]) and all("." in each or each == HOLE for each in endings)
        return tested(use.machine, use[0], use.site, "suffix", FIXED_ENDING if fixed else EMPTY)
    if any(ending.lstrip(".") in ("local", "localhost", "internal") for ending in endings):
        return tested(use.machine, use[0], use.site, "host-text", EMPTY, on=False, whole=True)
    dotted = all(ending.startswith(".") for ending in endings)
    return tested(use.machine, use[0], use.site, "host-suffix", frozenset({HOST_FIXED} if dotted else ()), whole=True)


@action("contains")
def _contains(use: Use) -> Value:
    return over_options(use.machine, use[0], lambda container: contains(use.machine, container, use[1], use.site))


@action("index-of", pure=True)
def _index_of(use: Use) -> Value:
    found, absent = outcomes(use.machine, contains(use.machine, use[0], use[1], use.site), use.site)
    if string_of(use[1]) is None and arguments_in(use[0]):
        at_start = outcomes(use.machine, _one_start(use, use[0], use[1]), use.site)[0]
        return either([(Const(0), at_start or NO_FACTS), (POSITIVE, NO_FACTS), (Const(-1), NO_FACTS)])
    paths = [] if found is None else [(Const(0), found), (POSITIVE, found)]
    return either([*paths, *([] if absent is None else [(Const(-1), absent)])])
