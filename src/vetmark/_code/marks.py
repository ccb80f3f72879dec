"""The cheap first pass: the places in a file where it may call something that a query asks about."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from vetmark._code.library import Library, library_of
from vetmark._code.model_format import CallModel
from vetmark._code.solver.machine import LARGE_FILE_BYTES
from vetmark._code.source_file import SourceFile, pattern

Wanted = Callable[[str, CallModel], bool]
"""Picks among the models' entries, each with one pattern that it spells."""

_EVERYDAY = re.compile(
    rb"(?i)get|put|delete|head|options|write|end|send|run|call|open|read|load|request|stream|start|serve|new|parse"
    rb"|connect|from|copy|config|create|resolve|download|validate|json|body|form|push|do|command|x|sync|async|bundle"
    rb"|extend|extract|verify|decode|bytes|metadata|update|lookup|constructor|promise|patch|image"
)
_HOLDERS = rb"client|session|http|api|sock|conn|instance|server|app|mcp|\b(?:req|ws|srv)\b|Buffer"
"""What an object is usually called whose everyday methods matter. One of another name is found from its sources."""
_OWNER = re.compile(rb"([\w$]{1,40}(?:\.default|\([^()]{0,60}\))?)\s{0,40}(?:\?\.|\.|::)\Z")
_CALLED = re.compile(rb"\)\(|\s{0,9}[(<`{]")
_PASSED = re.compile(rb"""\s{0,9}(?:[;,)}\]:]|\.(?:call|apply|bind|constructor)\b|\?\.|as )|\n|["']\]|\Z""")


@lru_cache(64)
def _words(library: Library, wanted: Wanted) -> dict[bytes, set[bytes]]:
    """The last word of each name, with the first words that lead to it. An empty one where any may."""
    leads: dict[bytes, set[bytes]] = defaultdict(set)
    for name, entry in library.entries:
        if wanted(name, entry) and (words := re.findall(rb"\w+", name.encode())):
            leads[words[-1]].add(b"" if name.startswith(("value.", "*")) else words[0])
    return leads


def holds(marks: Sequence[int], start: int, end: int) -> bool:
    position = bisect_left(marks, start)
    return position < len(marks) and marks[position] < end


def imports(file: SourceFile, library: bytes) -> bool:
    name = library.decode()
    spelled = rf"""["'](node:|@|github.com/)?{name}["'/-]|import [\w, .]*\b{name}\b|from {name}\b|\b{name}::"""
    return library in file.data and bool(pattern(spelled).search(file.data))


def marks_in(file: SourceFile, wanted: Wanted, anywhere: Callable[[bytes], bool] = bool) -> list[int]:
    """`anywhere` says whether any file of the release imports a library."""
    words, data = _words(library_of(file.language), wanted), file.data

    @cache
    def is_imported(word: bytes) -> bool:
        return any(lead and imports(file, lead) for lead in words[word])

    def counts(word: bytes, start: int) -> bool:
        leads, called = words[word], _CALLED.match(data, start + len(word))
        everyday = _EVERYDAY.fullmatch(word)
        if not called and (everyday or not _PASSED.match(data, start + len(word))):
            return False
        is_member = data[start - 1 : start] in (b".", b":")
        if not everyday and ((word in leads and not is_member) or is_imported(word)):
            return True
        owner = _OWNER.search(data, max(0, start - 100), start) if is_member else None
        if owner and any(lead and re.search(rb"(?:\b|_)%s(?![a-z])" % lead, owner[1]) for lead in leads):
            return True
        if not everyday:
            # Patterns have an `exec` too.
            return bool(called) and word != b"exec" and any(not lead or anywhere(lead) for lead in leads)
        if len(data) > LARGE_FILE_BYTES or word == b"async":
            # A bundle imports nearly everything.
            return False
        if owner:
            return bool(re.search(_HOLDERS, owner[1], re.I)) and (b"" in leads or is_imported(word))
        return not is_member and is_imported(word)

    found = pattern(rf"\b(?:{b'|'.join(words).decode()})\b").finditer(data) if words else ()
    return [match.start() for match in found if counts(match[0], match.start())]
