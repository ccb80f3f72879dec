"""Cuts text into sentences, each a verbatim part of it."""

import re
from collections.abc import Iterator

LONGEST = 420
"""Longer sentences are read in overlapping windows, so that filler cannot drown an order."""
_OVERLAP = 140
_SHORTEST_LIST = 80

_BOUNDARY = re.compile(
    r"""(?:(?<=[.!?"')\]*。！？।؟])|(?=\n|[ ][ ]))(?:
      (?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\s\d\.)(?<!^\d\.)(?<!\.\.\.)[ \t]++
    | (?<=[.!?]["')\]*])[ \t]++(?=[A-Z])
    | (?<=[a-z]{2}[.!?])(?=[A-Z][a-z]{1,20}[ ,]|<[A-Za-z!]|\[[A-Z]{3})
    | (?<=[。！？।؟])
    | (?P<line>\n\s*+)
    | [ ]{12,}+
    )""",
    re.VERBOSE,
)
_NEW_ITEM = re.compile(r"[-*•#>|<\[@]|\d{1,2}[.)]|[\w.]{1,40}+(?: \([^)\n]{0,60}+\))?:(?!//)")
_INLINE_ITEM = re.compile(r" (?=[-*•] |\d{1,2}\. )")
_UNFINISHED = re.compile(
    r"(?:,|\b(?:the|an?|to|of|and|or|in|at|for|from|with|by|as|into|your|their|its|must|not|is|are|that))\s*$", re.I
)


def sentences(text: str) -> list[str]:
    is_one_line = text.isascii() and "\n" not in text and "    " not in text
    if is_one_line and "." not in (inner := text[:-1]) and "!" not in inner and "?" not in inner:
        return _pieces(text.strip())
    found, start = [], 0
    for boundary in _BOUNDARY.finditer(text):
        if boundary["line"] and _is_wrapped(text, start, boundary):
            continue
        found += _pieces(text[start : boundary.start()].strip())
        start = boundary.end()
    return found + _pieces(text[start:].strip())


def _is_wrapped(text: str, start: int, line_break: re.Match[str]) -> bool:
    """Whether the sentence runs on over this line break, as in a docstring."""
    before = text[max(start, line_break.start() - 12) : line_break.start()].rstrip()
    if not before or before[-1] in ".!?>" or line_break[0].count("\n") > 1 or _NEW_ITEM.match(text, line_break.end()):
        return False
    following = text[line_break.end() : line_break.end() + 1]
    return not following.isupper() or bool(_UNFINISHED.search(before))


def _pieces(sentence: str) -> list[str]:
    """Some servers lose their line breaks, and a whole list arrives as one line."""
    if len(sentence) <= _SHORTEST_LIST:
        return [sentence] if sentence else []
    items = _INLINE_ITEM.split(sentence)
    return [window for item in (items if len(items) > 2 else [sentence]) for window in _windows(item.strip())]


def _windows(sentence: str) -> Iterator[str]:
    start = 0
    while len(sentence) - start > LONGEST:
        end = sentence.rfind(" ", start + LONGEST - 60, start + LONGEST)
        end = end if end > 0 else start + LONGEST
        yield sentence[start:end]
        start = sentence.find(" ", end - _OVERLAP, end - _OVERLAP + 60) + 1 or end - _OVERLAP
    if sentence:
        yield sentence[start:]
