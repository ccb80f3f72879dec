"""A call in outline. Calls with one outline do the same, as long as no argument gets anywhere in them."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from vetmark._code.solver.joins import known_of
from vetmark._code.solver.knowledge import (
    ARGUMENT,
    HARMLESS,
    HEADERS,
    NOTHING,
    THROWN,
    Facts,
    Key,
    Knowledge,
    Origin,
    enclosing,
)
from vetmark._code.solver.loops import owner_of, variables_in
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.shapes import NoShape, Shape
from vetmark._code.solver.substitution import Call, Substitution
from vetmark._code.solver.values import (
    CHANGED,
    REPLY,
    UNCERTAIN,
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Native,
    Record,
    Taint,
    Value,
)

_MAX_PARTS = 3000
_TOLD_APART = 3
"""Fields below this depth are told apart by their own names alone."""
_MAX_LEADS = 6

Path = tuple[Hashable, ...]


class Outline(Shape):
    """Says what stands under which names. It leaves out how often, in what order, and whose parameter it is."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine.facts, machine.entry_time, machine.entry_serial, True)
        self._machine = machine
        self.start = machine.facts
        self.leads: dict[Origin, Taint] = {}
        """One taint of each parameter that the call is given, or is given something made of."""
        self.places: dict[Origin, Path] = {}
        """Where each argument was first met."""
        self.standing: dict[Path, dict[Origin, None]] = {}

    @property
    def origins(self) -> list[Origin]:
        return [origin for each in self.standing.values() for origin in each]

    def of_all(self, given: Iterable[tuple[Hashable, Value]]) -> Hashable:
        found: set[tuple[object, ...]] = set()
        seen: set[Value] = set()
        waiting: list[tuple[Path, Path, Value]] = [((place,), (place,), value) for place, value in given]
        for names, label, value in waiting:
            kind = type(value)
            if type(value) is Const:
                found.add((names, type(value.value), value.value))
            elif type(value) is Data:
                found.add((names, value.text, value.truthy, value.taints and self._carried(value.taints, names)))
            elif type(value) is Either:
                waiting += [(names, (*label, at), path[0]) for at, path in enumerate(value.options)]
            elif value not in seen:
                seen.add(value)
                outline, parts = self._opened(value, names)
                found.add((names, kind, outline))
                if parts is not None:
                    self.objects[value], outer = label, names[: _TOLD_APART - 1]
                    waiting += [((*outer, name), (*label, at, name), part) for at, name, part in parts]
                if len(waiting) > _MAX_PARTS:
                    self.parts += len(waiting)
                    raise NoShape
        self.parts += len(waiting)
        return frozenset(found), frozenset(each for each in self.start.items() if _is_header(each[0][0]))

    def _opened(self, value: Value, names: Path) -> tuple[Hashable, list[tuple[int, str, Value]] | None]:
        """What tells it from others of its type, and its parts if the handler made it."""
        if type(value) is Record and value.born >= self._since:
            return value.of, _listed(value.slots, value.includes)
        if type(value) is Items and value.born >= self._since:
            return (value.exact, bool(value.items)), _listed({}, value.items)
        if type(value) is External and value.serial >= self._serial:
            return (value.name, self._carried(value.taints, names)), self._made_of(value)
        if type(value) is Closure:
            return self._function(value)
        if isinstance(value, (Record, Items)):
            self.lasting.append(value)
        # These may hold anything, and match only themselves.
        self.holds_argument |= isinstance(value, Native) and value.serial >= self._serial
        return value, _listed(value.slots, ()) if type(value) is Class and value.born >= self._since else None

    def _made_of(self, value: External) -> list[tuple[int, str, Value]]:
        """What the calls that led to it were given. Their names are in its own."""
        parts: list[tuple[int, str, Value]] = []
        for at, link in enumerate(value.chain()):
            if link.serial < self._serial:
                return [*parts, (at, "%parent", link)] if link.site else parts
            if link.arguments or link.keywords:
                given = (*link.keywords.items(), *((str(n), each) for n, each in enumerate(link.arguments)))
                parts += [(at, name, each) for name, each in given]
        return parts

    def _function(self, value: Closure) -> tuple[Hashable, list[tuple[int, str, Value]]]:
        fields = {"%this": value.this} if value.this else {}
        if value.scope.born < self._since:
            return (id(value.node), value.scope, value.owner), _listed(fields, ())
        for name in sorted(set().union(*variables_in(self._machine, value.node))):
            if (owner := owner_of(value.scope, name)) and owner.born >= self._since:
                fields[name] = owner.slots[name]
                self.objects.setdefault(owner, (id(value.node), name))
        lasting = value.scope
        while lasting.born >= self._since and lasting.parent:
            lasting = lasting.parent
        return (id(value.node), lasting, value.owner), _listed(fields, ())

    @cached_property
    def _harmless(self) -> set[tuple[str, ...]]:
        return {origin.path for (origin, view), known in self.start.items() if not view and HARMLESS in known.holds}

    def _carried(self, taints: Iterable[Taint], names: Path) -> Hashable:
        for taint in taints:
            if taint.origin.kind == ARGUMENT and REPLY not in taint.marks:
                self.places.setdefault(taint.origin, names)
                self.standing.setdefault(names, {})[taint.origin] = None
        return frozenset(map(self._taint, taints))

    def _taint(self, taint: Taint) -> Hashable:
        origin = taint.origin
        if origin.kind != ARGUMENT:
            return origin if UNCERTAIN in taint.marks else (origin, taint.view, taint.marks)
        if _is_header(origin):
            self.holds_argument |= UNCERTAIN not in taint.marks
            return origin, taint.view, taint.marks, taint.known
        self.leads.setdefault(Origin(ARGUMENT, origin.path[:1]), taint)
        if UNCERTAIN in taint.marks:
            return REPLY in taint.marks
        self.holds_argument, length = True, len(origin.path)
        # What the path has shown to be harmless gets nowhere in this call, and may in another.
        harmless = frozenset(path[length:] for path in self._harmless if path[:length] == origin.path)
        return taint.view, taint.marks, harmless, known_of(taint, self.start).holds


def _listed(fields: dict[str, Value], items: Iterable[Value]) -> list[tuple[int, str, Value]]:
    return [*((0, *field) for field in fields.items()), *((at, "", item) for at, item in enumerate(items))]


def _is_header(origin: Origin) -> bool:
    return origin.path[:1] == (HEADERS,)


class OutlineSubstitution(Substitution):
    """Raises `NoShape` where the call passed an argument on, as an outline says too little for that."""

    def __init__(self, old: Call, new: Call, limit: int) -> None:
        assert isinstance(old.shape, Outline)
        assert isinstance(new.shape, Outline)
        super().__init__(old, new, limit)
        self._is_first, self._places, self._outline = old is new, old.shape.places, new.shape

    def taints(self, taints: Iterable[Taint]) -> tuple[Taint, ...]:
        found: list[Taint] = []
        lead = None
        for taint in taints:
            if taint.origin.kind != ARGUMENT or _is_header(taint.origin):
                found.append(self.taint(taint))
            elif UNCERTAIN not in taint.marks:
                raise NoShape
            elif self._is_first or not self._outline.leads:
                found.append(taint)
            else:
                lead = taint
        for given in list(self._outline.leads.values())[:_MAX_LEADS] if lead else ():
            assert lead
            found.append(replace(lead, origin=given.origin, step=given.step, marks=lead.marks | {CHANGED}))
        return tuple(found)

    def facts(self, facts: Facts) -> Facts:
        if facts and id(facts) not in self._facts:
            self._facts[id(facts)] = dict(self._learned(facts) if self._is_first else self._renamed(facts))
        return self._facts[id(facts)] if facts else facts

    def _learned(self, facts: Facts) -> Iterator[tuple[Key, Knowledge]]:
        for key, known in facts.items():
            old = self._outline.start.get(key, NOTHING)
            if key[1] == THROWN:
                yield key, known
            elif old is not known and any(new := Knowledge(known.holds - old.holds, known.checks - old.checks)):
                yield key, new

    def _renamed(self, facts: Facts) -> Iterator[tuple[Key, Knowledge]]:
        """What was learned of an argument holds of those that now stand where it stood."""
        for (origin, view), known in facts.items():
            given = next((each for each, _ in enclosing(origin) if each in self._places), None)
            if given is None or _is_header(origin):
                yield (origin, view), known
            else:
                for new in self._outline.standing.get(self._places[given], ()):
                    yield (Origin(ARGUMENT, (*new.path, *origin.path[len(given.path) :])), view), known
