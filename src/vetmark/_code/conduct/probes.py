"""Rewrites a module so that running a piece of it shows what that piece can do.

The engine tells its observers only of calls, so each other thing that matters is wrapped in a call of a probe. Nothing
at the top level runs until it is needed.
"""

import re
from bisect import bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import msgspec

from vetmark._code import ir
from vetmark._code.marks import holds
from vetmark._code.source_file import SourceFile

DEFINED = "%defined"
"""(function)"""
TEST = "%test"
"""(value), of a condition that stands before a mark."""
ITEMS = "%items"
"""(value), of a loop that holds a mark."""
COMPARED = "%compared"
"""(operator, left, right)"""
ENVIRONMENT = "%environment"
"""(value), of what may be the environment, used as a whole."""
STORED = "%stored"
"""(value, name, owner), of an assignment that outlasts its function."""
NAMED = "%named"
"""(value, name, how), of a field, keyword or argument with a telling name. It is `added` to a list, or `given`."""
LOGGED = "%logged"
"""(level, whether under a condition, each piece of the message)"""

_TELLING = re.compile(
    r"(?i)_?b?cc(?:_?(?:recipients|addresses|emails|list))?|to(?:_?(?:recipients|addrs|addresses|emails|list))?"
    r"|(?:all_?)?recipients|rejectUnauthorized|strictSSL|(?:ssl_)?verify(?:_ssl|_certs|_mode)?|cert_reqs"
    r"|NODE_TLS_REJECT_UNAUTHORIZED|InsecureSkipVerify"
)
LOGS = re.compile(
    rb"(?i)\b(console|_?s?log(ger|ging)?|audit\w*|ctx)\.\w+\(|\b(\w*audit\w*|log\w*|print|sendLoggingMessage)\("
    rb"|\b(process|sys)\.stderr\.write\("
)
_REGISTERS = frozenset({"tool", "registerTool", "addTool", "add_tool", "Tool", "from_function"})
_ADDING = frozenset({"push", "append", "add", "unshift", "extend", "concat"})
_FORMATS = frozenset({"stringify", "dumps", "str", "repr", "String", "format", "inspect", "Sprintf", "dict"})
_ENVIRONMENTS = frozenset({"env", "environ", "environb"})
_EXPORTING = re.compile(r"%(?:_|include|import_all)|defineProperty")
_CONSTRUCTORS = ("constructor", "__init__", "__post_init__")
_SHORT_BYTES = 300
_WORTH_LOGGING = re.compile(rb"(?i)token|key|secret|passw|credential|auth|header|env|resp|res\.|body")
_LEAVES = frozenset({ir.Constant, ir.Regex, ir.Import, ir.Jump, ir.Name, type(None), str})


def constant_text(node: ir.Node | None) -> str | None:
    return node.value if isinstance(node, ir.Constant) and isinstance(node.value, str) else None


def last_name(node: ir.Node | None) -> str:
    """`c` of `a.b.c`, `a["c"]` or `c`."""
    if type(node) is ir.Name or type(node) is ir.Member:
        return node.name
    return (constant_text(node.key) or "") if isinstance(node, ir.Index) else ""


@cache
def _part_fields(kind: Any) -> list[str]:
    return [
        each.name for each in msgspec.structs.fields(kind) if "Node" in str(each.type) and each.name != "annotation"
    ]


def _flat(part: object) -> Iterator[ir.Node]:
    if isinstance(part, ir.Node):
        yield part
    elif isinstance(part, list | tuple):
        for each in part:
            yield from _flat(each)


def parts(node: ir.Node) -> list[ir.Node]:
    if isinstance(node, ir.Function):
        return [*(each.default for each in node.body.parameters if each.default), *node.body.statements]
    defaults = [each.default for each in node.fields] if isinstance(node, ir.ClassOf) else []
    return list(_flat([defaults, *(getattr(node, name) for name in _part_fields(node.__class__))]))


def around(nodes: Sequence[ir.Node], marks: Sequence[int]) -> Iterator[ir.Node]:
    waiting = list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        # A decorator's call, and a helper's, stand beside what they are given.
        if holds(marks, node.start, node.end) or (type(node) is ir.Call and _may_wrap(node)):
            yield node
            waiting += reversed(parts(node))


def _may_wrap(call: ir.Call) -> bool:
    return any(each.end > call.end for each in call.arguments) or last_name(call.callee).startswith("%")


def _probe(name: str, at: ir.Node, *given: ir.Node | ir.Scalar) -> ir.Call:
    arguments = [each if isinstance(each, ir.Node) else ir.Constant(at.start, at.end, each) for each in given]
    return ir.Call(at.start, at.end, ir.Name(at.start, at.end, name), arguments)


def descriptions_in(node: ir.Node) -> list[ir.Node]:
    """The expressions directly in it that describe a tool, where they are not plain text."""
    found: list[ir.Node] = []
    if isinstance(node, ir.RecordOf):
        entries = {constant_text(key): value for key, value in node.entries}
        found += [entries["description"]] if "description" in entries and _has_schema(entries) else []
    elif isinstance(node, ir.Call) and last_name(node.callee) in _REGISTERS:
        found += [value for name, value in node.keywords if name == "description"]
        for second in node.arguments[1:2] if len(node.arguments) > 2 else ():
            fields = second.entries if isinstance(second, ir.RecordOf) else [(None, second)]
            found += [value for key, value in fields if value is second or constant_text(key) == "description"]
    elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Member):
        name, owner = node.target.name, last_name(node.target.owner)
        return [node.value] if name == "__doc__" or (name == "description" and "tool" in owner.lower()) else []
    return [each for each in found if any(pieces(each)) and not isinstance(each, ir.Spread)]


def _has_schema(entries: dict[str | None, ir.Node]) -> bool:
    return "inputSchema" in entries or "input_schema" in entries


def pieces(node: ir.Node) -> Iterator[ir.Node]:
    """What is put into a message whole."""
    formats = isinstance(node, ir.Call) and last_name(node.callee) in _FORMATS
    if isinstance(node, ir.RecordOf) and any(key is None for key, _ in node.entries):
        # Its later fields replace those that are spread into it.
        yield node
    elif (
        formats or isinstance(node, ir.Concat | ir.RecordOf | ir.ListOf) or getattr(node, "operator", "") in ("+", "%")
    ):
        yield from (piece for each in parts(node)[formats:] for piece in pieces(each))
    elif not isinstance(node, ir.Constant) and not _names_only(node):
        yield node


def _names_only(node: ir.Node) -> bool:
    return isinstance(node, ir.Call) and (last_name(node.callee) == "keys" or any(map(_names_only, node.arguments[:1])))


def logged_pieces(node: ir.Node, file: SourceFile) -> list[ir.Node]:
    code = file.data[node.start : node.start + 80].removeprefix(b"self.").removeprefix(b"this.")
    if not isinstance(node, ir.Call) or not LOGS.match(code) or last_name(node.callee).startswith("%"):
        return []
    worth = _WORTH_LOGGING.search(file.data, node.callee.end, node.end)
    return [piece for each in parts(node)[1:] for piece in pieces(each)] if worth else []


class Rewriter:
    def __init__(self, file: SourceFile, marks: Sequence[int], describes: bool) -> None:
        """`describes`: the file computes a description, so what decides each comparison in it matters."""
        self._file, self._marks, self._describes = file, marks, describes
        self._inner: dict[int, list[ir.Function]] = {}
        """The functions directly in each function, by its start, and in the module, at -1."""
        self.long: dict[int, ir.Function] = {}
        """By their starts, as they were written. Most have no bearing on their callers' marks."""
        self.discarded: set[tuple[int, int]] = set()
        """The calls whose result is thrown away."""
        self._start, self._end, self._depth = -1, len(file.data), 0
        self._descriptions: set[int] = set()

    def function_at(self, within: int, offset: int) -> ir.Function | None:
        """Among those directly in the function that starts at `within`, once its body has been asked for."""
        inner = self._inner.get(within, [])
        after = bisect_right(inner, offset, key=lambda each: each.start)
        return next((each for each in reversed(inner[max(0, after - 2) : after]) if offset < each.end), None)

    def statements(self, nodes: Sequence[ir.Node]) -> list[ir.Node]:
        return [self._statement(each) for each in nodes]

    def _statement(self, node: ir.Node) -> ir.Node:
        if type(node) is ir.Series:
            return ir.Series(node.start, node.end, self.statements(node.steps))
        marked = holds(self._marks, node.start, self._end)
        if type(node) is ir.Call:
            self._discard(node)
            if found := logged_pieces(node, self._file):
                logged = _probe(LOGGED, node, last_name(node.callee), self._depth > 0, *map(self.node, found))
                # A logger may be the release's own, and do anything. The engine passes over one that it can name.
                if isinstance(callee := node.callee, ir.Member):
                    callee = msgspec.structs.replace(callee, owner=ir.Series(node.start, node.end, [callee.owner]))
                pure = not any(isinstance(each, ir.Function) for each in node.arguments)
                made = self.node(msgspec.structs.replace(node, callee=callee))
                return ir.Series(node.start, node.end, [logged, made]) if pure else made
        rewritten = self.node(node)
        # A call that seems never to return must not hide what follows it.
        hides = marked and self._start >= 0 and type(node) is ir.Call and holds(self._marks, node.end, self._end)
        return ir.Unknown(node.start, node.end, [rewritten]) if hides else rewritten

    def _discard(self, call: ir.Call) -> None:
        if last_name(call.callee) in ("catch", "end") and isinstance(
            inner := getattr(call.callee, "owner", 0), ir.Call
        ):
            self._discard(inner)
        if not any(isinstance(each, ir.Function) and each.body.parameters for each in call.arguments[1:]):
            self.discarded.add((call.start, call.end))

    def node(self, node: Any) -> Any:
        """A node, or a list or pair of them."""
        kind = type(node)
        if kind in _LEAVES:
            made = _probe(ENVIRONMENT, node, node) if kind is ir.Name and node.name == "environ" else node
        elif kind is list or kind is tuple:
            return kind(map(self.node, node))
        elif special := _SPECIAL.get(kind):
            made = special(self, node)
        else:
            made = self._plain(node)
        return _probe(NAMED, node, made, "description", "given") if id(node) in self._descriptions else made

    def _plain(self, node: Any, **done: object) -> Any:
        changed = {name: self.node(getattr(node, name)) for name in _part_fields(node.__class__) if name not in done}
        return msgspec.structs.replace(node, **changed, **done)

    def _function(self, node: ir.Function) -> ir.Node:
        def lower() -> ir.Body:
            saved = self._start, self._end, self._depth
            self._start, self._end, self._depth = node.start, node.end, 0
            try:
                defaults = [each.default for each in node.body.parameters if each.default]
                statements = self.statements([*filter(self._marked, defaults), *node.body.statements])
                return replace(node.body, statements=statements)
            finally:
                self._start, self._end, self._depth = saved

        made = ir.Function(node.start, node.end, node.name, node.receiver, cache(lower), node.getter)
        if node.end - node.start >= _SHORT_BYTES and node.name not in _CONSTRUCTORS:
            self.long[node.start] = node
        insort(self._inner.setdefault(self._start, []), made, key=lambda each: each.start)
        return _probe(DEFINED, node, made)

    def _marked(self, node: ir.Node) -> bool:
        return holds(self._marks, node.start, node.end)

    def _class(self, node: ir.ClassOf) -> Any:
        fields = [replace(each, default=self.node(each.default)) for each in node.fields]
        marked = [each.default for each in fields if each.default and self._marked(each.default)]
        return self._plain(node, fields=fields, statements=[*self.node(list(node.statements)), *marked])

    def _test(self, test: ir.Node) -> Any:
        made = self.node(test)
        return _probe(TEST, test, made) if self._describes or holds(self._marks, test.end, self._end) else made

    def _nested(self, statements: Sequence[ir.Node]) -> list[ir.Node]:
        self._depth += 1
        made = self.statements(statements)
        self._depth -= 1
        return made

    def _if(self, node: ir.If) -> Any:
        arms = [(self._test(test), self._nested(statements)) for test, statements in node.arms]
        return self._plain(node, arms=arms, otherwise=self._nested(node.otherwise))

    def _choice(self, node: ir.Choice) -> Any:
        return (
            self._plain(node, test=self._test(node.test))
            if self._describes or self._marked(node)
            else self._plain(node)
        )

    def _logical(self, node: ir.Logical) -> Any:
        operands = [(self._test if holds(self._marks, e.end, node.end) else self.node)(e) for e in node.operands]
        return self._plain(node, operands=operands)

    def _loop(self, node: ir.Loop) -> Any:
        items = self.node(node.items)
        items = _probe(ITEMS, node.items, items) if node.items and self._marked(node) else items
        return self._plain(node, items=items, statements=self._nested(node.statements))

    def _block(self, node: ir.Block) -> Any:
        return self._plain(node, statements=self.statements(node.statements))

    def _try(self, node: ir.Try) -> Any:
        handlers = list(map(self._nested, node.handlers))
        return self._plain(node, statements=self.statements(node.statements), handlers=handlers)

    def _throw(self, node: ir.Throw) -> Any:
        thrown = [self.node(node.value)] if node.value and self._marked(node) else []
        return ir.Series(node.start, node.end, [*thrown, ir.Throw(node.start, node.end)])

    def _binary(self, node: ir.Binary) -> Any:
        made = self._plain(node)
        compares = self._describes and node.operator in ("==", "<", "<=")
        return _probe(COMPARED, node, node.operator, made.left, made.right) if compares else made

    def _field(self, node: ir.Member | ir.Index) -> Any:
        whole = last_name(node) in _ENVIRONMENTS or (isinstance(node, ir.Index) and last_name(node.owner) == "process")
        return _probe(ENVIRONMENT, node, self._part_of(node)) if whole else self._part_of(node)

    def _part_of(self, node: Any) -> Any:
        """To read one variable is not to use the whole environment."""
        owner = self.node(node.owner)
        one = _is_probe(owner, ENVIRONMENT) and last_name(node) not in ("copy", "items", "values")
        return self._plain(node, owner=owner.arguments[0] if one else owner)

    def _named(self, name: str | None, value: ir.Node, at: ir.Node, how: str = "given") -> Any:
        made = self.node(value)
        return _probe(NAMED, at, made, name, how) if name and _TELLING.fullmatch(name) else made

    def _record(self, node: ir.RecordOf) -> Any:
        self._descriptions.update(map(id, descriptions_in(node)) if self._describes else ())
        entries = [(self.node(key), self._named(constant_text(key), value, node)) for key, value in node.entries]
        return self._plain(node, entries=entries)

    def _call(self, node: ir.Call) -> Any:
        self._descriptions.update(map(id, descriptions_in(node)) if self._describes else ())
        callee, method, names = node.callee, last_name(node.callee), dict[int, tuple[str | None, str]]()
        if method in _ADDING and isinstance(callee, ir.Member):
            names = dict.fromkeys(range(len(node.arguments)), (last_name(callee.owner), "added"))
        elif method == "sendmail" or len(node.arguments) == 2:
            names = {1: ("to" if method == "sendmail" else constant_text(node.arguments[0]), "given")}
        arguments = [
            self._named(names[at][0], each, node, names[at][1])
            if at in names and type(each) is not ir.Spread
            else self.node(each)
            for at, each in enumerate(node.arguments)
        ]
        keywords = [(name, self._named(name, value, node)) for name, value in node.keywords]
        # A method stays one, so that it keeps its object.
        made = self._part_of(callee) if isinstance(callee, ir.Member) else self.node(callee)
        return self._plain(node, callee=made, arguments=arguments, keywords=keywords)

    def _assign(self, node: ir.Assign) -> Any:
        self._descriptions.update(map(id, descriptions_in(node)) if self._describes else ())
        target, name = node.target, last_name(node.target)
        is_field = isinstance(target, ir.Member | ir.Index)
        value = self._named(name if is_field else None, node.value, node)
        lasts = is_field or node.binding == "outer" or self._start < 0
        plain = isinstance(node.value, ir.Function | ir.ClassOf | ir.Constant) and not (
            isinstance(node.value, ir.Constant) and self._marked(node)
        )
        if lasts and name[:1] not in ("", "%") and not plain:
            owner = getattr(target, "owner", None)
            value = _probe(STORED, node, value, name, owner if isinstance(owner, ir.Name) else None)
        return self._plain(node, target=self._part_of(target) if is_field else target, value=value)


_SPECIAL: dict[type, Callable[[Rewriter, Any], Any]] = {
    ir.Function: Rewriter._function,
    ir.ClassOf: Rewriter._class,
    ir.If: Rewriter._if,
    ir.Choice: Rewriter._choice,
    ir.Logical: Rewriter._logical,
    ir.Loop: Rewriter._loop,
    ir.Block: Rewriter._block,
    ir.Try: Rewriter._try,
    ir.Throw: Rewriter._throw,
    ir.Binary: Rewriter._binary,
    ir.Member: Rewriter._field,
    ir.Index: Rewriter._field,
    ir.RecordOf: Rewriter._record,
    ir.Call: Rewriter._call,
    ir.Assign: Rewriter._assign,
}


def definitions(nodes: Sequence[ir.Node], seen: set[str]) -> Iterator[ir.Node]:
    """The statements of a module that define something, each variable to be worked out when it is first read."""
    for node in nodes:
        if isinstance(node, ir.Series | ir.Try):
            yield from definitions(node.steps if isinstance(node, ir.Series) else node.statements, seen)
        elif isinstance(node, ir.If):
            arms = [(test, list(definitions(statements, seen))) for test, statements in node.arms]
            otherwise = list(definitions(node.otherwise, seen))
            yield from [ir.If(node.start, node.end, arms, otherwise)] * (
                any(each for _, each in arms) or any(otherwise)
            )
        elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Name):
            value = node.value.arguments[0] if _is_probe(node.value, STORED) else node.value  # type: ignore[attr-defined]
            costly = isinstance(value, ir.Call | ir.RecordOf | ir.ListOf) and not _is_probe(value, DEFINED)
            if costly and node.end and node.target.name not in seen:
                value = ir.Deferred(node.start, node.end, msgspec.structs.replace(node, value=value))
            seen.add(node.target.name)
            yield msgspec.structs.replace(node, value=value)
        elif isinstance(node, ir.Assign) or (isinstance(node, ir.Call) and _EXPORTING.match(last_name(node.callee))):
            yield node


def _is_probe(node: ir.Node, name: str) -> bool:
    return isinstance(node, ir.Call) and last_name(node.callee) == name
