"""What an expression may stand for."""

from dataclasses import dataclass
from typing import Optional

from vetmark._code import ir
from vetmark._code.source_file import Site
from vetmark._code.survey.frames import Frame

HOLE = "\0"
"""Stands in text for a stretch that is not known."""
PACKAGE = "%root"
"""Starts the path of a file of the release."""


class Ref:
    """An expression in its frame. `calls` says, for some functions, which of their calls is meant."""

    __slots__ = ("calls", "frame", "node")

    def __init__(self, node: ir.Node, frame: Frame, calls: tuple[tuple[Frame, "Ref"], ...] = ()) -> None:
        self.node = node
        self.frame = frame
        self.calls = calls

    def to(self, node: ir.Node, frame: Frame | None = None) -> "Ref":
        return Ref(node, frame or self.frame, self.calls)

    @property
    def key(self) -> tuple[int, ...]:
        return (id(self.node), *[id(call.node) for _, call in self.calls]) if self.calls else (id(self.node),)

    @property
    def site(self) -> Site:
        return Site(self.frame.file, self.node.start, self.node.end)

    @property
    def code(self) -> bytes:
        return self.frame.file.data[self.node.start : min(self.node.end, self.node.start + 4000)]

    @property
    def call(self) -> ir.Call:
        assert isinstance(self.node, ir.Call)
        return self.node


@dataclass(slots=True, frozen=True)
class Known:
    """A constant, or text with holes."""

    value: ir.Scalar
    decoded: bool = False


@dataclass(slots=True, frozen=True)
class Setting:
    """An environment variable or a command-line option."""

    name: str


@dataclass(slots=True, frozen=True)
class Library:
    """Something of a library's, by its access path, such as `express().listen`."""

    name: str
    made_by: Ref | None = None
    """The last call on that path."""
    parent: Optional["Library"] = None


@dataclass(slots=True, frozen=True)
class Written:
    """A record or a list."""

    ref: Ref


@dataclass(slots=True, frozen=True)
class Own:
    """A function, class or module of the release. An instance is its class, with the call that made it."""

    frame: Frame
    made_by: Ref | None = None


Thing = Known | Setting | Library | Written | Own | None
"""None is something unknown."""
Things = tuple[Thing, ...]
UNKNOWN: Things = (None,)


def text_of(thing: Thing) -> str:
    return str(thing.value) if isinstance(thing, Known) and thing.value is not None else HOLE
