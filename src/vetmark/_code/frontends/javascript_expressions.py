"""Lowers the expressions of JavaScript and TypeScript."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.base import LOGICAL, Lowering, comparison, deletion, method_call, number
from vetmark._code.frontends.escapes import unescape


class Expressions(Lowering, ABC):
    ignored = frozenset({"comment", "hash_bang_line", "type_arguments", "html_comment", "optional_chain"})

    @abstractmethod
    def function(self, node: Syntax, name: str = "") -> ir.Function: ...

    def on_identifier(self, node: Syntax) -> ir.Node:
        return ir.Name(node.start_byte, node.end_byte, self.text(node))

    on_this = on_super = on_shorthand_property_identifier = on_type_identifier = on_import = on_identifier
    on_shorthand_property_identifier_pattern = on_private_property_identifier = on_identifier

    def on_meta_property(self, node: Syntax) -> ir.Node:
        return ir.Unknown(node.start_byte, node.end_byte)

    on_jsx_element = on_jsx_self_closing_element = on_meta_property

    def on_null(self, node: Syntax) -> ir.Node:
        return self.nothing(node)

    on_undefined = on_null

    def on_true(self, node: Syntax) -> ir.Node:
        return ir.Constant(node.start_byte, node.end_byte, node.type == "true")

    on_false = on_true

    def on_number(self, node: Syntax) -> ir.Node:
        return ir.Constant(node.start_byte, node.end_byte, number(self.text(node)))

    def on_string(self, node: Syntax) -> ir.Node:
        return ir.Constant(node.start_byte, node.end_byte, self.string(node))

    def string(self, node: Syntax | None) -> str:
        return unescape(self.text(node)[1:-1])

    def on_template_string(self, node: Syntax, read: Callable[[str], str] = unescape) -> ir.Node:
        texts, values = self._template(node, read)
        parts = [part for pair in zip(texts, values, strict=False) for part in pair]
        return ir.Concat(node.start_byte, node.end_byte, [*parts, texts[-1]]) if values else texts[0]

    def _template(self, node: Syntax, read: Callable[[str], str] = unescape) -> tuple[list[ir.Node], list[ir.Node]]:
        def literal(start: int, end: int) -> ir.Node:
            return ir.Constant(start, end, read(self.data[start:end].decode("utf-8", "replace")))

        texts, values, position = [], [], node.start_byte + 1
        for child in node.named_children:
            if child.type == "template_substitution":
                texts.append(literal(position, child.start_byte))
                values.append(self.first(child))
                position = child.end_byte
        return [*texts, literal(position, node.end_byte - 1)], values

    def on_regex(self, node: Syntax) -> ir.Node:
        source, flags = node.child_by_field_name("pattern"), node.child_by_field_name("flags")
        return ir.Regex(node.start_byte, node.end_byte, self.text(source), self.text(flags))

    def on_parenthesized_expression(self, node: Syntax) -> ir.Node:
        return self.first(node)

    on_await_expression = on_as_expression = on_satisfies_expression = on_parenthesized_expression
    on_non_null_expression = on_instantiation_expression = on_computed_property_name = on_parenthesized_expression

    def on_type_assertion(self, node: Syntax) -> ir.Node:
        return self.lower(node.named_children[-1])

    def on_sequence_expression(self, node: Syntax) -> ir.Node:
        steps = self.each(node)
        # Compilers write `(0, module.f)(x)` for a plain call of an import.
        if len(steps) == 2 and isinstance(steps[0], ir.Constant):
            return steps[1]
        return ir.Series(node.start_byte, node.end_byte, steps)

    def on_yield_expression(self, node: Syntax) -> ir.Node:
        return ir.Yield(node.start_byte, node.end_byte, self.first(node))

    def on_spread_element(self, node: Syntax) -> ir.Node:
        return ir.Spread(node.start_byte, node.end_byte, self.first(node))

    def on_array(self, node: Syntax) -> ir.Node:
        return ir.ListOf(node.start_byte, node.end_byte, self.each(node))

    def on_object(self, node: Syntax) -> ir.Node:
        entries: list[tuple[ir.Node | None, ir.Node]] = []
        for child in self.children(node):
            if child.type == "pair":
                key = child.child_by_field_name("key")
                entries.append((self.key(key), self.named(child.child_by_field_name("value"), self.text(key))))
            elif child.type == "method_definition":
                entries.append((self.key(child.child_by_field_name("name")), self.function(child)))
            elif child.type == "spread_element":
                entries.append((None, self.first(child)))
            else:
                entries.append((self.key(child), self.lower(child)))
        return ir.RecordOf(node.start_byte, node.end_byte, entries)

    def key(self, node: Syntax | None) -> ir.Node:
        if node and "identifier" in node.type:
            return ir.Constant(node.start_byte, node.end_byte, self.text(node))
        return self.lower(node)

    def named(self, node: Syntax | None, name: str) -> ir.Node:
        """A function with no name of its own takes that of the variable or key."""
        if node and node.type in ("arrow_function", "function_expression"):
            return self.function(node, name)
        return self.lower(node)

    def on_arrow_function(self, node: Syntax) -> ir.Node:
        return self.function(node)

    on_function_expression = on_generator_function = on_arrow_function

    def on_member_expression(self, node: Syntax) -> ir.Node:
        name = self.text(node.child_by_field_name("property"))
        if name in ("url", "dirname") and self.text(node) == "import.meta." + name:
            return ir.Name(node.start_byte, node.end_byte, "__filename" if name == "url" else "__dirname")
        return ir.Member(node.start_byte, node.end_byte, self.field(node, "object"), name)

    def on_subscript_expression(self, node: Syntax) -> ir.Node:
        owner, key = self.field(node, "object"), self.field(node, "index")
        if isinstance(key, ir.Constant) and isinstance(key.value, str):
            return ir.Member(node.start_byte, node.end_byte, owner, key.value)
        return ir.Index(node.start_byte, node.end_byte, owner, key)

    def on_call_expression(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        callee, given = self.field(node, "function"), node.child_by_field_name("arguments")
        if given and given.type == "template_string":
            if (tag := self.text(node.child_by_field_name("function"))) in ("String.raw", "dedent", "outdent", "gql"):
                return self.on_template_string(given, str if tag == "String.raw" else unescape)
            texts, values = self._template(given)
            return ir.Call(start, end, callee, [ir.ListOf(start, end, texts), *values])
        arguments = self.each(given)
        if isinstance(callee, ir.Name):
            if callee.name in ("require", "import", "__require") and arguments:
                specifier = arguments[0]
                if isinstance(specifier, ir.Constant) and isinstance(specifier.value, str):
                    return ir.Import(start, end, specifier.value)
            # The grammar reads `await (0, module.run)(x)`, which compilers write, as a call of something named `await`.
            if callee.name == "await" and arguments:
                return arguments[-1]
            if callee.name in _COMPILER_HELPERS:
                callee = ir.Name(callee.start, callee.end, "%" + callee.name)
            elif callee.name == "super":
                callee = ir.Member(start, end, callee, "constructor")
        return ir.Call(start, end, callee, arguments)

    def on_new_expression(self, node: Syntax) -> ir.Node:
        arguments = self.each(node.child_by_field_name("arguments"))
        return ir.Call(node.start_byte, node.end_byte, self.field(node, "constructor"), arguments, (), True)

    def on_ternary_expression(self, node: Syntax) -> ir.Node:
        parts = (self.field(node, name) for name in ("condition", "consequence", "alternative"))
        return ir.Choice(node.start_byte, node.end_byte, *parts)

    def on_unary_expression(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        operator = self.text(node.child_by_field_name("operator"))
        if operator == "!":
            return ir.Not(start, end, self.as_it_comes(node.child_by_field_name("argument")))
        operand = self.field(node, "argument")
        if operator == "typeof":
            return ir.Call(start, end, ir.Name(start, end, "%typeof"), [operand])
        if operator == "delete" and (deleted := deletion(operand)):
            return deleted
        if operator == "void":
            return ir.Series(start, end, [operand, self.nothing(node)])
        if operator == "-" and isinstance(operand, ir.Constant) and isinstance(operand.value, int | float):
            return ir.Constant(start, end, -operand.value)
        return ir.Binary(start, end, "other", operand, self.nothing(node))

    def on_update_expression(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        return ir.Assign(start, end, self.field(node, "argument"), ir.Unknown(start, end), "outer")

    def on_binary_expression(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        operator = self.text(node.child_by_field_name("operator"))
        if chained := self.chained(node, operator):
            return chained
        left, right = self.field(node, "left"), self.field(node, "right")
        if operator == "instanceof" and "Zod" in self.text(node.child_by_field_name("right")):
            return ir.Call(start, end, ir.Name(start, end, "%instanceof"), [left, right])
        return comparison(start, end, operator, left, right) or ir.Binary(start, end, "other", left, right)

    def on_assignment_expression(self, node: Syntax) -> ir.Node:
        left = node.child_by_field_name("left")
        name = self.text(left).rpartition(".")[2]
        return self.bind(left, self.named(node.child_by_field_name("right"), name), "outer", node)

    def on_augmented_assignment_expression(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        operator = self.text(node.child_by_field_name("operator"))[:-1]
        left, right = self.field(node, "left"), self.field(node, "right")
        if operator in LOGICAL:
            value: ir.Node = ir.Logical(start, end, LOGICAL[operator], [left, right])
        else:
            value = ir.Binary(start, end, "+" if operator == "+" else "other", left, right)
        return ir.Assign(start, end, left, value, "outer")

    def bind(self, target: Syntax | None, value: ir.Node, binding: ir.Binding, whole: Syntax) -> ir.Node:
        """Assigns to a name, a field or a pattern."""
        start, end = whole.start_byte, whole.end_byte
        if target is None:
            return value
        if target.type in ("assignment_pattern", "object_assignment_pattern"):
            defaulted = ir.Logical(start, end, "??", [value, self.field(target, "right")])
            return self.bind(target.child_by_field_name("left"), defaulted, binding, whole)
        if target.type not in ("object_pattern", "array_pattern"):
            return ir.Assign(start, end, self.lower(target), value, binding)

        held = self.temporary(target)
        steps: list[ir.Node] = [ir.Assign(start, end, held, value)]
        position = 0
        taken: list[ir.Node] = []
        for child in target.children:
            position += child.type == ","
            if not child.is_named or child.type in self.ignored:
                continue
            at = child.start_byte, child.end_byte
            inner: Syntax | None = child
            if child.type == "rest_pattern":
                if target.type == "array_pattern":
                    rest = method_call(held, "slice", ir.Constant(*at, position))
                else:
                    rest = ir.Call(*at, ir.Name(*at, "%without"), [held, *taken])
                steps.append(self.bind(child.named_child(0), rest, binding, child))
                continue
            if target.type == "array_pattern":
                key: ir.Node = ir.Constant(*at, position)
            elif child.type == "pair_pattern":
                inner, key = child.child_by_field_name("value"), self.key(child.child_by_field_name("key"))
            else:
                key = self.key(child.child_by_field_name("left") or child)
            taken.append(key)
            steps.append(self.bind(inner, ir.Index(*at, held, key), binding, child))
        return ir.Series(start, end, [*steps, held])


# What tsc, esbuild and Babel emit. `models/javascript/core.toml` says what each does, which spares reading its body.
_COMPILER_HELPERS = frozenset(
    {
        "__awaiter",
        "__async",
        "__assign",
        "__commonJS",
        "__decorate",
        "__esm",
        "__export",
        "__exportStar",
        "__importDefault",
        "__importStar",
        "__name",
        "__publicField",
        "__reExport",
        "__rest",
        "__objRest",
        "__spreadProps",
        "__spreadValues",
        "__toCommonJS",
        "__toESM",
        "_interopRequireDefault",
        "_interopRequireWildcard",
    }
)
