"""Copies what one call made, with another call's parameters, objects and traces in place of its own."""

from collections.abc import Iterable

from msgspec.structs import replace

from vetmark._code.solver.knowledge import ARGUMENT, Facts, Origin
from vetmark._code.solver.shapes import NoShape, Shape, parameter_of
from vetmark._code.solver.values import (
    UNKNOWN,
    Caller,
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Lazy,
    Native,
    Record,
    Scope,
    Step,
    Taint,
    Value,
)


class Call:
    """One call, as a summary is made of it or applied to it."""

    __slots__ = ("caller", "serial", "shape", "since", "time")

    def __init__(self, shape: Shape, caller: Caller, since: int, time: int, serial: int) -> None:
        self.shape, self.caller = shape, caller
        self.since = since
        """When its handler started."""
        self.time, self.serial = time, serial


class Substitution:
    def __init__(self, old: Call, new: Call, limit: int) -> None:
        self._old, self._time, self._limit = old, new.time, limit
        self._names = dict(zip(old.shape.parameters, new.shape.parameters, strict=True))
        given = {label: each for each, label in new.shape.objects.items()}
        self._values = {each: each if old is new else given.get(at, UNKNOWN) for each, at in old.shape.objects.items()}
        self._callers = {id(old.caller): new.caller}
        self._steps = {
            (id(given.step), given.origin.path[:1]): other.step
            for given, other in zip(old.shape.taints, new.shape.taints, strict=True)
        }
        self._facts: dict[int, Facts] = {}
        self.parts = 0

    def value(self, value: Value) -> Value:
        if type(value) is Const or (type(value) is Data and not value.taints):
            return value
        if (copy := self._values.get(value)) is None:
            self.parts += 1
            if self.parts > self._limit:
                raise NoShape
            copy = self._values[value] = self._copy(value)
        return copy

    def _copy(self, value: Value) -> Value:
        if isinstance(value, Data):
            return Data(self.taints(value.taints), value.text, value.truthy)
        if isinstance(value, Either):
            return Either([(self.value(option), self.facts(facts)) for option, facts in value.options])
        if isinstance(value, Closure):
            return self._closure(value)
        if isinstance(value, (Record, Items, Scope)) and value.born >= self._old.since:
            return self._object(value)
        if isinstance(value, External) and value.serial >= self._old.serial:
            made = self._values[value] = External(value.name, None, self.taints(value.taints))
            parent = value.parent and self.value(value.parent)
            made.parent, made.site = parent if isinstance(parent, External) else None, value.site
            made.arguments, made.keywords = list(map(self.value, value.arguments)), self._fields(value.keywords)
            return made
        # These cannot be copied. Without an argument in the call, they hold none, and can be shared.
        if self._old.shape.holds_argument and (
            (isinstance(value, Native) and value.serial >= self._old.serial)
            or (isinstance(value, Class) and value.born >= self._old.since)
            or (isinstance(value, Lazy) and value.scope.born >= self._old.since)
        ):
            raise NoShape
        return value

    def _object(self, value: Record | Items | Scope) -> Value:
        if isinstance(value, Items):
            items = self._values[value] = Items(self._time, [], value.exact, self.facts(value.if_empty))
            items.items = list(map(self.value, value.items))
            return items
        made: Record | Scope
        if isinstance(value, Record):
            made = self._values[value] = Record(self._time, value.site, value.of)
        else:
            made = self._values[value] = Scope(self._time, None, value.kind, value.file)
            made.parent = value.parent and self._scope(value.parent)
        made.slots, made.includes = self._fields(value.slots), list(map(self.value, value.includes))
        return made

    def _closure(self, value: Closure) -> Value:
        if value.born < self._old.since:
            return value.bound(self.value(value.this)) if value.this else value
        made = self._values[value] = Closure(self._time, value.node, value.scope)
        made.scope, made.owner = self._scope(value.scope), value.owner
        made.this, made.slots = value.this and self.value(value.this), self._fields(value.slots)
        return made

    def _scope(self, scope: Scope) -> Scope:
        copy = self.value(scope)
        return copy if isinstance(copy, Scope) else scope

    def _fields(self, slots: dict[str, Value]) -> dict[str, Value]:
        return {name: self.value(inner) for name, inner in slots.items()}

    def _origin(self, origin: Origin) -> Origin:
        name = None if (old := parameter_of(origin)) is None else self._names.get(old)
        return origin if name is None or name == old else Origin(ARGUMENT, (name, *origin.path[1:]))

    def facts(self, facts: Facts) -> Facts:
        if facts and id(facts) not in self._facts:
            seen = filter(self._old.shape.sees, facts)
            self._facts[id(facts)] = {(self._origin(key[0]), key[1]): facts[key] for key in seen}
        return self._facts[id(facts)] if facts else facts

    def taints(self, taints: Iterable[Taint]) -> tuple[Taint, ...]:
        return tuple(map(self.taint, taints))

    def taint(self, taint: Taint) -> Taint:
        if taint.origin.kind != ARGUMENT:
            return taint
        return replace(taint, origin=self._origin(taint.origin), step=self._step(taint.step, taint.origin.path[:1]))

    def _step(self, step: Step, parameter: tuple[str, ...]) -> Step:
        found = self._steps.get((id(step), parameter)) or self._steps.get((id(step), ()))
        if found is None:
            previous, caller = step.previous and self._step(step.previous, parameter), self.caller(step.caller)
            same = previous is step.previous and caller is step.caller
            found = (
                step if same else Step(step.site, step.note, caller, previous, previous.length + 1 if previous else 1)
            )
            self._steps[id(step), parameter] = found
        return found

    def caller(self, caller: Caller | None) -> Caller | None:
        if caller is None or caller.depth < self._old.caller.depth:
            return caller
        if id(caller) not in self._callers:
            outer = self.caller(caller.outer)
            moved = outer and outer is not caller.outer and Caller(caller.site, caller.name, outer, outer.depth + 1)
            self._callers[id(caller)] = moved or caller
        return self._callers[id(caller)]
