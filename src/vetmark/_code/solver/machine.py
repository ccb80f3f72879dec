"""The state of a run, its budgets, and modules."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from vetmark._code import ir
from vetmark._code.library import Known, Library, libraries
from vetmark._code.model_format import Summary
from vetmark._code.names import Names
from vetmark._code.program import Program
from vetmark._code.solver.carried import Variables
from vetmark._code.solver.heap import Exit, Heap, Place
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import distinct
from vetmark._code.solver.knowledge import NO_FACTS, Facts, Origin
from vetmark._code.solver.table import Table
from vetmark._code.solver.values import (
    CHANGED,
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
    Record,
    Scope,
    Step,
    Taint,
    Value,
    next_serial,
    taints_of,
)
from vetmark._code.source_file import Site, SourceFile
from vetmark.model._taint_paths import Condition

STATEMENT_STEPS = 40_000
"""For one top-level statement. Each registration renews it."""
LARGE_FILE_BYTES = 400_000
LARGE_FILE_STATEMENT_STEPS = 3000
"""A large file is mostly bundled libraries, whose set-up says nothing of the server."""
_ENTRY_STATEMENTS = 6
"""A bundle ends with the server's own start."""
MAX_IMPORT_DEPTH = 40
_MAX_TRACE = 24
_TAINTS_IN_A_STEP = 4
_TOO_DEEP = "nested too deep to follow"

Observer = Callable[[Invocation, Known], Value | None]
"""Sees each call of a library, or of a method of an unknown value. It may decide the result."""

_CONDITIONS_KEPT = 64


class Frame(msgspec.Struct):
    returns: list[tuple[Value, Facts]] = []
    yields: list[Value] = []
    jumps: list[tuple[str, Facts]] = []


class Activation(msgspec.Struct):
    """A call in progress."""

    depth: int
    given: list[tuple[Hashable, Value]]
    placements: set[Hashable] | None = None
    """Of the arguments, in this call and in those of the same function around it."""


class Machine:
    def __init__(
        self,
        program: Program,
        steps: int,
        evaluators: dict[type, Callable[["Machine", Any], Value]],
        call: Callable[["Machine", Value, Invocation], Value],
        call_method: Callable[["Machine", Value, str, Invocation], Value],
    ) -> None:
        self.call: Callable[[Value, Invocation], Value] = partial(call, self)
        self.call_method: Callable[[Value, str, Invocation], Value] = partial(call_method, self)
        self._evaluators, self._libraries = evaluators, libraries()
        self.program = program
        self.heap = Heap()
        self.scope = Scope(0, None, "module", SourceFile("", next(iter(program.front_ends)), b""))
        self.frame = Frame()
        self.caller: Caller | None = None
        self.facts: Facts = NO_FACTS
        self.live = True
        self.left_by = ""
        self.exits: list[Exit] = []
        self.thrown: list[Facts] = []

        self.steps = 0
        self.total_steps = steps
        self.limit = 0
        """Past this step, calls of the program's own functions are not entered."""
        self.cut_short = False

        self.tracing = False
        """Handlers are being run with a caller's arguments."""
        self.entry_time = 0
        """When the handler being traced started, or 0 during set-up. Other calls may have changed what is older."""
        self.entry_serial = 0
        self.names_tested: dict[str, None] = {}
        """The constants that the name of the tool being called was compared with."""
        self.conditions: deque[Condition] = deque(maxlen=_CONDITIONS_KEPT)
        """The latest tests of arguments against constants."""
        self.setting_values: dict[str, str] = {}
        """The first constant that each variable was compared with."""
        self.addresses_tested = 0
        self.refusing: set[Site] = set()
        """The checks whose failure has been seen to throw, in the current handler."""
        self.state_read: set[Place] = set()
        """What the current handler has read of the state that outlives it."""
        self.blind_calls: Place = Items(0, []), ""
        """Is among that if the handler gave an argument to a method of an object of which nothing is known."""
        self.own_settings: dict[str, Value] = {}
        self.lifespan: Value | None = None
        """What the server's lifespan gave, once it has been entered."""
        self.incoming: Value | None = None
        """The request, for a handler that parses the protocol's JSON itself."""
        self.discoveries = 0
        """Grows whenever set-up registers or defines something like a tool."""

        self.passes_over: Callable[[Closure, list[Value]], Value | None] | None = None
        """For a query that runs pieces of code by themselves. It gives the result of a call that it does not want."""
        self.observers: list[Observer] = []
        self.record_observers: list[Callable[[Record], None]] = []
        self.member_observer: Callable[[External, str, Site], Value | None] | None = None
        """May decide what a member of a library's value is, during set-up."""
        self.modules: dict[str, Scope] = {}
        self.closures: dict[int, Closure] = {}
        """The latest of each function that was defined during set-up, by the identity of its node."""
        self.entered: set[int] = set()
        self.active: dict[Hashable, list[Activation]] = {}
        self.table = Table()
        self.carried: dict[int, Variables] = {}
        """By the identity of a loop."""
        self.methods: dict[str, dict[int, Class]] = {}
        """The classes that define each method name."""
        self.value_methods: dict[str, list[Closure]] = {}
        """Methods that the program gives to strings, lists and the like."""
        self.callbacks: list[Closure] = []
        """Given to libraries during set-up, and not yet run."""
        self.standing_loops: dict[int, Lazy] = {}
        """The loops with no list that set-up met, by the identity of the node. A worker waits in one."""
        self.defining: Class | None = None
        self.imports: dict[tuple[str, str], str | None] = {}
        self.is_followed_only: Callable[[str], bool] = lambda _: False
        """Whether a file is a dependency's, and was read only because a value was followed there."""
        self._import_depth = 0

    @property
    def library(self) -> Library:
        return self._libraries[self.scope.file.language]

    @property
    def names(self) -> Names:
        return self._libraries[self.scope.file.language].names

    def type_model(self, value: Value | None) -> Summary | None:
        """What the models say of a library's type, or of the type of its instance."""
        name = value.name.removesuffix("()").removesuffix("[]") if isinstance(value, External) else ""
        return self.library.about(name + ".%type").summary if name else None

    def type_is(self, value: Value | None, mark: str) -> bool:
        model = self.type_model(value)
        return bool(model and mark in model.marks)

    @property
    def spent(self) -> bool:
        return self.steps > self.limit

    def allow(self, steps: int) -> None:
        self.limit = min(self.steps + steps, self.total_steps)

    def site(self, node: ir.Node) -> Site:
        return Site(self.scope.file, node.start, node.end)

    def evaluate(self, node: ir.Node) -> Value:
        self.steps += 1
        if type(node) is ir.Constant:
            return Const(node.value)
        return self._evaluators[type(node)](self, node)

    def run(self, statements: Sequence[ir.Node]) -> Value:
        value: Value = UNKNOWN
        for statement in statements:
            self.steps += 1
            value = self._evaluators[type(statement)](self, statement)
            if not self.live:
                break
        return value

    def evaluate_in(self, scope: Scope, node: ir.Node) -> Value:
        outer, self.scope = self.scope, scope
        try:
            return self.evaluate(node)
        finally:
            self.scope = outer

    def leave(self, how: str) -> Value:
        self.live, self.left_by = False, how
        return UNKNOWN

    def force(self, lazy: Lazy) -> Value:
        if lazy.result:
            return lazy.result
        if lazy.busy:
            return UNKNOWN
        lazy.busy = True
        try:
            value = self.evaluate_in(lazy.scope, lazy.node)
        finally:
            lazy.busy = False
        if isinstance(value, (Closure, Class, External, Scope)):
            lazy.result = value
        return value

    def remember(self, name: str, value: Value) -> None:
        self.heap.write(self.heap.notes, name, value)

    def recall(self, name: str) -> Value | None:
        self.state_read.add((self.heap.notes, name))
        return self.heap.notes.slots.get(name)

    def source(self, origin: Origin, site: Site, note: str) -> Data:
        return Data((Taint(origin, Step(site, note, self.caller, None)),))

    def stepped(self, taint: Taint, site: Site, note: str) -> Step:
        last = taint.step
        if last.length >= _MAX_TRACE or last.site == site:
            return last
        return Step(site, note, self.caller, last, last.length + 1)

    def noted(self, value: Value, site: Site, note: str, *marks: str) -> Value:
        """The value, with a step added to the trace of each of its taints."""
        if isinstance(value, Either):
            return Either([(self.noted(option, site, note, *marks), facts) for option, facts in value.options])
        if not isinstance(value, Data) or not value.taints:
            return value
        added = frozenset((CHANGED, *marks))
        taints = [replace(each, step=self.stepped(each, site, note), marks=each.marks | added) for each in value.taints]
        return Data(tuple(taints), value.text, value.truthy)

    def derived(self, values: Sequence[Value], *marks: str, view: str | None = None) -> Data:
        """An unknown value made from these. A `view` says that it is only a part of them."""
        found = taints_of(values[0]) if len(values) == 1 else [taint for value in values for taint in taints_of(value)]
        if not found:
            return UNKNOWN
        self.steps += len(found) // _TAINTS_IN_A_STEP
        added = frozenset((CHANGED, *marks))
        return Data(
            distinct(
                replace(taint, marks=taint.marks | added, view=taint.view if view is None else _narrowed(taint, view))
                for taint in dict.fromkeys(found)
            )
        )

    def load(self, path: str, language: str = "") -> Value:
        """Runs a module the first time, and gives what importing it gives."""
        file = self.program.file(path, language)
        module = self.program.module(file) if file else None
        if not file or not module:
            return UNKNOWN
        scope = self.modules.get(path)
        if scope is None:
            if self._import_depth >= MAX_IMPORT_DEPTH:
                return UNKNOWN
            scope = self._run_module(file, module)
        return self.evaluate_in(scope, module.exports) if module.exports else scope

    def _run_module(self, file: SourceFile, module: ir.Module) -> Scope:
        """What a module defines outlasts the branch or handler that first imports it."""
        scope = self.modules[file.path] = Scope(self.heap.clock, None, "module", file)
        parts = [(scope, module)]
        for path in self.program.front_ends[file.language].companions(file.path):
            other = self.program.file(path)
            if path not in self.modules and other and (lowered := self.program.module(other)):
                self.modules[path] = Scope(self.heap.clock, None, "module", other)
                self.modules[path].slots = scope.slots
                parts.append((self.modules[path], lowered))

        self._import_depth += 1
        try:
            with self.apart():
                for own, lowered in parts:
                    own.born = 0
                    own.slots.update({name: Const(value) for name, value in lowered.constants.items()})
                    self._run_top_level(own, lowered.statements)
                for position in range(len(module.phases)):
                    for own, lowered in parts:
                        self._run_top_level(own, lowered.phases[position])
        except RecursionError:
            file.gaps.add(_TOO_DEEP)
        finally:
            self._import_depth -= 1
        return scope

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Runs something as set-up, whatever is under way: it has its own budget, and its effects last."""
        saved = self.scope, self.frame, self.caller, self.facts, self.live, self.entry_time, self.exits, self.cut_short
        remaining, discoveries = self.limit - self.steps, self.discoveries
        self.caller, self.facts, self.live, self.entry_time, self.exits = None, NO_FACTS, True, 0, []
        self.allow(STATEMENT_STEPS)
        try:
            with self.heap.for_good():
                yield
        finally:
            self.scope, self.frame, self.caller, self.facts, self.live, self.entry_time, self.exits, self.cut_short = (
                saved
            )
            # A loop that imports one module of tools after another earns its steps as one that registers does.
            earned = STATEMENT_STEPS if self.discoveries > discoveries and not self.entry_time else 0
            self.allow(max(remaining, earned) if earned else remaining)

    @contextmanager
    def handling(self) -> Iterator[None]:
        """For one call of the server. What it changes is undone at the end."""
        with self.heap.for_a_handler():
            self.entry_time, self.entry_serial = self.heap.since, next_serial()
            self.state_read = set()
            try:
                yield
            finally:
                self.entry_time, self.incoming = 0, None

    def guarded(self, path: str, run: Callable[[], object]) -> None:
        """Runs one part from a clean state. If it nests too deep, only that part is lost."""
        file = self.program.file(path)
        if file is None:
            return
        self.scope, self.frame, self.caller = Scope(self.heap.clock, None, "module", file), Frame(), None
        self.facts, self.live, self.exits, self.thrown, self.cut_short = NO_FACTS, True, [], [], False
        self.active.clear()
        self.refusing = set()
        self.allow(STATEMENT_STEPS)
        try:
            run()
        except RecursionError:
            file.gaps.add(_TOO_DEEP)
            self.cut_short = True

    def _run_top_level(self, scope: Scope, statements: Sequence[ir.Node]) -> None:
        large = len(scope.file.data) > LARGE_FILE_BYTES
        for position, statement in enumerate(statements):
            self.scope, self.frame, self.facts, self.live = scope, Frame(), NO_FACTS, True
            bundled = large and position < len(statements) - _ENTRY_STATEMENTS
            self.allow(LARGE_FILE_STATEMENT_STEPS if bundled else STATEMENT_STEPS)
            self.evaluate(statement)


def _narrowed(taint: Taint, view: str) -> str:
    """Any part of a host or an address still is one."""
    kept = taint.view == "address" or (taint.view in ("host", "member") and view.startswith("part"))
    return taint.view if kept else view
