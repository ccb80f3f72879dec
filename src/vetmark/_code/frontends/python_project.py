"""Python: the grammar, imports and the functions that a package starts."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from tree_sitter import Language, Parser, Tree

from vetmark._code import ir
from vetmark._code.frontends.base import FrontEnd, Start
from vetmark._code.source_file import SourceFile, pattern

_MANIFESTS = ("entry_points.txt", "pyproject.toml", "setup.cfg", "setup.py")
_SCRIPT = re.compile(r"""=[ \t]{0,9}["']?([A-Za-z_][\w.]{0,200}):([A-Za-z_][\w.]{0,200})""")
_FROM = r"(?m)^[ \t]*from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^()]*|[^\n]*)"
_IMPORT = r"(?m)^[ \t]*import[ \t]+([\w., \t]+)"
_QUOTED = r"""["']([\w./-]+)(?::[\w.]+)?["']"""
_COMPILED = re.compile(r"(.+?)(?:\.[\w-]+)?\.(?:so|pyd|pyc)")
_CACHED = re.compile(r"(.*)__pycache__/(\w+)\.[\w.-]+\.pyc")


@cache
def _parser() -> Parser:
    import tree_sitter_python

    return Parser(Language(tree_sitter_python.language()))


class Python(FrontEnd):
    language = "python"
    suffixes = (".py", ".pyw")
    empty_is_false = True
    package_folder = "site-packages/"

    def printed(self, literal: object) -> str:
        return str(literal)

    def parse(self, file: SourceFile) -> Tree:
        return _parser().parse(file.data)

    def lower(self, file: SourceFile, tree: Tree) -> ir.Module:
        from vetmark._code.frontends.python import PythonLowering

        return PythonLowering(file).module(tree.root_node)

    def library_name(self, specifier: str) -> str:
        return specifier.lstrip(".")

    def resolve(self, specifier: str, importer: str) -> str | None:
        if specifier.startswith("%root/"):
            return path if (path := posixpath.normpath(specifier.removeprefix("%root/"))) in self.known else None
        name = specifier.lstrip(".")
        folder = posixpath.dirname(importer)
        if dots := len(specifier) - len(name):
            for _ in range(dots - 1):
                folder = posixpath.dirname(folder)
            return self._module(folder, name)
        roots = []
        while folder:
            if f"{folder}/__init__.py" not in self.known:
                roots.append(folder)
            folder = posixpath.dirname(folder)
        for root in (*roots, "", *self._roots):
            found = self._module(root, name)
            # A bare folder named like a library (`mcp/`, `docker/`) does not hide that library.
            if found and (found != importer or found.endswith("__init__.py")) and (found in self.known or "." in name):
                return found
        for root in (*roots, "", *self._roots):
            if name not in _NEVER_NAMESPACES and (found := self._module(root, name)) and found != importer:
                return found
        beside = posixpath.join(posixpath.dirname(importer), name.replace(".", "/") + ".py")
        return beside if beside in self.known and beside != importer and not _is_library(name) else None

    def package_of(self, specifier: str) -> str | None:
        return None if specifier[:1] in ".%" or specifier.partition(".")[0] in sys.stdlib_module_names else specifier

    def add_package(self, package: str, folder: str, paths: Sequence[str]) -> None:
        super().add_package(package, folder, paths)
        self._folders.update(_folders_of(paths))
        self._roots += [root for root in (folder.rstrip("/"), folder + "src") if root not in self._roots]

    def specifiers(self, file: SourceFile) -> Iterator[str]:
        for package, names in pattern(_FROM).findall(file.data):
            yield (package := package.decode())
            names = re.findall(r"\w+", re.sub("#.*", "", names.decode(errors="replace")))
            yield from (f"{package}{'' if package.endswith('.') else '.'}{name}" for name in names)
        for names in pattern(_IMPORT).findall(file.data):
            yield from re.findall(r"[\w.]+", names.decode())
        for name in {each.decode() for each in pattern(_QUOTED).findall(file.data) if b"." in each}:
            if name.endswith(".py"):
                yield from (posixpath.join("%root", folder, name) for folder in ("", posixpath.dirname(file.path)))
            elif "/" not in name:
                yield name

    def unreadable(self, specifier: str, importer: str) -> str | None:
        name = specifier.lstrip(".").replace(".", "/")
        if source := self.resolve(specifier, importer):
            stems = [source.removesuffix(".py")]
        elif specifier.startswith("."):
            above = [".."] * (len(specifier) - len(name) - 1)
            stems = [posixpath.normpath(posixpath.join(posixpath.dirname(importer), *above, name))]
            if stems[0].startswith(".."):
                return "it lies outside what was audited"
        else:
            stems = [posixpath.join(root, name) for root in (posixpath.dirname(importer), "", *self._roots)]
        for path in (path for stem in stems for path in self._compiled.get(stem, ())):
            # Python prefers an extension to its source. Of caches, it prefers those that are marked as unchecked.
            if not path.endswith(".pyc") or (
                self.read_head(path, 8)[4:] == b"\1\0\0\0" if "__pycache__/" in path else source not in self.known
            ):
                return f"it is compiled ({path})"
        for archive in self._archives if not source and not _is_library(specifier) else ():
            if posixpath.basename(archive) in self.read_text(importer) and name.encode() in self.read_head(
                archive, 2**24
            ):
                return f"it lies in an archive ({archive})"
        return None

    @cached_property
    def _archives(self) -> list[str]:
        """Python imports from one that is put on its path."""
        return [path for path in self.paths if path.endswith((".zip", ".egg", ".whl", ".pyz"))][:20]

    def submodule(self, path: str, name: str) -> str | None:
        return self._module(posixpath.dirname(path), name) if posixpath.basename(path) == "__init__.py" else None

    def folder_of(self, start: str, importer: str) -> str | None:
        package = self.resolve(start.rstrip(".") or ".", importer)
        return posixpath.dirname(package) + "/" if package and package.endswith("/__init__.py") else None

    def starts(self) -> Sequence[Start]:
        starts = []
        for manifest in (path for path in self.paths if posixpath.basename(path) in _MANIFESTS):
            for module, function in _SCRIPT.findall(self.read_text(manifest)):
                if (path := self.resolve(module, manifest)) and path in self.known:
                    starts.append(Start(path, function, manifest))
        starts += [Start(path) for path in self.paths if posixpath.basename(path) == "__main__.py"]
        return list(dict.fromkeys(starts))

    def _module(self, folder: str, name: str) -> str | None:
        """A namespace package is given as the `__init__.py` that it lacks."""
        base = posixpath.join(folder, name.replace(".", "/")).rstrip("/")
        package = posixpath.join(base, "__init__.py")
        if package in self.known:
            return package
        if name and base + ".py" in self.known:
            return base + ".py"
        return package if base in self._folders else None

    @cached_property
    def _folders(self) -> set[str]:
        return _folders_of(self.paths)

    @cached_property
    def _compiled(self) -> dict[str, list[str]]:
        """By the path of the source that each stands for, without its ending."""
        found: dict[str, list[str]] = {}
        for path in (path for path in self.paths if path.endswith((".so", ".pyd", ".pyc"))):
            if match := _CACHED.fullmatch(path) or _COMPILED.fullmatch(path):
                stem = "".join(match.groups())
                for each in {stem, stem.removesuffix("/__init__")}:
                    found.setdefault(each, []).append(path)
        return found

    @cached_property
    def _roots(self) -> list[str]:
        """Where installing the release's projects would put modules from. A workspace has several."""
        return sorted(
            (
                folder
                for folder in self._folders
                if posixpath.basename(folder) in ("src", "lib") or f"{folder}/pyproject.toml" in self.known
            ),
            key=lambda folder: (folder.count("/"), folder),
        )[:200]


def _folders_of(paths: Iterable[str]) -> set[str]:
    folders = {""}
    for path in paths:
        folder = posixpath.dirname(path) if path.endswith(".py") else ""
        while folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    return folders


_NEVER_NAMESPACES = frozenset({"mcp", "fastmcp", "docker", "git", "kubernetes", "http", "json", "redis"})


def _is_library(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names or name.partition(".")[0] in _NEVER_NAMESPACES
