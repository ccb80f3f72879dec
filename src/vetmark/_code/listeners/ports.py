"""The ports on which a server offers MCP, and what guards each."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from vetmark._code.listeners.passing import Checks, Defence
from vetmark._code.listeners.ways import EVERY_INTERFACE, Layer, Way, Ways, combined
from vetmark._code.listeners.wiring import Wired, Wiring, by_default, makers
from vetmark._code.model_format import Endpoint
from vetmark._code.program import Program
from vetmark._code.solver.invocation import fields_of
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.machine import LARGE_FILE_BYTES, Machine
from vetmark._code.solver.values import HOLE, Const, Items, Record, Value, is_callable, is_none, options_of
from vetmark._code.source_file import Site

_ADDRESS_OPTION = re.compile(r"(?:[\w-]*(?:http|mcp|server|sse|listen|bind)-)?(?:host|bind|addr|address)")


@dataclass
class Port:
    endpoint: Site
    listener: Site | None
    """None where the code that serves the endpoint was not found."""
    hosts: Sequence[str] = ()
    """Where it may listen when nothing is set. A hole is an address that is not known."""
    defences: dict[Checks, Defence] = field(default_factory=dict)
    """Those that stand on every way to the endpoint by default."""
    switched_off: dict[Checks, Site] = field(default_factory=dict)
    """Guards that are there but off by default, with what turns each on."""
    doubtful: set[Checks] = field(default_factory=set)
    """Guards that stand on some ways only, under a condition whose default is not known."""
    guarded_since: str = ""
    """The requirement under which its library checks Host unasked."""
    pinned: str | None = None
    """The version of that library which a Go or Rust server is built with, or "" if that is not known."""
    opts_out: bool = False


class Ports:
    def __init__(self, machine: Machine, wiring: Wiring, ways: Ways, defaults: dict[str, Value]) -> None:
        self._machine, self._wiring, self._ways, self._defaults = machine, wiring, ways, defaults

    def find(self) -> Iterator[Port]:
        wiring = self._wiring
        if not wiring.serves_mcp:
            # A page or a hook beside a server on standard streams has no endpoint to guard, but it has sinks.
            for each in list(wiring.listeners):
                self._behind(each, Layer())
            return
        loose = combined(self._ways.through_call(each) for each in list(wiring.given.get(None, {}).values()))
        layers = {each: self._behind(each, loose) for each in list(wiring.listeners)}
        found: dict[tuple[Site, Wired | None], list[Way]] = {}
        for opened, layer in layers.items():
            for way in layer.ways:
                if not (way.by_path and wiring.endpoints):
                    found.setdefault((way.endpoint, opened), []).append(way)
        idle = [each for each, layer in layers.items() if all(way.by_path for way in layer.ways)]
        linked = {site for site, _ in found}
        for site in wiring.endpoints.keys() - linked:
            # The way to it was lost, so it is taken to lie behind the likeliest port that serves nothing else.
            likely = [each for each in idle if layers[each].ways] or [e for e in idle if e.call.site.file is site.file]
            likely = likely or [each for each in idle if not layers[each].has_routes]
            listener = likely[0] if len({each.call.site for each in likely}) == 1 else None
            layer = combined([loose, *([layers[listener]] if listener else [])])
            own = [way for way in layer.ways if way.endpoint == site or way.by_path]
            if listener or not linked:
                found[site, listener] = own or [Way(site, frozenset(layer.defences))]
        sites = {site for site, _ in found}
        for (site, listener), ways in sorted(found.items(), key=lambda each: each[0][0].order):
            if not any(_stands_for(other, site) for other in sites):
                yield self._port(site, listener, ways)

    def _behind(self, listener: Wired, loose: Layer) -> Layer:
        call, ways = listener.call, self._ways
        named = [self._wiring.named_application(text_of(each)) for each in call.select("arg[0|app]")]
        parts = [ways.through(each, call) for each in (call.receiver, *named) if each]
        layer = combined([ways.through_call(listener), *parts, Layer([], loose.defences)])
        # Go's default multiplexer is served by a listener that is given no handler.
        return combined([layer, loose]) if call.site.file.language == "go" and not layer.ways else layer

    def _port(self, site: Site, listener: Wired | None, ways: Sequence[Way]) -> Port:
        port = Port(site, listener.call.site if listener else None)
        if listener and (model := listener.known.listener):
            serves = listener.known.endpoint or not makers(listener.call.receiver)
            select = partial(self._wiring.option, listener.call) if serves else None
            given = select(model.host) if select else [v for each in model.host for v in listener.call.select(each)]
            # A port that the system picks serves the program itself.
            if not any(text_of(each) == "0" for each in listener.call.select("arg[0]")):
                port.hosts = self._hosts([each for each in given if not is_callable(each)][:1], model.default)
        chosen = listener.needs if listener else frozenset()
        ways = [way for way in ways if not any(other.needs - chosen < way.needs - chosen for other in ways)]
        standing: list[set[Checks]] = []
        for way in ways:
            standing.append(set())
            for guard in sorted(way.defences, key=lambda each: (bool(each.flaw), each.site.order)):
                if off := sorted(guard.needs - chosen - way.needs):
                    port.switched_off.setdefault(guard.checks, self._wiring.sites.get(off[0], guard.site))
                else:
                    port.defences.setdefault(guard.checks, guard)
                    standing[-1].add(guard.checks)
        port.doubtful = port.defences.keys() - set.intersection(*standing)
        port.defences = {checks: guard for checks, guard in port.defences.items() if checks not in port.doubtful}
        if (endpoint := self._wiring.endpoints.get(site)) and endpoint.known.endpoint:
            self._read_options(port, endpoint, endpoint.known.endpoint)
        return port

    def _read_options(self, port: Port, endpoint: Wired, model: Endpoint) -> None:
        option = partial(self._wiring.option, endpoint.call)
        guard, auth = option(model.guard), option(model.auth)
        if any(map(_is_on, guard)) and (not model.guard_needs or any(map(_is_on, option(model.guard_needs)))):
            port.defences["origin" if model.guards_origin else "host"] = Defence("host", port.endpoint)
        if any(map(_is_on, auth)):
            port.defences.setdefault("auth", Defence("auth", port.endpoint))
        kinds: tuple[tuple[Checks, list[Value]], ...] = (("host", guard), ("auth", auth))
        for checks, given in kinds:
            if not all(is_none(each) for value in given for each in options_of(value)):
                port.switched_off.setdefault(checks, port.endpoint)
        refused = not all(is_none(each) for value in guard for each in by_default(value))
        # The check is chosen when the server is made, whatever address it is assigned later.
        told = self._hosts(option(["arg[host]"], assigned=False)[:1], "localhost") if model.on_loopback else ()
        port.opts_out = bool(model.opt_out) and any(_names(each, model.opt_out) for each in endpoint.call.arguments)
        if not refused and not port.opts_out and not set(told) & set(EVERY_INTERFACE):
            port.guarded_since = model.checks_host_since
        if port.guarded_since and not model.on_loopback:
            port.pinned = _pinned(self._machine.program, port.guarded_since.partition(">=")[0], port.endpoint.file.path)

    def _hosts(self, given: Sequence[Value], default: str) -> list[str]:
        values = [each for value in given for each in by_default(value)]
        # An address may be wrapped, as in a bound socket or an option's declaration.
        values += [inner for each in values for inner in _wrapped(each)]
        if any(text_of(each) == HOLE and not is_none(each) for each in values):
            # A framework fills the parameters of a command in, unseen.
            declared = [value for name, value in self._defaults.items() if _ADDRESS_OPTION.fullmatch(name)]
            values = [each for value in declared for each in by_default(value) if not is_none(each)] or values
        texts = [default if is_none(each) else text_of(each) for each in values if not isinstance(each, Record)]
        return [text if text == "::" else re.sub(r":[\d\0]+$", "", text) for text in texts] or [default]


def _stands_for(first: Site, second: Site) -> bool:
    """The second is the fallback of the first, in one expression, or else a copy in a bundle."""
    if first.file is second.file:
        return first.start < second.start and first.line == second.line and not first.minified
    return len(first.file.data) < LARGE_FILE_BYTES < len(second.file.data)


def _wrapped(value: Value) -> list[Value]:
    inner = [each for link in makers(value) for each in (*link.arguments, *fields_of(link, "default"))]
    return [each for value in inner for each in by_default(value) if text_of(each).strip(HOLE)]


def _is_on(value: Value) -> bool:
    for each in by_default(value):
        switches = fields_of(each, "enable_dns_rebinding_protection")
        off = (isinstance(each, Const) and not each.value) or (isinstance(each, Items) and not each.items)
        if not off and all(map(_is_on, switches)):
            return True
    return False


def _names(value: Value, option: str) -> bool:
    """Whether the option is turned on, as a field or by a call."""
    called = (link for each in by_default(value) for link in makers(each) if link.name.endswith(f"{option}()"))
    set_true = [each for field in fields_of(value, option) for each in by_default(field)]
    certain = [
        *set_true,
        *(each for link in called for given in link.arguments or [Const(True)] for each in by_default(given)),
    ]
    return any(isinstance(each, Const) and each.value for each in certain)


def _pinned(program: Program, library: str, path: str) -> str:
    """From the nearest lock file or manifest."""
    name = re.escape(library)
    spellings = {
        "go.mod": rf"{name} v",
        "Cargo.lock": rf'name = "{name}"\nversion = "',
        "Cargo.toml": rf'(?m)^{name} *= *(?:\{{[^}}]{{0,400}}?version *= *)?"[\^=~]?',
    }
    for manifest, before in spellings.items():
        folder = path
        while folder:
            folder = posixpath.dirname(folder)
            text = program.read_text(posixpath.join(folder, manifest))
            if match := re.search(before + r"(\d{1,6}\.\d{1,6}(?:\.\d{1,6})?)", text):
                return match[1]
    return ""
