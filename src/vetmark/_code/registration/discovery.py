"""Runs a server's set-up, from the files that its package starts, and collects what it registers."""

import re
from functools import partial

from vetmark._code.library import Known
from vetmark._code.registration import (  # noqa: F401 (their forms join FORMS)
    alterations,
    constants,
    dispatcher_forms,
    framework_forms,
    go_forms,
    introspection,
    rust_forms,
    sdk_forms,
    shipped_files,
)
from vetmark._code.registration.definitions import HANDLER_FIELDS, SCHEMA_FIELDS, described, name_of
from vetmark._code.registration.entry_points import (
    by_computed_names,
    documented_starts,
    is_vendored,
    loadable,
    not_run,
    starts_of,
)
from vetmark._code.registration.forms import EVALUATING, FORMS, Context
from vetmark._code.registration.libraries import ToolLibraries
from vetmark._code.registration.loose_texts import note_loose_texts, note_texts_in
from vetmark._code.registration.markers import Markers, is_never_used
from vetmark._code.registration.openapi import operations, shipped_documents
from vetmark._code.registration.records import Dispatcher, Kind, Registration, Registry
from vetmark._code.registration.requests import request
from vetmark._code.registration.wrappers import run_wrappers
from vetmark._code.registration.zod_types import ZodMembers
from vetmark._code.schemas.annotations import unwrapped
from vetmark._code.schemas.plain import text
from vetmark._code.solver.calls import call
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import any_of, usual_value
from vetmark._code.solver.machine import LARGE_FILE_BYTES, STATEMENT_STEPS, Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import (
    UNKNOWN,
    Closure,
    External,
    Items,
    Record,
    Value,
    is_callable,
    options_of,
    string_of,
)
from vetmark._code.source_file import Site

_CALLBACK_STEPS = 8000
_PATIENT_STEPS = 40_000
"""Once tools are known and callbacks have spent this much on finding no more, the rest get only a glance."""
_MAX_FRUITLESS_STEPS = 120_000
"""Past this, only those that seem to register something are run."""
_GLANCE_STEPS = 300
_MAX_TOOL_LIKE = 3000
_LISTING_STEPS = 400_000
_LISTS: dict[str, tuple[Kind, tuple[str, ...]]] = {
    "tools/list": ("tool", ("tools",)),
    "prompts/list": ("prompt", ("prompts",)),
    "resources/list": ("resource", ("resources",)),
    "resources/templates/list": ("resource", ("resourceTemplates", "resource_templates")),
}
_SAY_NOTHING_OF_TOOLS = ("initialize", "resources/subscribe", "completion/complete")
_ROOT_SETTING = re.compile(
    r"--(?:repository|repo|root|root-dir|workspace|base-dir|sandbox|allowed-(?:dir|path|root)\w{0,9})(?: .{0,20})?"
    r"|\w{0,40}ALLOWED_(?:DIR|PATH|ROOT)\w{0,9}"
)
_DEFINES_TOOL = re.compile(rb"\b(?:inputSchema|input_schema|schema|parameters)[\"']? ?[:=]")
_PARSES_JSON = re.compile(rb"json\.loads\(|JSON\.parse\(")


def call_blind(machine: Machine, function: Value, site: Site) -> None:
    """Calls a function of which nothing is known but its definition."""
    if isinstance(function, Closure) and function.owner and not function.this and function.node.receiver != "none":
        on = function.owner if function.node.receiver == "class" else some_instance(machine, function.owner)
        function = function.bound(on)
    call(machine, function, Invocation(site, more_arguments=UNKNOWN, more_keywords=[UNKNOWN]))


def _needs_none(function: Closure) -> bool:
    parameters = function.node.body.parameters[function.node.receiver == "first" and bool(function.this) :]
    return all(each.default or each.kind != "plain" for each in parameters)


class Discovery:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.registry = Registry()
        self._tool_like: list[Record] = []
        self._keyed: dict[Record, str] = {}
        self._method_tables: dict[Site, Record] = {}
        self.markers = Markers()
        self.reach: set[str] = set()
        """The files that the server can load."""
        self._seen: set[tuple[str | None, Site]] = set()
        self._reached: dict[Site, tuple[int, int]] = {}
        self.calls: set[Site] = set()
        """The calls of libraries, and of unknown methods, that set-up reached."""
        self._fruitless_steps = self._spare_steps = 0
        self._ran_short = self._has_started = False
        self._is_blind = self._is_greeting = False
        self._defined: set[tuple[str | None, Site]] = set()
        self._libraries = ToolLibraries(machine, self.registry)

    @property
    def wants_more_steps(self) -> bool:
        """Whether the list is wanting, and a costly prelude may be why."""
        tools = [each for each in self.registry.registrations if each.kind == "tool"]
        # A loop of the server's own can use up the steps with no call to show it.
        may_have = bool(tools) and not any(each.name for each in tools) and self.machine.steps < _LISTING_STEPS
        return (self._ran_short or may_have) and sum(not each.name for each in tools) * 2 >= len(tools)

    def run(self, entry: str | None, spare_steps: int = 0) -> Registry:
        """`spare_steps` are for the start's own calls, wherever they run short."""
        machine, self._spare_steps = self.machine, spare_steps
        machine.observers.append(self._on_call)
        machine.record_observers.append(self._on_record)
        machine.member_observer = ZodMembers(machine)
        for start in starts_of(machine.program, entry):
            machine.guarded(start.path, partial(self._start, start.path, start.function))
            self._has_started = self._registered()
        self._run_the_rest()
        self._load_the_rest(entry)
        if self.registry.serves_routes:
            self.registry.registrations += self.registry.routes
            self.registry.gaps.append("its web routes stand in for the tools that are made of them")
        self.registry.dispatchers += [
            self._hand_written(handler, method)
            for table in list(self._method_tables.values())
            for method in ("initialize", "tools/list", "tools/call")
            if isinstance(handler := table.slots.get(method), Closure)
        ]
        if not self._registered():
            self._find_hand_written_protocol()
        if not self._registered():
            self._load_tool_definitions()
        certain = {each.method for each in self.registry.dispatchers if not each.is_guess}
        self.registry.dispatchers[:] = [
            e for e in self.registry.dispatchers if not (e.is_guess and e.method in certain)
        ]
        for dispatcher in list(self.registry.dispatchers):
            if dispatcher.method in _LISTS:
                machine.guarded(dispatcher.site.file.path, partial(self._list, dispatcher))
            if dispatcher.method == "initialize":
                machine.guarded(dispatcher.site.file.path, partial(self._greet, dispatcher))
        run_wrappers(machine, self.registry)
        self._libraries.conclude()
        self._add_tool_like_objects()
        self._add_operations()
        machine.record_observers.remove(self._on_record)
        return self.registry

    def _registered(self) -> bool:
        answers = any(each.method not in _SAY_NOTHING_OF_TOOLS for each in self.registry.dispatchers)
        return answers or any(each.kind == "tool" for each in self.registry.registrations)

    def _on_call(self, invocation: Invocation, known: Known) -> Value | None:
        machine, registry = self.machine, self.registry
        if invocation.arguments and (first := string_of(invocation.arguments[0])) and _ROOT_SETTING.fullmatch(first):
            registry.root_setting = first
        if machine.limit - machine.steps < _GLANCE_STEPS and not machine.entry_time and not self._is_blind:
            self._ran_short = self._ran_short or len(invocation.site.file.data) < LARGE_FILE_BYTES
            if self._spare_steps > 0 and not self._has_started and len(invocation.site.file.data) < LARGE_FILE_BYTES:
                self._spare_steps -= STATEMENT_STEPS
                machine.allow(STATEMENT_STEPS)
        if self._spare_steps > 0 and known.handler and known.handler.registers == "server" and not self._has_started:
            # Between the making of a server and its first tool, a long catalogue may be sorted and checked.
            machine.limit = max(machine.limit, min(machine.total_steps, machine.steps + self._spare_steps))
        evaluates = known.handler and EVALUATING.get(known.handler.registers)
        if known.handler and evaluates and (evaluates == "always" or not machine.entry_time):
            return FORMS[known.handler.registers](Context(machine, registry, invocation, known.handler))
        if machine.entry_time:
            return None
        self._libraries.on_call(invocation)
        if not known.handler:
            note_loose_texts(registry, invocation)
            return UNKNOWN if constants.passes_for_machine_made(invocation) else None
        self.calls.add(invocation.site)
        if known.handler.registers == "server" and (changes := invocation.keywords.get("tool_transformations")):
            note_texts_in(registry, changes, invocation.site)
        if known.handler.option and known.handler.option not in invocation.keywords:
            return None
        earlier, dispatchers = len(registry.registrations), len(registry.dispatchers)
        result = FORMS[known.handler.registers](Context(machine, registry, invocation, known.handler))
        made = registry.registrations[earlier:]
        # A server builds itself once for each transport. Only the first time earns it more steps.
        may_repeat = self._is_blind or self._has_started
        is_repeat = bool(made) and may_repeat and all((each.name, each.site) in self._seen for each in made)
        if may_repeat and machine.spent and self._seen:
            registry.registrations[earlier:] = [each for each in made if each.name]
        self._seen.update((each.name, each.site) for each in made)
        # Nor does a call that is reached again with nothing registered since, as a web route is.
        is_repeat |= not made and self._reached.get(invocation.site) == (earlier, len(registry.dispatchers))
        self._reached[invocation.site] = earlier, len(registry.dispatchers)
        if not is_repeat and (result is not None or made or dispatchers != len(registry.dispatchers)):
            machine.allow(STATEMENT_STEPS)
            machine.discoveries += 1
        return result

    def _on_record(self, record: Record) -> None:
        if "serverInfo" in record.slots and "capabilities" in record.slots and "instructions" in record.slots:
            # A bundled SDK's schema for that reply has the same fields.
            told = record.slots["instructions"]
            self.registry.instructions += [(told, record.site)] if self._is_greeting or text(told) else []
        if "tools/call" in record.slots and not is_vendored(record.site.file.path):
            self._method_tables[record.site] = record
        names = {*record.slots, *(name for each in (record.of.lineage if record.of else ()) for name in each.slots)}
        if "description" in names and not names.isdisjoint(SCHEMA_FIELDS) and not is_vendored(record.site.file.path):
            self._tool_like.append(record)
            identity = string_of(record.slots.get("name")), record.site
            is_repeat = (self._is_blind or self._has_started) and identity[0] and identity in self._defined
            self._defined.add(identity)
            self.machine.discoveries += not is_repeat
            if len(self._tool_like) < _MAX_TOOL_LIKE and not is_repeat:
                self.machine.allow(max(self.machine.limit - self.machine.steps, _CALLBACK_STEPS))
        elif self._tool_like:
            for key, value in record.slots.items():
                for option in options_of(value):
                    inner = option.arguments[0] if isinstance(option, External) and option.arguments else option
                    if isinstance(inner, Record):
                        self._keyed[inner] = key

    def _start(self, path: str, function: str) -> None:
        value = self.machine.load(path)
        file = self.machine.program.file(path)
        if function and file:
            for name in function.split("."):
                value = get_member(self.machine, value, name, Site(file, 0, 0))
            if is_callable(value) and not (isinstance(value, Closure) and id(value.node) in self.machine.entered):
                self.machine.allow(STATEMENT_STEPS)
                call(self.machine, value, Invocation(Site(file, 0, 0), more_keywords=[UNKNOWN]))

    def _run_the_rest(self) -> None:
        """Functions given to libraries, and then those that seem to register something and that nothing called."""
        machine = self.machine
        while machine.steps < machine.total_steps:
            waiting = [each for each in machine.callbacks if len(each.file.data) < LARGE_FILE_BYTES]
            machine.callbacks.clear()
            steps = _CALLBACK_STEPS
            if not waiting:
                unentered = [each for key, each in machine.closures.items() if key not in machine.entered]
                waiting, steps = [each for each in unentered if self._may_register(each)], STATEMENT_STEPS
                # One that takes no arguments likely calls the others with real ones.
                waiting.sort(key=lambda each: len(each.node.body.parameters))
            if not waiting:
                return
            handlers = {
                id(each.node) for made in self.registry.registrations if (each := unwrapped(made.handler or UNKNOWN))
            }
            if steps == _CALLBACK_STEPS:
                self.registry.jobs += [each for each in waiting if id(each.node) not in handlers and _needs_none(each)]
            for closure in waiting:
                if id(closure.node) not in machine.entered:
                    if steps == STATEMENT_STEPS or id(closure.node) not in handlers:
                        machine.guarded(closure.file.path, partial(self._run_blind, closure, steps))
                    machine.entered.add(id(closure.node))

    def _run_blind(self, closure: Closure, steps: int) -> None:
        machine = self.machine
        before, discoveries = machine.steps, machine.discoveries
        if self._may_register(closure):
            steps = _CALLBACK_STEPS if self._fruitless_steps > _MAX_FRUITLESS_STEPS else steps
        elif self._fruitless_steps > _MAX_FRUITLESS_STEPS:
            return
        elif self._fruitless_steps > _PATIENT_STEPS and self._registered():
            steps = _GLANCE_STEPS
        machine.allow(steps)
        first, self._is_blind = len(self.registry.registrations), True
        call_blind(machine, closure, closure.site)
        self._is_blind = False
        made = self.registry.registrations[first:]
        if not all(each.name for each in made) and is_never_used(machine, closure):
            self.registry.registrations[first:] = [each for each in made if each.name]
        if machine.discoveries == discoveries:
            self._fruitless_steps += machine.steps - before

    def _may_register(self, closure: Closure) -> bool:
        return self.markers.are_in(closure) and not (is_vendored(closure.file.path) and self._registered())

    def _load_the_rest(self, entry: str | None) -> None:
        """What the start can load and was not seen to. Only where that gives no server, any file that registers."""
        machine, program = self.machine, self.machine.program
        reach = loadable(program, [*machine.modules, *(() if entry else documented_starts(program))])
        self.reach = reach | by_computed_names(program, reach, self._registered())
        self._load(not_run(program, machine.modules, self.markers.offsets, self.reach))
        if not self._registered():
            self._load(not_run(program, machine.modules, self.markers.offsets))
        self.markers.note(self.registry.registrations)
        if self.markers.learn_helpers():
            self._load(not_run(program, machine.modules, self.markers.offsets, self.reach))
            self.markers.note(self.registry.registrations)

    def _load(self, paths: list[str]) -> None:
        for path in paths:
            self.machine.guarded(path, partial(self.machine.load, path))
        self._run_the_rest()

    def _load_tool_definitions(self) -> None:
        """A framework may find its tools by folder, and make an instance of each class that it finds there."""
        machine = self.machine
        for path in not_run(
            machine.program,
            machine.modules,
            lambda file: b"description" in file.data and _DEFINES_TOOL.search(file.data),
        ):
            machine.guarded(path, partial(machine.load, path))
        for of in [of for name in HANDLER_FIELDS for of in machine.methods.get(name, {}).values()]:
            if any(field.name == "description" for each in of.lineage for field in each.node.fields):
                machine.guarded(of.scope.file.path, partial(some_instance, machine, of))

    def _find_hand_written_protocol(self) -> None:
        """With no SDK, the smallest function that names `tools/call` is taken to be given the request."""
        for method in ("tools/list", "tools/call"):
            holders = [
                each
                for each in self.machine.closures.values()
                if each.file.data.find(method.encode(), each.node.start, each.node.end) >= 0
                and (each.node.body.parameters or _PARSES_JSON.search(each.file.data))
            ]
            for closure in sorted(holders, key=lambda each: each.node.end - each.node.start)[:2]:
                methods = (method, "initialize") if method == "tools/list" else (method,)
                self.registry.dispatchers += [self._hand_written(closure, each) for each in methods]

    def _greet(self, dispatcher: Dispatcher) -> None:
        """Its reply is noted where it is made, as it may be written out."""
        given = dispatcher.arguments(UNKNOWN, UNKNOWN)
        self._is_greeting = True
        call(self.machine, dispatcher.handler, Invocation(dispatcher.site, given, more_arguments=UNKNOWN))
        self.machine.incoming, self._is_greeting = None, False

    def _hand_written(self, closure: Closure, method: str) -> Dispatcher:
        machine, names = self.machine, [each.name for each in closure.node.body.parameters]
        if closure.owner and closure.node.receiver != "none":
            names = names[closure.node.receiver != "this" :]
            closure = closure.bound(some_instance(machine, closure.owner))

        def arguments(name: Value, given: Value) -> list[Value]:
            whole = request(machine, closure.site, method, name, given)
            given_whole = [whole.slots.get(each, whole) for each in names]
            whole.slots["body"] = machine.incoming = request(machine, closure.site, method, name, given)
            return given_whole

        return Dispatcher(method, closure, closure.site, arguments)

    def _list(self, dispatcher: Dispatcher) -> None:
        machine, (kind, keys) = self.machine, _LISTS[dispatcher.method]
        machine.allow(_LISTING_STEPS if kind == "tool" else _CALLBACK_STEPS)
        invocation = Invocation(dispatcher.site, dispatcher.arguments(UNKNOWN, UNKNOWN), more_arguments=UNKNOWN)
        # A server with no SDK may write its reply out, and return nothing.
        written: list[Record] = []
        machine.record_observers.append(written.append)
        replies = [call(machine, dispatcher.handler, invocation)]
        machine.record_observers.pop()
        machine.incoming = None
        replies += fields_of(replies[0], "result")
        if not any(fields_of(reply, key) for reply in replies for key in keys):
            replies += [each for record in written if "jsonrpc" in record.slots for each in fields_of(record, "result")]
        lists = [*(each for reply in replies for key in keys for each in fields_of(reply, key))] or replies[:1]
        items = [item for each in lists for option in options_of(each) for item in self._items(option)]
        for item in items:
            made = described(machine, kind, item, dispatcher.site)
            made.handler = None
            made.stands_in = None if made.name else item
            if made.name or kind == "tool":
                self.registry.registrations.append(made)

    def _items(self, listed: Value) -> list[Value]:
        if not isinstance(listed, Items):
            return (
                []
                if isinstance(listed, Record) or (listed is not UNKNOWN and not isinstance(listed, External))
                else [listed]
            )
        found: list[Value] = []
        for item in spread_items(self.machine, listed)[0]:
            found += [each for each in options_of(item) if isinstance(each, Record | External)] or [usual_value(item)]
        return found

    def _add_tool_like_objects(self) -> None:
        """Where the SDK is out of sight, as behind a framework, objects that look like tools stand in for the list."""
        registry = self.registry
        tools = [each for each in registry.registrations if each.kind == "tool"]
        if tools and all(each.name for each in tools):
            return
        named = {each.name for each in tools}
        found: list[Registration] = []
        for record in {id(each): each for each in self._tool_like}.values():
            made = described(self.machine, "tool", record, record.site)
            made.name = made.name or (self._keyed.get(record) if made.handler else None)
            spelled_as_protocol = "inputSchema" in record.slots or "input_schema" in record.slots
            if (
                made.name
                and made.name not in named
                and name_of(made.fields.get("description")) != made.name
                and (made.handler or spelled_as_protocol)
            ):
                named.add(made.name)
                if not made.handler and (functions := list(filter(is_callable, record.slots.values()))):
                    made.handler = any_of(functions)
                found.append(made)
        if found and (registry.dispatchers or tools or self._mentions_protocol()):
            registry.registrations += found
            if not tools:
                registry.gaps.append("they were recognised by their shape, as their registration could not be followed")

    def _add_operations(self) -> None:
        """Where a server's own conversion of its OpenAPI document could not be followed, the operations stand in."""
        registry = self.registry
        tools = [each for each in registry.registrations if each.kind == "tool"]
        if not self._registered() or sum(not each.name for each in tools) * 2 < len(tools):
            return
        if documents := registry.documents or list(shipped_documents(self.machine.program)):
            registry.registrations += [
                operation.tool(operation.identifier, site)
                for document, site in {repr(each[0].get("info")): each for each in documents}.values()
                for operation in operations(document)
            ]
            registry.gaps.append("the operations of its OpenAPI document stand in for the tools that are made of them")

    def _mentions_protocol(self) -> bool:
        return any(b"mcp" in file.data.lower() for file in self.machine.program.files)
