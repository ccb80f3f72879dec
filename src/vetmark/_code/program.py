"""The code of one release: which files there are, and each one parsed and lowered when it is first needed."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Tree

from vetmark._code import ir
from vetmark._code.decoding import decoded_code, decoded_text, with_plain_names
from vetmark._code.frontends import FRONT_ENDS
from vetmark._code.frontends.base import FrontEnd
from vetmark._code.frontends.shell import Shell
from vetmark._code.source_file import CUT_SHORT, SourceFile
from vetmark._untrusted.files import read_bytes, read_head
from vetmark.errors import InputError

MAX_FILE_BYTES = 16 * 2**20
MAX_LOWERED_BYTES = 40 * 2**20
"""A syntax tree takes about 27 times its source, and is kept while its functions wait to be lowered."""
MAX_TOKENS = 6_000_000
"""Code that is all signs takes far more: up to 500 bytes for each."""

_CLASSES = re.sub(rb"[^a ]", b".", re.sub(rb"\s", b" ", re.sub(rb"[\w\x80-\xff]", b"a", bytes(range(256)))))
"""For each byte: `a` in a word, a space, or `.` for a sign."""

_ASIDE = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|testdata|spec|e2e|fixtures?|examples?|samples?|demos?|docs?|benchmarks?|evals?"
    r"|(?:[\w.-]{1,40}[_-])?(?:fixtures?|examples|samples|tests)|__fixtures__|test[_-](?:data|cases|servers?)"
    r"|node_modules|site-packages|_?vendor(?:ed)?|third[_-]party|\.?venv|\.[\w-]+)/"
    r"|(^|/)(test_[^/]*\.py|conftest\.py|tests?\.\w+)$|[._-](test|spec|example|stories)\.\w+$"
)


def is_aside(path: str) -> bool:
    """Tests, examples and installed dependencies: shipped, but not the server unless it imports them."""
    return bool(_ASIDE.search(path))


class Package(NamedTuple):
    """The files of a dependency."""

    name: str
    root: Path
    paths: Sequence[str]
    is_own: bool = False
    """A sibling in the server's workspace."""


FindPackage = Callable[[str, str, bool], Package | None]
"""Takes a language, what `FrontEnd.package_of` gives, and whether only a sibling is wanted. Raises InputError where a
declared one cannot be had."""


class Program:
    def __init__(self, root: Path, paths: Sequence[str], find_package: FindPackage = lambda *_: None) -> None:
        self.root = root
        self.paths = paths
        """The release's own."""
        self.known = set(paths)
        """Also those of the dependencies that were opened."""
        self.opened: dict[tuple[str, str], Package | None] = {}
        self.unopened: dict[str, str] = {}
        """Why a declared dependency that was asked for could not be had."""
        self._find_package = find_package
        self._elsewhere: dict[str, tuple[Package, str]] = {}
        self._adopted: dict[str, FrontEnd] = {}
        kinds: tuple[type[FrontEnd], ...] = (*FRONT_ENDS, Shell)
        self.front_ends = {kind.language: kind(paths, self.read_text, self.read_head) for kind in kinds}
        self.unread: dict[str, str] = {}
        """Why a file could not be read, by its path."""
        self._files: dict[str, SourceFile | None] = {}
        self._modules: dict[str, ir.Module | None] = {}
        self._trees: dict[str, Tree] = {}
        self._latest: tuple[tuple[SourceFile, bytes], Tree] | None = None
        self._kept_bytes = self._kept_tokens = 0

    @cached_property
    def code_paths(self) -> list[str]:
        """Every file that a front end can read, tests and examples among them."""
        return [path for path in self.paths if self.front_end(path)]

    @property
    def files(self) -> list[SourceFile]:
        """Those that have been read so far."""
        return [file for file in self._files.values() if file]

    def front_end(self, path: str) -> FrontEnd | None:
        return next((each for each in self.front_ends.values() if each.claims(path)), self._adopted.get(path))

    def open_package(self, language: str, name: str, only_siblings: bool = False) -> bool:
        """Makes a dependency's modules importable, under the paths at which they would be installed."""
        if (language, name) not in self.opened:
            place = self.front_ends[language].package_folder
            try:
                package = self._find_package(language, name, only_siblings) if place else None
            except InputError as error:
                package, self.unopened[name] = None, str(error)
            if only_siblings and not package:
                return False
            self.opened[language, name] = package
            if package and "{}" not in place and package in (earlier := list(self.opened.values())[:-1]):
                self.opened[language, name] = earlier[earlier.index(package)]
            elif package:
                folder = place.format(name)
                paths = [folder + path for path in package.paths]
                self._elsewhere |= {
                    path: (package, path.removeprefix(folder)) for path in paths if path not in self.known
                }
                self.known.update(paths)
                self.front_ends[language].add_package(name, folder, paths)
        return self.opened[language, name] is not None

    def is_own(self, path: str) -> bool:
        """As opposed to a file of a dependency that was opened."""
        return path not in self._elsewhere or self._elsewhere[path][0].is_own

    def package_holding(self, path: str) -> Package | None:
        return self._elsewhere[path][0] if path in self._elsewhere else None

    def beside(self, path: str) -> list[str]:
        """The files of the release or dependency that holds this one, less its tests and examples."""
        if path not in self._elsewhere:
            return [each for each in self.paths if not is_aside(each)]
        package = self._elsewhere[path][0]
        return [each for each, (of, inner) in self._elsewhere.items() if of is package and not is_aside(inner)]

    def on_disk(self, path: str) -> Path:
        package, inner = self._elsewhere.get(path, (self, path))
        return package.root / inner

    def read_text(self, path: str) -> str:
        """Any file of the release, as text. One that is missing or too large reads as empty."""
        path = posixpath.normpath(path)
        try:
            return decoded_text(read_bytes(self.on_disk(path), MAX_FILE_BYTES)) if path in self.known else ""
        except InputError:
            return ""

    def read_head(self, path: str, size: int) -> bytes:
        try:
            return read_head(self.on_disk(path), size) if path in self.known else b""
        except InputError:
            return b""

    def file(self, path: str, language: str = "") -> SourceFile | None:
        """`language` is for a file that no front end claims by its name, such as imported JSON."""
        if path not in self._files:
            front_end = self.front_end(path)
            self._files[path] = self._read(path, front_end.language if front_end else language)
        file = self._files[path]
        if file and not file.language:
            file.language = language
        if file and language and not path.endswith(".json") and path in self.known and not self.front_end(path):
            # What the server loads as code is code for every check, whatever its name.
            file.language, self._adopted[path] = language, self.front_ends[language]
            if path not in self._elsewhere and path not in self.code_paths:
                self.code_paths.append(path)
        return file

    def embed(self, language: str, text: str, origin: tuple[str, int]) -> SourceFile:
        """Code that a file holds as text, from that line on."""
        path = f"{origin[0]}#{len(self._files)}{''.join(self.front_ends[language].suffixes[:1])}"
        file = self._files[path] = SourceFile(path, language, text.encode("utf-8", "replace"))
        file.origin = origin
        return file

    def _read(self, path: str, language: str) -> SourceFile | None:
        if path not in self.known:
            return SourceFile(path, language, b"")
        try:
            data = decoded_code(read_bytes(self.on_disk(path), MAX_FILE_BYTES), language).encode("utf-8", "replace")
        except InputError as error:
            self.unread[path] = str(error).rpartition(": ")[2]
            return None
        if len(data) > MAX_TOKENS and _count_tokens(data) > MAX_TOKENS:
            self.unread[path] = f"more words and signs than the limit of {MAX_TOKENS:,}"
            return None
        file = SourceFile(path, language, data)
        file.data = with_plain_names(data, language, lambda: self._parse(file))
        return file

    def _parse(self, file: SourceFile) -> Tree:
        """A file that is parsed as it is read is most often lowered next."""
        if not self._latest or self._latest[0] != (file, file.data):
            self._latest = (file, file.data), self.front_ends[file.language].parse(file)
        return self._latest[1]

    def tree(self, file: SourceFile) -> Tree:
        """The file's syntax tree. It is kept only for a file that has been lowered."""
        tree = self._trees.get(file.path) or self._parse(file)
        if tree.root_node.has_error and not any(gap.startswith("a syntax error") for gap in file.gaps):
            node = tree.root_node
            while inner := next((child for child in node.children if child.has_error), None):
                node = inner
            line = file.line_of(node.start_byte)
            at_end = node.end_byte >= len(file.data.rstrip()) and not file.data.endswith(b"\n")
            file.gaps.add(f"a syntax error at line {line}" + (CUT_SHORT if at_end else ""))
        return tree

    def module(self, file: SourceFile) -> ir.Module | None:
        if file.path not in self._modules:
            if self._kept_bytes + len(file.data) > MAX_LOWERED_BYTES:
                self.unread[file.path] = f"past the limit of {MAX_LOWERED_BYTES // 2**20} MiB of code in all"
                self._modules[file.path] = None
            elif self._kept_tokens + (tokens := _count_tokens(file.data)) > MAX_TOKENS:
                self.unread[file.path] = f"past the limit of {MAX_TOKENS:,} words and signs in all"
                self._modules[file.path] = None
            else:
                self._kept_bytes += len(file.data)
                self._kept_tokens += tokens
                tree = self._trees[file.path] = self.tree(file)
                self._modules[file.path] = self.front_ends[file.language].lower(file, tree)
        return self._modules[file.path]


def _count_tokens(data: bytes) -> int:
    classes = data.translate(_CLASSES)
    return classes.count(b".") + classes.count(b" a") + classes.count(b".a")
