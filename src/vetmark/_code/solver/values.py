"""The abstract values. Text and taints are immutable; objects, lists and scopes are written through the heap."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, Optional

import msgspec

from vetmark._code import ir
from vetmark._code.solver.knowledge import ARGUMENT, NO_FACTS, NOTHING, Facts, Knowledge, Origin
from vetmark._code.source_file import Site, SourceFile

HOLE = "\0"
"""Stands in text for a stretch that is not known."""
HANDLER_TIME = 2**40
"""What a handler makes is born from this time on."""
_MAX_LINEAGE = 40
_MAX_GATHERED = 200
"""Of a table that set-up made. What a handler adds to it stands last."""

next_serial = count().__next__
"""Orders the values that are made without the heap."""


class Caller(msgspec.Struct, frozen=True, gc=False):
    """A call in progress, and those that led to it."""

    site: Site
    name: str
    outer: Optional["Caller"]
    depth: int

    def at(self, depth: int) -> "Caller":
        caller = self
        while caller.depth > depth and caller.outer:
            caller = caller.outer
        return caller


class Step(msgspec.Struct, frozen=True, gc=False):
    site: Site
    note: str
    caller: Caller | None
    previous: Optional["Step"]
    length: int = 1


# Marks on a taint.
CHANGED = "changed"
"""No longer the caller's value itself, so a field of it is not a field of the argument."""
MANY = "many"
"""Split into words, or spread, so that the caller chooses how many items it makes."""
CONTENT = "content"
"""Held in a buffer, which a library reads as a file's contents and not as its name."""
STRING = "string"
"""A schema has shown it to be text, so it fails no test for text, and what a loop takes from it has no fields."""
DECODED = "decoded"
"""Unescaped, so it may hold characters that the caller's own text was seen to lack."""
PATH = "path"
NORMALISED = "normalised"
ROOTED = "rooted"
"""Made absolute."""
REAL = "real"
"""Symbolic links were followed."""
RESETS = "resets"
"""Joined to a folder in a way that an absolute path overrides."""
AFTER_OWN = "after-own"
"""In text that the caller also starts, so what stands before it is no folder of the server's."""
ENDED = "ended"
"""The server put a file's ending after it."""
BESIDE_UNKNOWN = "beside-unknown"
"""Of a setting or a number: it does not account for all that is unknown in its text."""
UNCERTAIN = "uncertain"
"""Passed through a library function that has no model."""
REPLY = "reply"
"""What an unknown method made of it, which may be no more than an answer about it."""
IN_COLUMN = "in-column:"
"""Starts a mark. The taint is of a row, and is certain once the column of this name or position is taken from it."""
INSPECTED = "inspected"
"""A property of a host, such as whether it is a private address."""
GUESSED = "guessed"
"""Passed through a call that was resolved by the method's name alone."""


class Taint(msgspec.Struct, frozen=True, eq=False, gc=False):
    origin: Origin
    step: Step
    view: str = ""
    """Which part of the origin this is: "" for all of it, `piece`, `first`, `host`, `ending`, `relative`, or other."""
    marks: frozenset[str] = frozenset()
    known: Knowledge = NOTHING
    before: str = ""
    """The text that precedes it in its value."""


class Value:
    __slots__ = ()


class Const(Value):
    __slots__ = ("value",)

    def __init__(self, value: ir.Scalar) -> None:
        self.value = value


class Data(Value):
    """Anything not known exactly: what can be said of its text, and the origins that reach it."""

    __slots__ = ("informed", "taints", "text", "truthy")

    def __init__(self, taints: tuple[Taint, ...] = (), text: str = HOLE, truthy: bool = False) -> None:
        self.taints = taints
        self.text = text
        self.truthy = truthy
        self.informed: tuple[Facts, Data | None] | None = None
        """Kept by `joins.informed`: the latest facts, and what they made of it if they changed it."""


class Pattern(Value):
    __slots__ = ("flags", "source")

    def __init__(self, source: str, flags: str = "") -> None:
        self.source = source
        self.flags = flags


class Either(Value):
    """One of several values, each with what is known on the paths that give it. A test's result is one too."""

    __slots__ = ("options", "separated")

    def __init__(self, options: Sequence[tuple[Value, Facts]]) -> None:
        self.options = options
        self.separated: Sequence[tuple[Value, Facts]] | None = None
        """Kept by `branching.separate`."""


class External(Value):
    """Something of a library's, by its access path. It remembers the calls that made it."""

    __slots__ = ("arguments", "keywords", "name", "parent", "serial", "site", "taints")

    def __init__(
        self,
        name: str,
        parent: Optional["External"] = None,
        taints: tuple[Taint, ...] = (),
        arguments: Sequence[Value] = (),
        keywords: dict[str, Value] | None = None,
        site: Site | None = None,
    ) -> None:
        self.name = name
        self.parent = parent
        self.taints = taints
        self.arguments = arguments
        self.keywords = keywords or {}
        self.site = site
        self.serial = next_serial()

    def chain(self) -> Iterator["External"]:
        """Itself, and then what it was made from."""
        link: External | None = self
        while link:
            yield link
            link = link.parent


class Holder(Value):
    __slots__ = ("born", "slots")

    def __init__(self, born: int) -> None:
        self.born = born
        self.slots: dict[str, Value] = {}


class Scope(Holder):
    """Variables. A module's scope is also what importing it gives, in a language with no export list."""

    __slots__ = ("file", "includes", "kind", "parent")

    def __init__(self, born: int, parent: Optional["Scope"], kind: str, file: SourceFile) -> None:
        self.born = born
        self.slots = {}
        self.parent = parent
        self.kind = kind
        self.file = file
        self.includes: Sequence[Value] = ()


class Record(Holder):
    """An object, mapping or instance."""

    __slots__ = ("includes", "of", "site")
    ANY = "%any"
    """The slot for what was stored under keys that are not known."""
    FACTORY = "%factory"
    """The slot for the function that makes an item which is missing."""

    def __init__(self, born: int, site: Site, of: Optional["Class"] = None) -> None:
        self.born = born
        self.slots = {}
        self.site = site
        self.of = of
        self.includes: Sequence[Value] = ()
        """Values that were spread into it and whose fields are not known in advance."""


class Items(Value):
    """A list, tuple or set. It only grows, so it holds what any path added."""

    __slots__ = ("born", "exact", "if_empty", "items")

    def __init__(self, born: int, items: list[Value], exact: bool = True, if_empty: Facts = NO_FACTS) -> None:
        self.born = born
        self.items = items
        self.exact = exact
        """Each item stands for one, at that position."""
        self.if_empty = if_empty


class Closure(Holder):
    __slots__ = ("file", "node", "owner", "scope", "this")

    def __init__(self, born: int, node: ir.Function, scope: Scope) -> None:
        self.born = born
        self.slots = {}
        self.node = node
        self.scope = scope
        self.file = scope.file
        self.this: Value | None = None
        self.owner: Class | None = None

    def bound(self, this: Value) -> "Closure":
        copy = Closure(self.born, self.node, self.scope)
        copy.slots, copy.this, copy.owner = self.slots, this, self.owner
        return copy

    @property
    def site(self) -> Site:
        return Site(self.file, self.node.start, self.node.end)


class Class(Holder):
    __slots__ = ("bases", "instance", "library_bases", "lineage", "node", "scope")

    def __init__(self, born: int, node: ir.ClassOf, scope: Scope, bases: Sequence[Value]) -> None:
        self.born = born
        self.slots = {}
        self.node = node
        self.scope = scope
        self.lineage: list[Class] = [self]
        """Itself, and then the classes of the program that it derives from."""
        self.bases = bases
        self.library_bases: Sequence[External] = ()
        """Those that give it some behaviour."""
        for each in self.lineage:
            if len(self.lineage) < _MAX_LINEAGE:
                self.lineage += [base for base in each.bases if isinstance(base, Class) and base not in self.lineage]
        self.instance: Record | None = None
        """One that was made while the server set itself up."""

    def library_base(self) -> External | None:
        return next((base for each in self.lineage for base in each.library_bases), None)


class Lazy(Value):
    """An expression that is evaluated when its variable or field is read."""

    __slots__ = ("busy", "node", "result", "scope")

    def __init__(self, node: ir.Node, scope: Scope) -> None:
        self.node = node
        self.scope = scope
        self.busy = False
        self.result: Value | None = None


class Native(Value):
    """A function that a model made, such as a promise's `resolve`. It may stand in front of a real one."""

    __slots__ = ("run", "serial", "wraps")

    def __init__(self, run: Callable[[Any], Value], wraps: Value | None = None) -> None:
        self.run = run
        """Takes the `Invocation`."""
        self.wraps = wraps
        self.serial = next_serial()


NONE = Const(None)
TRUE = Const(True)
FALSE = Const(False)
UNKNOWN = Data()
POSITIVE = Data(truthy=True)
"""A count or position above what "none" gives."""


def options_of(value: Value) -> Sequence[Value]:
    return [option for option, _ in value.options] if isinstance(value, Either) else (value,)


def paths_of(value: Value) -> Sequence[tuple[Value, Facts]]:
    """Its options, each with what holds where it is the one."""
    return value.options if isinstance(value, Either) else ((value, NO_FACTS),)


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def is_callable(value: Value) -> bool:
    return isinstance(value, (Closure, Native))


def string_of(value: Value | None) -> str | None:
    """The text of a value that is exactly one string."""
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def taints_of(value: Value, depth: int | None = None) -> tuple[Taint, ...]:
    """Those of the value, and of what it holds down to `depth`.

    By default that is all of what a handler made, and three levels of what set-up made, which can lead to the whole
    server.
    """
    if type(value) is Data or type(value) is External:
        return value.taints
    if type(value) is Const:
        return ()
    found: list[Taint] = []
    _gather(value, 3 if depth is None else depth, depth is None, found, set())
    return tuple(found)


def holds_argument(value: Value) -> bool:
    return type(value) is not Const and any(taint.origin.kind == ARGUMENT for taint in taints_of(value))


def _gather(value: Value, depth: int, deep: bool, found: list[Taint], seen: set[Value]) -> None:
    inner: Sequence[Value]
    if type(value) is Either:
        inner = [option for option, _ in value.options]
    elif type(value) is Items or type(value) is Record:
        is_whole = deep and value.born >= HANDLER_TIME
        if value in seen or not (depth or is_whole):
            return
        seen.add(value)
        inner = value.items if isinstance(value, Items) else (*value.slots.values(), *value.includes)
        if not is_whole and value.born < HANDLER_TIME and len(inner) > _MAX_GATHERED:
            inner = inner[-_MAX_GATHERED:]
        depth = max(0, depth - (2 if isinstance(value, Record) and value.of else 1))
    else:
        return
    for each in inner:
        if type(each) is Data or type(each) is External:
            found += each.taints
        elif type(each) is not Const:
            _gather(each, depth, deep, found, seen)
