"""Lowers Rust's items, with what serde's, schemars' and the SDKs' attributes say of them."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.rust_expressions import RustExpressions
from vetmark._code.frontends.static_types import EMBEDDED, named_type, span

Options = dict[str, list[Syntax]]
"""The tokens after each key of an attribute."""

_RENAMES: dict[str, Callable[[list[str]], str]] = {
    "camelCase": lambda words: words[0] + "".join(map(str.title, words[1:])),
    "PascalCase": lambda words: "".join(map(str.title, words)),
    "snake_case": "_".join,
    "kebab-case": "-".join,
    "lowercase": "".join,
    "UPPERCASE": lambda words: "".join(words).upper(),
    "SCREAMING_SNAKE_CASE": lambda words: "_".join(words).upper(),
}
_WORD = re.compile(r"[A-Z]?[a-z\d]+|[A-Z]")
_MAX_NESTING = 12


class RustLowering(RustExpressions):
    def module(self, root: Syntax) -> ir.Module:
        """Declarations first, then glob imports, methods, child modules and what attributes register."""
        self._globs, self._methods, self._children, self._registered = phases = [list[ir.Node]() for _ in range(4)]
        self._defined = {self.part(each, "name") for each in self.children(root)}
        self._modules = {self.part(each, "name") for each in self.children(root) if each.type == "mod_item"}
        declared = [self.define(root, "super", ir.Deferred(*span(root), ir.Import(*span(root), "super")))]
        return ir.Module([*declared, *self._items(root, 0)], phases=phases)

    def _items(self, holder: Syntax | None, depth: int) -> Iterator[ir.Node]:
        for node in self.children(holder):
            if "test" in self._attributes(node).get("cfg", {}) or node.type == "extern_crate_declaration":
                continue
            if node.type == "mod_item":
                yield from self._module(node, depth)
            elif self.part(node, "macro").endswith("lazy_static"):
                yield from self._lazy_statics(node.children[-1])
            elif node.type not in ("macro_invocation", "expression_statement", "foreign_mod_item"):
                yield self.lower(node)

    def _lazy_statics(self, tokens: Syntax) -> Iterator[ir.Node]:
        """Each is `static ref NAME: Type = value;`."""
        statement: list[Syntax] = []
        for token in tokens.children:
            statement.append(token)
            if token.type == ";":
                words = [self.text(each) for each in statement]
                if "ref" in words and "=" in words:
                    value = self.expression(statement[words.index("=") + 1 : -1])
                    yield self.on_first_use(token, words[words.index("ref") + 1], value)
                statement = []

    def _module(self, node: Syntax, depth: int) -> Iterator[ir.Node]:
        name, body = self.part(node, "name"), node.child_by_field_name("body")
        target = ir.Import(*span(node), "self" if body else f"self::{name}")
        yield self.define(node, name, ir.Deferred(*span(node), target))
        self._children.append(target)
        if body and depth < _MAX_NESTING:
            outer, self.inline = self.inline, True
            yield from list(self._items(body, depth + 1))
            self.inline = outer

    def _before(self, node: Syntax) -> Iterator[Syntax]:
        previous = node.prev_named_sibling
        while previous and previous.type in ("attribute_item", "line_comment", "block_comment"):
            yield previous
            previous = previous.prev_named_sibling

    def _doc(self, node: Syntax) -> str:
        lines = [self.part(each, "doc") for each in self._before(node) if each.child_by_field_name("outer")]
        return "\n".join(line.strip() for line in reversed(lines)).strip()

    def _attributes(self, node: Syntax) -> dict[str, Options]:
        found: dict[str, Options] = {}
        for item in self._before(node):
            for attribute in item.named_children if item.type == "attribute_item" else ():
                name = self.text(next(iter(attribute.named_children), None)).rpartition("::")[2]
                found.setdefault(name, {}).update(self._options(attribute.child_by_field_name("arguments")))
        return found

    def _options(self, tokens: Syntax | None) -> Options:
        return {self.text(each[0]): [t for t in each[1:] if self.text(t) != "="] for each in self.pieces(tokens)}

    def _said(self, attributes: dict[str, Options], name: str, key: str) -> str:
        tokens = attributes.get(name, {}).get(key, [])
        return self.string(tokens[0]) if tokens and tokens[0].type.endswith("string_literal") else ""

    def on_use_declaration(self, node: Syntax) -> ir.Node:
        return ir.Series(*span(node), list(self._uses(node.child_by_field_name("argument") or node, [], 0)))

    def _uses(self, node: Syntax, prefix: list[str], depth: int) -> Iterator[ir.Node]:
        if node.type in ("use_list", "scoped_use_list"):
            prefix = [*prefix, *self.words(node.child_by_field_name("path"))]
            for each in self.children(node.child_by_field_name("list") or node) if depth < _MAX_NESTING else ():
                yield from self._uses(each, prefix, depth + 1)
            return
        wrapped = node.type in ("use_wildcard", "use_as_clause")
        words = [*prefix, *self.words(next(iter(self.children(node)), None) if wrapped else node)]
        words = words[:-1] if len(words) > 1 and words[-1] == "self" else words
        if node.type == "use_wildcard":
            # What a library's glob brings in is not known, so models match such names by their last words.
            if words and words[0] in ("crate", "super", "self", *self.crates, *self._modules) and not self.inline:
                self._globs.append(self.helper(node, "%import_all", self.path(node, words)))
        elif words and [name := self.part(node, "alias") or words[-1]] != words:
            if self.inline and (name in self._defined or words[0] == "super"):
                return
            # In `use regex::regex`, the first word must not be read as the name that is being defined.
            root = self.path(node, words) if words[0] != name else ir.Import(*span(node), ".".join(words))
            yield self.define(node, name, ir.Deferred(*span(node), root))

    def on_const_item(self, node: Syntax) -> ir.Node:
        return self.on_first_use(node, self.part(node, "name"), self.field(node, "value"))

    on_static_item = on_const_item

    def on_type_item(self, node: Syntax) -> ir.Node:
        named = named_type(self.type_of(node.child_by_field_name("type")))
        return self.on_first_use(node, self.part(node, "name"), named or ir.Unknown(*span(node)))

    def _wire_name(self, node: Syntax, holder: Syntax) -> str:
        name = self.part(node, "name").removeprefix("r#")
        rename = _RENAMES.get(self._said(self._attributes(holder), "serde", "rename_all"))
        words = [word.lower() for word in _WORD.findall(name)]
        return self._said(self._attributes(node), "serde", "rename") or (rename(words) if rename and words else name)

    def _field(self, node: Syntax, name: str, wire_name: str) -> ir.Field:
        attributes, declared = self._attributes(node), self.type_of(node.child_by_field_name("type"))
        serde = attributes.get("serde", {})
        doc = self._said(attributes, "schemars", "description") or self._doc(node)
        wire_name = EMBEDDED if "flatten" in serde else "-" if "skip" in serde else wire_name
        return ir.Field(
            name, None, ir.Deferred(*span(node), declared) if "default" in serde else declared, doc, wire_name
        )

    def on_struct_item(self, node: Syntax) -> ir.Node:
        name, body = self.part(node, "name"), node.child_by_field_name("body")
        if body and body.type == "ordered_field_declaration_list":
            types = body.children_by_field_name("type")
            fields = [ir.Field(str(position), None, self.type_of(each)) for position, each in enumerate(types)]
        else:
            declared = self.children(body)
            fields = [self._field(each, self.part(each, "name"), self._wire_name(each, node)) for each in declared]
        if (options := self._attributes(node).get("mcp_tool")) is not None:
            self._register(node, "%tool_struct", ir.Name(*span(node), name), options, None)
        return self.define(node, name, ir.ClassOf(*span(node), name, [], [], fields))

    def on_enum_item(self, node: Syntax) -> ir.Node:
        name, variants = self.part(node, "name"), self.children(node.child_by_field_name("body"))
        statements = []
        for each in variants:
            made = self.helper(each, "%variant", ir.Name(*span(each), name), self.part(each, "name"))
            statements.append(self.define(each, self.part(each, "name"), ir.Deferred(*span(each), made)))
        if variants and not any(each.child_by_field_name("body") for each in variants):
            names = [ir.Constant(*span(each), self._wire_name(each, node)) for each in variants]
            statements.append(self.define(node, "%variants", ir.ListOf(*span(node), names)))
        return self.define(node, name, ir.ClassOf(*span(node), name, [], statements))

    def _function(self, node: Syntax) -> ir.Function:
        declared = self.children(node.child_by_field_name("parameters"))
        has_self = bool(declared) and "self" in (self.part(declared[0], "pattern"), declared[0].type.partition("_")[0])
        return self.function(node, self.part(node, "name"), has_self, lambda: self.body(node, declared))

    def on_function_item(self, node: Syntax) -> ir.Node:
        self._register_function(node, ir.Name(*span(node), self.part(node, "name")))
        return self.define(node, self.part(node, "name"), self._function(node))

    def on_trait_item(self, node: Syntax) -> ir.Node:
        name = self.part(node, "name")
        self._add_methods(node, ir.Name(*span(node), name), "")
        return self.define(node, name, ir.ClassOf(*span(node), name, [], []))

    def on_impl_item(self, node: Syntax) -> ir.Node:
        owner, trait = self.path(node.child_by_field_name("type")), node.child_by_field_name("trait")
        if trait:
            self._methods.append(self.helper(node, "%implements", owner, self.path(trait)))
        self._add_methods(node, owner, (self.words(trait) or [""])[-1])
        return self.nothing(node)

    def _add_methods(self, node: Syntax, owner: ir.Node, trait: str) -> None:
        outer, self.own_type = self.own_type, owner
        for each in self.children(node.child_by_field_name("body")):
            member = ir.Member(*span(each), owner, self.part(each, "name"))
            if each.type == "const_item":
                self._methods.append(
                    ir.Assign(*span(each), member, ir.Deferred(*span(each), self.field(each, "value")))
                )
            elif each.type == "function_item":
                self._methods.append(self.helper(each, "%method", owner, self._function(each)))
                self._register_function(each, member)
                if trait.startswith("ServerHandler"):
                    self._registered.append(self.helper(each, f"%handler.{member.name}", member))
        self.own_type = outer

    def _register_function(self, node: Syntax, function: ir.Node) -> None:
        attributes = self._attributes(node)
        for kind in {"tool", "prompt"} & set(attributes):
            declared, takes = self.children(node.child_by_field_name("parameters")), list[str]()
            inputs: ir.Node | None = None
            fields = []
            for each in declared:
                marks, name = self._attributes(each).get("tool", {}), self.part(each, "pattern")
                if "aggr" in marks or re.match(r"[\w:]*Parameters<", self.part(each, "type")):
                    inputs, takes = self.type_of(each.child_by_field_name("type")), [*takes, "%all"]
                elif "param" in marks:
                    fields.append(self._field(each, name, name))
                    takes.append(name)
                elif each.type != "self_parameter":
                    takes.append("")
            inputs = inputs or ir.ClassOf(*span(node), "", [], [], fields)
            self._register(node, f"%{kind}", function, attributes[kind], (inputs, takes))

    def _register(
        self, node: Syntax, helper: str, target: ir.Node, options: Options, call: tuple[ir.Node, list[str]] | None
    ) -> None:
        at = span(node)
        given: dict[str, ir.Node] = {"name": ir.Constant(*at, self.part(node, "name"))}
        given |= {"description": ir.Constant(*at, doc)} if (doc := self._doc(node)) else {}
        given |= {key: self.expression(options[key]) for key in ("name", "title", "description") if key in options}
        hints = options | self._options(next(iter(options.get("annotations", ())), None))
        camel = _RENAMES["camelCase"]
        said = [(camel(key.split("_")), self.expression(hints[key])) for key in hints if key.endswith("_hint")]
        given |= {"annotations": self.record(node, said)} if said else {}
        inputs, takes = call or (target, [])
        order = ir.ListOf(*at, [ir.Constant(*at, each) for each in takes])
        self._registered.append(
            self.helper(node, helper, target, self.record(node, list(given.items())), ir.Deferred(*at, inputs), order)
        )
