"""Python: the grammar, imports and the functions that a package starts."""

import posixpath
import re
import sys
from collections.abc import Sequence
from functools import cache, cached_property

from tree_sitter import Language, Parser, Tree

from vetmark._code import ir
from vetmark._code.frontends.base import FrontEnd, Start
from vetmark._code.frontends.python import PythonLowering
from vetmark._code.source_file import SourceFile

_MANIFESTS = ("entry_points.txt", "pyproject.toml", "setup.cfg", "setup.py")
_SCRIPT = re.compile(r"""=[ \t]{0,9}["']?([A-Za-z_][\w.]{0,200}):([A-Za-z_][\w.]{0,200})""")


@cache
def _parser() -> Parser:
    import tree_sitter_python

    return Parser(Language(tree_sitter_python.language()))


class Python(FrontEnd):
    language = "python"
    suffixes = (".py",)
    empty_is_false = True

    def parse(self, file: SourceFile) -> Tree:
        return _parser().parse(file.data)

    def lower(self, file: SourceFile, tree: Tree) -> ir.Module:
        return PythonLowering(file).module(tree.root_node)

    def library_name(self, specifier: str) -> str:
        return specifier.lstrip(".")

    def resolve(self, specifier: str, importer: str) -> str | None:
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
                    starts.append(Start(path, function))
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
    def _folders(self) -> frozenset[str]:
        folders = {""}
        for path in self.paths:
            folder = posixpath.dirname(path) if path.endswith(".py") else ""
            while folder not in folders:
                folders.add(folder)
                folder = posixpath.dirname(folder)
        return frozenset(folders)

    @cached_property
    def _roots(self) -> list[str]:
        return sorted(folder for folder in self._folders if posixpath.basename(folder) in ("src", "lib"))[:20]


_NEVER_NAMESPACES = frozenset({"mcp", "fastmcp", "docker", "git", "kubernetes", "http", "json", "redis"})


def _is_library(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names or name.partition(".")[0] in _NEVER_NAMESPACES
