"""Where a server starts, and which files it can load from there."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from vetmark._code.frontends.base import Start
from vetmark._code.program import Program, is_aside
from vetmark._code.source_file import SourceFile, pattern

_SAYS_HOW_TO_START = re.compile(r"(?i)readme[^/]*|dockerfile|smithery\.ya?ml|(?:server|manifest|fastmcp|\.?mcp)\.json")
_SCRIPT = re.compile(r"(?:\b(?:python3?|node|tsx|bun|run|dev)\b|\"(?:args|entry_point|path)\")([^\n]{1,200})")
_MODULE = re.compile(r"\b\w{1,80}(?:\.\w{1,80}){1,6}")
"""As `python -m` takes one."""
_LOADS_BY_NAME = (
    r"""\b(?:import|require)\((?:[^"'`)\s]|`[^`]*\$\{|["'][^"']*["']\s*\+)"""
    r"""|\b(?:import_module|__import__)\(\s*(?:[^"'\s]|["'][^"']*["']\s*[+%.])"""
    r"|\b(?:iter_modules|walk_packages|spec_from_file_location|entry_points|run_path|FileSystemProvider)\("
)
_MAKES_SERVER = r"\b(?:FastMCP|M[cC][pP]Server|Server)\("
_VENDORED = re.compile(r"(^|/)(_?vendor(ed)?|third[_-]party)/")
_BUILT_FOLDERS = ("dist", "build", "lib", "out")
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
        for name in dict.fromkeys(_MODULE.findall(program.read_text(document)[:200_000])):
            paths = (f"{folder}{name.replace('.', '/')}.py" for folder in ("", "src/"))
            yield from (path for path in paths if path in program.known and "__main__" in program.read_text(path))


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


def by_computed_names(program: Program, reach: set[str], has_server: bool) -> set[str]:
    """Where a file imports by a name that it computes: those that lie with it, but for other servers."""
    files = filter(None, map(program.file, filter(program.is_own, reach)))
    kinds = {_kind_of(file.path) for file in files if pattern(_LOADS_BY_NAME).search(file.data)}
    others = (program.file(path) for path in program.code_paths if _kind_of(path) in kinds and not is_aside(path))
    return {file.path for file in others if file and not (has_server and pattern(_MAKES_SERVER).search(file.data))}


def not_run(
    program: Program,
    loaded: Collection[str],
    wanted: Callable[[SourceFile], object],
    among: Iterable[str] | None = None,
) -> list[str]:
    """Files that set-up has not run, less the twins of those that it has."""
    paths = [path for path in program.code_paths if not is_aside(path)] if among is None else sorted(among)
    seen, chosen = set(map(_twin_key, loaded)), []
    for path in sorted(paths, key=lambda path: (path.partition("/")[0] not in _BUILT_FOLDERS, path.endswith(".cjs"))):
        if _twin_key(path) not in seen and (file := program.file(path)) and wanted(file):
            seen.add(_twin_key(path))
            chosen.append(path)
    return chosen


def is_vendored(path: str) -> bool:
    return bool(_VENDORED.search(path))


def _kind_of(path: str) -> tuple[str, str]:
    return path.partition("/")[0] if "/" in path else "", posixpath.splitext(path)[1]


def _twin_key(path: str) -> str:
    """The same for a source file and for each thing that was compiled from it."""
    parts = posixpath.splitext(path)[0].split("/")
    return "/".join(part for part in parts if part not in (*_BUILT_FOLDERS, "src", "esm", "cjs"))
