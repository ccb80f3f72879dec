"""Lowers Rust's paths, types and patterns."""

import re
from collections.abc import Iterator

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.base import method_call
from vetmark._code.frontends.escapes import unescape
from vetmark._code.frontends.static_types import ANY, BOOLEAN, INTEGER, NUMBER, STRING, TypedLowering, span
from vetmark._code.source_file import SourceFile

_INTEGERS = re.compile(r"[iu](8|16|32|64|128|size)|NonZero\w*")
_SCALARS = {"bool": BOOLEAN, "f32": NUMBER, "f64": NUMBER, "Value": ANY}
_SCALARS |= dict.fromkeys(("str", "String", "char", "Path", "PathBuf", "OsString", "Url"), STRING)
_LISTS = ("Vec", "VecDeque", "HashSet", "BTreeSet")
_MAPS = ("HashMap", "BTreeMap", "IndexMap", "Map", "JsonObject")
_WRAPPERS = ("Arc", "Rc", "Box", "Mutex", "RwLock", "RefCell", "Cow", "Parameters", "Json", "Result", "OnceCell")
_LINE_JOIN = re.compile(r"(?<!\\)\\\n\s*")
_MAX_DEPTH = 16


class RustPatterns(TypedLowering):
    ignored = frozenset({
        "line_comment", "block_comment", "attribute_item", "inner_attribute_item", "mutable_specifier", "lifetime",
        "label", "shebang",
    })  # fmt: skip

    def __init__(self, file: SourceFile, crates: frozenset[str]) -> None:
        super().__init__(file)
        self.crates = crates
        self.own_type: ir.Node | None = None
        """What `Self` means."""
        self.inline = False
        """Inside `mod name { ... }`, whose items are read as the file's own."""

    def string(self, node: Syntax) -> str:
        text = self.text(node)
        if node.type == "raw_string_literal":
            return text.lstrip("bcr").strip("#")[1:-1]
        return unescape(_LINE_JOIN.sub("", text.lstrip("bc")[1:-1]))

    def path(self, node: Syntax | None, words: list[str] | None = None) -> ir.Node:
        if node is None:
            return ir.Unknown(0, 0)
        root, *rest = words or self.words(node) or [""]
        if root == "Self" and self.own_type:
            made = self.own_type
        elif root in ("crate", "super") or (root in self.crates and (rest or words)) or (root == "self" and rest):
            made = ir.Import(*span(node), "self" if self.inline and root == "super" else root)
        else:
            made = ir.Name(*span(node), root)
        for word in rest:
            made = ir.Member(*span(node), made, word)
        return made

    def words(self, node: Syntax | None) -> list[str]:
        """The segments of a path, less its type arguments."""
        found: list[str] = []
        while node and len(found) < _MAX_DEPTH:
            if node.type.startswith("generic_type"):
                node = node.child_by_field_name("type")
            elif node.type.startswith("scoped_"):
                found.append(self.part(node, "name"))
                node = node.child_by_field_name("path")
            else:
                found.append(self.text(node))
                break
        return found[::-1]

    def type_of(self, node: Syntax | None, depth: int = 0) -> ir.Node:
        if node is None or depth > _MAX_DEPTH:
            return ir.Constant(0, 0, ANY)
        if node.type == "reference_type":
            return self.type_of(node.child_by_field_name("type"), depth + 1)
        if node.type == "array_type":
            return ir.ListOf(*span(node), [self.type_of(node.child_by_field_name("element"), depth + 1)])
        if not node.type.endswith(("identifier", "generic_type", "primitive_type")):
            return ir.Constant(*span(node), ANY)
        name, given = (self.words(node) or [""])[-1], self.children(node.child_by_field_name("type_arguments"))
        if scalar := INTEGER if _INTEGERS.fullmatch(name) else _SCALARS.get(name):
            return ir.Constant(*span(node), scalar)
        if name in _MAPS:
            return ir.RecordOf(*span(node), [])
        if not given or name not in (*_LISTS, *_WRAPPERS, "Option"):
            return self.path(node)
        inner = self.type_of(given[0], depth + 1)
        if name in _LISTS:
            return ir.ListOf(*span(node), [inner])
        return ir.Deferred(*span(node), inner) if name == "Option" else inner

    def test(self, pattern: Syntax, value: ir.Node, depth: int = 0) -> ir.Node:
        """Whether the value matches. `Some(x)` and `Ok(x)` are `x` itself."""
        kind, inner, at = pattern.type, self.children(pattern), span(pattern)
        if depth > _MAX_DEPTH:
            return ir.Unknown(*at)
        if kind.endswith("_literal"):
            return ir.Binary(*at, "==", value, self.lower(pattern))
        if kind == "range_pattern":
            plain = self.text(pattern).endswith(("z'", "Z'", "9'", "f'", "F'"))
            return self.helper(pattern, "%is_plain", value) if plain else ir.Unknown(*at)
        if kind == "or_pattern":
            return ir.Logical(*at, "or", [self.test(each, value, depth + 1) for each in self._alternatives(pattern)])
        tests: list[ir.Node] = []
        name = (self.words(pattern.child_by_field_name("type") or pattern) or [""])[-1]
        if kind.endswith("identifier") and name.isupper() and len(name) > 1:
            return ir.Binary(*at, "==", value, self.path(pattern))
        if kind in ("tuple_struct_pattern", "struct_pattern", "scoped_identifier", "identifier") and name[:1].isupper():
            tests.append(self.helper(pattern, "%is_variant", value, name))
        elif kind == "slice_pattern" or (inner and kind.startswith("macro")):
            tests.append(ir.Unknown(*at))
        tests += [self.test(each, part, depth + 1) for each, part in self._parts(pattern, value)]
        tests = [each for each in tests if not isinstance(each, ir.Constant)]
        return ir.Logical(*at, "and", tests) if len(tests) > 1 else next(iter(tests), ir.Constant(*at, True))

    def _alternatives(self, pattern: Syntax) -> list[Syntax]:
        found, waiting = [], [pattern]
        while waiting:
            each = waiting.pop()
            if each.type == "or_pattern":
                waiting += reversed(self.children(each))
            else:
                found.append(each)
        return found

    def bind(self, pattern: Syntax | None, value: ir.Node, depth: int = 0) -> list[ir.Node]:
        if pattern is None or depth > _MAX_DEPTH:
            return []
        if pattern.type in ("identifier", "shorthand_field_identifier"):
            return [] if self.text(pattern)[:1].isupper() else [self.define(pattern, self.text(pattern), value)]
        if pattern.type == "or_pattern":
            return self.bind(self._alternatives(pattern)[0], value, depth + 1)
        return [step for each, part in self._parts(pattern, value) for step in self.bind(each, part, depth + 1)]

    def _parts(self, pattern: Syntax, value: ir.Node) -> Iterator[tuple[Syntax, ir.Node]]:
        kind, inner = pattern.type, self.children(pattern)
        if kind in ("ref_pattern", "mut_pattern", "reference_pattern", "captured_pattern"):
            yield from ((each, value) for each in inner)
        elif kind == "struct_pattern":
            for field in (each for each in inner if each.type == "field_pattern"):
                target = field.child_by_field_name("pattern") or field.child_by_field_name("name") or field
                yield target, ir.Member(*span(field), value, self.part(field, "name"))
        elif kind == "slice_pattern":
            yield from ((each, method_call(value, "%slice")) for each in inner)
        elif kind in ("tuple_pattern", "tuple_struct_pattern"):
            name = (self.words(pattern.child_by_field_name("type")) or [""])[-1]
            slots = [each for each in pattern.children if each.type == "_" or each in inner][bool(name) :]
            for position, each in enumerate(slots):
                if name in ("Some", "Ok"):
                    yield each, self.helper(each, "%inside", value, name)
                else:
                    yield (
                        each,
                        ir.Unknown(*span(each)) if name == "Err" else self.helper(each, "%field", value, position),
                    )
