"""One analysis of a release: set-up, then each handler."""

from vetmark._code.flows.tracing import Tracer
from vetmark._code.listeners.serving import Serving
from vetmark._code.program import Program, is_aside
from vetmark._code.registration.discovery import Discovery
from vetmark._code.registration.records import Registry
from vetmark._code.solver.machine import Machine
from vetmark._code.source_file import CUT_SHORT

TOTAL_STEPS = 3_000_000


class Analysis:
    """Add observers to `machine` before `run` to see each library call with its abstract arguments."""

    def __init__(self, program: Program, steps: int = TOTAL_STEPS) -> None:
        self.program = program
        self.machine = Machine(program, steps)
        self.serving = Serving(self.machine)
        self._discovery = Discovery(self.machine)
        self.registry: Registry = self._discovery.registry
        self.tracer = Tracer(self.machine, self.registry)

    @property
    def lost_code(self) -> bool:
        """Whether something that set-up runs could not be read, so that registrations may have been missed."""
        broken = (gap for path, scope in self.machine.modules.items() for gap in scope.file.gaps)
        unread = any(not is_aside(path) for path in self.program.unread)
        return unread or self.machine.steps >= self.machine.total_steps or any("modelled" not in gap for gap in broken)

    @property
    def has_cut_file(self) -> bool:
        return any(gap.endswith(CUT_SHORT) for scope in self.machine.modules.values() for gap in scope.file.gaps)

    def run(self, entry: str | None = None) -> None:
        """`entry` is the file that a config starts. Call it under `with_room`."""
        self._discovery.run(entry)
        self.serving.run()
        self.tracer.run()
        self.tracer.flows += self.serving.flows
