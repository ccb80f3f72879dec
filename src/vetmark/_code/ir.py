"""The one form that every language is lowered to. Each node starts with its span in the file, in bytes.

Any expression may stand as a statement. A front end spells what the IR lacks with method names that no source can
hold, such as `%map` for a comprehension, and `models/` says what those do.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

Scalar = str | int | float | bool | None
Operator = Literal["+", "/", "%", "|", "==", "<", "<=", "in", "other"]
CAUGHT = "%caught"
"""The variable that holds the exception in a handler of `Try`."""
SETTER = "%set "
"""Before a field's name: the method that an assignment to it calls."""
Binding = Literal["block", "function", "outer"]
"""Where an assigned name lives: the innermost scope, the function's scope, or wherever it was declared."""


class Node(msgspec.Struct, gc=False):
    start: int
    end: int


class Constant(Node):
    value: Scalar


class Regex(Node):
    source: str
    flags: str


class Name(Node):
    name: str


class Concat(Node):
    parts: Sequence[Node]


class Member(Node):
    owner: Node
    name: str


class Index(Node):
    owner: Node
    key: Node


class Spread(Node):
    """Among a call's arguments or a list's items."""

    value: Node


class ListOf(Node):
    items: Sequence[Node]


class RecordOf(Node):
    entries: Sequence[tuple[Node | None, Node]]
    """An entry with no key spreads its value."""


class Call(Node):
    callee: Node
    arguments: Sequence[Node] = ()
    keywords: Sequence[tuple[str | None, Node]] = ()
    """A keyword with no name spreads its value."""
    constructs: bool = False
    """`new`: a plain function gets a fresh `this`. A class is constructed with or without it."""
    unawaited: bool = False
    """Its result is dropped or tested as it comes, so nothing that an `async` function finds out is waited for."""


class Binary(Node):
    operator: Operator
    left: Node
    right: Node


class Logical(Node):
    operator: Literal["and", "or", "??"]
    operands: Sequence[Node]


class Not(Node):
    operand: Node


class Choice(Node):
    test: Node
    then: Node
    otherwise: Node


class Assign(Node):
    target: Node
    """A `Name`, `Member` or `Index`. Front ends take patterns apart."""
    value: Node
    binding: Binding = "block"
    annotation: Node | None = None
    """The declared type, used where the value turns out to be unknown."""


class Series(Node):
    """Runs its steps in order and has the value of the last."""

    steps: Sequence[Node]


class Deferred(Node):
    """Evaluated when the variable or field that holds it is read, as a live import is."""

    value: Node


class Import(Node):
    """The module that the front end resolves `specifier` to, or else the library of that name."""

    specifier: str


class Unknown(Node):
    """A value that the IR cannot express. It carries whatever its operands carry."""

    operands: Sequence[Node] = ()


@dataclass(slots=True)
class Parameter:
    name: str
    default: Node | None = None
    annotation: Node | None = None
    kind: Literal["plain", "rest", "keywords", "keyword-only"] = "plain"
    start: int = 0
    end: int = 0


@dataclass(slots=True)
class Body:
    parameters: Sequence[Parameter]
    statements: Sequence[Node]
    doc: str = ""
    returns: Node | None = None
    """The declared type of the result."""


Receiver = Literal["this", "first", "class", "none"]
"""A method gets its object as the variable `this`, as its first parameter, gets its class there, or gets nothing."""


class Function(Node, gc=True):
    name: str
    receiver: Receiver
    lower: Callable[[], Body]
    getter: bool = False
    is_async: bool = False
    lowered: Body | None = None

    @property
    def body(self) -> Body:
        if self.lowered is None:
            self.lowered = self.lower()
        return self.lowered


@dataclass(slots=True)
class Field:
    """A field that each instance has."""

    name: str
    default: Node | None = None
    annotation: Node | None = None
    doc: str = ""
    wire_name: str = ""
    """Its name in JSON, where that differs."""


class ClassOf(Node):
    name: str
    bases: Sequence[Node]
    statements: Sequence[Node]
    """What these assign becomes the class's methods and static fields."""
    fields: Sequence[Field] = ()
    constructor: str = ""
    """The method that sets an instance up. With none, arguments fill the fields by position and by name."""
    doc: str = ""


class Block(Node):
    """Has a scope of its own."""

    statements: Sequence[Node]


class If(Node):
    arms: Sequence[tuple[Node, Sequence[Node]]]
    otherwise: Sequence[Node] = ()
    breakable: bool = False
    """A `switch`: `break` leaves it."""


class Loop(Node):
    """Runs once for each item, bound to the name `item`, or an unknown number of times where `items` is None."""

    item: str
    items: Node | None
    statements: Sequence[Node]
    scoped: bool = False
    """Each round has a scope of its own."""
    otherwise: Sequence[Node] = ()
    """Runs unless the loop was left with `break`."""


class Try(Node):
    statements: Sequence[Node]
    handlers: Sequence[Sequence[Node]]
    final: Sequence[Node] = ()


class Return(Node):
    value: Node | None = None


class Yield(Node):
    value: Node


class Throw(Node):
    value: Node | None = None


class Jump(Node):
    kind: Literal["break", "continue"]


@dataclass(slots=True)
class Module:
    statements: Sequence[Node]
    exports: Node | None = None
    """Gives what an importer gets. With None, that is the module's own variables."""
    constants: dict[str, Scalar] = field(default_factory=dict)
    """Variables that are set before the first statement."""
    phases: Sequence[Sequence[Node]] = ()
    """Run in turn after the statements, each in all files of the package before the next."""


def children(node: Node) -> list[Node]:
    """In the order of the fields. A function's body is not among them."""
    found: list[Node] = []
    waiting = [*reversed(msgspec.structs.astuple(node)[2:])]
    while waiting:
        each = waiting.pop()
        if isinstance(each, Node):
            found.append(each)
        elif isinstance(each, (list, tuple)):
            waiting += reversed(each)
    return found
