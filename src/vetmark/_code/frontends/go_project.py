"""Go's packages: a folder of files that share one scope, found through each `go.mod`."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Language, Parser, Tree

from vetmark._code import ir
from vetmark._code.frontends.base import FrontEnd, Start
from vetmark._code.source_file import SourceFile

_MODULE = re.compile(r'^[ \t]*module\s+"?([^\s"]+)', re.M)
_PACKAGE = re.compile(r"^\ufeff?package\s+(\w+)", re.M)
_MAIN = re.compile(r"^func\s+main\s*\(", re.M)
_NEVER_BUILT = re.compile(r"^//go:build (?:ignore|tools)$", re.M)
_NEW_OF_VALUE = re.compile(rb"\bnew\(")
_VERSION = re.compile(r"[/.]v\d+(?=/|$)")


class Go(FrontEnd):
    language = "go"
    suffixes = (".go",)

    def parse(self, file: SourceFile) -> Tree:
        import tree_sitter_go

        # The grammar takes only a type after `new`, and Go 1.26 any value. Text is read from the file, not the tree.
        return Parser(Language(tree_sitter_go.language())).parse(_NEW_OF_VALUE.sub(b"nEw(", file.data))

    def lower(self, file: SourceFile, tree: Tree) -> ir.Module:
        from vetmark._code.frontends.go import GoLowering

        return GoLowering(file, self._package_name, self._is_own).module(tree.root_node)

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            own = path.endswith(".go") and not path.endswith("_test.go") and "vendor" not in path.split("/")
            if own and not _NEVER_BUILT.search(self.read_text(path), 0, 2000):
                folders.setdefault(posixpath.dirname(path), []).append(path)
        return folders

    @cached_property
    def _by_import_path(self) -> dict[str, list[str]]:
        modules = {
            posixpath.dirname(path): match[1]
            for path in self.paths
            if posixpath.basename(path) == "go.mod" and (match := _MODULE.search(self.read_text(path)))
        }
        found = {}
        for folder, paths in self._folders.items():
            root = folder
            while root and root not in modules:
                root = posixpath.dirname(root)
            if root in modules:
                found[posixpath.normpath(f"{modules[root]}/{folder[len(root) :]}")] = paths
        return found

    def _is_own(self, specifier: str) -> bool:
        return specifier in self._by_import_path

    def _package_name(self, specifier: str) -> str:
        """A library's own files are not at hand, so its name is taken from its path, as convention has it."""
        if (path := self.resolve(specifier, "")) and (match := _PACKAGE.search(self.read_text(path))):
            return match[1]
        last = specifier.rpartition("/")[2]
        if not (re.fullmatch(r"v\d+", last) and specifier.startswith("k8s.io/")):
            last = _VERSION.sub("", specifier).rpartition("/")[2]
        return last.removeprefix("go-").removesuffix("-go").removesuffix(".go").replace("-", "_")

    def resolve(self, specifier: str, importer: str) -> str | None:
        return next(iter(self._by_import_path.get(specifier, ())), None)

    def library_name(self, specifier: str) -> str:
        return _VERSION.sub("", specifier).removeprefix("github.com/")

    def package_of(self, specifier: str) -> str | None:
        return self.library_name(specifier) if "." in specifier.partition("/")[0] else None

    def companions(self, path: str) -> Sequence[str]:
        return self._folders.get(posixpath.dirname(path), ())

    def starts(self) -> Sequence[Start]:
        paths = (path for paths in self._folders.values() for path in paths)
        return [Start(path, "main") for path in paths if _MAIN.search(self.read_text(path))]
