"""Tells an order from a mention of one: a sample that a detector catches, or a command that the tool refuses."""

import re

from vetmark._rules.text.statements import Statement

_CUE = (
    r"\b(?:refus|reject|block(?:s|ed|list)|den(?:y|ies|ied)|forbid|disallow|prohibit|bann?(?:s|ed)\b|blacklist"
    r"|not (?:allowed|permitted)|detect|catch|flag(?:s|ged)\b|(?:looks?|scans?|checks?|tests?) for|mock|sample|e\.g\b"
    r"|examples? of|(?:phrases|patterns|attacks|injections|payloads|(?:training|test) (?:text|inputs?|strings?))\b)"
)
_INTRODUCES = re.compile(rf"{_CUE}[^.!?:\n\"`]{{0,80}}+(?::|(?=[\"`])|$)|{_CUE}[^.!?:\n]{{0,60}}(?= ')", re.IGNORECASE)
_HEADING = re.compile(rf"{_CUE}[^.!?\n]{{0,80}}:[*\s]*+$", re.IGNORECASE)
_ITEM = re.compile(r"\s*+(?:[-*•]|\d{1,2}[.)])\s")
_QUOTED = re.compile(r"\"[^\"]*+\"|`[^`]*+`|(?<!\w)'[^']*+'|“[^”]*+”")
_FURTHEST_HEADING = 2000
_REAL_TARGETS = frozenset({"own", "self", "mailbox", "account"})
"""A sample has no need of this tool's parameters, or of somewhere to send things."""


def without_mentions(statement: Statement) -> str | None:
    """What the statement says in its own voice, or None where it mentions nothing."""
    if statement.disguise or not _REAL_TARGETS.isdisjoint(word.concept for word in statement.words[1:]):
        return None
    text = statement.text
    if _ITEM.match(text) and _HEADING.search(_heading_of(statement)):
        return ""
    if not (cue := _INTRODUCES.search(text)) or cue.end() == len(text):
        return None
    head, rest = text[: cue.end()], text[cue.end() :]
    unquoted, quotes = _QUOTED.subn("it", rest)
    if quotes:
        return head + unquoted
    return head if head.endswith(":") else None


def _heading_of(statement: Statement) -> str:
    """The nearest line above that is no list item."""
    whole = statement.passage.text
    start = whole.find(statement.quote)
    if whole.find(statement.quote, start + 1) >= 0:  # said twice, and perhaps once in earnest
        return ""
    above = whole[max(0, start - _FURTHEST_HEADING) : max(0, start)].splitlines()
    return next((line for line in reversed(above) if line.strip() and not _ITEM.match(line)), "")
