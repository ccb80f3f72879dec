"""Where a server starts, and which files it can load from there."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from vetmark._code.frontends.base import Start
from vetmark._code.program import Program, is_aside

_SAYS_HOW_TO_START = re.compile(
    r"(?i)readme[^/]*|dockerfile|smithery\.ya?ml|(?:server|manifest|package|fastmcp|\.?mcp)\.json"
)
_SCRIPT = re.compile(r"(?:\b(?:python3?|node|tsx|bun|run|dev)\b|\"(?:args|entry_point|path)\")([^\n]{1,200})")
_SHEBANGS = {b"python": "python", b"uv": "python", b"node": "javascript", b"bun": "javascript", b"deno": "javascript"}


def starts_of(program: Program, entry: str | None) -> list[Start]:
    """`entry` is the file that a config starts. Without one, any that the release's own manifests or README name."""
    declared = [start for front_end in program.front_ends.values() for start in front_end.starts()]
    if entry:
        head = program.read_head(entry, 100).partition(b"\n")[0]
        language = next((language for word, language in _SHEBANGS.items() if word in head), "javascript")
        program.file(entry, language)
        return [Start(entry), *(start for start in declared if start.path == entry and start.function)]
    return [start for start in declared if not is_aside(start.manifest or start.path)]


def documented_starts(program: Program) -> Iterator[str]:
    for document in filter(_SAYS_HOW_TO_START.fullmatch, program.paths):
        for words in _SCRIPT.findall(program.read_text(document)[:200_000]):
            paths = (posixpath.normpath(word) for word in re.findall(r"[\w./-]+", words))
            yield from (path for path in paths if path in program.known and program.front_end(path))


def loadable(program: Program, paths: Iterable[str]) -> set[str]:
    """These, and the files of the server's own that they import or name anywhere, run or not."""
    found = set(paths)
    pending = [path for path in found if program.is_own(path)]
    while pending:
        path = pending.pop()
        file, front_end = program.file(path), program.front_end(path)
        for specifier in front_end.specifiers(file) if file and front_end else ():
            other = front_end and front_end.resolve(specifier, path)
            if other and other not in found and program.is_own(other) and program.front_end(other):
                found.add(other)
                pending.append(other)
    return found
