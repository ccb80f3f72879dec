"""Calls each handler with arguments that the caller controls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from vetmark._code.flows.records import Entry, Flow, Reach
from vetmark._code.flows.sinks import SinkWatcher
from vetmark._code.flows.verdicts import judge
from vetmark._code.registration.records import Dispatcher, Registration, Registry
from vetmark._code.schemas.annotations import AnnotationReader, unwrapped
from vetmark._code.schemas.validation import validated
from vetmark._code.solver.calls import call
from vetmark._code.solver.containers import element_of
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.knowledge import ARGUMENT, TOOL_NAME, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNKNOWN, Closure, Const, Record, Value
from vetmark._code.source_file import Site

HANDLER_STEPS = 120_000
_LEAST_HANDLER_STEPS = 15_000
_AMPLE_STEPS = 600_000
"""Shared among the handlers. Once it is gone, each gets the least."""
_FAVOUR = 4
_MAX_DISPATCHED_NAMES = 2000
_CALLS = {"tools/call": "tool", "prompts/get": "prompt", "resources/read": "resource"}


class Tracer:
    def __init__(self, machine: Machine, registry: Registry) -> None:
        self._machine = machine
        self._registry = registry
        self._seen: set[object] = set()
        self.entry: Entry | None = None
        """The handler being run."""
        self.flows: list[Flow] = []
        self.dispatched: list[tuple[str, Site]] = []
        """The tool names that a dispatcher tests for."""
        self.cut_short: list[Entry] = []
        self.traced = 0
        self._context: Value = UNKNOWN
        self._share = 1

    def _enter_lifespan(self, lifespan: Closure) -> None:
        machine = self._machine
        machine.allow(_LEAST_HANDLER_STEPS)
        state = element_of(machine, call(machine, lifespan, Invocation(lifespan.site, more_arguments=UNKNOWN)))
        context = Record(machine.heap.clock, lifespan.site)
        context.slots, context.includes = {"lifespan_context": state}, [UNKNOWN]
        self._context = outer = Record(machine.heap.clock, lifespan.site)
        outer.slots, outer.includes = {"request_context": context, **context.slots}, [UNKNOWN]

    def run(self) -> None:
        if isinstance(lifespan := self._registry.lifespan, Closure):
            self._machine.guarded(lifespan.file.path, partial(self._enter_lifespan, lifespan))
        self._machine.observers.append(SinkWatcher(self._machine, frozenset({ARGUMENT}), self._on_reach))
        done: set[object] = set()
        # No handler may take so much of what is left that the last ones get nothing.
        self._share = max(1, len({each.name for each in self._registry.registrations}))
        for each in list(self._registry.registrations):
            identity = (
                each.kind,
                each.name,
                each.site,
                getattr(each.handler, "node", None) and id(getattr(each.handler, "node", None)),
            )
            if each.handler and identity not in done:
                done.add(identity)
                self._trace(Entry(each.kind, each.name, each.site), partial(self._call_handler, each, each.handler))
        for dispatcher in {(each.method, each.site): each for each in self._registry.dispatchers}.values():
            if dispatcher.method in _CALLS:
                self._trace_dispatcher(dispatcher)

    def _on_reach(self, reach: Reach) -> None:
        if self.entry is None or reach.taint.origin.path[:1] == ("%hook",):
            return
        verdict = judge(replace(reach, refusing=frozenset(self._machine.refusing)))
        key = (
            self.entry,
            reach.site,
            reach.use,
            reach.taint.origin.path[:1],
            verdict.state,
            verdict.weakness,
            bool(reach.taint.before),
        )
        if key not in self._seen:
            self._seen.add(key)
            self.flows.append(Flow(self.entry, reach, verdict))

    def _trace(self, entry: Entry, run: Callable[[], object]) -> None:
        machine = self._machine
        mark = machine.heap.begin()
        machine.entry_time, self.entry = machine.heap.clock, entry

        def within_budget() -> None:
            share = (_AMPLE_STEPS - machine.steps) * _FAVOUR // self._share
            machine.allow(max(_LEAST_HANDLER_STEPS, min(HANDLER_STEPS, share)))
            run()

        machine.guarded(entry.site.file.path, within_budget)
        self.traced += 1
        if machine.cut_short:
            self.cut_short.append(entry)
        machine.heap.discard(mark)
        machine.entry_time, self.entry = 0, None

    def _arguments(self, site: Site, *path: str) -> Value:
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
                    self._context
                    if schema is None
                    else validated(machine, schema, self._arguments(at, parameter.name), at)
                )
                invocation.keywords[parameter.name] = given
            if not invocation.keywords:
                invocation.more_keywords = [self._arguments(site)]
        elif registration.convention == "resource":
            invocation.arguments = [machine.derived([self._arguments(site, "uri")]), self._arguments(site)]
        elif registration.schema is not None and registration.schema.get("properties") == {} and registration.enforced:
            invocation.arguments = [UNKNOWN]
        else:
            schema = registration.schema if registration.enforced else None
            invocation.arguments = [validated(machine, schema or {}, self._arguments(site), site)]
        call(machine, handler, invocation)

    def _trace_dispatcher(self, dispatcher: Dispatcher) -> None:
        """Once with a name that matches nothing, which shows the names that it tests for, and then once for each."""
        machine, site, kind = self._machine, dispatcher.site, _CALLS[dispatcher.method]
        listed = {
            each.name: each
            for each in self._registry.registrations
            if each.kind == kind and each.name and not each.handler
        }

        def run(name: str | None) -> None:
            given = self._arguments(site, *(("uri",) if kind == "resource" else ()))
            if kind == "resource":
                given = machine.derived([given])
            elif name in listed and dispatcher.enforced and (schema := listed[name].schema):
                given = validated(
                    machine, schema | {"properties": {**schema.get("properties", {}), "%other": {}}}, given, site
                )
            named = machine.source(Origin(TOOL_NAME), site, "") if name is None else Const(name)
            call(
                machine,
                dispatcher.handler,
                Invocation(site, dispatcher.arguments(named, given), more_arguments=UNKNOWN),
            )

        machine.names_tested = {}
        first = len(self.flows)
        self._trace(Entry(kind, None, site), partial(run, None))
        if kind == "resource":
            return
        unnamed, tested = self.flows[first:], list(machine.names_tested)[:_MAX_DISPATCHED_NAMES]
        self.dispatched += [(name, site) for name in tested if kind == "tool"]
        del self.flows[first:]
        for name in dict.fromkeys([*listed, *tested]):
            self._trace(Entry(kind, name, site), partial(run, name))
        explained = {(flow.reach.site, flow.parameter) for flow in self.flows[first:]}
        self.flows += [flow for flow in unnamed if (flow.reach.site, flow.parameter) not in explained]
