"""The listener query: follows a request from each port, to the MCP endpoint and to the ordinary sinks."""

from dataclasses import replace
from functools import partial

from vetmark._code.flows.records import EntryPoint, Reach, TaintFlow
from vetmark._code.flows.sinks import SinkWatcher
from vetmark._code.flows.verdicts import judge
from vetmark._code.library import Known
from vetmark._code.listeners.options import Options
from vetmark._code.listeners.passing import Passage, is_custom_header
from vetmark._code.listeners.ports import Port, Ports
from vetmark._code.listeners.request import header
from vetmark._code.listeners.ways import Ways
from vetmark._code.listeners.wiring import Wiring
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of
from vetmark._code.solver.knowledge import ARGUMENT
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.table import Sighting
from vetmark._code.solver.values import UNKNOWN, Caller, Holder, Record, Taint, Value
from vetmark._code.source_file import Site

_WIRING_STEPS = 120_000
_STEPS = 300_000


class Serving:
    """Make it before set-up runs, and run it between set-up and the tools."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._wiring, self._options = machine, Wiring(machine), Options(machine)
        machine.observers += [self._wiring, self._options]
        self.ports: list[Port] = []
        self.flows: list[TaintFlow] = []
        """From headers and tokens that are read outside the tools."""
        self.cut_short: list[Site] = []
        self._seen: set[object] = set()
        self._state: dict[str, Value] = {}

    def run(self) -> None:
        machine, wiring = self._machine, self._wiring
        observers, total, start = machine.observers, machine.total_steps, machine.steps
        machine.observers, machine.total_steps = [wiring, self._options], start + _WIRING_STEPS
        wiring.catch_up()
        machine.total_steps = machine.steps + _STEPS
        self.ports = list(Ports(machine, wiring, Ways(machine, wiring, self._trace), self._options.defaults).find())
        self.cut_short += [wiring.left_out] if wiring.left_out else []
        machine.observers = [each for each in observers if each is not wiring]
        machine.observers += [self._with_state] if self._state else []
        machine.total_steps = total + machine.steps - start

    def _trace(self, passage: Passage) -> Passage:
        machine, entry = self._machine, EntryPoint("request", None, passage.function.site)
        kept: list[tuple[Holder, str, Value]] = []

        def sight(reach: Reach) -> None:
            machine.table.sight(Sighting(partial(report, reach), reach.taint, reach.caller))

        def report(seen: Reach, taint: Taint, caller: Caller | None) -> None:
            reach = replace(seen, taint=taint, caller=caller)
            verdict = judge(reach, machine.refusing)
            if (key := (reach.site, reach.use, reach.taint.origin, verdict.state)) not in self._seen:
                self._seen.add(key)
                self.flows.append(TaintFlow(entry, reach, verdict))

        def keep(request: Record) -> None:
            """What middleware leaves of a header, in a context variable or the request's state, the tools may use."""
            state = getattr(request.slots["state"], "slots", {})
            self._state |= {name: value for name, value in state.items() if is_custom_header(value)}
            for holder, name, values, _ in machine.heap.left_behind():
                if isinstance(holder, Holder) and is_custom_header(values[0]):
                    kept.append((holder, name, values[0]))

        machine.observers.append(SinkWatcher(machine, frozenset({ARGUMENT}), sight))
        passage.run(keep)
        machine.observers.pop()
        self.cut_short += [entry.site] if machine.cut_short else []
        for holder, name, value in kept:
            holder.slots[name] = any_of([holder.slots.get(name, UNKNOWN), value])
        return passage

    def _with_state(self, call: Invocation, known: Known) -> Value | None:
        if "request" not in known.roles:
            return None
        request, state = (Record(self._machine.heap.clock, call.site) for _ in range(2))
        state.slots, state.includes, request.includes = dict(self._state), [UNKNOWN], [UNKNOWN]
        request.slots = {"state": state, "headers": header(self._machine, "", call.site)}
        return request
