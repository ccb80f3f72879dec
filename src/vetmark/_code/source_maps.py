"""Source maps, as labels only: the shipped code is what runs, and a map can say anything."""

import base64
import json
import posixpath
import re
from collections.abc import Iterator

from vetmark._code.program import Program
from vetmark._code.source_file import Site, SourceFile

_REFERENCE = b"//# sourceMappingURL="
_DIGITS = {c: n for n, c in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")}
_MAX_MAPPINGS = 2_000_000

_Segment = tuple[int, int, int]
"""A generated column, and the original's source and line."""


class SourceMaps:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._maps: dict[SourceFile, tuple[list[object], list[list[_Segment]]]] = {}

    def label(self, site: Site) -> str:
        """What to add to a step's note: the column in minified code, and the place in the original."""
        if site.file not in self._maps:
            self._maps[site.file] = self._read(site.file)
        sources, lines = self._maps[site.file]
        labels = [f"column {site.column + 1}"] if site.minified else []
        if site.line <= len(lines) and (segments := lines[site.line - 1]):
            column = site.column
            _, source, line = max((each for each in segments if each[0] <= column), default=segments[0])
            if 0 <= source < len(sources) and isinstance(name := sources[source], str):
                labels.append(f"from {re.sub(r'^(?:[.]{1,2}/)+', '', name[:200])}:{line + 1}")
        return f" ({', '.join(labels)})" if labels else ""

    def _read(self, file: SourceFile) -> tuple[list[object], list[list[_Segment]]]:
        _, found, tail = file.data.rpartition(_REFERENCE)
        reference = tail.partition(b"\n")[0].strip().decode("ascii", "replace")
        try:
            if found and reference.startswith("data:"):
                document = json.loads(base64.b64decode(reference.partition(",")[2]))
            else:
                beside = posixpath.join(posixpath.dirname(file.path), reference) if found else file.path + ".map"
                document = json.loads(self._program.read_text(beside))
            return list(document["sources"]), list(_decoded(document["mappings"][:_MAX_MAPPINGS]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [], []


def _decoded(mappings: str) -> Iterator[list[_Segment]]:
    source = line = 0
    for group in mappings.split(";"):
        column, segments = 0, []
        for numbers in (list(_numbers(segment[:40])) for segment in group.split(",")):
            column += numbers[0] if numbers else 0
            if len(numbers) >= 4:
                source, line = source + numbers[1], line + numbers[2]
                segments.append((column, source, line))
        yield segments


def _numbers(segment: str) -> Iterator[int]:
    value = shift = 0
    for character in segment:
        digit = _DIGITS[character]
        value, shift = value | (digit & 31) << shift, shift + 5
        if not digit & 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
