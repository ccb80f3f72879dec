"""Recognises zod's constructors where a bundler has spread them through a file, minified or not."""

import re
from functools import lru_cache

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.source_file import SourceFile

_MAX_BYTES = 480
_THIRD = re.compile(rb"\bnew [\w$]+\(\{[^{}]*?(?:\{\}[^{}]*?)?typeName: ?[\w$]+\.Zod(\w+)")
_FOURTH = re.compile(rb'(?:\bnew (?P<made>[\w$]+)\(|= ?)\{\s*type: ?"(?P<kind>[a-z]+)"')
_FIRST_PARAMETER = re.compile(rb"[^(]*\(([\w$]+)")
_KINDS = re.compile(
    "string|number|boolean|null|any|unknown|object|array|tuple|record|union|discriminatedUnion|intersection|enum"
    "|nativeEnum|literal|lazy|optional|nullable|effects|date|bigint|pipe|transform|custom|never|undefined|set|map"
)
# Such a function only builds a description, so one that loads or runs anything is the server's own.
_DOES_MORE = re.compile(rb"\b(?:require|import|await|eval|process)\b")


@lru_cache(1)
def _holds_zod(file: SourceFile) -> bool:
    return b"ZodString" in file.data and (b"$ZodType" in file.data or b"unknownKeys" in file.data)


def inlined_constructor(file: SourceFile, function: Syntax) -> ir.Function | None:
    start, end = function.start_byte, function.end_byte
    is_creator = file.data.startswith(b"static create(", start)
    if (end - start > _MAX_BYTES or function.type == "method_definition") and not is_creator:
        return None
    if end - start > 4 * _MAX_BYTES or not _holds_zod(file):
        return None
    code = file.data[start:end]
    third, fourth = _THIRD.search(code), _FOURTH.search(code)
    spelled = (third[1] if third else fourth["kind"] if fourth and b"new " in code else b" ").decode()
    if not _KINDS.fullmatch(kind := spelled[0].lower() + spelled[1:]) or _DOES_MORE.search(code):
        return None
    constructor = ir.Member(start, end, ir.Import(start, end, "zod"), kind)
    first = _FIRST_PARAMETER.match(code)
    # The core's own take the class to make first.
    skipped = [ir.Parameter("%class")] if not third and fourth and first and first[1] == fourth["made"] else []
    parameters = [*skipped, ir.Parameter("%rest", kind="rest")]
    call = ir.Call(start, end, constructor, [ir.Spread(start, end, ir.Name(start, end, "%rest"))])
    return ir.Function(start, end, kind, "none", lambda: ir.Body(parameters, [ir.Return(start, end, call)]))
