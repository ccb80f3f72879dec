"""The cheap first pass: the places in a file where it may call something that a query asks about."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from vetmark._code.library import Entry, Library, library_of
from vetmark._code.source_file import SourceFile, pattern

Wanted = Callable[[str, Entry], bool]
"""Picks among the models' entries, each with one pattern that it spells."""
_EVERYDAY = re.compile(
    r"(?i)get|put|delete|head|options|write|end|send|run|call|open|read|load|request|stream|start|serve|new|parse"
    r"|connect|from|copy|config"
    r"|create|resolve|download|validate|json|body|form|push|do|command|x|sync|bundle|extend|extract|verify|decode|bytes"
)


@cache
def _words(library: Library, wanted: Wanted) -> dict[bytes, set[bytes]]:
    """The last word of each name, with the first words that lead to it. An empty one where any may."""
    leads: dict[bytes, set[bytes]] = defaultdict(set)
    for name, entry in library.entries:
        if wanted(name, entry) and (words := re.findall(r"\w+", name)):
            leads[words[-1].encode()].add(b"" if words[0] == "value" else words[0].encode())
    return leads


def marks_in(file: SourceFile, wanted: Wanted, anywhere: Callable[[bytes], bool] = bool) -> list[int]:
    """`anywhere` says whether a library is named in the release. An everyday word needs it named in this very file."""
    words = _words(library_of(file.language), wanted)

    @cache
    def counts(word: bytes) -> bool:
        everyday = _EVERYDAY.fullmatch(word.decode())
        return any(lead in file.data or (not everyday and anywhere(lead)) for lead in words[word])

    found = pattern(rf"\b(?:{b'|'.join(words).decode()})\b").finditer(file.data) if words else ()
    return [match.start() for match in found if counts(match[0])]
