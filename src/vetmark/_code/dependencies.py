"""Follows a caller's value into a dependency that no model describes, for the sinks that it reaches there."""

from collections import Counter
from functools import partial

from msgspec.structs import replace

from vetmark._code.library import Known
from vetmark._code.program import Package
from vetmark._code.registration.libraries import import_behind, unmodelled_package
from vetmark._code.solver.branching import Fork
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import find_member, get_member
from vetmark._code.solver.values import UNKNOWN, Closure, External, Record, Value, options_of
from vetmark._untrusted.wording import listed

MAX_PACKAGES = 4
MAX_MODULES = 150
"""Importing a package runs most of it, so a larger one would cost more than the server."""
IMPORT_STEPS = 40_000
CALL_STEPS = 20_000
FRUITLESS_STEPS = 30_000
"""For a package in which no argument has yet been seen to meet a sink, such as a parser."""
TOTAL_STEPS = 200_000


class DependencyCalls:
    """An observer. The call's result stays that of any unknown library, so following it can only add flows."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._usable: dict[tuple[str, str], bool] = {}
        self._opened: list[Package] = []
        self._not_followed: dict[str, None] = {}
        self._real: dict[External, Value] = {}
        self._steps = self._sinks_met = 0
        self._fruitless_steps: Counter[str] = Counter()
        machine.is_followed_only = self.holds

    def holds(self, path: str) -> bool:
        """Whether the file was read only because a value was followed there."""
        return any(self._machine.program.package_holding(path) is each for each in self._opened)

    def gaps(self) -> list[str]:
        packages = listed(self._not_followed, 3)
        return [f"arguments go into {packages}, with no model, and were not followed to the end"] if packages else []

    def __call__(self, invocation: Invocation, known: Known) -> None:
        machine, callee, language = self._machine, invocation.callee, invocation.site.file.language
        if not callee or not machine.entry_time or known.summary or known.barrier or known.handler:
            return
        given = (*invocation.arguments, *invocation.keywords.values(), *invocation.more_keywords)
        if not any(map(arguments_in, given)):
            return
        self._sinks_met += bool(known.sinks)
        if not (package := unmodelled_package(machine, callee, language)) or not self._open(language, package):
            return
        sinks_met = self._sinks_met
        steps, remaining, was_cut = machine.steps, machine.limit - machine.steps, machine.cut_short
        machine.cut_short = False
        start, fork = machine.facts, Fork(machine)
        fork.arm(start, partial(self._enter, callee, replace(invocation)))
        fork.skip(start)
        fork.join()
        if machine.cut_short:
            self._not_followed[package.partition(".")[0]] = None
        self._steps += machine.steps - steps
        self._fruitless_steps[package] += machine.steps - steps if sinks_met == self._sinks_met else -TOTAL_STEPS
        machine.facts, machine.cut_short = start, was_cut
        machine.allow(remaining)

    def _open(self, language: str, name: str) -> bool:
        program = self._machine.program
        if (language, name) not in self._usable:
            names = {each.partition(".")[0] for (_, each), usable in self._usable.items() if usable}
            has_room = len(self._opened) < MAX_PACKAGES or name.partition(".")[0] in names
            package = program.opened[language, name] if has_room and program.open_package(language, name) else None
            if package and not any(package is each for each in self._opened):
                self._opened.append(package)
            suffixes = program.front_ends[language].suffixes[:1]
            is_small = package and sum(path.endswith(suffixes) for path in package.paths) <= MAX_MODULES
            self._usable[language, name] = bool(is_small)
            if not is_small and (package or not has_room or name in program.unopened):
                self._not_followed[name.partition(".")[0]] = None
        if self._usable[language, name] and (
            self._steps > TOTAL_STEPS or self._fruitless_steps[name] > FRUITLESS_STEPS
        ):
            self._not_followed[name.partition(".")[0]], self._usable[language, name] = None, False
        return self._usable[language, name]

    def _enter(self, callee: External, invocation: Invocation) -> Value:
        machine = self._machine
        total, machine.total_steps = machine.total_steps, min(machine.total_steps, machine.steps + IMPORT_STEPS)
        try:
            function = self._rebuilt(callee, invocation)
            machine.cut_short |= machine.steps > machine.total_steps
        finally:
            machine.total_steps = total
        machine.allow(CALL_STEPS)
        for option in options_of(function):
            if not isinstance(option, External):
                machine.call(option, replace(invocation, name="", callee=None))
                machine.live = True
        return UNKNOWN

    def _rebuilt(self, value: External, invocation: Invocation) -> Value:
        """What the value would have been, had the dependency been at hand when the server imported it."""
        machine, site = self._machine, invocation.site
        if value in self._real:
            return self._real[value]
        if value.parent is None:
            found = import_behind(machine, value, site.file.language)
            path = found and machine.program.front_ends[site.file.language].resolve(found[1], found[0])
            return machine.load(path, site.file.language) if path else UNKNOWN
        owner, step = self._rebuilt(value.parent, invocation), value.name.removeprefix(value.parent.name)
        if step.startswith("."):
            # A library's default export has the library's own name.
            default = owner.slots.get("default") if isinstance(owner, Record) else None
            is_there = not isinstance(owner, Record) or not default or find_member(machine, owner, step[1:], site)
            return get_member(
                machine, owner if is_there else get_member(machine, owner, "default", site), step[1:], site
            )
        if step != "()":
            return UNKNOWN
        constructs = isinstance(owner, Closure) and owner.node.name[:1].isupper()
        call = Invocation(value.site or site, value.arguments, dict(value.keywords), constructs=constructs)
        if any(map(arguments_in, (*call.arguments, *call.keywords.values()))):
            machine.allow(CALL_STEPS)
            made, machine.live = machine.call(owner, call), True
            return made
        with machine.apart():
            self._real[value] = machine.call(owner, call)
        return self._real[value]
