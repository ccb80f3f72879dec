"""What a function can see of a call. Calls of one shape do the same, whichever tool's parameters they carry."""

from collections.abc import Hashable

from vetmark._code.solver.knowledge import ARGUMENT, HEADERS, SETTINGS, Facts, Key, Origin
from vetmark._code.solver.values import (
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Lazy,
    Native,
    Pattern,
    Record,
    Scope,
    Taint,
    Value,
)

_MAX_PARTS = 600


class NoShape(Exception):
    """The value is too large, or holds code that was made during this handler and may see any of its variables."""


def parameter_of(origin: Origin) -> str | None:
    """The tool's parameter, which is all that differs between the origins of two calls of one shape."""
    return origin.path[0] if origin.kind == ARGUMENT and origin.path and origin.path[0] != HEADERS else None


class Shape:
    """Numbers the parameters, objects and taints as it meets them, so that two calls can be matched by position."""

    def __init__(self, facts: Facts, since: int, serial: int, renames: bool) -> None:
        self._facts, self._since, self._serial = facts, since, serial
        self.renames = renames
        self.parameters: dict[str, int] = {}
        self.objects: dict[Value, Hashable] = {}
        """Those that the handler made, each with a label that its match in another call has too."""
        self.lasting: list[Record | Items] = []
        self.taints: list[Taint] = []
        self.holds_argument = False
        self.parts = 0

    @property
    def origins(self) -> list[Origin]:
        return [taint.origin for taint in self.taints]

    def of(self, value: Value | None) -> Hashable:
        self.parts += 1
        if type(value) is Const:
            return type(value.value).__name__, value.value
        if type(value) is Data:
            return value.text, value.truthy, *map(self._taint, value.taints)
        if value is None:
            return None
        if self.parts > _MAX_PARTS:
            raise NoShape
        if type(value) is Either:
            return tuple((self.of(option), self._news(facts) if facts else ()) for option, facts in value.options)
        if value in self.objects:
            return self.objects[value]
        return self._object(value)

    def _object(self, value: Value) -> Hashable:
        if isinstance(value, (Record, Items)) and value.born < self._since:
            self.lasting.append(value)
            return value
        if isinstance(value, (External, Native)) and value.serial < self._serial:
            return value
        if isinstance(value, Record):
            self.objects[value] = len(self.objects)
            return value.of, self.fields(value.slots), *map(self.of, value.includes)
        if isinstance(value, Items):
            self.objects[value] = len(self.objects)
            return value.exact, self._news(value.if_empty), *map(self.of, value.items)
        if isinstance(value, External):
            self.objects[value] = len(self.objects)
            made_of = self.of(value.parent), self.fields(value.keywords), *map(self.of, value.arguments)
            return value.name, made_of, *map(self._taint, value.taints)
        if isinstance(value, Closure) and value.scope.born < self._since:
            return id(value.node), value.scope, value.owner, self.of(value.this)
        if isinstance(value, Pattern):
            return value.source, value.flags
        if isinstance(value, (Scope, Class)) and value.born < self._since:
            return value
        if isinstance(value, Lazy) and value.scope.born < self._since:
            return value
        raise NoShape

    def fields(self, slots: dict[str, Value]) -> Hashable:
        return tuple(slots), *map(self.of, slots.values())

    def _taint(self, taint: Taint) -> Hashable:
        if taint.origin.kind == ARGUMENT:
            self.taints.append(taint)
            self.holds_argument = True
            # Any parameter may be taken from the whole of the arguments, so none can be given another name.
            self.renames = self.renames and bool(taint.origin.path)
        return self._origin(taint.origin), taint.view, taint.marks, taint.known, taint.before

    def _origin(self, origin: Origin) -> Hashable:
        name = parameter_of(origin)
        if name is None:
            return origin
        return self.parameters.setdefault(name, len(self.parameters)), origin.path[1:]

    def _news(self, facts: Facts) -> Hashable:
        held = self._facts
        return tuple((self._origin(key[0]), key[1], known) for key, known in facts.items() if held.get(key) != known)

    def sees(self, key: Key) -> bool:
        name = parameter_of(key[0])
        return name is None or name in self.parameters or not self.renames

    def seen_facts(self) -> tuple[Facts, Hashable]:
        """What the path has established of all that was met. Call it last."""
        # Without an argument, the settings that the path needs can lead to no finding.
        seen = {key: known for key, known in self._facts.items() if self.sees(key) and (self.taints or key != SETTINGS)}
        if not self.renames:
            return seen, (tuple(self.parameters), frozenset(seen.items()))
        return seen, frozenset((self._origin(origin), view, known) for (origin, view), known in seen.items())
