"""The ways from a port to the MCP endpoints behind it, with the guards that stand on each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from vetmark._code.library import Known, library_of
from vetmark._code.listeners.passing import Case, Checks, Defence, Passage
from vetmark._code.listeners.request import EXCHANGE
from vetmark._code.listeners.wiring import MCP_PATH, Wired, Wiring, as_call, by_default, identity, makers, needs_of
from vetmark._code.model_format import Role, RoleName
from vetmark._code.solver.checks import EMPTY
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import find_member
from vetmark._code.solver.values import (
    HOLE,
    Class,
    Closure,
    Const,
    Either,
    External,
    Items,
    Native,
    Record,
    Value,
    string_of,
)
from vetmark._code.source_file import Site

EVERY_INTERFACE = ("0.0.0.0", "::", "", "[::]")
_LIBRARY_GUARDS: dict[RoleName, Checks] = {"host-guard": "host", "auth-guard": "auth", "cors": "cors"}
_REQUEST_METHODS = ("dispatch", "__call__", "ServeHTTP", "on_message", "on_request", "on_call_tool", "authenticate")
_VERIFIERS = ("verify_token", "verifyAccessToken", "load_access_token")
_MAX_WAYS = 200
_MAX_DEPTH = 40


@dataclass(frozen=True)
class Way:
    endpoint: Site
    defences: frozenset[Defence] = frozenset()
    needs: frozenset[str] = EMPTY
    path: str = ""
    by_path: bool = False
    """No endpoint of a library was seen: it is a route with the path that MCP usually has."""


@dataclass
class Layer:
    ways: list[Way] = field(default_factory=list)
    defences: list[Defence] = field(default_factory=list)
    """Those that stand before whatever it is combined with."""
    has_routes: bool = False

    def needing(self, needs: frozenset[str]) -> "Layer":
        ways = [replace(each, needs=each.needs | needs) for each in self.ways]
        return Layer(ways, [replace(each, needs=each.needs | needs) for each in self.defences], self.has_routes)


def combined(layers: Iterable[Layer]) -> Layer:
    """Each one's guards stand before the ways of all."""
    layers = list(layers)
    defences = list(dict.fromkeys(guard for layer in layers for guard in layer.defences))
    ways = [
        replace(
            way, defences=way.defences | {each for each in defences if way.path.startswith(each.path) or not way.path}
        )
        for layer in layers
        for way in layer.ways
    ]
    served = any(not way.by_path for way in ways)
    return Layer(list(dict.fromkeys(ways))[:_MAX_WAYS], [] if served else defences, any(e.has_routes for e in layers))


class Ways:
    def __init__(self, machine: Machine, wiring: Wiring, run: Callable[[Passage], Passage]) -> None:
        self._machine, self._wiring, self._run = machine, wiring, run
        self._layers: dict[object, tuple[Layer, Value]] = {}
        self._depth = 0

    def through_call(self, wired: Wired) -> Layer:
        call, known = wired.call, wired.known
        layers = [self.through(each, call) for each in self._wiring.operands(call)]
        layers.append(Layer([Way(call.site)] * (call.site in self._wiring.endpoints), _by_library(known, call)))
        layer = combined(layers)
        start = string_of(call.first("arg[0|path]")) or ""
        path = start[start.find("/") :].rstrip("*/") if "/" in start and not known.endpoint else ""
        if "route" in known.roles:
            if not layer.ways and MCP_PATH.fullmatch(path) and not call.name.lower().endswith(("get", "delete")):
                layer.ways = [Way(call.site, frozenset(layer.defences), by_path=True)]
            layer.defences, layer.has_routes = [], True
        ways = [replace(each, path=path + each.path) for each in layer.ways]
        defences = [replace(each, path=path + each.path) for each in layer.defences]
        return Layer(ways, defences, layer.has_routes).needing(wired.needs)

    def through(self, value: Value, call: Invocation) -> Layer:
        """`call` is the one that it was given to."""
        if not isinstance(value, Either | Items | External | Closure | Class | Record | Native):
            return Layer()
        key: object = id(value)
        if isinstance(value, Closure):
            key = id(value.node), id(value.scope), id(value.this)
        elif isinstance(value, Class) or (isinstance(value, External) and not makers(value)):
            key = id(value), call.site
        if key not in self._layers and self._depth < _MAX_DEPTH:
            self._layers[key] = Layer(), value
            self._depth += 1
            self._layers[key] = self._through(value, call), value
            self._depth -= 1
        return self._layers.get(key, (Layer(),))[0]

    def _through(self, value: Value, call: Invocation) -> Layer:
        if isinstance(value, Either):
            layers = [self.through(option, call).needing(needs_of(facts)) for option, facts in value.options]
            return Layer([way for each in layers for way in each.ways], [g for each in layers for g in each.defences])
        if isinstance(value, Items):
            return combined(self.through(each, call) for each in value.items[:_MAX_WAYS])
        if isinstance(value, External):
            return self._through_library(value, call)
        if isinstance(value, Closure):
            return self._through_function(value, call)
        if isinstance(value, Native):
            return self.through(value.wraps, call) if value.wraps else Layer()
        if isinstance(value, Class) and any(name in of.slots for of in value.lineage for name in _REQUEST_METHODS):
            made: list[Value] = []
            given = Invocation(call.site, [External(EXCHANGE)], call.keywords)
            self._machine.guarded(call.site.file.path, lambda: made.append(self._machine.call(value, given)))
            return combined(self.through(each, call) for each in made)
        return self._through_object(value, call) if isinstance(value, Record) else Layer()

    def _through_library(self, value: External, call: Invocation) -> Layer:
        about = library_of(call.site.file.language).about
        if not (made := makers(value)):
            return Layer([], _by_library(about(value.name), call))
        calls = {each.site: Wired(each, about(each.name), EMPTY) for each in (as_call(e, call.site) for e in made)}
        later = self._wiring.given.get(identity(value), {})
        # Rust's routers are built by value, so what a later call adds is not in this one.
        calls |= {} if call.site.file.language == "rust" else later
        return combined(map(self.through_call, calls.values()))

    def _through_object(self, value: Record, call: Invocation) -> Layer:
        def methods(names: Sequence[str]) -> list[Closure]:
            known = {*value.slots, *(name for of in (value.of.lineage if value.of else ()) for name in of.slots)}
            found = (find_member(self._machine, value, name, call.site) for name in names if name in known)
            return [each for each in found if isinstance(each, Closure)]

        if verifiers := methods(_VERIFIERS):
            return Layer([], self._verifier(verifiers[0]))
        inner = [*methods(_REQUEST_METHODS), value.slots.get("%base")] if value.of else list(value.slots.values())
        return combined(self.through(each, call) for each in inner[:_MAX_WAYS] if each)

    def _through_function(self, function: Closure, call: Invocation) -> Layer:
        if not function.node.body.parameters and not call.site.file.data.endswith(b"@", 0, call.site.start):
            return Layer()
        passage = self._run(Passage(self._machine, function, route=self._plain_route(call)))
        defences = passage.defences
        if any(each.checks == "auth" for each in defences):
            flaw, needs = self._trials(passage)
            defences = [replace(e, flaw=flaw, needs=e.needs | needs) if e.checks == "auth" else e for e in defences]
        ways = [Way(site, needs=needs) for site, needs in passage.endpoints]
        onward = (self.through(value, call).needing(needs) for value, needs in passage.onward)
        return combined([Layer(ways, defences), *onward])

    def _plain_route(self, call: Invocation) -> str | None:
        """The body of a request for MCP is the tools' business."""
        path = string_of(call.first("arg[0|path]")) or ""
        if "route" in library_of(call.site.file.language).about(call.name).roles and path.strip("/*"):
            return None if MCP_PATH.fullmatch(path) else path
        return None if self._wiring.serves_mcp else ""

    def _verifier(self, function: Closure) -> list[Defence]:
        passage = self._run(Passage(self._machine, function, verifies=True))
        blind = passage.passes and not passage.defences and not passage.asks_library and not self._machine.cut_short
        flaw = "any" if blind else self._trials(passage)[0]
        return [Defence("auth", function.site, flaw=flaw)] if flaw else []

    def _trials(self, passage: Passage) -> tuple[str, frozenset[str]]:
        """The case in which it lets the request pass and cannot refuse it, and the settings that it needs in order to
        refuse one with no credential: an absent one equals a secret that is not set.
        """
        cases: dict[Case, bool] = {"absent": not passage.verifies, "failing": passage.can_fail}
        needs = EMPTY
        for case in (case for case, applies in cases.items() if applies):
            trial = Passage(self._machine, passage.function, case, passage.verifies).run()
            refusals = [each.needs for each in trial.defences if each.checks == "auth"]
            if trial.passes and not self._machine.cut_short:
                if not refusals:
                    return case, needs
                needs |= frozenset.intersection(*refusals) if case == "absent" else EMPTY
        return "", needs


def _by_library(known: Known, call: Invocation) -> list[Defence]:
    defences = []
    for name, checks in _LIBRARY_GUARDS.items():
        if role := known.roles.get(name):
            allowed = _allowed(role, call)
            anyone = bool({"*", ".*"} & allowed) or (checks == "host" and allowed <= set(EVERY_INTERFACE[:2]))
            defences += [Defence(checks, call.site)] if anyone == (checks == "cors") else []
    return defences


def _allowed(role: Role, call: Invocation) -> set[str]:
    given = [each for selector in role.input for value in call.select(selector)[:1] for each in by_default(value)]
    given = [each for each in given if not (isinstance(each, Const) and each.value is None)]
    lists = [item for each in given if isinstance(each, Items) for one in each.items for item in by_default(one)]
    texts = {_origin_text(each) for each in lists or given}
    return texts or {role.default or HOLE}


def _origin_text(value: Value) -> str:
    anything = (isinstance(value, Const) and value.value is True) or getattr(value, "name", "").endswith("Any")
    return "*" if anything else text_of(value)
