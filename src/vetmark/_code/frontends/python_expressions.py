"""Lowers Python's expressions."""

from abc import ABC, abstractmethod

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.base import Lowering, comparison, method_call, number
from vetmark._code.frontends.escapes import unescape

_PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list"})
_OPERATORS: dict[str, ir.Operator] = {"+": "+", "/": "/", "%": "%", "|": "|"}


class Expressions(Lowering, ABC):
    ignored = frozenset({"comment", "line_continuation"})
    outer_names: set[str]
    """Declared `global` or `nonlocal` in the function being lowered."""
    given_lists: frozenset[str] = frozenset()
    """Its parameters that have no default, whose caller sees what `+=` adds."""

    @abstractmethod
    def function(self, node: Syntax, receiver: ir.Receiver = "first") -> ir.Function: ...

    def on_identifier(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        return ir.Name(start, end, self.data[start:end].decode("utf-8", "replace"))

    def on_none(self, node: Syntax) -> ir.Node:
        return self.nothing(node)

    def on_ellipsis(self, node: Syntax) -> ir.Node:
        return ir.Name(node.start_byte, node.end_byte, "Ellipsis")

    def on_true(self, node: Syntax) -> ir.Node:
        return ir.Constant(node.start_byte, node.end_byte, node.type == "true")

    on_false = on_true

    def on_integer(self, node: Syntax) -> ir.Node:
        return ir.Constant(node.start_byte, node.end_byte, number(self.text(node)))

    on_float = on_integer

    def on_string(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        raw = self.data[start:end]
        if raw[0] in b"\"'" and raw[-1] == raw[0] and b"\\" not in raw:
            quotes = 3 if len(raw) > 5 and raw[0] == raw[1] else 1
            return ir.Constant(start, end, raw[quotes:-quotes].decode("utf-8", "replace"))
        children = node.children
        prefix = self.text(children[0]).lower()
        parts: list[ir.Node] = []
        for child in children[1:-1]:
            if child.type == "interpolation":
                value = self.field(child, "expression")
                if b"!r" in raw and self.text(child.child_by_field_name("type_conversion")) == "!r":
                    value = ir.Call(value.start, value.end, ir.Name(value.start, value.end, "repr"), [value])
                parts.append(value)
                continue
            text = self.text(child) if "r" in prefix else unescape(self.text(child), keep_unknown=True)
            if "f" in prefix:
                text = text.replace("{{", "{").replace("}}", "}")
            parts.append(ir.Constant(child.start_byte, child.end_byte, text))
        return _joined(node, parts)

    def on_concatenated_string(self, node: Syntax) -> ir.Node:
        return _joined(node, self.each(node))

    def on_parenthesized_expression(self, node: Syntax) -> ir.Node:
        return self.first(node)

    on_await = on_type = on_decorator = on_parenthesized_list_splat = on_constrained_type = on_parenthesized_expression
    on_splat_type = on_as_pattern_target = on_parenthesized_expression

    def on_yield(self, node: Syntax) -> ir.Node:
        value = self.first(node)
        if any(child.type == "from" for child in node.children):
            value = ir.Spread(value.start, value.end, value)
        return ir.Yield(node.start_byte, node.end_byte, value)

    def on_list(self, node: Syntax) -> ir.Node:
        return ir.ListOf(node.start_byte, node.end_byte, self.each(node))

    on_tuple = on_set = on_expression_list = on_pattern_list = on_list

    def on_list_splat(self, node: Syntax) -> ir.Node:
        return ir.Spread(node.start_byte, node.end_byte, self.first(node))

    def on_dictionary(self, node: Syntax) -> ir.Node:
        entries = [
            (self.field(child, "key"), self.field(child, "value"))
            if child.type == "pair"
            else (None, self.first(child))
            for child in self.children(node)
        ]
        return ir.RecordOf(node.start_byte, node.end_byte, entries)

    def on_pair(self, node: Syntax) -> ir.Node:
        return ir.ListOf(node.start_byte, node.end_byte, [self.field(node, "key"), self.field(node, "value")])

    def on_list_comprehension(self, node: Syntax) -> ir.Node:
        loops: list[tuple[Syntax, list[ir.Node]]] = []
        for clause in self.children(node)[1:]:
            if clause.type == "for_in_clause":
                loops.append((clause, []))
            elif loops:
                loops[-1][1].append(self.first(clause))
        result, method = self.field(node, "body"), "%map"
        for clause, conditions in reversed(loops):
            items = self.field(clause, "right")
            for condition in conditions:
                items = method_call(items, "%filter", self._of_item(clause, condition))
            result, method = method_call(items, method, self._of_item(clause, result)), "%flatmap"
        result.start, result.end = node.start_byte, node.end_byte
        return result

    on_set_comprehension = on_generator_expression = on_list_comprehension

    def on_dictionary_comprehension(self, node: Syntax) -> ir.Node:
        return method_call(self.on_list_comprehension(node), "%record")

    def _of_item(self, clause: Syntax, result: ir.Node) -> ir.Function:
        item = self.temporary(clause)
        bound = self.bind(clause.child_by_field_name("left"), item, clause)
        body = ir.Body([ir.Parameter(item.name)], [bound, ir.Return(result.start, result.end, result)])
        return ir.Function(result.start, result.end, "", "none", lambda: body)

    def on_lambda(self, node: Syntax) -> ir.Node:
        return self.function(node, "none")

    def on_attribute(self, node: Syntax) -> ir.Node:
        owner, *_, name = node.children
        return ir.Member(node.start_byte, node.end_byte, self.lower(owner), self.text(name))

    def on_member_type(self, node: Syntax) -> ir.Node:
        return self.on_attribute(node)

    def on_subscript(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        indexed, *keys = self.children(node)
        owner = self.lower(indexed)
        if len(keys) == 1 and keys[0].type == "slice":
            bounds = self.each(keys[0])
            if self.text(keys[0]).startswith(":"):
                bounds.insert(0, ir.Constant(start, end, 0))
            return ir.Call(start, end, ir.Member(start, end, owner, "%slice"), bounds)
        return _indexed(node, owner, [self.lower(key) for key in keys])

    def on_slice(self, node: Syntax) -> ir.Node:
        return ir.Unknown(node.start_byte, node.end_byte)

    def on_generic_type(self, node: Syntax) -> ir.Node:
        return _indexed(node, self.first(node), self.each(node.named_children[-1]))

    def on_union_type(self, node: Syntax) -> ir.Node:
        return ir.Binary(node.start_byte, node.end_byte, "|", self.first(node), self.lower(node.named_children[-1]))

    def on_call(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        parts = node.children
        callee, given = self.lower(parts[0]), parts[-1]
        if type(callee) is ir.Name and callee.name == "super":
            return callee
        if given.type == "generator_expression":
            return ir.Call(start, end, callee, [self.lower(given)])
        arguments: list[ir.Node] = []
        keywords: list[tuple[str | None, ir.Node]] = []
        for child in given.named_children:
            kind = child.type
            if kind == "keyword_argument":
                keywords.append((self.text(child.child_by_field_name("name")), self.field(child, "value")))
            elif kind == "dictionary_splat":
                keywords.append((None, self.first(child)))
            elif kind not in self.ignored:
                arguments.append(self._lowered(child, kind))
        return ir.Call(start, end, callee, arguments, keywords)

    def on_conditional_expression(self, node: Syntax) -> ir.Node:
        parts = self.each(node)
        if len(parts) != 3:
            return ir.Unknown(node.start_byte, node.end_byte, parts)
        return ir.Choice(node.start_byte, node.end_byte, parts[1], parts[0], parts[2])

    def on_not_operator(self, node: Syntax) -> ir.Node:
        return ir.Not(node.start_byte, node.end_byte, self.as_it_comes(node.child_by_field_name("argument")))

    def on_unary_operator(self, node: Syntax) -> ir.Node:
        operand = self.field(node, "argument")
        if isinstance(operand, ir.Constant) and isinstance(operand.value, int | float):
            return ir.Constant(node.start_byte, node.end_byte, -operand.value)
        return ir.Binary(node.start_byte, node.end_byte, "other", operand, self.nothing(node))

    def on_binary_operator(self, node: Syntax) -> ir.Node:
        operator = self.text(node.child_by_field_name("operator"))
        if chained := self.chained(node, operator):
            return chained
        left, right = self.field(node, "left"), self.field(node, "right")
        return ir.Binary(node.start_byte, node.end_byte, _OPERATORS.get(operator, "other"), left, right)

    on_boolean_operator = on_binary_operator

    def on_comparison_operator(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        operands = self.each(node)
        operators = (" ".join(self.text(each).split()) for each in node.children_by_field_name("operators"))
        tests = [
            comparison(start, end, operator, left, right) or ir.Unknown(start, end)
            for operator, left, right in zip(operators, operands, operands[1:], strict=False)
        ]
        return tests[0] if len(tests) == 1 else ir.Logical(start, end, "and", tests)

    def on_named_expression(self, node: Syntax) -> ir.Node:
        return self.bind(node.child_by_field_name("name"), self.field(node, "value"), node)

    def on_assignment(self, node: Syntax) -> ir.Node:
        value = self.optional(node, "right")
        if value is None:
            return self.nothing(node)
        assigned = self.bind(node.child_by_field_name("left"), value, node)
        if isinstance(assigned, ir.Assign):
            assigned.annotation = self.optional(node, "type")
        return assigned

    def on_augmented_assignment(self, node: Syntax) -> ir.Node:
        operator = _OPERATORS.get(self.text(node.child_by_field_name("operator"))[:-1], "other")
        left, right = self.field(node, "left"), self.field(node, "right")
        if type(left) is ir.Name and type(right) is ir.ListOf and left.name in self.given_lists:
            return self.assign(left, method_call(left, "%grown", right), node)
        return self.assign(left, ir.Binary(node.start_byte, node.end_byte, operator, left, right), node)

    def assign(self, place: ir.Node, value: ir.Node, whole: Syntax) -> ir.Node:
        outer = isinstance(place, ir.Name) and place.name in self.outer_names
        return ir.Assign(whole.start_byte, whole.end_byte, place, value, "outer" if outer else "block")

    def bind(self, target: Syntax | None, value: ir.Node, whole: Syntax) -> ir.Node:
        """Assigns to a name, a field or a pattern."""
        start, end = whole.start_byte, whole.end_byte
        if target is None:
            return value
        if target.type not in _PATTERNS:
            return self.assign(self.lower(target), value, whole)
        held = self.temporary(target)
        steps: list[ir.Node] = [ir.Assign(start, end, held, value)]
        for position, child in enumerate(self.children(target)):
            index = ir.Constant(start, end, position)
            if "splat" in child.type:
                steps.append(self.bind(child.named_child(0), method_call(held, "%slice", index), whole))
            else:
                steps.append(self.bind(child, ir.Index(start, end, held, index), whole))
        return ir.Series(start, end, [*steps, held])


def _indexed(node: Syntax, owner: ir.Node, keys: list[ir.Node]) -> ir.Node:
    start, end = node.start_byte, node.end_byte
    return ir.Index(start, end, owner, keys[0] if len(keys) == 1 else ir.ListOf(start, end, keys))


def _joined(node: Syntax, parts: list[ir.Node]) -> ir.Node:
    texts = [part.value for part in parts if type(part) is ir.Constant and isinstance(part.value, str)]
    if len(texts) == len(parts):
        return ir.Constant(node.start_byte, node.end_byte, "".join(texts))
    return ir.Concat(node.start_byte, node.end_byte, parts)
