"""A Python type that is written as text, as a forward reference is."""

import ast
import warnings

from vetmark._code import ir

_MAX_LENGTH = 4000


def unquoted(annotation: ir.Constant) -> ir.Node | None:
    """None for text that is too long, or holds more than names, subscripts, unions and calls."""
    span, text = (annotation.start, annotation.end), str(annotation.value).strip()

    def lowered(node: ast.expr) -> ir.Node:
        match node:
            case ast.Name():
                return ir.Name(*span, node.id)
            case ast.Constant(value=str() | int() | float() | None as value):
                return ir.Constant(*span, value)
            case ast.Constant():
                return ir.Constant(*span, None)
            case ast.Attribute():
                return ir.Member(*span, lowered(node.value), node.attr)
            case ast.Subscript():
                return ir.Index(*span, lowered(node.value), lowered(node.slice))
            case ast.Tuple() | ast.List():
                return ir.ListOf(*span, list(map(lowered, node.elts)))
            case ast.BinOp(op=ast.BitOr()):
                return ir.Binary(*span, "|", lowered(node.left), lowered(node.right))
            case ast.Call():
                keywords = [(each.arg, lowered(each.value)) for each in node.keywords]
                return ir.Call(*span, lowered(node.func), list(map(lowered, node.args)), keywords)
        raise ValueError

    try:
        with warnings.catch_warnings(action="ignore"):
            return lowered(ast.parse(text, mode="eval").body) if len(text) <= _MAX_LENGTH else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
