"""Rust's crates and the files of their modules."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Parser, Tree

from vetmark._code import ir
from vetmark._code.frontends.base import FrontEnd, Start
from vetmark._code.source_file import SourceFile

_CRATE_NAME = re.compile(r'^\[(package|lib)\][^\[]{0,2000}?^name\s*=\s*"([\w-]+)"', re.M)
_BINARY = re.compile(r"(^|/)(main\.rs|src/bin/[^/]+\.rs)$")


class Rust(FrontEnd):
    """A specifier is `crate`, `super`, `self`, `self::NAME` for a child module, or the name of a crate."""

    language = "rust"
    suffixes = (".rs",)

    def parse(self, file: SourceFile) -> Tree:
        from vetmark._code.frontends.rust_macros import GRAMMAR

        return Parser(GRAMMAR).parse(file.data)

    def lower(self, file: SourceFile, tree: Tree) -> ir.Module:
        from vetmark._code.frontends.rust import RustLowering

        return RustLowering(file, frozenset(self._libraries)).module(tree.root_node)

    @cached_property
    def _libraries(self) -> dict[str, str]:
        """The root file of each library crate of the release."""
        found = {}
        for path in self.paths:
            root = posixpath.join(posixpath.dirname(path), "src/lib.rs")
            if posixpath.basename(path) == "Cargo.toml" and root in self.known and "vendor/" not in path:
                names = dict(_CRATE_NAME.findall(self.read_text(path)))
                if name := names.get("lib") or names.get("package"):
                    found[name.replace("-", "_")] = root
        return found

    def _first(self, folder: str, *names: str) -> str | None:
        paths = (posixpath.normpath(posixpath.join(folder, name)) for name in names)
        return next((path for path in paths if path in self.known), None)

    def resolve(self, specifier: str, importer: str) -> str | None:
        folder, name = posixpath.split(importer)
        is_root = name == "lib.rs" or bool(_BINARY.search(importer))
        if specifier == "self" or (specifier == "crate" and is_root):
            return importer
        if specifier.startswith("self::"):
            child, home = specifier.removeprefix("self::"), folder if is_root or name == "mod.rs" else importer[:-3]
            return self._first(home, f"{child}.rs", f"{child}/mod.rs")
        if specifier == "super":
            folder = posixpath.dirname(folder) if name == "mod.rs" else folder
            return self._first(folder, "mod.rs", f"../{posixpath.basename(folder)}.rs") or self._root(folder, importer)
        return self._root(folder, importer) if specifier == "crate" else self._libraries.get(specifier)

    def _root(self, folder: str, importer: str) -> str | None:
        """Where a library and a binary share a folder, the one that declares the importer's module."""
        while folder and not self._first(folder, "lib.rs", "main.rs"):
            folder = posixpath.dirname(folder)
        top = importer.removeprefix(folder).lstrip("/").partition("/")[0].removesuffix(".rs")
        roots = [path for name in ("lib.rs", "main.rs") if (path := self._first(folder, name))]
        return next((path for path in roots if f"mod {top};" in self.read_text(path)), next(iter(roots), None))

    def starts(self) -> Sequence[Start]:
        return [Start(path, "main") for path in self.paths if _BINARY.search(path)]
