"""Reads a list of targets, one a line, or in the `target` column of a CSV."""

import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path

from vetmark._untrusted.tables import find_header

_COMMENT = re.compile(r"(?:^|\s)#(?:\s|$)|^#")
# As a spreadsheet, or Windows' "Copy as path", leaves it.
_QUOTED = re.compile(r"""(["'])(.*?)\1(?:$|\s+#)""")
_HAS_SCHEME = re.compile(r"(?i)(?:npm|pypi|oci|docker|podman):|git\+|[a-z][a-z0-9+]+://|~")
_LINE_END = re.compile(r"\r\n?|\n")


def listed_targets(text: str, folder: Path) -> Iterator[tuple[int, str]]:
    """Each with its line. A relative path starts from the working folder or, failing that, from the list's."""
    for number, line in enumerate(_lines(text), 1):
        target = line.replace("\ufeff", "").strip()
        if quoted := _QUOTED.match(target):
            target = quoted[2].strip()
        elif not (os.path.exists(target) or os.path.exists(folder / target)):
            target = _COMMENT.split(target, 1)[0].strip()
        if not target:
            continue
        is_beside_list = not (_HAS_SCHEME.match(target) or os.path.exists(target)) and os.path.exists(folder / target)
        yield number, str(folder / target) if is_beside_list else target


def _lines(text: str) -> Iterator[str]:
    lines = _LINE_END.split(text)
    if not (header := find_header(lines, "target")):
        yield from lines
        return
    above, delimiter, names = header
    yield from [""] * (above + 1)
    for line in lines[above + 1 :]:
        try:
            yield "".join(next(csv.reader([line], delimiter=delimiter))[names.index("target") :][:1])
        except csv.Error:
            yield line
