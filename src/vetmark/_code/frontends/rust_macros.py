"""Lowers uses of Rust's common macros. The grammar leaves their arguments as tokens, so those are parsed again."""

import re

import tree_sitter_rust
from tree_sitter import Language, Parser, Range
from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.rust_patterns import RustPatterns
from vetmark._code.frontends.static_types import span

GRAMMAR = Language(tree_sitter_rust.language())
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w*)(:[^{}]{0,40})?\}")
_SILENT = frozenset({
    "trace", "debug", "info", "warn", "error", "println", "eprintln", "print", "eprint", "anyhow", "eyre", "cfg",
    "env", "option_env", "dbg", "debug_assert", "assert_eq",
})  # fmt: skip


class RustMacros(RustPatterns):
    def pieces(self, tokens: Syntax | None) -> list[list[Syntax]]:
        """The tokens between the brackets, split at commas."""
        found: list[list[Syntax]] = [[]]
        for token in tokens.children[1:-1] if tokens else ():
            if token.type == ",":
                found.append([])
            elif not token.type.endswith("comment"):
                found[-1].append(token)
        return [each for each in found if each]

    def reparsed(self, tokens: list[Syntax]) -> Syntax | None:
        if len(tokens) == 1 and tokens[0].type.endswith(("_literal", "identifier")):
            return tokens[0]
        if not tokens:
            return None
        first, last = tokens[0], tokens[-1]
        ranges = [Range(first.start_point, last.end_point, first.start_byte, last.end_byte)]
        # Any later semicolon of the file makes a statement of the expression.
        if (end := self.data.find(b";", last.end_byte)) >= 0:
            ranges.append(Range(last.end_point, last.end_point, end, end + 1))
        statement = next(iter(self.children(Parser(GRAMMAR, included_ranges=ranges).parse(self.data).root_node)), None)
        wrapped = statement and statement.type in ("expression_statement", "ERROR")
        return next(iter(self.children(statement)), None) if wrapped else statement

    def expression(self, tokens: list[Syntax]) -> ir.Node:
        return self.lower(self.reparsed(tokens))

    def on_macro_invocation(self, node: Syntax) -> ir.Node:
        name, tokens = (self.words(node.child_by_field_name("macro")) or [""])[-1], node.children[-1]
        pieces, at = self.pieces(tokens), span(node)
        failure = ir.Return(*at, self.helper(node, "Err"))
        if name == "cfg" and "windows" in self.text(tokens) and len(tokens.named_children) < 3:
            return ir.Constant(*at, self.text(tokens).startswith("(not"))
        if name in _SILENT:
            return ir.Unknown(*at)
        if name in ("panic", "unreachable", "todo", "unimplemented", "bail"):
            return failure if name == "bail" else ir.Throw(*at)
        if not pieces:
            return ir.ListOf(*at, []) if name == "vec" else ir.Unknown(*at)
        match name:
            case "ensure" | "assert":
                return ir.If(
                    *at, [(ir.Not(*at, self.expression(pieces[0])), [failure if name == "ensure" else ir.Throw(*at)])]
                )
            case "format" | "format_args" | "formatdoc" | "formatcp":
                return self._formatted(node, pieces)
            case "write" | "writeln" if len(pieces) > 1:
                target = self.expression(pieces[0])
                return self.appended(node, target, self._formatted(node, pieces[1:]))
            case "concat" | "indoc":
                return ir.Concat(*at, [self.expression(each) for each in pieces])
            case "vec":
                return ir.ListOf(*at, [self.expression(each) for each in pieces])
            case "json" | "object":
                return self._json(pieces[0], 0)
            case "include_str":
                return self.helper(node, "%include", self.expression(pieces[0]))
            case "matches" if len(pieces) > 1:
                return self._matches(node, self.expression(pieces[0]), pieces[1])
            case "select":
                return self._select(node, tokens)
        return ir.Call(*at, ir.Name(*at, name + "!"), [self.expression(each) for each in pieces])

    def appended(self, node: Syntax, target: ir.Node, added: ir.Node) -> ir.Node:
        """Text is immutable to the solver, so the variable is given the longer one."""
        return ir.Assign(*span(node), target, ir.Concat(*span(node), [target, added]), "outer")

    def _formatted(self, node: Syntax, pieces: list[list[Syntax]]) -> ir.Node:
        given: dict[str, ir.Node] = {}
        for position, tokens in enumerate(pieces[1:]):
            named = len(tokens) > 2 and self.text(tokens[1]) == "="
            given[self.text(tokens[0]) if named else str(position)] = self.expression(tokens[2:] if named else tokens)
        if not pieces[0][0].type.endswith("string_literal"):
            return ir.Unknown(*span(node), list(given.values()))
        template, at, position, automatic = self.string(pieces[0][0]), span(node), 0, 0
        parts: list[ir.Node] = []
        for match in _PLACEHOLDER.finditer(template):
            parts.append(
                ir.Constant(*at, template[position : match.start()] + (match[0][0] if match[1] is None else ""))
            )
            position = match.end()
            if match[1] is not None:
                key, automatic = match[1] or str(automatic), automatic + (not match[1])
                value = given.get(key) or ir.Name(*at, key)
                parts.append(self.helper(node, "%debug", value) if "?" in (match[2] or "") else value)
        return ir.Concat(*at, [*parts, ir.Constant(*at, template[position:])])

    def _select(self, node: Syntax, tokens: Syntax) -> ir.Node:
        """Any one of the arms `name = future => body`."""
        arms, head, body = [], list[Syntax](), list[Syntax]()
        in_body = False
        for token in tokens.children[1:]:
            is_block = token.type == "token_tree" and self.data[token.start_byte] == ord("{")
            if not in_body:
                in_body = token.type == "=>"
                head += [] if in_body or token.type == "," else [token]
            elif token.type in (",", "}") or (is_block and not body):
                start = next((n for n, each in enumerate(head) if each.type == "="), len(head))
                awaited = self.expression(head[start + 1 :])
                steps = [
                    self.define(node, self.text(head[0]) if head else "_", awaited),
                    self.expression(body or [token]),
                ]
                arms.append((ir.Unknown(*span(node)), steps))
                head, body, in_body = [], [], False
            else:
                body.append(token)
        return ir.If(*span(node), arms)

    def _json(self, tokens: list[Syntax], depth: int) -> ir.Node:
        if len(tokens) != 1 or tokens[0].type != "token_tree" or depth > 20:
            return self.expression(tokens)
        tree, pieces = tokens[0], self.pieces(tokens[0])
        if self.data[tree.start_byte] == ord("{"):
            return ir.RecordOf(*span(tree), [(self.expression(p[:1]), self._json(p[2:], depth + 1)) for p in pieces])
        if self.data[tree.start_byte] == ord("["):
            return ir.ListOf(*span(tree), [self._json(each, depth + 1) for each in pieces])
        return self.expression(tokens)

    def _matches(self, node: Syntax, value: ir.Node, tokens: list[Syntax]) -> ir.Node:
        subject, at = self.temporary(node), span(node)
        tests: list[ir.Node] = []
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            if self.text(token) == "..=":
                tests[-1:] = [self.helper(token, "%is_plain", subject)]
            elif token.type.endswith("_literal"):
                tests.append(ir.Binary(*at, "==", subject, self.lower(token)))
            elif token.type == "identifier" and self.text(token)[:1].isupper() and self.text(following) != "::":
                inner = [each[0] for each in self.pieces(following)] if following and following.child_count else []
                literals = [ir.Binary(*at, "==", subject, self.lower(t)) for t in inner if t.type.endswith("_literal")]
                tests += literals or [self.helper(token, "%is_variant", subject, self.text(token))]
        guarded = any(self.text(token) == "if" for token in tokens)
        test = ir.Logical(*at, "or", tests) if tests and not guarded else ir.Unknown(*at)
        return ir.Series(*at, [ir.Assign(*at, subject, value), test])
