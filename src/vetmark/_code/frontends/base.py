"""What the solver asks of a language, and what all lowerings share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, Literal, NamedTuple

from tree_sitter import Node as Syntax
from tree_sitter import Tree

from vetmark._code import ir
from vetmark._code.source_file import SourceFile

MAX_NESTING = 120
LOGICAL: dict[str, Literal["and", "or", "??"]] = {"&&": "and", "and": "and", "||": "or", "or": "or", "??": "??"}


class Start(NamedTuple):
    """A file that the package says is run, and the function that is then called."""

    path: str
    function: str = ""
    manifest: str = ""
    """The file that names it, if one does."""


class FrontEnd(ABC):
    language: ClassVar[str]
    """Also the name of its folder under `models/`."""
    suffixes: ClassVar[tuple[str, ...]]
    empty_is_false: ClassVar[bool] = False
    """Whether an empty list or mapping fails a test."""
    package_folder: ClassVar[str] = ""
    """Where a dependency would be installed, with `{}` for its name. Empty where none is ever opened."""

    def __init__(
        self, paths: Sequence[str], read_text: Callable[[str], str], read_head: Callable[[str, int], bytes]
    ) -> None:
        """`paths` are all files of the release. `read_text` gives "" for one that cannot be read."""
        self.paths = paths
        self.known = set(paths)
        self.read_text = read_text
        self.read_head = read_head

    def claims(self, path: str) -> bool:
        return path.endswith(self.suffixes)

    @abstractmethod
    def parse(self, file: SourceFile) -> Tree: ...

    @abstractmethod
    def lower(self, file: SourceFile, tree: Tree) -> ir.Module: ...

    @abstractmethod
    def resolve(self, specifier: str, importer: str) -> str | None:
        """The path of the release's file that an import means. None makes it a library."""

    @abstractmethod
    def starts(self) -> Sequence[Start]: ...

    def printed(self, literal: object) -> str:
        """How a list, a mapping or a truth value shows inside text."""
        items = literal if isinstance(literal, list) else [literal]
        return ",".join(str(each).lower() if type(each) is bool else str(each) for each in items)

    def library_name(self, specifier: str) -> str:
        return specifier

    def package_of(self, specifier: str) -> str | None:
        """What to ask a registry's package for, to follow this import. None for the language's own modules."""
        return None

    def add_package(self, package: str, folder: str, paths: Sequence[str]) -> None:
        """From now on, imports of the package lead to these files, which lie under `folder`."""
        self.known.update(paths)

    def specifiers(self, file: SourceFile) -> Iterable[str]:
        """What the file may import or start, wherever in it that stands."""
        return ()

    def unreadable(self, specifier: str, importer: str) -> str | None:
        """Why an import that means the server's own code leads to none that can be read."""
        return None

    def submodule(self, path: str, name: str) -> str | None:
        """The file behind `module.name`, where the module at `path` does not define that name."""
        return None

    def folder_of(self, start: str, importer: str) -> str | None:
        """The folder, with its slash, of the modules whose specifiers start so."""
        return None

    def companions(self, path: str) -> Sequence[str]:
        """Files that share one scope with this one, as those of a Go package do."""
        return ()


class Lowering:
    """Calls the method `on_<type>` for each kind of syntax node. What has none passes its operands on."""

    ignored: ClassVar[frozenset[str]] = frozenset({"comment"})
    _handlers: ClassVar[dict[str, Callable[..., ir.Node]]]

    def __init_subclass__(cls) -> None:
        cls._handlers = {name[3:]: getattr(cls, name) for name in dir(cls) if name.startswith("on_")}

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.data = file.data
        self._depth = 0
        self._temporaries = 0

    def lower(self, node: Syntax | None) -> ir.Node:
        return ir.Unknown(0, 0) if node is None else self._lowered(node, node.type)

    def _lowered(self, node: Syntax, kind: str) -> ir.Node:
        if self._depth >= MAX_NESTING:
            self.file.gaps.add(f"nested more than {MAX_NESTING} deep")
            return ir.Unknown(node.start_byte, node.end_byte)
        handler = self._handlers.get(kind)
        self._depth += 1
        try:
            return handler(self, node) if handler else self.unknown(node)
        finally:
            self._depth -= 1

    def unknown(self, node: Syntax) -> ir.Node:
        if node.type != "ERROR":
            self.file.gaps.add(f"syntax that is not modelled ({node.type})")
        return ir.Unknown(node.start_byte, node.end_byte, self.each(node))

    def field(self, node: Syntax, name: str) -> ir.Node:
        child = node.child_by_field_name(name)
        return ir.Unknown(0, 0) if child is None else self._lowered(child, child.type)

    def optional(self, node: Syntax, name: str) -> ir.Node | None:
        child = node.child_by_field_name(name)
        return None if child is None else self._lowered(child, child.type)

    def children(self, node: Syntax | None) -> list[Syntax]:
        return [child for child in node.named_children if child.type not in self.ignored] if node else []

    def each(self, node: Syntax | None) -> list[ir.Node]:
        lowered = []
        for child in node.named_children if node else ():
            if (kind := child.type) not in self.ignored:
                lowered.append(self._lowered(child, kind))
        return lowered

    def first(self, node: Syntax) -> ir.Node:
        for child in node.named_children:
            if (kind := child.type) not in self.ignored:
                return self._lowered(child, kind)
        return self.nothing(node)

    def as_it_comes(self, node: Syntax | None) -> ir.Node:
        """A statement or a test."""
        lowered = self.lower(node)
        if node and type(lowered) is ir.Call:
            lowered.unawaited = not self.data[node.start_byte : node.start_byte + 12].lstrip(b"( ").startswith(b"await")
        return lowered

    def text(self, node: Syntax | None) -> str:
        return self.data[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""

    def temporary(self, node: Syntax) -> ir.Name:
        self._temporaries += 1
        return ir.Name(node.start_byte, node.end_byte, f"%{self._temporaries}")

    def nothing(self, node: Syntax) -> ir.Node:
        return ir.Constant(node.start_byte, node.end_byte, None)

    def _chain(self, node: Syntax, operator: str) -> list[Syntax]:
        """The operands of `a + b + c`, found without recursion, as generated code chains thousands."""
        operands, kind = [], node.type
        current: Syntax | None = node
        while current and current.type == kind and self.text(current.child_by_field_name("operator")) == operator:
            operands.append(current.child_by_field_name("right"))
            current = current.child_by_field_name("left")
        return [operand for operand in (current, *reversed(operands)) if operand]

    def chained(self, node: Syntax, operator: str) -> ir.Node | None:
        """A sum or a logical operation. None for any other operator."""
        if operator in LOGICAL:
            operands = [self.lower(each) for each in self._chain(node, operator)]
            return ir.Logical(node.start_byte, node.end_byte, LOGICAL[operator], operands)
        return self._sum(node) if operator == "+" else None

    def _sum(self, node: Syntax) -> ir.Node:
        operands = [self.lower(operand) for operand in self._chain(node, "+")]
        if len(operands) > 2 and (len(operands) > 20 or any(map(_is_text, operands))):
            return ir.Concat(node.start_byte, node.end_byte, operands)
        total = operands[0]
        for operand in operands[1:]:
            total = ir.Binary(node.start_byte, node.end_byte, "+", total, operand)
        return total


def _is_text(node: ir.Node) -> bool:
    return isinstance(node, ir.Concat) or (isinstance(node, ir.Constant) and isinstance(node.value, str))


def method_call(owner: ir.Node, name: str, *arguments: ir.Node) -> ir.Call:
    return ir.Call(owner.start, owner.end, ir.Member(owner.start, owner.end, owner, name), arguments)


def deletion(target: ir.Node) -> ir.Node | None:
    if not isinstance(target, (ir.Member, ir.Index)):
        return None
    key = target.key if isinstance(target, ir.Index) else ir.Constant(target.start, target.end, target.name)
    return ir.Call(target.start, target.end, ir.Name(target.start, target.end, "%delete"), [target.owner, key])


def comparison(start: int, end: int, operator: str, left: ir.Node, right: ir.Node) -> ir.Node | None:
    """Any spelling of a comparison, in terms of `==`, `<`, `<=` and `in`."""
    if operator in ("==", "===", "is"):
        return ir.Binary(start, end, "==", left, right)
    if operator in ("!=", "!==", "is not", "<>"):
        return ir.Not(start, end, ir.Binary(start, end, "==", left, right))
    if operator in ("<", ">"):
        return ir.Binary(start, end, "<", *((left, right) if operator == "<" else (right, left)))
    if operator in ("<=", ">="):
        return ir.Binary(start, end, "<=", *((left, right) if operator == "<=" else (right, left)))
    if operator == "in":
        return ir.Binary(start, end, "in", left, right)
    if operator == "not in":
        return ir.Not(start, end, ir.Binary(start, end, "in", left, right))
    return None


def number(text: str) -> int | float | None:
    digits = text.replace("_", "").rstrip("nLl")[:64]
    try:
        return int(digits, 0)
    except ValueError:
        try:
            value = float(digits)
        except ValueError:
            return None
        return value if abs(value) < 1e300 else None
