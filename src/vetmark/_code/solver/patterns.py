"""What a regular expression in the code lets through. Patterns are parsed, or run by RE2, so none can hang us."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from re import _constants as op  # type: ignore[attr-defined]
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import re2

from vetmark._code.solver.knowledge import HARMLESS, HOST_FIXED, NO_DASH, NOT_ABSOLUTE, TOKENS, lacks

_MAX_PATTERN = 2000
_UNREADABLE = (re.error, RecursionError, OverflowError, ValueError)
_PROBES = frozenset(token for token in (*TOKENS, "-", "a") if len(token) == 1)
_FIXED_HOST = re.compile(r"\^?https?\??:\\?/\\?/(?:\\\.|[\w()|?:-]|\[[\w-]+\][+*]){1,200}\\?/")


def _portable(source: str) -> str:
    source = re.sub(r"\(\?<(?=[A-Za-z_])", "(?P<", source)
    source = re.sub(r"\\p\{\w{1,30}\}", r"\\w", source)
    return source.replace("[^]", r"[\s\S]").replace(r"\z", r"\Z")


@lru_cache(maxsize=2048)
def compiled(source: str, ignore_case: bool = False) -> Any:
    """An RE2 pattern, or None for one that RE2 does not take."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    source = re.sub(r"\\u([0-9a-fA-F]{4})", r"\\x{\1}", _portable(source)).replace(r"\Z", r"\z")
    try:
        return re2.compile(source.replace("\\0", r"\x00"), options) if len(source) <= _MAX_PATTERN else None
    except (re2.error, UnicodeError):
        return None


def caught_by(source: str) -> list[str]:
    """The tokens that the pattern finds wherever they stand."""
    pattern = compiled(source)
    if pattern is None or pattern.search("a") or pattern.search("abc"):
        return []
    found = [token for token in TOKENS if pattern.search(f"a{token}a")]
    if pattern.search("a/../a") and pattern.search("../a") and not pattern.search("a/a"):
        found.append("..")
    return [*found, *(["$"] if pattern.search("a$(a)") and not pattern.search("a(a)") else [])]


@lru_cache(maxsize=2048)
def when_unmatched(source: str) -> frozenset[str]:
    pattern = compiled(source)
    gives = lacks(*caught_by(source))
    if pattern and not pattern.search("a"):
        gives |= {NO_DASH} if pattern.search("-a") and pattern.search("--a") else set()
        gives |= {NOT_ABSOLUTE} if pattern.search("/a") else set()
    return gives


@lru_cache(maxsize=2048)
def when_matched(source: str, anchoring: str) -> frozenset[str] | None:
    """`anchoring` is what the call adds: `start`, `both` or nothing. None for a pattern that cannot be read."""
    try:
        tree = list(_parsed(source))
        starts = anchoring in ("start", "both") or _anchored(tree, 0)
        ends = anchoring == "both" or _anchored(tree, -1)
        gives = _admitted(tree, starts, ends)
    except _UNREADABLE:
        return None
    gives |= {NO_DASH} if starts and "(?!-" in source else set()
    gives |= {HOST_FIXED} if starts and _FIXED_HOST.match(source) else set()
    return gives | lacks("..") if starts and ends and r"(?!.*\.\.)" in source else gives


def _parsed(source: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _parser.parse(_portable(source[:_MAX_PATTERN]), re.VERBOSE if "\n " in source else 0)


def _admitted(tree: list[Any], starts: bool, ends: bool) -> frozenset[str]:
    """What is known of a text whose start, or whose whole, is a match."""
    alphabet, first = _alphabet(tree), _first(tree)[0]
    gives: set[str] = set()
    if starts:
        gives |= {NO_DASH} if "-" not in first else set()
        gives |= {NOT_ABSOLUTE} if "/" not in first else set()
    if starts and ends:
        gives |= lacks(*(token for token in TOKENS if token[0] not in alphabet))
        gives |= lacks("a") if not alphabet & {"a", "_", "\\"} else set()
        gives |= lacks("..") if not _may_double_dot(tree) else set()
        gives |= {HARMLESS} if not alphabet - {"a"} else set()
    return frozenset(gives)


@lru_cache(maxsize=2048)
def in_groups(source: str) -> tuple[tuple[str, frozenset[str]], ...]:
    """What each group of a match can hold, by its number and by its name."""
    try:
        parsed = _parsed(source)
        names = {number: name for name, number in parsed.state.groupdict.items()}
        groups = [(number, _admitted(tree, True, True)) for number, tree in _groups(list(parsed))]
    except _UNREADABLE:
        return ()
    return tuple((str(key), gives) for number, gives in groups for key in (number, names.get(number)) if key and gives)


def _groups(tree: list[Any]) -> Iterator[tuple[int, list[Any]]]:
    for kind, detail in tree:
        if kind is op.SUBPATTERN and detail[0]:
            yield detail[0], list(detail[3])
        for inner in _inner(kind, detail) or ():
            yield from _groups(inner)


def _anchored(tree: list[Any], end: int) -> bool:
    if not tree:
        return False
    kind, detail = tree[end]
    if kind is op.AT:
        return detail in ((op.AT_END, op.AT_END_STRING) if end else (op.AT_BEGINNING, op.AT_BEGINNING_STRING))
    if kind is op.BRANCH:
        return all(_anchored(list(branch), end) for branch in detail[1])
    return kind is op.SUBPATTERN and _anchored(list(detail[3]), end)


def _inner(kind: Any, detail: Any) -> list[list[Any]] | None:
    if kind is op.BRANCH:
        return [list(branch) for branch in detail[1]]
    if kind is op.SUBPATTERN:
        return [list(detail[3])]
    return [list(detail[2])] if kind in (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT) else None


def _alphabet(tree: list[Any]) -> set[str]:
    found: set[str] = set()
    for kind, detail in tree:
        inner = _inner(kind, detail)
        found |= _characters(kind, detail) if inner is None else set().union(*map(_alphabet, inner))
    return found


def _first(tree: list[Any], direction: int = 1) -> tuple[set[str], bool]:
    """The characters that a match can start (or end) with, and whether it can be empty."""
    found: set[str] = set()
    for kind, detail in tree[::direction]:
        inner = _inner(kind, detail)
        if inner is None:
            if kind in (op.AT, op.ASSERT, op.ASSERT_NOT):
                continue
            return found | _characters(kind, detail), False
        starts = [_first(each, direction) for each in inner]
        found = found.union(*(characters for characters, _ in starts))
        optional = kind not in (op.BRANCH, op.SUBPATTERN) and detail[0] == 0
        if not optional and not any(empty for _, empty in starts):
            return found, False
    return found, True


def _may_double_dot(tree: list[Any]) -> bool:
    after_dot = False
    for item in tree:
        (first, empty), inner = _first([item]), _inner(*item)
        ends_in_dot = "." in _first([item], -1)[0]
        repeats = item[0] not in (op.BRANCH, op.SUBPATTERN) and inner is not None and item[1][1] > 1
        if ("." in first and (after_dot or (repeats and ends_in_dot))) or any(map(_may_double_dot, inner or ())):
            return True
        after_dot = ends_in_dot or (after_dot and empty)
    return False


def _characters(kind: Any, detail: Any) -> set[str]:
    if kind in (op.AT, op.ASSERT, op.ASSERT_NOT):
        return set()
    if kind is op.LITERAL:
        return {chr(detail)} & _PROBES
    if kind is op.NOT_LITERAL:
        return set(_PROBES - {chr(detail)})
    if kind is op.RANGE:
        return {probe for probe in _PROBES if detail[0] <= ord(probe) <= detail[1]}
    if kind is op.CATEGORY:
        name = str(detail)
        members = {"a", "_"} if "WORD" in name else {" ", "\n"} if "SPACE" in name else set()
        return set(_PROBES - members) if "NOT" in name else members
    if kind is op.IN:
        members = set().union(*(_characters(*each) for each in detail if each[0] is not op.NEGATE))
        return set(_PROBES - members) if detail and detail[0][0] is op.NEGATE else members
    return set(_PROBES)
