"""JavaScript and TypeScript: grammars, imports and the files that a package starts."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from tree_sitter import Language, Parser, Tree

from vetmark._code import ir
from vetmark._code.frontends.base import FrontEnd, Start
from vetmark._code.frontends.javascript import JavaScriptLowering
from vetmark._code.source_file import SourceFile

_TYPED = (".ts", ".mts", ".cts", ".tsx")
_PLAIN = (".js", ".mjs", ".cjs", ".jsx")
_BUILT = re.compile(r"(^|/)(?:dist|build|lib|out)/(?:src/)?")
_ALIAS = re.compile(r"[@~#]/?(.+)")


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

    def claims(self, path: str) -> bool:
        if path.endswith((".d.ts", ".d.mts", ".d.cts")):
            return False
        return path.endswith(self.suffixes) or path in self._scripts

    def parse(self, file: SourceFile) -> Tree:
        path = file.path
        if path.endswith(".json"):
            return _parser("javascript").parse(file.data)
        grammar = "tsx" if path.endswith(".tsx") else "typescript" if path.endswith(_TYPED) else "javascript"
        return _parser(grammar).parse(file.data)

    def lower(self, file: SourceFile, tree: Tree) -> ir.Module:
        lowering = JavaScriptLowering(file)
        if file.path.endswith(".json"):
            value = ir.Name(0, 0, "%value")
            return ir.Module([ir.Assign(0, 0, value, lowering.first(tree.root_node))], value)
        return lowering.module(tree.root_node)

    def library_name(self, specifier: str) -> str:
        return specifier.removeprefix("node:").removeprefix("npm:").removesuffix(".js").removesuffix("/index")

    def resolve(self, specifier: str, importer: str) -> str | None:
        if specifier.startswith("%root/"):
            return self._file(specifier.removeprefix("%root/"))
        if specifier.startswith("."):
            return self._file(posixpath.join(posixpath.dirname(importer), specifier))
        for folder, manifest in self._manifests.items():
            name = manifest.get("name")
            if isinstance(name, str) and specifier == name:
                targets = _strings([manifest.get(key) for key in ("exports", "main")])
                return next(filter(None, (self._built_or_source(folder, each) for each in targets)), None)
            if isinstance(name, str) and specifier.startswith(name + "/"):
                inner = specifier.removeprefix(name + "/")
                return self._built_or_source(folder, inner) or self._built_or_source(folder, "dist/" + inner)
        # Path aliases (`@/tools`, `~/tools`, `src/tools`) start from a folder above the importer.
        if specifier.startswith(("@", "~", "#", "src/")):
            inner = alias[1] if (alias := _ALIAS.fullmatch(specifier)) else specifier
            folder = importer
            while folder:
                folder = posixpath.dirname(folder)
                if found := self._file(posixpath.join(folder, inner)):
                    return found
        return None

    def folder_of(self, start: str, importer: str) -> str | None:
        start = start.removeprefix("file://").rpartition("/")[0]
        if start.startswith("%root/"):
            return posixpath.normpath(start.removeprefix("%root/")) + "/"
        return (
            posixpath.normpath(posixpath.join(posixpath.dirname(importer), start)) + "/" if start[:1] == "." else None
        )

    def starts(self) -> Sequence[Start]:
        found = []
        for folder, manifest in self._manifests.items():
            for key in ("bin", "main", "exports"):
                found += [self._built_or_source(folder, target) for target in _strings(manifest.get(key))]
                if manifest.get("bin"):
                    break
        return [Start(path) for path in dict.fromkeys(found) if path and self.claims(path)]

    @cached_property
    def _manifests(self) -> dict[str, dict[str, object]]:
        manifests = {}
        for path in sorted(self.paths, key=lambda path: path.count("/")):
            if posixpath.basename(path) == "package.json" and "node_modules/" not in path:
                try:
                    manifest = json.loads(self.read_text(path))
                except (ValueError, RecursionError):
                    continue
                if isinstance(manifest, dict):
                    manifests[posixpath.dirname(path)] = manifest
        return manifests

    @cached_property
    def _scripts(self) -> frozenset[str]:
        """Executables with no ending that Node runs."""
        paths = (
            posixpath.normpath(posixpath.join(folder, target))
            for folder, manifest in self._manifests.items()
            for target in _strings(manifest.get("bin"))
        )
        return frozenset(path for path in paths if path in self.known and "node" in self.read_text(path)[:40])

    def _built_or_source(self, folder: str, target: str) -> str | None:
        """A repository names `dist/index.js` and holds only `src/index.ts`."""
        candidates = (target, _BUILT.sub(r"\1src/", target, count=1), _BUILT.sub(r"\1", target, count=1))
        return next(filter(None, (self._file(posixpath.join(folder, each)) for each in candidates)), None)

    def _file(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        if path in self.known and (self.claims(path) or path.endswith(".json")):
            return path
        stem = posixpath.splitext(path)[0] if path.endswith(_PLAIN) else path
        index = "index" if path == "." else path + "/index"
        candidates = (base + suffix for base in (stem, index) for suffix in _PLAIN + _TYPED)
        return next((each for each in candidates if each in self.known), None)


def _strings(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < 5:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner, depth + 1)
