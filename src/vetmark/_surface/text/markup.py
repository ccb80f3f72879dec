"""Picks the prose out of a web page, whose scripts and styles can run to megabytes."""

import re
from collections.abc import Iterator

_PAGE = re.compile(r"\s{0,200}<(?:!doctype|html|head|body|script|meta)\b", re.IGNORECASE)
_CODE_START = re.compile(r"<(script|style)\b", re.IGNORECASE | re.ASCII)
_CODE_END = {tag: re.compile(f"</{tag}", re.IGNORECASE) for tag in ("script", "style")}
# A script talks to the model through its string literals: six words in a row, with none of code's punctuation.
_PROSE = re.compile(r"(?<![^\"'`])(?:[^\s\"`;={}<>]{1,80}+ ){5,}+[^\s\"`;={}<>]{0,80}+")


def is_page(text: str) -> bool:
    return bool(_PAGE.match(text))


def prose_of_page(page: str) -> Iterator[str]:
    """Verbatim parts: all markup and comments, and the sentences within scripts and styles."""
    position = 0
    while opening := _CODE_START.search(page, position):
        yield page[position : opening.start()]
        closing = _CODE_END[opening[1].lower()].search(page, opening.end())
        position = closing.end() if closing else len(page)
        yield from (run[0] for run in _PROSE.finditer(page, opening.end(), position))
    yield page[position:]
