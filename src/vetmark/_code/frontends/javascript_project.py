"""JavaScript and TypeScript: grammars, imports and the files that a package starts."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from tree_sitter import Language, Parser, Tree

from vetmark._code import ir
from vetmark._code.frontends.base import FrontEnd, Start
from vetmark._code.source_file import SourceFile, pattern

_TYPED = (".ts", ".mts", ".cts", ".tsx")
_PLAIN = (".js", ".mjs", ".cjs", ".jsx")
_BUILT = re.compile(r"(^|/)(?:dist|build|lib|out)/(?:src/)?")
_ALIAS = re.compile(r"[@~#]/?(.+)")
_PACKAGE = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*(?=/|$)")
_QUOTED = (
    r"""["'`]((?:\.\.?/|[@~#]|src/)[\w./@-]*|[\w./-]+\.[cm]?[jt]s)["'`]|(?:from|require\(|import\()\s*["']([\w./-]+)"""
)
_KEYWORD_EXPORTED = re.compile(rb"(?<= as )(?:do|if|in)(?=[,}])|(?<=[,{])(?:do|if|in)(?= as )")
"""Minifiers give exports such names, which the grammar refuses. Names are read from the file, not from the tree."""
_COMPILED = (".node", ".wasm", ".jsc")
_ASSETS = (".css", ".scss", ".svg", ".png", ".jpg", ".html", ".md", ".txt", ".yaml", ".yml", ".graphql", ".sql")
_NOT_FOR_NODE = ("types", "browser", "react-native", "workerd", "deno")
_BUILT_IN = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain|events|fs|http[2s]?"
    "|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream|string_decoder"
    "|timers|tls|tty|url|util|v8|vm|worker_threads|zlib"
)


@cache
def _parser(grammar: str) -> Parser:
    if grammar == "javascript":
        import tree_sitter_javascript

        return Parser(Language(tree_sitter_javascript.language()))
    import tree_sitter_typescript as typescript

    return Parser(Language(typescript.language_tsx() if grammar == "tsx" else typescript.language_typescript()))


class JavaScript(FrontEnd):
    language = "javascript"
    suffixes = _PLAIN + _TYPED
    package_folder = "node_modules/{}/"

    def claims(self, path: str) -> bool:
        if path.endswith((".d.ts", ".d.mts", ".d.cts")):
            return False
        return path.endswith(self.suffixes) or path in self._scripts

    def parse(self, file: SourceFile) -> Tree:
        path = file.path
        if path.endswith(".json"):
            return _parser("javascript").parse(file.data)
        grammar = "tsx" if path.endswith(".tsx") else "typescript" if path.endswith(_TYPED) else "javascript"
        # The grammar takes a null byte, which a string may hold, for the end of the file.
        tree = _parser(grammar).parse(data := file.data.replace(b"\0", b" "))
        if tree.root_node.has_error and _KEYWORD_EXPORTED.search(data):
            tree = _parser(grammar).parse(_KEYWORD_EXPORTED.sub(b"$$", data))
        # Node runs a file of any ending. One that is no JavaScript is there for a bundler, which imports it as text.
        return _parser(grammar).parse(b"") if path.endswith(_ASSETS) and tree.root_node.has_error else tree

    def lower(self, file: SourceFile, tree: Tree) -> ir.Module:
        from vetmark._code.frontends.javascript import JavaScriptLowering

        lowering = JavaScriptLowering(file)
        if file.path.endswith(".json"):
            value = ir.Name(0, 0, "%value")
            return ir.Module([ir.Assign(0, 0, value, lowering.first(tree.root_node))], value)
        if file.path.endswith(_ASSETS) and not tree.root_node.child_count:
            return ir.Module([], ir.Constant(0, 0, file.data.decode(errors="replace")))
        return lowering.module(tree.root_node)

    def library_name(self, specifier: str) -> str:
        return specifier.removeprefix("node:").removeprefix("npm:").removesuffix(".js").removesuffix("/index")

    def resolve(self, specifier: str, importer: str) -> str | None:
        if specifier.startswith("%root/"):
            return self._file(specifier.removeprefix("%root/"))
        if specifier.startswith("."):
            return self._file(posixpath.join(posixpath.dirname(importer), specifier))
        if (package := _PACKAGE.match(specifier)) and (named := self._packages.get(package[0])):
            return self._exported(*named, "." + specifier[package.end() :])
        if specifier.startswith("#") and (own := self._nearest_manifest(importer)):
            targets = (self._built_or_source(own[0], each) for each in _mapped(own[1].get("imports"), specifier))
            if path := next(filter(None, targets), None):
                return path
        # Path aliases (`@/tools`, `~/tools`, `src/tools`) start from a folder above the importer.
        if specifier.startswith(("@", "~", "#", "src/")):
            inner = alias[1] if (alias := _ALIAS.fullmatch(specifier)) else specifier
            folder = importer
            while folder:
                folder = posixpath.dirname(folder)
                if found := self._file(posixpath.join(folder, inner)):
                    return found
        return None

    def package_of(self, specifier: str) -> str | None:
        package = _PACKAGE.match(specifier)
        return package[0] if package and not _BUILT_IN.fullmatch(package[0]) else None

    def add_package(self, package: str, folder: str, paths: Sequence[str]) -> None:
        super().add_package(package, folder, paths)
        self._packages[package] = folder.rstrip("/"), self._manifest(folder + "package.json") or {}

    def specifiers(self, file: SourceFile) -> Iterator[str]:
        for named in {(quoted or imported).decode() for quoted, imported in pattern(_QUOTED).findall(file.data)}:
            yield named
            if named.endswith(self.suffixes) and not named.startswith("."):
                yield from (f"./{named.lstrip('/')}", f"%root/{named.lstrip('/')}")

    def unreadable(self, specifier: str, importer: str) -> str | None:
        if specifier[:5].lower() == "data:":
            return "its code stands in a URL"
        if not specifier.startswith((".", "%root/")) or self.resolve(specifier, importer):
            return None
        beside = posixpath.join(posixpath.dirname(importer), specifier)
        path = posixpath.normpath(beside if specifier.startswith(".") else specifier.removeprefix("%root/"))
        for each in (path, path + ".node", path + "/index.node"):
            if each in self.known and each.endswith(_COMPILED):
                return f"it is compiled ({each})"
        outside = path.startswith("..") and not path.endswith((".json", *_ASSETS))
        return "it lies outside what was audited" if outside else None

    def folder_of(self, start: str, importer: str) -> str | None:
        start = start.removeprefix("file://").rpartition("/")[0]
        if start.startswith("%root/"):
            return posixpath.normpath(start.removeprefix("%root/")) + "/"
        return (
            posixpath.normpath(posixpath.join(posixpath.dirname(importer), start)) + "/" if start[:1] == "." else None
        )

    def starts(self) -> Sequence[Start]:
        found: dict[str | None, str] = {}
        for folder, manifest in self._manifests.items():
            for key in ("bin",) if manifest.get("bin") else ("main", "exports"):
                for target in _strings(manifest.get(key)):
                    found.setdefault(self._built_or_source(folder, target), posixpath.join(folder, "package.json"))
        return [Start(path, "", manifest) for path, manifest in found.items() if path and self.claims(path)]

    def _manifest(self, path: str) -> dict[str, object] | None:
        try:
            manifest = json.loads(self.read_text(path))
        except (ValueError, RecursionError):
            return None
        return manifest if isinstance(manifest, dict) else None

    @cached_property
    def _manifests(self) -> dict[str, dict[str, object]]:
        paths = (path for path in self.paths if posixpath.basename(path) == "package.json")
        return {
            posixpath.dirname(path): manifest
            for path in sorted(paths, key=lambda path: path.count("/"))
            if "node_modules/" not in path and (manifest := self._manifest(path)) is not None
        }

    @cached_property
    def _packages(self) -> dict[str, tuple[str, dict[str, object]]]:
        """The folder and manifest of each that can be imported by name: the workspace's, and opened dependencies."""
        return {
            name: (folder, manifest)
            for folder, manifest in reversed(self._manifests.items())
            if isinstance(name := manifest.get("name"), str)
        }

    def _nearest_manifest(self, path: str) -> tuple[str, dict[str, object]] | None:
        everywhere = dict([*self._manifests.items(), *self._packages.values()])
        while path:
            if (path := posixpath.dirname(path)) in everywhere:
                return path, everywhere[path]
        return None

    def _exported(self, folder: str, manifest: dict[str, object], inner: str) -> str | None:
        exports = manifest.get("exports")
        by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
        targets = list(_mapped(exports if by_path else {".": exports}, inner))
        targets += _strings([manifest.get("main"), manifest.get("module")]) if inner == "." else ()
        targets += [inner, "dist/" + inner]
        return next(filter(None, (self._built_or_source(folder, each) for each in targets)), None)

    @cached_property
    def _scripts(self) -> frozenset[str]:
        """Executables with no ending that Node runs."""
        paths = (
            posixpath.normpath(posixpath.join(folder, target))
            for folder, manifest in self._manifests.items()
            for target in _strings(manifest.get("bin"))
        )
        return frozenset(path for path in paths if re.match(rb"#!.*(node|bun|deno|tsx)", self.read_head(path, 80)))

    def _built_or_source(self, folder: str, target: str) -> str | None:
        """A repository names `dist/index.js` and holds only `src/index.ts`."""
        candidates = (target, _BUILT.sub(r"\1src/", target, count=1), _BUILT.sub(r"\1", target, count=1))
        return next(filter(None, (self._file(posixpath.join(folder, each)) for each in candidates)), None)

    def _file(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        if path in self.known and not path.endswith((*_COMPILED, ".d.ts", ".d.mts", ".d.cts")):
            return path
        stem = posixpath.splitext(path)[0] if path.endswith(_PLAIN) else path
        index = "index" if path == "." else path + "/index"
        candidates = (base + suffix for base in (stem, index) for suffix in (*_PLAIN, *_TYPED, ".json"))
        return next((each for each in candidates if each in self.known), None)


def _strings(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < 5:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in _NOT_FOR_NODE:
                yield from _strings(inner, depth + 1)


def _mapped(table: object, specifier: str) -> Iterator[str]:
    """Through a manifest's `exports` or `imports`, in which a key may hold one `*`."""
    for key, targets in table.items() if isinstance(table, dict) else ():
        start, star, end = key.partition("*")
        if key == specifier or (star and specifier.startswith(start) and specifier.endswith(end)):
            middle = specifier[len(start) : len(specifier) - len(end)]
            yield from (each.replace("*", middle) for each in _strings(targets))
