"""One analysis of a release: set-up, then each handler."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from vetmark._code.flows.tracing import Tracer
from vetmark._code.listeners.compiled import Listens
from vetmark._code.program import Program, is_aside
from vetmark._code.registration.discovery import Discovery, call_blind
from vetmark._code.registration.records import Registry
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import Closure
from vetmark._code.source_file import CUT_SHORT

TOTAL_STEPS = 3_000_000
_RECURSION_LIMIT = 6000
_BLIND_STEPS = 20_000


@contextmanager
def room_to_work() -> Iterator[None]:
    """The solver recurses as the code nests, and makes millions of small objects that all live to the end."""
    limit, collecting = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.set_threshold(200_000, 50, 1000)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*collecting)


class Analysis:
    """Add observers to `machine` before `run` to see each library call with its abstract arguments."""

    def __init__(self, program: Program, steps: int = TOTAL_STEPS) -> None:
        self.program = program
        self.machine = Machine(program, steps)
        self.listens = Listens()
        self.machine.observers.append(self.listens)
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
        """`entry` is the file that a config starts."""
        with room_to_work():
            self._discovery.run(entry)
            self.tracer.run()

    def run_unreached(self, paths: Sequence[str], wanted: Callable[[Closure], bool] = lambda _: True) -> None:
        """Loads these files too, and calls with unknown arguments each wanted function that nothing has called."""
        machine, tried = self.machine, set[int]()

        def blind(closure: Closure) -> None:
            machine.allow(_BLIND_STEPS)
            call_blind(machine, closure, closure.site)

        with room_to_work():
            for path in paths:
                machine.guarded(path, partial(machine.load, path))
            while waiting := [each for key, each in machine.closures.items() if key not in tried]:
                for closure in waiting:
                    tried.add(id(closure.node))
                    if id(closure.node) not in machine.entered and wanted(closure):
                        machine.guarded(closure.file.path, partial(blind, closure))
