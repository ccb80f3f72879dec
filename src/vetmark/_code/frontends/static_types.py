"""What the lowerings of Go and Rust share: calls of built-in helpers, tuples, and how a declared type is spelled.

A type is a `Constant` for a scalar, a `ListOf` its item, an empty `RecordOf` for a map, a `Deferred` around what may be
absent, a `Series` around what is pointed to, and otherwise the expression that names it.
"""

from collections.abc import Sequence

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.base import Lowering, comparison

STRING, INTEGER, NUMBER, BOOLEAN, ANY = "%string", "%integer", "%number", "%boolean", "%any"
TUPLE = "%tuple"
EMBEDDED = "%embedded"
"""The wire name of a field whose own fields stand in its place."""


def span(node: Syntax) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def named_type(declared: ir.Node | None) -> ir.Node | None:
    """The struct or library type that a declaration names, if it names one."""
    while isinstance(declared, ir.Series | ir.Deferred):
        declared = declared.steps[0] if isinstance(declared, ir.Series) else declared.value
    return declared if isinstance(declared, ir.Name | ir.Member) else None


class TypedLowering(Lowering):
    def helper(self, node: Syntax, name: str, *arguments: ir.Node | ir.Scalar) -> ir.Call:
        given = [each if isinstance(each, ir.Node) else ir.Constant(*span(node), each) for each in arguments]
        return ir.Call(*span(node), ir.Name(*span(node), name), given)

    def record(self, node: Syntax, fields: Sequence[tuple[str, ir.Node]]) -> ir.RecordOf:
        return ir.RecordOf(*span(node), [(ir.Constant(*span(node), key), value) for key, value in fields])

    def tuple_of(self, node: Syntax, values: Sequence[ir.Node]) -> ir.Node:
        positions = [(str(position), value) for position, value in enumerate(values)]
        return self.record(node, [*positions, (TUPLE, ir.Constant(*span(node), len(values)))])

    def define(self, node: Syntax, name: str, value: ir.Node) -> ir.Assign:
        return ir.Assign(*span(node), ir.Name(*span(node), name), value)

    def on_first_use(self, node: Syntax, name: str, value: ir.Node) -> ir.Assign:
        """Top-level declarations may stand in any order."""
        return self.define(node, name, ir.Deferred(*span(node), self.define(node, name, value)))

    def as_type(self, node: Syntax, value: ir.Node, declared: ir.Node) -> ir.Node:
        return self.helper(node, "%as", value, ir.Deferred(*span(node), declared))

    def part(self, node: Syntax, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def compared(self, node: Syntax, operator: str, left: ir.Node, right: ir.Node) -> ir.Node:
        """`c <= 'z'` ends a test that a character is a letter or digit."""
        if operator in ("<=", ">") and isinstance(right, ir.Constant) and right.value in ("z", "Z", "f", "F", "9"):
            plain = self.helper(node, "%is_plain", left)
            return plain if operator == "<=" else ir.Not(*span(node), plain)
        return comparison(*span(node), operator, left, right) or ir.Binary(*span(node), "other", left, right)
