"""Actions that convert, split and join text."""

import inspect
import textwrap
from collections.abc import Callable

from msgspec.structs import replace

from vetmark._code.actions.patterns import neutralised
from vetmark._code.solver.checks import (
    EMPTY,
    arguments_in,
    restrict,
)
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.joins import any_of, concatenated, known_of, text_of
from vetmark._code.solver.knowledge import (
    NO_DASH,
    NOT_ABSOLUTE,
    TOKENS,
    Knowledge,
    after_decoding,
    escaped,
    lacks,
    safe_for,
)
from vetmark._code.solver.members import find_member
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    CONTENT,
    DECODED,
    HOLE,
    INSPECTED,
    MANY,
    NONE,
    UNKNOWN,
    Const,
    Data,
    External,
    Items,
    Pattern,
    Record,
    Taint,
    Value,
    is_none,
    string_of,
    taints_of,
)

_MAX_JOINED = 400
_MAX_GROUPS = 16
_ENCODINGS = ("base64", "base64url", "hex")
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


@action("same")
def _same(use: Use) -> Value:
    return use[0]


@action("same-or-none")
def _same_or_none(use: Use) -> Value:
    return any_of([use[0], NONE])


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
    if isinstance(value, Record) and value.of and (shown := find_member(use.machine, value, "__str__", use.site)):
        return use.call(shown)
    if CONTENT in use.summary.marks and string_of(use[1]) in _ENCODINGS:
        return use.then("decode", value)
    taints = use.machine.derived([value], *use.summary.marks).taints
    if CONTENT not in use.summary.marks and any(CONTENT in taint.marks for taint in taints):
        encoded = string_of(use[1]) in _ENCODINGS
        safe = Knowledge(safe_for("shell", "query", "path", "quotes") | {NO_DASH} if encoded else EMPTY)
        taints = tuple(replace(t, marks=t.marks - {CONTENT}, known=t.known.plus(safe)) for t in taints)
    if use.summary.value in ("lstrip", "strip") and (characters := string_of(use[1])):
        gives = frozenset(atom for each, atom in (("-", NO_DASH), ("/", NOT_ABSOLUTE)) if each in characters)
        taints = tuple(replace(taint, known=taint.known.plus(Knowledge(gives))) for taint in taints)
    return Data(taints, fold(text_of(value)), isinstance(value, Data) and value.truthy)


@action("character")
def _character(use: Use) -> Value:
    code = use[0].value if isinstance(use[0], Const) else None
    return Const(chr(code)) if isinstance(code, int) and 0 < code < 128 else UNKNOWN


@action("derive")
def _derive(use: Use) -> Value:
    return use.machine.derived(use.operands, *use.summary.marks)


@action("decode")
def _decode(use: Use) -> Value:
    """Decoding brings back the characters that were encoded."""
    if isinstance(use[0], Const):
        return use[0]

    def decoded(taint: Taint) -> Taint:
        # What is known of a part is kept under its view, and does not hold of what that part decodes to.
        is_other = taint.view.startswith("part.") and "lacks:%" not in known_of(taint, use.machine.facts).holds
        view = f"part.{use.site.start}" if is_other else taint.view
        return replace(taint, view=view, known=after_decoding(taint.known._replace(holds=EMPTY)))

    return Data(tuple(map(decoded, use.machine.derived([use[0]], DECODED, *use.summary.marks).taints)))


@action("quote", pure=True)
def _quote(use: Use) -> Value:
    """JSON or `repr`: a string literal in double quotes, which is no quoting for a shell."""
    if isinstance(use[0], Const):
        return Const(f'"{use[0].value}"')
    known = Knowledge(escaped('"', "\\", "\n"))
    taints = [replace(t, known=t.known.plus(known), before='"') for t in use.machine.derived([use[0]]).taints]
    return Data(tuple(taints), f'"{HOLE}"', True)


def _view_of_part(use: Use) -> str:
    """A part of the first word, such as a program's base name, says as much of the program as that word."""
    return "first" if {taint.view for taint in taints_of(use[0])} == {"first"} else f"part.{use.site.start}"


@action("part", pure=True)
def _part(use: Use) -> Value:
    view = str(use.summary.value or _view_of_part(use))
    part = use.machine.derived([use[0]], *use.summary.marks, view=view)
    return Data(tuple(replace(taint, before="") for taint in part.taints)) if part.taints else UNKNOWN


def _last_part(use: Use, after: str, lacking: str) -> Value:
    view, known = "ending" if after == "." else _view_of_part(use), Knowledge(lacks(lacking))
    taints = use.machine.derived([use[0]], view=view).taints
    return Data(tuple(replace(each, before="", known=each.known.plus(known)) for each in taints))


@action("split-ending", pure=True)
def _split_ending(use: Use) -> Value:
    """The rest of a path, and its ending. With `value = "ending"`, only that."""
    ending = _last_part(use, ".", "/")
    return ending if use.summary.value else use.items([use.machine.derived([use[0]]), ending], True)


@action("split-path", pure=True)
def _split_path(use: Use) -> Value:
    return use.items([use.machine.derived([use[0]], view=f"part.{use.site.start}.0"), _last_part(use, "/", "/")], True)


@action("group", pure=True)
def _group(use: Use) -> Value:
    """A test of one group of a match says nothing of another."""
    if not isinstance(use[0], Data) or not isinstance(use[1], Const) or use.operands[2:]:
        return use[0]
    return Data(tuple(replace(t, view=f"{t.view}.{use[1].value}") for t in use[0].taints), use[0].text, use[0].truthy)


@action("groups", pure=True)
def _groups(use: Use) -> Value:
    """All of a match's, whose number is not known here."""
    if not isinstance(use[0], Data) or not use[0].taints:
        return use[0]
    return use.items([use.then("group", use[0], Const(number)) for number in range(1, _MAX_GROUPS)], True)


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
    """`value` is `from-end` where a count of splits starts there, and `once` where the separator is given too."""
    value, separator = use[0], string_of(use[1])
    if (text := string_of(value)) is not None and not isinstance(use[1], Pattern):
        return use.items([Const(piece) for piece in text.split(separator or None)[:500]], True)
    machine = use.machine
    words = text_of(value).partition(HOLE)[0].split(separator or None)[:-1] if text_of(value)[0:1] != HOLE else []
    if not separator and (start := text_of(value).partition(HOLE)[0]).endswith(" "):
        words = start.split()
    everywhere = len(use.operands) < 3 and use.summary.value != "once"
    known = Knowledge(lacks(separator) if separator and separator in TOKENS and everywhere else EMPTY)
    pieces = [
        replace(taint, view=taint.view or "piece", before="", known=taint.known.plus(known))
        for taint in machine.derived([value], MANY).taints
    ]
    rest = machine.noted(Data(tuple(pieces)), use.site, "split into words")
    if use.summary.value == "from-end" and separator and separator in TOKENS and use.operands[2:]:
        return use.items([rest, _last_part(use, separator, separator)], text_of(use[2]) == "1")
    if use.summary.value == "once" and separator and separator in TOKENS and not words:
        first = Data(tuple(replace(t, view="first", known=t.known.plus(Knowledge(lacks(separator)))) for t in pieces))
        return use.items([first, use[1], machine.derived([rest], view="part.2")], True)
    return use.items([*map(Const, words[:50]), rest])


@action("join")
def _join(use: Use) -> Value:
    """The operands are the items, then the separator."""
    items, exact = spread_items(use.machine, use[0])
    separator = Const(",") if is_none(use[1]) else use[1]
    parts = [part for item in items[:_MAX_JOINED] for part in (separator, item)][1:]
    # What set-up adds to a list on some paths only is still all that the list can hold.
    is_all = exact or all(isinstance(item, Const) for item in items) or not use.machine.entry_time
    joined = concatenated(parts if is_all and len(items) <= _MAX_JOINED else [*parts, UNKNOWN])
    if not isinstance(joined, Data):
        return use.machine.noted(joined, use.site, "joined into text")
    glue = text_of(separator)
    # `text.split("'").join("''")` is a replacement.
    split_on = [token for token in glue if all(lacks(token) <= t.known.holds for t in joined.taints) and len(glue) > 1]
    back, gained = lacks(*glue), neutralised(split_on, glue)
    taints = [
        replace(t, marks=t.marks - {MANY}, view="", known=t.known._replace(holds=t.known.holds - back | gained))
        if t.view == "piece"
        else replace(t, marks=t.marks - {MANY})
        for t in joined.taints
    ]
    return use.machine.noted(Data(tuple(taints), joined.text, joined.truthy and exact), use.site, "joined into text")
