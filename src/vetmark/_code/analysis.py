"""One analysis of a release: set-up, then each handler."""

from collections.abc import Mapping, Sequence

from vetmark._code.dependencies import DependencyCalls
from vetmark._code.flows.settings import Settings
from vetmark._code.flows.tracing import Tracer
from vetmark._code.interpreter import interpreter
from vetmark._code.listeners.serving import Serving
from vetmark._code.program import Program
from vetmark._code.registration.discovery import Discovery
from vetmark._code.registration.libraries import imported_packages
from vetmark._code.registration.records import Registry
from vetmark._code.solver.knowledge import HEADERS
from vetmark._code.solver.machine import Observer
from vetmark._code.solver.values import Const
from vetmark._code.source_file import CUT_SHORT

TOTAL_STEPS = 3_000_000
_MAX_RERUNS = 4
_SPARE_STEPS = 400_000


class Analysis:
    def __init__(
        self,
        program: Program,
        steps: int = TOTAL_STEPS,
        observers: Sequence[Observer] = (),
        settings: Mapping[str, str] | None = None,
    ) -> None:
        """`settings` are the variables that the release itself gives its server."""
        self._own_settings = {name: Const(text) for name, text in (settings or {}).items()}
        self.program = program
        self._steps, self._observers = steps, observers
        self._begin()

    def _begin(self) -> None:
        self.machine = interpreter(self.program, self._steps)
        self.machine.own_settings |= self._own_settings
        self.serving = Serving(self.machine)
        self.settings = Settings(self.machine)
        self.machine.observers += [self.settings, *self._observers]
        self.dependencies = DependencyCalls(self.machine)
        self.discovery = Discovery(self.machine)
        self.registry: Registry = self.discovery.registry
        self.only_searched: set[str] = set()
        """Files that the server cannot load, such as a web page's, and that were run only to look for a listener."""
        self.tracer = Tracer(self.machine, self.registry)

    @property
    def has_cut_file(self) -> bool:
        return any(gap.endswith(CUT_SHORT) for scope in self.machine.modules.values() for gap in scope.file.gaps)

    def run(self, entry: str | None = None) -> None:
        """`entry` is the file that a config starts. Call it under `on_deep_stack`."""
        self.discover(entry)
        self.trace()

    def trace(self) -> None:
        self.machine.observers.append(self.dependencies)
        loaded = set(self.machine.modules)
        self.serving.run()
        self.only_searched = self.machine.modules.keys() - loaded - self.discovery.reach
        self.tracer.run()
        # A route that mirrors a tool has that tool's purpose, and its flaws.
        of_tools = {flow.reach.site for flow in self.tracer.flows if flow.verdict.state != "safe"}
        self.tracer.flows += [
            flow for flow in self.serving.flows if flow.parameter == HEADERS or flow.reach.site not in of_tools
        ]

    def discover(self, entry: str | None) -> None:
        """Runs the set-up, and again for as long as it leads into dependencies that may hold tools, or ran short."""
        program = self.program
        self.discovery.run(entry)
        spare_steps = 0
        for _ in range(_MAX_RERUNS):
            imported = [each for each in imported_packages(self.machine) if each not in program.opened]
            siblings = [each for each in imported if program.open_package(*each, only_siblings=True)]
            wanted = [] if siblings else [each for each in self.registry.libraries if each not in program.opened]
            if not siblings and not [each for each in wanted if program.open_package(*each)]:
                if spare_steps or not self.discovery.wants_more_steps:
                    return
                spare_steps = _SPARE_STEPS
            self._begin()
            self.discovery.run(entry, spare_steps)
