"""Calls each handler with arguments that the caller controls."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from vetmark._code import ir
from vetmark._code.flows.handles import Handles
from vetmark._code.flows.jobs import jobs_of
from vetmark._code.flows.places import SharedPlaces
from vetmark._code.flows.records import EntryPoint, Reach, TaintFlow, Verdict
from vetmark._code.flows.sinks import SinkWatcher
from vetmark._code.flows.storage import Storage
from vetmark._code.flows.verdicts import judge
from vetmark._code.registration.records import ONE_TEXT, Dispatcher, Registration, Registry
from vetmark._code.schemas.annotations import AnnotationReader, unwrapped
from vetmark._code.schemas.validation import validated
from vetmark._code.solver.calls import call
from vetmark._code.solver.containers import element_of
from vetmark._code.solver.heap import Notes, Place
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import ARGUMENT, TOOL_NAME, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.table import Sighting
from vetmark._code.solver.values import (
    IN_COLUMN,
    UNKNOWN,
    Caller,
    Closure,
    Const,
    External,
    Items,
    Lazy,
    Record,
    Taint,
    Value,
)
from vetmark._code.solver.widening import Misspeculated, confirm_speculation
from vetmark._code.source_file import Site

HANDLER_STEPS = 200_000
_AMPLE_STEPS = 600_000
"""Shared among the handlers."""
_SPARING_STEPS = 30_000
"""What each gets once that is gone. It falls with each handler that is cut short, as they share their costly code."""
_LEAST_STEPS = 4000
_FAVOUR = 12
_WHILE_WHOLE = 3
_LATER_STEPS = 250_000
"""For all second runs of the handlers that read what others store."""
_HANDLE_STEPS = 200_000
_JOB_STEPS, _ALL_JOB_STEPS = 8000, 60_000
_HOUSEKEEPING_STEPS = 5000
_FEW_HANDLERS = 4
"""What more handlers call or change is housekeeping, such as a count of calls."""
_STORED_USES = ("shell", "argument", "code", "template", "query")
"""A tool that stores a folder, a program or an address is there to configure the server."""
_MAX_DISPATCHED_NAMES = 2000
_CALLS = {"tools/call": "tool", "prompts/get": "prompt", **dict.fromkeys(ONE_TEXT, "resource")}


class _Run(NamedTuple):
    entry: EntryPoint
    call: Callable[[], object]
    read: set[Place]
    written: set[Place]


class Tracer:
    def __init__(self, machine: Machine, registry: Registry) -> None:
        self._machine = machine
        self._registry = registry
        self._seen: set[object] = set()
        self.entry: EntryPoint | None = None
        """The handler being run."""
        self.flows: list[TaintFlow] = []
        self.dispatched: list[tuple[str, Site]] = []
        """The tool names that a dispatcher tests for."""
        self.cut_short: list[EntryPoint] = []
        self.traced = 0
        self._share, self._start, self._job_steps = 1, 0, 0
        self._places = SharedPlaces(machine)
        self._storage = Storage(machine, Site(machine.scope.file, 0, 0))
        self._handles = Handles(machine)
        self._runs: list[_Run] = []
        self._is_later_call = False

    def _enter_lifespan(self, lifespan: Closure) -> None:
        machine = self._machine
        machine.allow(_SPARING_STEPS)
        machine.lifespan = element_of(
            machine, call(machine, lifespan, Invocation(lifespan.site, more_arguments=UNKNOWN))
        )

    @cached_property
    def _context(self) -> Value:
        """Python's SDKs give it to a handler that asks. Whatever else the server hangs on it stays unknown."""
        machine = self._machine
        context, inner = (Record(0, Site(machine.scope.file, 0, 0)) for _ in range(2))
        inner.slots = {"lifespan_context": machine.lifespan or UNKNOWN, "request": External("%context.request")}
        context.slots = {"request_context": inner, **inner.slots}
        context.includes = inner.includes = [UNKNOWN]
        return context

    def run(self) -> None:
        if isinstance(lifespan := self._registry.lifespan, Closure):
            self._machine.guarded(lifespan.file.path, partial(self._enter_lifespan, lifespan))
        self._machine.table.speculated = Notes(0)
        self._machine.observers.append(SinkWatcher(self._machine, frozenset({ARGUMENT}), self._sight))
        self._machine.observers.append(self._storage)
        self._machine.tracing = True
        done: set[object] = set()
        self._start = self._machine.steps
        # No handler may take so much of what is left that the last ones get nothing.
        self._share = max(1, len({each.name for each in self._registry.registrations}))
        for each in list(self._registry.registrations):
            identity = each.kind, each.name, each.site, id(getattr(each.handler, "node", None))
            if each.handler and identity not in done:
                done.add(identity)
                self._trace(
                    EntryPoint(each.kind, each.name, each.site), partial(self._call_handler, each, each.handler)
                )
        for dispatcher in {(each.method, each.site): each for each in self._registry.dispatchers}.values():
            if dispatcher.method in _CALLS:
                self._trace_dispatcher(dispatcher)
        self._trace_again()
        self._trace_with_handles()
        self._trace_later_calls()
        self._note_earlier_tools()
        self._machine.tracing = False
        self._machine.passes_over = self._machine.table.speculated = None

    def _trace_again(self) -> None:
        """Gives the steps that are left over to the handlers whose share was too small."""
        machine = self._machine
        for entry, run, read, written in [each for each in self._runs if each.entry in self.cut_short]:
            left = self._start + _AMPLE_STEPS - machine.steps
            if entry.name and left >= HANDLER_STEPS:
                written |= self._run_handler(entry, run, HANDLER_STEPS)
                read |= machine.state_read
                if not machine.cut_short:
                    self.cut_short.remove(entry)

    def _trace_with_handles(self) -> None:
        """Runs again each handler that gave an argument to an unknown object, if another may have left it one."""
        machine, end = self._machine, self._machine.steps + _HANDLE_STEPS
        runs = [each for each in self._runs if machine.blind_calls in each.read and each.entry not in self.cut_short]
        if not (filled := self._handles.restore(set().union(*(each.read for each in runs)))):
            return
        machine.table.forget(filled)
        for entry, run, read, written in runs:
            if not read.isdisjoint(filled - (written - self._handles.varied)):
                written |= self._run_handler(entry, run, max(_LEAST_STEPS, end - machine.steps))
                read |= machine.state_read
                self.cut_short += [entry] * machine.cut_short

    def _trace_later_calls(self) -> None:
        """Runs each handler that reads a stored argument again, with none of its own, until nothing more is stored."""
        machine = self._machine
        explained = {(flow.reach.site, flow.parameter) for flow in self.flows}
        first, mark = len(self.flows), machine.heap.begin()
        self._is_later_call, end = True, machine.steps + self._more(_LATER_STEPS)
        runs = [each for each in self._leading_to_sinks() if each.entry not in self.cut_short]
        self._pass_over_housekeeping()
        jobs = [
            _Run(EntryPoint("job", None, at), job, set(), set()) for at, job in jobs_of(machine, self._registry).items()
        ]
        while filled := self._places.restore():
            machine.table.forget(filled)
            machine.table.renames = False
            self._run_jobs(jobs, filled)
            for entry, run, read, _ in runs:
                if not read.isdisjoint(filled):
                    if machine.steps < end:
                        self._run_handler(entry, run, min(HANDLER_STEPS, end - machine.steps))
                        read |= machine.state_read
                    if machine.cut_short or machine.steps >= end:
                        self.cut_short.append(entry)
        machine.heap.discard(mark)
        self.flows[first:] = [each for each in self.flows[first:] if (each.reach.site, each.parameter) not in explained]

    def _pass_over_housekeeping(self) -> None:
        """What many handlers call for its side effects alone, and that met no sink in their first runs."""
        idle = {
            key
            for key, each in self._machine.table.functions.items()
            if len(each.handlers) > _FEW_HANDLERS and each.all_steps > _HOUSEKEEPING_STEPS
            if each.gives_nothing and not each.changes_data and self._storage.sinks not in each.state_read
        }
        self._machine.passes_over = lambda closure, _: (
            UNKNOWN if id(closure.node) in idle and self._machine.entry_time else None
        )

    def _run_jobs(self, jobs: list[_Run], filled: set[Place]) -> None:
        machine = self._machine
        for entry, run, read, _ in jobs:
            if self._job_steps < _ALL_JOB_STEPS and (not read or not read.isdisjoint(filled)):
                start = machine.steps
                self._run_handler(entry, run, _JOB_STEPS)
                read |= machine.state_read
                self._job_steps += machine.steps - start

    def _more(self, steps: int) -> int:
        """More time is well spent only while the audit can still come out complete."""
        return steps if self.cut_short else steps * _WHILE_WHOLE

    def _leading_to_sinks(self) -> list[_Run]:
        """The handlers that meet a sink, and those that leave something for them that few others leave."""
        runs = [each for each in self._runs if self._storage.sinks in each.read]
        others = [each for each in self._runs if self._storage.sinks not in each.read]
        writers = Counter(place for each in self._runs for place in each.written)
        for run in runs:
            needed = {place for place in run.read if 0 < writers[place] <= _FEW_HANDLERS}
            runs += [each for each in others if not needed.isdisjoint(each.written)]
            others = [each for each in others if needed.isdisjoint(each.written)]
        return runs

    def _sight(self, reach: Reach) -> None:
        reach = replace(reach, conditions=tuple(self._machine.conditions))
        self._machine.table.sight(Sighting(partial(self._on_reach, reach), reach.taint, reach.caller))

    def _on_reach(self, seen: Reach, taint: Taint, caller: Caller | None) -> None:
        reach = replace(seen, taint=taint, caller=caller)
        entry = self._places.storer_of(reach.taint) if self._is_later_call else self.entry
        if entry is None or "".join(reach.taint.origin.path[:1]).startswith("%"):
            return
        verdict = judge(reach, self._machine.refusing)
        if self._is_later_call and not _counts_when_stored(reach, verdict):
            return
        key = (
            entry,
            reach.site,
            reach.use,
            reach.taint.origin.path[:1],
            verdict.state,
            verdict.weakness,
            bool(reach.taint.before),
        )
        if key not in self._seen:
            self._seen.add(key)
            # A summary's sighting holds the tests of the handler that it was made for, and this may be another.
            reach = replace(reach, conditions=(*self._machine.conditions, *reach.conditions))
            self.flows.append(TaintFlow(entry, reach, verdict))

    def _note_earlier_tools(self) -> None:
        writers: dict[Place, list[EntryPoint]] = {}
        for run in self._runs:
            for place in run.written if run.entry.kind == "tool" else ():
                writers.setdefault(place, []).append(run.entry)
        telling = {place: entries for place, entries in writers.items() if len(entries) <= _FEW_HANDLERS}
        after = {
            run.entry: {each.name or "" for place in run.read & telling.keys() for each in telling[place]}
            for run in self._runs
        }
        self.flows = [
            replace(flow, after=tuple(sorted(after.get(flow.entry, set()) - {"", flow.entry.name})))
            for flow in self.flows
        ]

    def _trace(self, entry: EntryPoint, run: Callable[[], object]) -> None:
        machine = self._machine
        share = (self._start + self._more(_AMPLE_STEPS) - machine.steps) * _FAVOUR // self._share
        least = max(_LEAST_STEPS, _SPARING_STEPS * 4 // (4 + len(self.cut_short)))
        written = self._run_handler(entry, run, max(least, min(HANDLER_STEPS, share)))
        self._runs.append(_Run(entry, run, machine.state_read, written))
        self.traced += 1
        if machine.cut_short:
            self.cut_short.append(entry)

    def _run_handler(self, entry: EntryPoint, run: Callable[[], object], steps: int) -> set[Place]:
        """Gives the lasting places that it changes."""
        while True:
            with suppress(Misspeculated):
                return self._try_handler(entry, run, steps)

    def _try_handler(self, entry: EntryPoint, run: Callable[[], object], steps: int) -> set[Place]:
        machine = self._machine

        def within_budget() -> None:
            machine.allow(steps)
            run()

        with machine.handling():
            self.entry = entry
            machine.guarded(entry.site.file.path, within_budget)
            confirm_speculation(machine)
            self._places.collect(entry)
            if not self._is_later_call:
                self._handles.collect()
            self.entry = None
            lasting = (each for each in machine.heap.touched if type(each[0]) is not Notes)
            return {(holder, each) for holder, name in lasting for each in (name, "")}

    def _arguments(self, site: Site, *path: str) -> Value:
        if self._is_later_call:
            return UNKNOWN
        return self._machine.source(Origin(ARGUMENT, path), site, "comes from the caller")

    def _call_handler(self, registration: Registration, handler: Value) -> None:
        machine, site = self._machine, registration.site
        if (
            isinstance(handler, Closure)
            and handler.owner
            and not handler.this
            and handler.node.receiver in ("this", "first")
        ):
            handler = handler.bound(some_instance(machine, handler.owner))
        invocation = Invocation(site, more_arguments=UNKNOWN)
        function = unwrapped(handler)
        if registration.convention == "keywords":
            invocation.more_arguments = None
            for parameter, schema in AnnotationReader(machine).parameters(function) if function else ():
                at = Site(function.file, parameter.start, parameter.end) if function else site
                given = (
                    self._supplied(function, parameter)
                    if schema is None
                    else validated(machine, schema, self._arguments(at, parameter.name), at)
                )
                invocation.keywords[parameter.name] = given
            if not invocation.keywords:
                invocation.more_keywords = [validated(machine, registration.schema or {}, self._arguments(site), site)]
        elif registration.convention == "resource":
            invocation.arguments = [machine.derived([self._arguments(site, "uri")]), self._arguments(site)]
        elif registration.schema is not None and registration.schema.get("properties") == {} and registration.enforced:
            invocation.arguments = [UNKNOWN, *self._extra(site)]
        else:
            schema = registration.schema if registration.enforced else None
            invocation.arguments = [validated(machine, schema or {}, self._arguments(site), site), *self._extra(site)]
        call(machine, handler, invocation)

    def _supplied(self, function: Closure | None, parameter: ir.Parameter) -> Value:
        """What the framework gives for a parameter that is not the caller's."""
        machine = self._machine
        given = machine.evaluate_in(function.scope, parameter.default) if function and parameter.default else UNKNOWN
        if not (function and isinstance(given, External) and given.arguments):
            return self._context
        made = call(machine, given.arguments[0], Invocation(function.site, more_arguments=UNKNOWN))
        machine.live = True
        return element_of(machine, made) if isinstance(made, Items) else made

    def _extra(self, site: Site) -> list[Value]:
        """The TypeScript SDK's second argument. Its headers are read lazily, as few handlers look at them."""
        if site.file.language != "javascript" or self._is_later_call:
            return []
        machine, span = self._machine, (site.start, site.end)
        extra, request = Record(machine.heap.clock, site), Record(machine.heap.clock, site)
        request.slots["headers"] = Lazy(ir.Call(*span, ir.Name(*span, "%headers")), machine.scope)
        extra.slots["requestInfo"] = request
        extra.includes = request.includes = [UNKNOWN]
        return [extra]

    def _trace_dispatcher(self, dispatcher: Dispatcher) -> None:
        """Once with a name that matches nothing, which shows the names that it tests for, and then once for each."""
        machine, site, kind = self._machine, dispatcher.site, _CALLS[dispatcher.method]
        listed = {
            each.name: each
            for each in self._registry.registrations
            if each.kind == kind and each.name and not each.handler
        }

        def run(name: str | None) -> None:
            given = self._arguments(site, *((ONE_TEXT[dispatcher.method],) if kind == "resource" else ()))
            if kind == "resource":
                given = machine.derived([given])
            elif name in listed and dispatcher.enforced and (schema := listed[name].schema):
                given = validated(
                    machine, schema | {"properties": {**schema.get("properties", {}), "%other": {}}}, given, site
                )
            named = machine.source(Origin(TOOL_NAME), site, "") if name is None else Const(name)
            arguments = [*dispatcher.arguments(named, given), *self._extra(site)]
            call(machine, dispatcher.handler, Invocation(site, arguments, more_arguments=UNKNOWN))

        machine.names_tested = {}
        first = len(self.flows)
        self._trace(EntryPoint(kind, None, site), partial(run, None))
        if kind == "resource":
            return
        unnamed, tested = self.flows[first:], list(machine.names_tested)[:_MAX_DISPATCHED_NAMES]
        self.dispatched += [(name, site) for name in tested if kind == "tool"]
        del self.flows[first:]
        for name in dict.fromkeys([*listed, *tested]):
            self._trace(EntryPoint(kind, name, site), partial(run, name))
        explained = {(flow.reach.site, flow.parameter) for flow in self.flows[first:]}
        self.flows += [flow for flow in unnamed if (flow.reach.site, flow.parameter) not in explained]


def _counts_when_stored(reach: Reach, verdict: Verdict) -> bool:
    """The paths of the storing call have joined, so a check that it obeyed cannot be told from one that it ignored."""
    unguarded = verdict.weakness != "result-ignored" if verdict.state == "open" else _is_of_a_row(reach, verdict)
    return unguarded and (reach.use in _STORED_USES or reach.sends_credential)


def _is_of_a_row(reach: Reach, verdict: Verdict) -> bool:
    return verdict.state == "unsure" and any(mark.startswith(IN_COLUMN) for mark in reach.taint.marks)
