"""Passes over costly calls that can change no finding, such as those that only format a tool's reply.

That is a guess until the handler ends. If a sink follows on the same path, or the result is used as an object or kept,
the handler is run again, and the function is followed from then on.
"""

from collections.abc import Hashable

from vetmark._code.library import Known
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.heap import Place
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.table import Function, Recording
from vetmark._code.solver.values import (
    PATH,
    UNKNOWN,
    Closure,
    Const,
    Data,
    Record,
    Value,
    holds_argument,
    taints_of,
)
from vetmark._code.solver.widening import is_plain, stand_in_at
from vetmark._code.source_file import Site

_COSTLY_STEPS = 1500
_TRIAL_STEPS = 30_000
_HOUSEKEEPING_STEPS = 5000
FEW_HANDLERS = 4
"""What more handlers call or change is housekeeping, such as a count of calls."""
_PASSED_OVER = "passed over"


class Retracted(Exception):
    """A call that was passed over matters after all."""


class Shortcuts:
    """An observer, which must come before those that report."""

    def __init__(self, machine: Machine, site: Site, sinks: Place) -> None:
        """`sinks` is among what a function reads if it meets a sink at which a stored argument would count."""
        self._machine, self._sinks = machine, sinks
        self._on_path = Record(0, site)
        """Has a field for each function that this path has passed over, so that branches and summaries carry it."""
        self._made: Place = self._on_path, "%made"
        self._needed: set[str] = set()
        self._trials: dict[Hashable, tuple[bool, bool]] = {}
        """Whether a function is quiet for any plain value, and for any that a library gave."""
        self._housekeeping: set[int] = set()
        self._is_on_trial = self._trial_failed = self._calls_unknown = False

    def pass_over_housekeeping(self) -> None:
        """For second runs: what many handlers call for its side effects alone, and that met no sink in the first."""
        self._housekeeping = {
            key
            for key, each in self._machine.table.functions.items()
            if len(each.handlers) > FEW_HANDLERS and each.all_steps > _HOUSEKEEPING_STEPS
            if each.gives_nothing and not each.changes_data and self._sinks not in each.state_read
        }

    def passes_over(self, closure: Closure, given: list[Value]) -> Value | None:
        machine, name = self._machine, str(id(closure.node))
        if not machine.entry_time or machine.incoming:
            return None
        if id(closure.node) in self._housekeeping:
            return UNKNOWN
        function = machine.table.about(closure)
        if function.all_steps < _COSTLY_STEPS or name in self._needed or self._is_on_trial:
            return None
        if not self._has_been_quiet(function) or self._has_news(function) or not self._is_quiet_for_any(closure, given):
            return None
        machine.heap.write(self._on_path, name, Const(name))
        machine.state_read.add(self._made)
        return machine.derived([machine.source(Origin(_PASSED_OVER, (name,)), closure.site, ""), *given])

    def _has_been_quiet(self, function: Function) -> bool:
        has_acted = function.has_sightings or function.changes_data or self._sinks in function.state_read
        return function.calls > 1 and not has_acted and not function.gives_code

    def _has_news(self, function: Function) -> bool:
        """Whether the handler has left code or an argument where the function looks."""
        changes = self._machine.heap.changed_state(function.state_read)
        return not all(_is_idle(value) for each in changes for value in each.values)

    def _is_quiet_for_any(self, closure: Closure, given: list[Value]) -> bool:
        since = self._machine.entry_time
        if closure.scope.born >= since or (closure.this and getattr(closure.this, "born", since) >= since):
            return False
        if not all(is_plain(each, set(), replies=True) for each in given):
            return False
        key = id(closure.node), closure.scope, closure.this
        if key not in self._trials:
            self._trial_failed = self._calls_unknown = False
            passed = self._passes_trial(closure)
            self._trials[key] = passed, passed and not self._calls_unknown
        for_plain, for_replies = self._trials[key]
        return for_replies or (for_plain and all(is_plain(each, set()) for each in given))

    def _passes_trial(self, closure: Closure) -> bool:
        """It is given a stand-in for every parameter, so it takes every branch that some call could."""
        machine, heap, stand_in = self._machine, self._machine.heap, stand_in_at(closure.site)
        saved = machine.facts, machine.cut_short, machine.limit, machine.refusing, machine.names_tested
        thrown, exits, touched, mark = len(machine.thrown), len(machine.exits), len(heap.touched), heap.begin()
        machine.table.recordings.append(recording := Recording(0))
        machine.cut_short, machine.refusing, machine.names_tested = False, set(), {}
        machine.limit, self._is_on_trial = min(machine.limit, machine.steps + _TRIAL_STEPS), True
        try:
            machine.call(closure, Invocation(closure.site, more_arguments=stand_in, more_keywords=[stand_in]))
        finally:
            machine.table.recordings.pop()
            self._is_on_trial = False
        places = set(heap.touched[touched:])
        stored = (value for each in heap.changed_state() if (each.holder, each.name) in places for value in each.values)
        has_acted = recording.sightings or not all(map(_is_idle, stored))
        passed = machine.live and not (has_acted or machine.cut_short or self._trial_failed)
        heap.discard(mark)
        del machine.thrown[thrown:], machine.exits[exits:]
        machine.facts, machine.cut_short, machine.limit, machine.refusing, machine.names_tested = saved
        machine.live = True
        return passed

    def __call__(self, call: Invocation, known: Known) -> None:
        is_method = call.name.startswith("value.") and isinstance(call.receiver, Data)
        if self._is_on_trial:
            # The real receiver may be an object, whose method leads to a sink.
            self._trial_failed |= is_method and call.name.removeprefix("value.") in self._machine.methods
            self._calls_unknown |= is_method and not known.summary and _is_given_argument(call)
            return
        if known.sinks and _may_be_sink(call, known):
            self._machine.state_read.add((self._on_path, ""))
            self._retract(set(self._on_path.slots))
        elif is_method and self._on_path.slots and (not known.summary or _is_given_argument(call)):
            self._retract(_passed_over_in(call.select("self")))

    def confirm(self) -> None:
        """At the end of a handler."""
        if self._made in self._machine.state_read:
            self._retract(_passed_over_in([e for each in self._machine.heap.changed_state() for e in each.values]))

    def _retract(self, functions: set[str]) -> None:
        if functions - self._needed:
            self._needed |= functions
            self._machine.table.forget({self._made})
            raise Retracted


def _is_idle(value: Value) -> bool:
    return is_plain(value, set()) and not holds_argument(value)


def _may_be_sink(call: Invocation, known: Known) -> bool:
    """Not by a method that text has too, nor by reading an attribute that no argument names."""
    if all(sink.needs_path for sink in known.sinks):
        return any(
            PATH in t.marks or t.origin.kind == _PASSED_OVER
            for e in call.select_all(("self", "all"))
            for t in taints_of(e)
        )
    if all(sink.kind == "attribute" for sink in known.sinks):
        return any(holds_argument(each) for sink in known.sinks for each in call.select_all(sink.input))
    return True


def _is_given_argument(call: Invocation) -> bool:
    return any(map(arguments_in, call.select("all")))


def _passed_over_in(values: list[Value]) -> set[str]:
    return {taint.origin.path[0] for each in values for taint in taints_of(each) if taint.origin.kind == _PASSED_OVER}
