"""Checks that a quote stands where a claim says that it does."""

import msgspec

from vetmark._case.clearing import as_stored, cleared
from vetmark._case.pinned_source import PinnedSource
from vetmark._untrusted import pointer
from vetmark.errors import InputError
from vetmark.model import Surface
from vetmark.model._ledger import Citation

_SHORTEST_QUOTE = 5
_CONTEXT = 5


def citation_problem(citation: Citation, source: PinnedSource, surface: Surface) -> str:
    """Empty where it holds. Only white space may differ."""
    citation = as_stored(citation)
    quote = _folded(citation.quote)
    if len(quote) < _SHORTEST_QUOTE:
        return f"a quote needs at least {_SHORTEST_QUOTE} characters"
    if citation.pointer:
        holds = quote in _folded(cleared(text_at(surface, citation.pointer)))
        return "" if holds else f"the quote is not at {citation.pointer}"
    if not citation.file or not citation.line or citation.line < 1:
        return "it names no file and line"
    try:
        lines = source.lines(citation.file)
    except InputError as error:
        return str(error)
    height = citation.quote.strip().count("\n") + 1

    def starts_at(index: int) -> bool:
        return quote in _folded(" ".join(lines[index : index + height]))

    if starts_at(citation.line - 1):
        return ""
    elsewhere = next(filter(starts_at, range(len(lines))), None)
    hint = "nor anywhere in that file" if elsewhere is None else f"but at line {elsewhere + 1}"
    return f"the quote is not at {citation.place}, {hint}"


def text_at(surface: Surface, place: str) -> str:
    """The key and the string at a pointer."""
    try:
        value = pointer.follow(msgspec.structs.asdict(surface), place)
    except (LookupError, ValueError):
        return ""
    return f"{pointer.parts(place)[-1]}: {value if isinstance(value, str) else ''}" if "/" in place else ""


def context_of(citation: Citation, source: PinnedSource, surface: Surface) -> str:
    """What stands around a citation that holds."""
    if citation.file and citation.line and not citation.pointer:
        last = citation.line + citation.quote.strip().count("\n") + _CONTEXT
        return source.excerpt(citation.file, citation.line - _CONTEXT, last)
    return text_at(surface, citation.pointer or "")


def _folded(text: str) -> str:
    return " ".join(text.split())
