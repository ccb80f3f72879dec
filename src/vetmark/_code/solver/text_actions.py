"""Actions on text: conversions, tests and replacements."""

import inspect
import re
import textwrap
from collections.abc import Callable

from msgspec.structs import replace

from vetmark._code.solver import patterns
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.checks import (
    EMPTY,
    MAYBE,
    among_fixed,
    arguments_in,
    contains,
    ends_in_separator,
    learn,
    negated,
    outcomes,
    restrict,
    result,
    tested,
    type_test,
)
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.joins import MAX_TEXT, concatenated, either, text_of
from vetmark._code.solver.knowledge import (
    HOST_FIXED,
    NO_DASH,
    NO_FACTS,
    NOT_ABSOLUTE,
    PROGRAM_FIXED,
    TOKENS,
    Check,
    Knowledge,
    both,
    escaped,
    lacks,
    meet,
    safe_for,
)
from vetmark._code.solver.members import is_tool_name
from vetmark._code.solver.paths import containment, is_absolute
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    CONTENT,
    FALSE,
    HOLE,
    INSPECTED,
    MANY,
    NONE,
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
    Pattern,
    Taint,
    Value,
    is_callable,
    is_none,
    string_of,
    taints_of,
)

_FOLDS: dict[object, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "strip": str.strip,
    "lstrip": str.lstrip,
    "rstrip": str.rstrip,
    "title": str.title,
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
}
_WHOLE_ORIGIN = re.compile(r"\w+://[^/]+/")


@action("same")
def _same(use: Use) -> Value:
    return use[0]


@action("nothing")
def _nothing(use: Use) -> Value:
    return UNKNOWN


@action("constant")
def _constant(use: Use) -> Value:
    return Const(use.summary.value)


@action("text", pure=True)
def _text(use: Use) -> Value:
    """The same text, or nearly. `value` may name a change to make to a constant."""
    value, fold = use[0], _FOLDS.get(use.summary.value, str)
    if isinstance(value, Const):
        if len(use.operands) > 1 and (characters := string_of(use[1])) and "strip" in str(use.summary.value):
            return Const(getattr(str(value.value), str(use.summary.value))(characters))
        return Const(fold(value.value)) if isinstance(value.value, str) else value
    taints = use.machine.derived([value], *use.summary.marks).taints
    if CONTENT not in use.summary.marks and any(CONTENT in taint.marks for taint in taints):
        encoded = string_of(use[1]) in ("base64", "base64url", "hex")
        safe = Knowledge(safe_for("shell", "query", "path") | {NO_DASH} if encoded else EMPTY)
        taints = tuple(replace(t, marks=t.marks - {CONTENT}, known=t.known.plus(safe)) for t in taints)
    if use.summary.value in ("lstrip", "strip") and (characters := string_of(use[1])):
        gives = frozenset(atom for each, atom in (("-", NO_DASH), ("/", NOT_ABSOLUTE)) if each in characters)
        taints = tuple(replace(taint, known=taint.known.plus(Knowledge(gives))) for taint in taints)
    return Data(taints, fold(text_of(value)), isinstance(value, Data) and value.truthy)


@action("derive")
def _derive(use: Use) -> Value:
    return use.machine.derived(use.operands, *use.summary.marks)


@action("decode")
def _decode(use: Use) -> Value:
    """Decoding brings back the characters that were encoded."""
    if isinstance(use[0], Const):
        return use[0]
    taints = use.machine.derived([use[0]], *use.summary.marks).taints
    return Data(tuple(replace(taint, known=taint.known._replace(holds=EMPTY)) for taint in taints))


@action("quote", pure=True)
def _quote(use: Use) -> Value:
    """JSON or `repr`: a string literal in double quotes, which is no quoting for a shell."""
    if isinstance(use[0], Const):
        return Const(f'"{use[0].value}"')
    known = Knowledge(escaped('"', "\\", "\n"))
    taints = [replace(t, known=t.known.plus(known), before='"') for t in use.machine.derived([use[0]]).taints]
    return Data(tuple(taints), f'"{HOLE}"', True)


@action("part", pure=True)
def _part(use: Use) -> Value:
    part = use.machine.derived([use[0]], *use.summary.marks, view=str(use.summary.value or f"part.{use.site.start}"))
    return Data(tuple(replace(taint, before="") for taint in part.taints)) if part.taints else UNKNOWN


@action("number", pure=True)
def _number(use: Use) -> Value:
    """With `value = "throws"`, going on at all shows that the operand was a number."""
    if isinstance(use[0], Const):
        text = str(use[0].value)
        return Const(int(text)) if text.isascii() and text.isdigit() and len(text) < 12 else use[0]
    if any(taint.view == "address" for taint in taints_of(use[0], 0)):
        return use[0]
    if any(taint.view == "host" for taint in taints_of(use[0], 0)):
        return use.machine.derived([use[0]], INSPECTED)
    if use.summary.value == "whole" and arguments_in(use[0]):
        return External("%number()", None, (), [use[0]], site=use.site)
    return restrict(use.machine, use[0], use.site) if use.summary.value == "throws" else UNKNOWN


@action("is-plain", pure=True)
def _is_plain(use: Use) -> Value:
    """True only of digits, letters or a number. With `value = false`, false only of those."""
    converted = use[0].arguments[0] if isinstance(use[0], External) and use[0].name == "%number()" else use[0]
    facts = among_fixed(converted)
    return result(NO_FACTS, facts) if use.summary.value is False else result(facts, NO_FACTS)


@action("truth")
def _truth(use: Use) -> Value:
    return negated(use.machine, negated(use.machine, use[0], use.site), use.site)


@action("type-of")
def _type_of(use: Use) -> Value:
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
    return type_test(use[0], [str(use.summary.value)] if use.summary.value else names(use[1]))


@action("concat")
def _concat(use: Use) -> Value:
    if isinstance(use[0], Items) or any(isinstance(each, Items) for each in use.operands[1:]):
        spread = [
            ([each], True) if isinstance(each, Const) else spread_items(use.machine, each) for each in use.operands
        ]
        return use.items([item for items, _ in spread for item in items][:5000], all(exact for _, exact in spread))
    return use.machine.noted(concatenated(use.operands), use.site, "joined into text")


@action("split", pure=True)
def _split(use: Use) -> Value:
    value, separator = use[0], string_of(use[1])
    if (text := string_of(value)) is not None and not isinstance(use[1], Pattern):
        return use.items([Const(piece) for piece in text.split(separator or None)[:500]], True)
    machine = use.machine
    words = text_of(value).partition(HOLE)[0].split(separator or None)[:-1] if text_of(value)[0:1] != HOLE else []
    if not separator and (start := text_of(value).partition(HOLE)[0]).endswith(" "):
        words = start.split()
    known = Knowledge(lacks(separator) if separator and separator in TOKENS and len(use.operands) < 3 else EMPTY)
    pieces = [
        replace(taint, view=taint.view or "piece", before="", known=taint.known.plus(known))
        for taint in machine.derived([value], MANY).taints
    ]
    rest = machine.noted(Data(tuple(pieces)), use.site, "split into words")
    return use.items([*map(Const, words[:50]), rest])


@action("join")
def _join(use: Use) -> Value:
    """The operands are the items, then the separator."""
    items, exact = spread_items(use.machine, use[0])
    separator = Const(",") if is_none(use[1]) else use[1]
    parts = [part for item in items[:400] for part in (separator, item)][1:]
    joined = concatenated(parts if exact or all(isinstance(item, Const) for item in items) else [*parts, UNKNOWN])
    if not isinstance(joined, Data):
        return use.machine.noted(joined, use.site, "joined into text")
    glue = text_of(separator)
    # `text.split("'").join("''")` is a replacement.
    split_on = [token for token in glue if all(lacks(token) <= t.known.holds for t in joined.taints) and len(glue) > 1]
    back, gained = lacks(*glue), _neutralised(split_on, glue)
    taints = [
        replace(t, marks=t.marks - {MANY}, view="", known=t.known._replace(holds=t.known.holds - back | gained))
        if t.view == "piece"
        else replace(t, marks=t.marks - {MANY})
        for t in joined.taints
    ]
    return use.machine.noted(Data(tuple(taints), joined.text, joined.truthy and exact), use.site, "joined into text")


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
    start = text_of(value).partition(HOLE)[0]
    taints = arguments_in(value)
    if text is not None and (isinstance(value, Const) or (len(start) >= len(text) and not taints)):
        return Const(start.startswith(text))
    if not taints or arguments_in(prefix):
        return MAYBE
    views = {taint.view for taint in taints}
    if "host" in views:
        return tested(machine, value, site, "host-text", EMPTY, on=False, whole=True)
    if "relative" in views:
        return containment(machine, value, site, separated=True, on=False) if text_of(prefix)[:2] == ".." else MAYBE
    if text == "-":
        return tested(machine, value, site, "dash", frozenset({NO_DASH}), on=False)
    if text and text.startswith("-"):
        return tested(machine, value, site, "deny-list", EMPTY, on=False)
    if text == "/" and not all(ROOTED in taint.marks for taint in taints):
        return is_absolute(machine, value, site)
    if text in ("..", "../"):
        normal = all(NORMALISED in taint.marks for taint in taints)
        return tested(machine, value, site, "deny-list", lacks("..") if normal else EMPTY, on=False)
    if text and "://" in text and not text.endswith("://"):
        fixed = {HOST_FIXED} if _WHOLE_ORIGIN.match(text) else set()
        return tested(machine, value, site, "url-prefix", frozenset({NO_DASH, *fixed}))
    if text is not None and not text.startswith(("/", "%", "~/")) and not any(PATH in taint.marks for taint in taints):
        gives = frozenset({NO_DASH, NOT_ABSOLUTE, *([PROGRAM_FIXED] if text.endswith(" ") else [])})
        return tested(machine, value, site, "prefix", gives) if not any(t.before for t in taints) else MAYBE
    return containment(machine, value, site, separated=ends_in_separator(prefix))


@action("ends-with", pure=True)
def _ends_with(use: Use) -> Value:
    if (text := string_of(use[0])) is not None and (end := string_of(use[1])) is not None:
        return Const(text.endswith(end))
    if not any(taint.view == "host" for taint in arguments_in(use[0])):
        return tested(use.machine, use[0], use.site, "suffix", EMPTY) if arguments_in(use[0]) else MAYBE
    endings = [text_of(each) for each in (use[1].items if isinstance(use[1], Items) else [use[1]])]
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


@action("pattern", pure=True)
def _pattern(use: Use) -> Value | None:
    source = string_of(use[0])
    if source is None:
        return use[0] if isinstance(use[0], Pattern) else UNKNOWN
    return Pattern(source, string_of(use[1]) or "")


def _source_of(value: Value) -> str | None:
    return value.source if isinstance(value, Pattern) else string_of(value)


@action("matches", pure=True)
def _matches(use: Use) -> Value | None:
    """The operands are the pattern, then the text. `value` says where the call anchors it: `start` or `both`."""
    pattern, subject = (use[1], use[0]) if isinstance(use[1], Pattern) else (use[0], use[1])
    if arguments_in(pattern) and not arguments_in(subject):
        pattern, subject = subject, pattern
    machine, site, source = use.machine, use.site, _source_of(pattern)
    if not arguments_in(subject):
        return UNKNOWN if source or is_tool_name(subject) else None
    allowed = patterns.when_matched(source, str(use.summary.value or "")) if source is not None else None
    if any(taint.view in ("host", "address") for taint in arguments_in(subject)):
        fixed = bool(allowed and lacks("/") <= allowed and re.search(r"[a-z]\\\.[a-z]{2,}", source or ""))
        return tested(machine, subject, site, "host-text", frozenset({HOST_FIXED} if fixed else ()), whole=True)
    if source and re.search(r"localhost|\b127\\\.", source) and HOST_FIXED not in (allowed or EMPTY):
        return tested(machine, subject, site, "url-text", allowed or EMPTY, on=len(allowed or EMPTY) > 2)
    if allowed and isinstance(pattern, Pattern) and "m" in pattern.flags:
        allowed = EMPTY
    if source is None or allowed is None:
        return tested(machine, subject, site, "unknown", EMPTY)
    denied = patterns.when_unmatched(source) if use.summary.value is None else EMPTY
    if use.summary.value == "start" and NO_DASH in patterns.when_unmatched("^(?:" + source + ")"):
        denied = frozenset({NO_DASH})
    kind = "allow-list" if len(allowed) > 2 or (not denied and (allowed or source[:1] == "^")) else "deny-list"
    if_true = learn(subject, site, kind, allowed, passed=kind == "allow-list")
    if_false = learn(subject, site, kind, denied, passed=kind == "deny-list")
    groups = Data(_captured(use, subject, source), truthy=True)
    return either([(groups, if_true), (NONE, if_false)])


def _captured(use: Use, subject: Value, source: str) -> tuple[Taint, ...]:
    """A match's groups hold only what the pattern admits."""
    inner = re.findall(r"\((?!\?[:=!])(?:\?P?<\w+>)?((?:\\.|\[[^\]]{0,99}\]|[^()\\\[]){1,200})\)", source[:2000])
    known = Knowledge(patterns.when_matched("|".join(inner) or source, "both") or EMPTY)
    part = use.machine.derived([subject], view=f"part.{use.site.start}")
    return tuple(replace(taint, known=taint.known.plus(known), before="") for taint in part.taints)


@action("replace", pure=True)
def _replace(use: Use) -> Value:
    """The operands are the text, what to find and its replacement. `value` is `regex`, or `first` for JavaScript's."""
    machine, subject, target = use.machine, use[0], use[1]
    source = _source_of(target)
    is_regex = isinstance(target, Pattern) or use.summary.value == "regex"
    everywhere = use.summary.value != "first" or (isinstance(target, Pattern) and "g" in target.flags)
    replacement = use.call(use[2], UNKNOWN, UNKNOWN) if is_callable(use[2]) else use[2]
    new = string_of(replacement)
    if (text := string_of(subject)) is not None and source:
        pattern = patterns.compiled(source) if is_regex else None
        if not is_regex and len(text) * len(text_of(replacement)) < MAX_TEXT * 20:
            pieces = text.split(source, -1 if everywhere else 1)[:2000]
            joined = concatenated([part for piece in pieces for part in (replacement, Const(piece))][1:])
            return machine.noted(joined, use.site, "put into a template")
        if pattern and new is not None and not re.search(r"[$\\]", new) and len(text) * len(new) < MAX_TEXT:
            return Const(pattern.sub(new, text, 0 if everywhere else 1))
    if source is None:
        return machine.derived([subject, replacement])

    caught = patterns.caught_by(source) if is_regex else [each for each in TOKENS if each == source]
    gives = _neutralised(caught, text_of(replacement)) if everywhere else EMPTY
    if is_regex and new == "" and (once := patterns.compiled(source)) and ".." in once.sub("", "a/....//a"):
        gives -= lacks("..")
    if is_regex and source.startswith("^") and new is not None and new[:1] not in ("-", "/"):
        gives |= patterns.when_unmatched(source) & {NO_DASH, NOT_ABSOLUTE} if source[-1] in "+*" else EMPTY
    noted = bool(caught) or ".." in source.replace("\\", "")
    checks = frozenset({Check("replace" if everywhere else "replace-first", use.site, True, gives)} if noted else ())
    added = lacks(*text_of(replacement)) - gives
    taints = [
        replace(
            taint,
            known=Knowledge(
                (taint.known.holds - added if not noted else taint.known.holds) | gives, taint.known.checks | checks
            ),
        )
        for taint in machine.derived([subject]).taints
    ]
    inserted = concatenated([Data(text=text_of(subject).partition(HOLE)[0][:200] + HOLE), replacement])
    return Data((*taints, *taints_of(inserted)), text_of(subject) if isinstance(subject, Data) else HOLE)


def _neutralised(caught: list[str], replacement: str) -> frozenset[str]:
    if replacement.startswith("\\") or replacement == HOLE:
        return escaped(*caught)
    gives = lacks(*(token for token in caught if token not in replacement or replacement in (token * 2, token * 3)))
    # Closing the quote, writing one and opening it again.
    if replacement in ("'\\''", "'\"'\"'", "'\\\\''"):
        gives |= lacks("'")
    return gives | (escaped(*caught) if replacement[:1] == "`" and len(replacement) > 1 else EMPTY)
