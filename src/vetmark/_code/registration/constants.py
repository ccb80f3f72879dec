"""Works out, during set-up, what code makes of constant text, as names and descriptions are often computed."""

import json
import keyword
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from vetmark._code.registration.forms import Context, form
from vetmark._code.solver import patterns
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import MAX_TEXT, concatenated, text_of
from vetmark._code.solver.knowledge import MACHINE, Origin
from vetmark._code.solver.literals import NotConstant, literal_of
from vetmark._code.solver.values import (
    UNKNOWN,
    Const,
    Data,
    External,
    Items,
    Pattern,
    Value,
    is_callable,
    is_none,
    options_of,
    string_of,
)

_MAX_PIECES = 2000
_SHORT_PATTERN = 50
_LETTERS_IN_A_FORMAT = 24
_GROUP = re.compile(r"[$\\](\d)|\$&")
_METHODS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(str, name)
        for name in (
            *("capitalize", "removeprefix", "removesuffix", "split", "rsplit", "splitlines", "partition"),
            *("rpartition", "endswith", "find", "rfind", "isdigit", "isalnum", "isalpha", "isupper", "islower"),
        )
    },
    "endsWith": str.endswith,
    "indexOf": str.find,
    "lastIndexOf": str.rfind,
    "trimStart": str.lstrip,
    "trimEnd": str.rstrip,
    "charAt": lambda text, position: text[position : position + 1],
    "at": lambda text, position: text[position],
    "repeat": lambda text, times: text * min(times, MAX_TEXT // (len(text) + 1)),
    "toLocaleString": lambda number, *_: f"{number:,}",
    "toString": lambda number: str(number) if type(number) is int else None,
    "basename": lambda path, ending="": posixpath.basename(path).removesuffix(ending),
    "extname": lambda path: posixpath.splitext(path)[1],
    "splitext": posixpath.splitext,
    "len": len,
    "iskeyword": keyword.iskeyword,
}


def machine_made(context: Context) -> Data:
    return context.machine.source(Origin(MACHINE), context.invocation.site, "")


@form("constant-method", "set-up")
def _constant_method(context: Context) -> Value | None:
    invocation = context.invocation
    operands = [
        context[position] for position in range(len(invocation.arguments) + invocation.name.startswith("value."))
    ]
    constants = [each.value for each in operands if isinstance(each, Const)]
    if len(constants) < len(operands) or invocation.keywords:
        return machine_made(context) if context.method in ("len", "toLocaleString") and not _counts(context) else None
    try:
        is_javascript = context.method == "split" and invocation.site.file.language == "javascript"
        result = (_split if is_javascript else _METHODS[context.method])(*constants)
    except (TypeError, ValueError, LookupError, AttributeError):
        return None
    if isinstance(result, list | tuple):
        return context.items(result) if len(result) <= _MAX_PIECES else None
    return None if result is None else Const(result)


def _split(text: Any, separator: Any, limit: Any = None) -> list[str]:
    return list(text.split(separator) if separator else text)[:limit]


def _counts(context: Context) -> bool:
    """The summary of a list's length says whether it is empty, which tests rely on."""
    return isinstance(context[0], Items)


@form("constant-replace", "set-up")
def _constant_replace(context: Context) -> Value | None:
    """`text.replace(pattern, by)` and `re.sub(pattern, by, text)`, where `by` names groups or is a function."""
    subject, target, by = (context[each] for each in ((2, 0, 1) if context.method == "sub" else (0, 1, 2)))
    source = target.source if isinstance(target, Pattern) else string_of(target) if context.method == "sub" else None
    flags = target.flags if isinstance(target, Pattern) and context.method == "replace" else "g"
    text, template = string_of(subject), string_of(by)
    prefix = "(?m)" if "m" in flags else ""
    pattern = patterns.compiled(prefix + source, "i" in flags) if source and text is not None else None
    if (
        source
        and not pattern
        and len(source) <= _SHORT_PATTERN
        and not set(source) & set("*+{")
        and len(text or "") < 200
    ):
        # RE2 has no look-around, by which names are split into words. With no repeat, little can be retried.
        with suppress(re.error):
            pattern = re.compile(source)
    if not pattern or text is None or not (template is not None or (is_callable(by) and context.method != "sub")):
        return None
    parts: list[Value] = []
    position = 0
    for match in pattern.finditer(text):
        groups = [match[0], *(each or "" for each in match.groups())]
        parts += [Const(text[position : match.start()]), _replacement(context, by, groups)]
        position = match.end()
        if len(parts) > _MAX_PIECES:
            return None
        if "g" not in flags:
            break
    return concatenated([*parts, Const(text[position:])])


@form("constant-matches", "set-up")
def _constant_matches(context: Context) -> Value | None:
    """`findall`, by which a template's placeholders become parameters. Beyond ASCII, RE2's classes are not Python's."""
    source, text = string_of(context[0]), string_of(context[1])
    has_flags = bool(context.invocation.keywords) or not is_none(context[2])
    pattern = patterns.compiled(source, False) if source and not has_flags else None
    if not pattern or text is None or not text.isascii() or pattern.groups > 1:
        return None
    found = [match[pattern.groups] or "" for match in islice(pattern.finditer(text), _MAX_PIECES + 1)]
    return context.items(found) if len(found) <= _MAX_PIECES else None


def _replacement(context: Context, by: Value, groups: list[str]) -> Value:
    if (template := string_of(by)) is None:
        return context.machine.call(by, Invocation(context.invocation.site, list(map(Const, groups))))
    return Const(_GROUP.sub(lambda named: "".join(groups[int(named[1] or 0) :][:1]), template[:200]) + template[200:])


@form("number", "set-up")
def _number(context: Context) -> Value | None:
    def convert(value: Value) -> Value:
        spelled = str(value.value) if isinstance(value, Const) else ""
        exact = spelled.isascii() and spelled.isdigit() and len(spelled) < 12 and len(context.invocation.arguments) < 3
        return Const(int(spelled)) if exact else machine_made(context)

    return over_options(context.machine, context[0], convert)


@form("machine-made", "set-up")
def _machine_made(context: Context) -> Value | None:
    call = context.invocation
    if _is_given_prose(call):
        return UNKNOWN
    taints = machine_made(context).taints
    return External(call.name + "()", call.callee, taints, call.arguments, dict(call.keywords), call.site)


def passes_for_machine_made(call: Invocation) -> bool:
    """A method of a date or the like that is given the author's text, as a format is, gives that text back."""
    taints = call.callee.taints if call.callee else ()
    return any(each.origin.kind == MACHINE for each in taints) and _is_given_prose(call)


def _is_given_prose(call: Invocation) -> bool:
    given = (option for each in (*call.arguments, *call.keywords.values()) for option in options_of(each))
    parts = (part for each in given for part in (each.items if isinstance(each, Items) else [each]))
    return any(sum(map(str.isalpha, text_of(each))) > _LETTERS_IN_A_FORMAT for each in parts)


@form("template-tag", "set-up")
def _template_tag(context: Context) -> Value | None:
    """A tag that only changes a template's indentation."""
    if not isinstance(context[0], Items):
        return context[0]
    texts, values = spread_items(context.machine, context[0])[0], [*context.invocation.arguments[1:], Const("")]
    return concatenated([part for pair in zip(texts, values, strict=False) for part in pair])


@form("serialise", "set-up")
def _serialise(context: Context) -> Value | None:
    """JSON of what is made only of constants, as an example in a description is."""
    call, is_python = context.invocation, context.invocation.site.file.language == "python"
    indent = call.keywords.get("indent", context[2])
    width = min(indent.value, 10) if isinstance(indent, Const) and type(indent.value) is int else None
    try:
        literal = literal_of(context.machine, call.first("arg[0]") or call.receiver or UNKNOWN)
    except NotConstant:
        return None
    tight = None if is_python or width else (",", ":")
    return Const(json.dumps(literal, indent=width, separators=tight, ensure_ascii=False))
