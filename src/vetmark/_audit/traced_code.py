"""Digests the code that a person relied on in accepting a traced finding.

That is each function on the trace, with its decorators or the call that registers it, and the functions and constants
that it uses on the way to the sink, which is where a check would stand. Comments and layout are left out.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from tree_sitter import Language, Node, Query, QueryCursor, Tree

from vetmark._code.program import MAX_LOWERED_BYTES, Program, is_aside
from vetmark._untrusted.digest import digest
from vetmark.model._claims import Span
from vetmark.model._release import Release

_DEPTH_OF_CALLS = 3
_MOST_NAMESAKES = 4
_LARGEST_PARSED_BYTES = 2**18

_FUNCTIONS = frozenset(
    {"function_definition", "lambda", "function_declaration", "generator_function_declaration", "function_expression"}
    | {"generator_function", "arrow_function", "method_definition", "method_declaration", "func_literal"}
    | {"function_item", "closure_expression"}
)
_BINDINGS = ("assignment", "variable_declarator", "public_field_definition", "field_definition", "pair")
_CONSTANTS = ("const_spec", "var_spec", "const_item", "static_item")
_WRAPPERS = frozenset({"decorated_definition", "arguments", "argument_list", "await_expression"})
_CALLS = frozenset({"call", "call_expression"})
_OTHER_BRANCHES = re.compile(r"(?:elif|else|case|except|catch)_clause|\w+_case|switch_default|match_arm")
# What a formatter adds, drops or swaps.
_LAYOUT = frozenset({",", ";", '"', "'", "string_end", "line_continuation", "\n"})
_CONSTANT_NAME = re.compile(rb"_*[A-Z][A-Z0-9_]+")


class _Code(NamedTuple):
    path: str
    node: Node


class TracedCode:
    def __init__(self, release: Release) -> None:
        self._program = Program(release.root, release.files)
        self._tree = cache(self._parse)
        self._definitions = cache(self._definitions_in)
        self._digest, self._used = cache(_digest_of), cache(self._used_by)
        self._before = cache(self._used_before)

    def digest(self, spans: Iterable[Span]) -> str:
        functions, reached = set[_Code](), set[_Code]()
        for path, start, end in spans:
            if (tree := self._tree(path)) and (step := tree.root_node.descendant_for_byte_range(start, end)):
                functions.add(_Code(path, function := _function_around(step)))
                reached |= self._before(_Code(path, step), function)
        newest = reached
        for _ in range(_DEPTH_OF_CALLS - 1):
            newest = {used for each in newest for used in self._used(each)} - reached
            reached = reached | newest
        return digest(sorted({self._digest(each) for each in functions | reached}))[:16]

    def _parse(self, path: str) -> Tree | None:
        file = self._program.file(path) if self._program.front_end(path) else None
        return self._program.tree(file) if file else None

    def _used_before(self, step: _Code, function: Node) -> frozenset[_Code]:
        """One handler may serve many tools, and what its other branches call is no part of this way."""
        node = step.node
        used = set() if node == function or node.type in _FUNCTIONS else set(self._used(step))
        while node != function and (parent := node.parent):
            for earlier in parent.named_children:
                if earlier.start_byte >= node.start_byte:
                    break
                if not _OTHER_BRANCHES.fullmatch(earlier.type) and earlier != parent.child_by_field_name("consequence"):
                    used |= self._used(_Code(step.path, earlier), True)
            node = parent
        return frozenset(used)

    def _used_by(self, code: _Code, falling_through: bool = False) -> frozenset[_Code]:
        """By name: in its own file, or else anywhere in the server."""
        if code.node.end_byte - code.node.start_byte > _LARGEST_PARSED_BYTES:
            return frozenset()
        leaves = (node for node in _walk(code.node, falling_through) if node and node.type.endswith("identifier"))
        used: set[_Code] = set()
        for name in {leaf.text or b"" for leaf in leaves}:
            found = self._definitions(code.path).get(name) or self._everywhere.get(name, [])
            used.update(found if len(found) <= _MOST_NAMESAKES else ())
        return frozenset(used)

    def _definitions_in(self, path: str) -> dict[bytes, list[_Code]]:
        found: dict[bytes, list[_Code]] = defaultdict(list)
        if not (tree := self._tree(path)):
            return found
        for node in QueryCursor(_definition_query(tree.language)).captures(tree.root_node).get("definition", []):
            named, value = _field(node, "name", "left", "property", "key"), _field(node, "value", "right")
            name = (named.text if named else None) or b""
            is_function = node.type in _FUNCTIONS or (value is not None and value.type in _FUNCTIONS)
            if is_function or node.type in _CONSTANTS or (node.type != "pair" and _CONSTANT_NAME.fullmatch(name)):
                found[name].append(_Code(path, _with_wrappers(node)))
        return found

    @cached_property
    def _everywhere(self) -> dict[bytes, list[_Code]]:
        found: dict[bytes, list[_Code]] = defaultdict(list)
        room = MAX_LOWERED_BYTES
        for path in self._program.code_paths:
            if not is_aside(path) and (file := self._program.file(path)) and len(file.data) <= room:
                room -= len(file.data)
                for name, definitions in self._definitions(path).items():
                    found[name] += definitions
        return found


@cache
def _definition_query(language: Language) -> Query:
    kinds = [kind for kind in (*sorted(_FUNCTIONS), *_BINDINGS, *_CONSTANTS) if language.id_for_node_kind(kind, True)]
    return Query(language, f"[{' '.join(f'({kind})' for kind in kinds)}] @definition")


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _function_around(step: Node) -> Node:
    """Outside any function, the statement of the module."""
    node = step.child_by_field_name("definition") or step
    while node.type not in _FUNCTIONS and node.parent and node.parent.parent:
        node = node.parent
    return _with_wrappers(node)


def _with_wrappers(node: Node) -> Node:
    """A decorator, or the call that takes a handler with its schema, can hold the check."""
    while (parent := node.parent) and (parent.type in _WRAPPERS or (parent.type in _CALLS and node.type in _WRAPPERS)):
        node = parent
    return node


def _digest_of(code: _Code) -> str:
    root = code.node
    if root.end_byte - root.start_byte > _LARGEST_PARSED_BYTES:
        return hashlib.sha256(root.text or b"").hexdigest()
    tokens = hashlib.sha256()
    for node in _walk(root):
        if node is None:
            tokens.update(b"\x01")
        elif not node.child_count or node.type == "string_content":
            text = (node.text or b"").rstrip(b"\"'") if node.type == "string_start" else node.text or b""
            tokens.update(b"" if node.type in _LAYOUT else b"\0" + text)
    return tokens.hexdigest()


def _walk(root: Node, falling_through: bool = False) -> Iterator[Node | None]:
    """Each node but comments, and None where a block ends. `falling_through` leaves out the blocks that return."""
    pending: list[Node | None] = [root]
    while pending:
        node = pending.pop()
        if node and (node.type.endswith("comment") or (falling_through and _returns(node))):
            continue
        yield node
        if node:
            pending += [None] if node.type == "block" else []
            pending += reversed(node.children)


def _returns(node: Node) -> bool:
    last = node.named_children[-1:] if node.type in ("block", "statement_block", "statement_list") else []
    return node.type == "return_statement" or any(each.type == "return_statement" for each in last)
