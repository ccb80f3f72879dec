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
)


@cache
def _words(library: Library, wanted: Wanted) -> dict[bytes, set[bytes]]:
    """The last word of each name. An everyday word counts only in a file that holds a first word that leads to it."""
    leads: dict[bytes, set[bytes]] = defaultdict(set)
    for name, entry in library.entries:
        if wanted(name, entry) and (words := re.findall(r"\w+", name)):
            plain = not _EVERYDAY.fullmatch(words[-1]) or words[0] == "value"
            leads[words[-1].encode()].add(b"" if plain else words[0].encode())
    return leads


def marks_in(file: SourceFile, wanted: Wanted) -> list[int]:
    words = _words(library_of(file.language), wanted)
    present = cache(file.data.__contains__)
    found = pattern(rf"\b(?:{b'|'.join(words).decode()})\b").finditer(file.data) if words else ()
    return [match.start() for match in found if any(map(present, words[match[0]]))]
