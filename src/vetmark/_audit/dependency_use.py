"""Whether a server loads a dependency that has an advisory. "Not imported" takes evidence; any doubt is "unknown"."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property

import re2
from packaging.utils import canonicalize_name

from vetmark._audit.job import Job
from vetmark._code.program import Program, is_aside
from vetmark._code.source_file import SourceFile, pattern
from vetmark._releases.dependency_code import bare_name
from vetmark._untrusted.wording import listed
from vetmark.model import Location
from vetmark.model._advisory import Advisory, AdvisoryMatch
from vetmark.model._artifact import Dependency
from vetmark.model._outline import Outline
from vetmark.model._release import Release

_ONLY_NAMED_SO = "these files bear its name and version, and may not be the published release"
_LANGUAGES = {"npm": "javascript", "pypi": "python"}
_IMPORTS = {
    "npm": r"""\b(?:from|import|require)\s*\(?\s*["'`]((?:@[\w.~-]+/)?\w[\w.~-]*)["'`/]""",
    "pypi": r"(?m)^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+(\w+))",
}
# Also the second of `import a, b`, and one after `try:` or `;`.
_ANY_IMPORT = r"(?m)(?:^|[:;])[ \t]*(?:import|from)[ \t]+((?:[\w.]+(?:[ \t]+as[ \t]+\w+)?[ \t]*,[ \t]*)*[\w.]+)"
# What can load a package that the code does not name.
_LOADS_BY_NAME = {
    "npm": r"""\b(?:require|import|__require)\s*\(\s*(?:[^\s"')]|"[^"]*"\s*[^\s)]|'[^']*'\s*[^\s)])"""
    r"|\b(?:createRequire|eval|new Function|dlopen|_load)\s*\(",
    "pypi": r"\b(?:import_module|__import__|entry_points|pkgutil|runpy|spec_from_\w+)\b|(?:^|[^.\w])(?:exec|eval)\(",
}


def match_advisories(
    job: Job,
    dependencies: Sequence[Dependency],
    outline: Outline | None,
    advisories: Iterable[Advisory],
    own: Dependency | None,
) -> tuple[AdvisoryMatch, ...]:
    """`outline` is None unless the source was read in full."""
    uses = {each: _Use(job, job.release, each, dependencies, outline) for each in _LANGUAGES if job.release}

    is_published = not job.release or bool(job.release.archive)

    def match(advisory: Advisory) -> AdvisoryMatch:
        if advisory.package == own:
            return AdvisoryMatch(advisory=advisory, use="own", basis="" if is_published else _ONLY_NAMED_SO)
        if use := uses.get(advisory.package.ecosystem):
            return use.of(advisory)
        return AdvisoryMatch(advisory=advisory, use="unknown", basis="imports are read only for npm and PyPI")

    return tuple(map(match, dict.fromkeys(advisories)))


def use_note(matches: Sequence[AdvisoryMatch]) -> str:
    phrases = {
        "imported": "it imports",
        "indirect": "what it imports depends on",
        "not-imported": "nothing that it imports leads to",
        "unknown": "it is not known whether it loads",
    }
    named = {use: dict.fromkeys(each.advisory.package.name for each in matches if each.use == use) for use in phrases}
    clauses = [f"{phrases[use]} {listed(names, 5)}" for use, names in named.items() if names]
    return f"Of the dependencies with advisories, {'; '.join(clauses)}." if clauses else ""


class _Use:
    def __init__(
        self, job: Job, release: Release, ecosystem: str, dependencies: Sequence[Dependency], outline: Outline | None
    ) -> None:
        self._job, self._release, self._ecosystem, self._outline = job, release, ecosystem, outline
        self._packages = [each for each in dependencies if each.ecosystem == ecosystem]

    def of(self, advisory: Advisory) -> AdvisoryMatch:
        name = advisory.package.name
        if location := self._imported.get(name):
            return AdvisoryMatch(advisory=advisory, use="imported", basis="its code imports it", location=location)
        if root := self._surely_loaded.get(name):
            basis = f"its code imports {root}, which depends on it"
            return AdvisoryMatch(advisory=advisory, use="indirect", basis=basis, location=self._imported[root])
        if root := self._perhaps_loaded.get(name):
            basis = "its code may import it" if root == name else f"its code may import {root}, which depends on it"
            return AdvisoryMatch(advisory=advisory, use="unknown", basis=basis)
        if self._doubt:
            return AdvisoryMatch(advisory=advisory, use="unknown", basis=self._doubt)
        basis = "no file of its code names it, and no package that its code names depends on it"
        return AdvisoryMatch(advisory=advisory, use="not-imported", basis=basis)

    @cached_property
    def _program(self) -> Program:
        return Program(self._release.root, self._release.files)

    @cached_property
    def _files(self) -> list[SourceFile]:
        """The server's own first. Its tests count against "not imported", as nothing shows that they never run."""
        paths = (path for path in self._program.code_paths if "node_modules/" not in path)
        files = filter(None, map(self._program.file, sorted(paths, key=is_aside)))
        return [file for file in files if file.language == _LANGUAGES[self._ecosystem]]

    @cached_property
    def _modules(self) -> dict[str, Location]:
        modules: dict[str, Location] = {}
        for file in (each for each in self._files if not is_aside(each.path)):
            for found in pattern(_IMPORTS[self._ecosystem]).finditer(file.data):
                name = next(filter(None, found.groups())).decode()
                line = file.line_of(found.end() - 1)
                start = file.line_starts[line - 1]
                if not file.data[start : start + 80].lstrip().startswith((b"//", b"*", b"/*", b"import type ")):
                    modules.setdefault(name, Location(file.path, line))
        return modules

    @cached_property
    def _imported(self) -> dict[str, Location]:
        if self._ecosystem == "npm":
            return self._modules
        by_name = {bare_name(canonicalize_name(module)): at for module, at in self._modules.items()}
        return {each.name: at for each in self._packages if (at := by_name.get(bare_name(each.name)))}

    @cached_property
    def _surely_loaded(self) -> dict[str, str]:
        return self._closure(self._imported)

    @cached_property
    def _perhaps_loaded(self) -> dict[str, str]:
        return self._closure([*self._imported, *(each.name for each in self._packages if self._is_named(each.name))])

    def _is_named(self, package: str) -> bool:
        """Anywhere, a comment or a command included. A distribution may install modules under any word of its name."""
        if self._ecosystem == "npm":
            is_aliased = f"npm:{package}@" in self._program.read_text("package.json")
            return is_aliased or any(package.encode() in file.data for file in self._files)
        words = {*package.split("-"), bare_name(package)} - {"py", "python", ""}
        named = pattern(rf"(?i)\b(?:{'|'.join(map(re2.escape, sorted(words or [package])))})(?:\b|_)")
        return self._has_unknown_module or any(named.search(file.data) for file in self._files)

    @cached_property
    def _has_unknown_module(self) -> bool:
        """One that any of the distributions might install."""
        own = {part.removesuffix(".py") for path in self._release.files for part in path.split("/")}
        known = {bare_name(each.name) for each in self._packages}
        lists = (found.group(1) for file in self._files for found in pattern(_ANY_IMPORT).finditer(file.data))
        anywhere = {re.split(r"\W", each.strip())[0] for names in lists for each in names.decode().split(",")}
        foreign = {*self._modules, *anywhere} - own - sys.stdlib_module_names - {""}
        return any(bare_name(canonicalize_name(module)) not in known for module in foreign)

    def _closure(self, roots: Iterable[str]) -> dict[str, str]:
        """Each package that these may load, with the one that leads to it."""
        requires: dict[str, list[str]] = {}
        for each in self._packages:
            requires.setdefault(each.name, []).extend(each.requires or ())
        reached = {root: root for root in roots}
        pending = list(reached)
        for name in pending:
            for needed in requires.get(name, ()):
                if needed in requires and needed not in reached:
                    reached[needed] = reached[name]
                    pending.append(needed)
        return reached

    @cached_property
    def _doubt(self) -> str:
        """Why a package that nothing names might be loaded all the same."""
        if not (outline := self._outline) or not self._files or self._program.unread:
            return "its code was not read in full"
        if outline.commands or any(sink.use in ("shell", "program", "code") for sink in outline.sinks):
            return "it runs programs or code, which may load it"
        if self._job.subject.launch.also_install:
            return "its launcher adds packages, which may load it"
        for each in self._packages:
            if each.requires is None and each.name in self._perhaps_loaded:
                return f"what {each.name} depends on is not known"
        for file in self._files:
            if found := pattern(_LOADS_BY_NAME[self._ecosystem]).search(file.data):
                return f"it loads code by a computed name, at {file.path}:{file.line_of(found.end() - 1)}"
        return ""
