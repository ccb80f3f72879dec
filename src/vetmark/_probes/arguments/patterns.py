"""Makes a string that a schema's pattern accepts. The pattern is hostile: only RE2 ever runs it."""

import re
import warnings
from importlib import import_module
from typing import Any

import re2

_LONGEST_PATTERN = 1000
_LONGEST_TEXT = 1000
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
_PREFERRED = "a1A_-. /:@"
_QUIET = re2.Options()
_QUIET.log_errors = False


def accepts(pattern: str, text: str) -> bool:
    """True too where RE2 cannot read the pattern."""
    try:
        return re2.search(pattern[:_LONGEST_PATTERN], text, _QUIET) is not None
    except (re2.error, UnicodeError):
        return True


def example_of(pattern: str, least: int = 0) -> str | None:
    """`least` is the length to aim for, where the pattern leaves it open."""
    python_form = re.sub(r"\(\?<(?=\w)", "(?P<", re.sub(r"\\p\{\w+\}", "a", pattern[:_LONGEST_PATTERN]))
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = import_module("re._parser").parse(python_form)
        shortest = _spelled(parsed, 1)
        return shortest if len(shortest) >= least else _spelled(parsed, least - len(shortest) + 1)
    except (re.error, RecursionError, OverflowError, ValueError):
        return None


def _spelled(nodes: Any, repeats: int) -> str:
    return "".join(_node(str(operation), operand, repeats) for operation, operand in nodes)[:_LONGEST_TEXT]


def _node(operation: str, operand: Any, repeats: int) -> str:
    match operation:
        case "LITERAL":
            return chr(operand)
        case "ANY" | "NOT_LITERAL":
            return "b" if operand == ord("a") else "a"
        case "IN":
            return _member(operand)
        case "BRANCH":
            return _spelled(operand[1][0], repeats)
        case "SUBPATTERN":
            return _spelled(operand[3], repeats)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = operand
            times = 0 if (least, most) == (0, 1) else min(max(least, repeats), most, _LONGEST_TEXT)
            return _spelled(inner, 1) * int(times)
    return ""


def _member(members: list[tuple[Any, Any]]) -> str:
    def holds(character: str) -> bool:
        return any(
            (str(kind) == "LITERAL" and ord(character) == value)
            or (str(kind) == "RANGE" and value[0] <= ord(character) <= value[1])
            or (str(kind) == "CATEGORY" and re.match(_CATEGORIES[str(value).removeprefix("CATEGORY_")], character))
            for kind, value in members
        )

    negated = str(members[0][0]) == "NEGATE"
    named = [chr(value if isinstance(value, int) else value[0]) for kind, value in members if value is not None]
    return next((each for each in (*_PREFERRED, *named) if holds(each) != negated), "a")
