"""The ports on which a server offers MCP, and what guards each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from vetmark._code import ir
from vetmark._code.listeners.cors import open_origins
from vetmark._code.listeners.guards import Checks, Guard, guards
from vetmark._code.listeners.wiring import Wiring
from vetmark._code.survey.defaults import Defaults
from vetmark._code.survey.frames import Frame, last_name
from vetmark._code.survey.roles import Endpoint, Listener, roles_of
from vetmark._code.survey.slices import Slicer
from vetmark._code.survey.things import HOLE, Known, Library, Own, Ref, text_of

LOOPBACK = ("127.0.0.1", "localhost", "::1")
EVERY_INTERFACE = ("0.0.0.0", "::", "", "[::]")
_MCP_PATH = re.compile(r"(/\w+)*/(mcp|messages?|sse|rpc)/?")


@dataclass
class Port:
    listener: Ref
    endpoint: Ref
    hosts: Sequence[str]
    """Where it may listen when nothing is set. A hole is an address that is not known."""
    host_given: Ref | None
    guarded: set[Checks] = field(default_factory=set)
    switched_off: dict[Checks, Ref] = field(default_factory=dict)
    """Guards that are there but off by default, with what turns each off."""
    guarded_since: str = ""
    """The requirement under which its library checks Host unasked."""
    any_origin: Ref | None = None


def ports(slicer: Slicer, defaults: Defaults) -> Iterator[Port]:
    resolver, wiring = slicer.resolver, Wiring(defaults)
    listeners: dict[int, tuple[Ref, Listener]] = {}
    endpoints: dict[int, tuple[Ref, Endpoint]] = {}
    for file in resolver.index.server_files:
        for names, endpoint in roles_of(file.language).endpoints:
            for call in resolver.calls_in(file, names):
                if not endpoint.transport or _may_be_http(slicer, call, endpoint):
                    endpoints.setdefault(id(call.node), (call, endpoint))
    for call in () if endpoints else resolver.calls_to("route", resolver.index.server_files):
        if any(map(_MCP_PATH.fullmatch, resolver.texts(resolver.argument(call, ["0"])))):
            endpoints[id(call.node)] = call, Endpoint([])
    for file in resolver.index.server_files if endpoints else ():
        for names, listener in roles_of(file.language).listeners:
            for call in resolver.calls_in(file, names):
                serves_itself = any(
                    name.startswith(("mcp", "fastmcp")) for name in resolver.names(call.to(call.call.callee))
                )
                if id(call.node) in endpoints or not serves_itself:
                    listeners.setdefault(id(call.node), (call, listener))

    found = list(guards(slicer, wiring)) if listeners else []
    origins = list(open_origins(slicer, wiring)) if listeners else []
    set_ups = {key: _set_up(defaults, call) for key, (call, _) in listeners.items()}
    for key, (call, endpoint) in endpoints.items():
        choices = (each for each in call.frame.all(ir.Choice) if each.otherwise is call.node)
        if any(id(each.then) in endpoints and defaults.truth([call.to(each.test)]) is not False for each in choices):
            continue
        others = [each for each in listeners if each not in endpoints]
        wired = [key] if key in listeners else [each for each in others if wiring.routes(call, set_ups[each])]
        beside = [each for each in others if listeners[each][0].frame.file is call.frame.file]
        wired = [each for each in wired if each in beside] or wired
        for chosen in wired or (beside if len(beside) == 1 else others if len(others) == 1 else []):
            port = _port(defaults, *listeners[chosen], call, endpoint)
            frames = set_ups[chosen] | _set_up(defaults, call)
            frames |= {ref.frame for route in wiring.routes(call, frames - {call.frame}) for ref in route}
            _apply(wiring, port, found, frames)
            live = (
                ref
                for ref in origins
                for route in wiring.routes(ref, frames)
                if not wiring.switch(route, port.listener)
            )
            port.any_origin = next(live, None)
            yield port


def _may_be_http(slicer: Slicer, call: Ref, endpoint: Endpoint) -> bool:
    chosen = slicer.resolver.texts(slicer.resolver.argument(call, endpoint.transport))
    if any(name is None for name, _ in call.call.keywords) and not chosen:
        chosen = [HOLE]
    text = call.frame.file.data
    return any(
        re.search("(?i)http|sse", each) or (each == HOLE and re.search(rb"""["'](sse|[\w-]*http)""", text))
        for each in chosen
    )


def _makers(defaults: Defaults, call: Ref) -> list[Ref]:
    """The calls that made the object whose method this is."""
    found = []
    for thing in defaults.things(call.to(call.call.callee)):
        link = thing if isinstance(thing, Library) else None
        while link:
            found += [link.made_by] if link.made_by and link.made_by not in found else []
            link = link.parent
    return found


def _set_up(defaults: Defaults, call: Ref) -> set[Frame]:
    """The functions that hold the call, and those that make its app or what the app is given."""
    refs = [call, *_makers(defaults, call)]
    frames: set[Frame] = set()
    for ref in refs[:8]:
        for given in map(ref.to, (*ref.call.arguments[:2], *(value for _, value in ref.call.keywords))):
            target = re.fullmatch(r"[\w.]+:(\w+)", defaults.texts([given])[0])
            for thing in () if re.search("(?i)port$|host", last_name(given.node)) else defaults.things(given):
                if isinstance(thing, Library | Own) and thing.made_by:
                    frames |= {thing.made_by.frame, *(each for each, _ in thing.made_by.calls)}
            for file in defaults.index.holders(target[1]) if target else ():
                module = defaults.index.module(file.path)
                frames |= {module} if module and target and target[1] in module.names else set()
    for ref in refs:
        frames |= {ref.frame, *(each for each, _ in ref.calls)}
        frames |= {each for each in ref.frame.outwards() if each.parent and not each.is_class}
    return frames


def _port(defaults: Defaults, listen: Ref, listener: Listener, call: Ref, endpoint: Endpoint) -> Port:
    makers = _makers(defaults, call)
    at_making = [ref for each in makers for ref in defaults.argument(each, ["host"])]
    given = [each for each in defaults.argument(listen, listener.host) if not _is_function(defaults, each)]
    if not given and listen.node is call.node:
        settings = [each for each in listen.frame.stores.get("settings", ()) if last_name(each.target) == "host"]
        given = defaults.live(listen.to(each.value) for each in settings) or at_making
    hosts = _hosts(defaults, given, listener.default)
    port = Port(listen, call, hosts, given[0] if given else None)

    def option(places: Sequence[str]) -> list[Ref]:
        named = [ref for each in (call, *makers) for ref in defaults.argument(each, places)]
        stores = (each for frame in (listen.frame, call.frame) for some in frame.stores.values() for each in some)
        return named + [Ref(each.value, call.frame) for each in stores if last_name(each.target) in places]

    kinds: tuple[tuple[Checks, list[Ref]], ...] = (("host", option(endpoint.guard)), ("auth", option(endpoint.auth)))
    for checks, refs in kinds:
        if any(_is_on(defaults, ref, call) for ref in refs):
            port.guarded.add(checks)
            if checks == "host" and endpoint.guards_origin:
                port.guarded.add("origin")
        elif refs:
            port.switched_off[checks] = refs[0]
    told = _hosts(defaults, at_making or defaults.argument(call, ["host"]), LOOPBACK[0])
    refused = any(defaults.things(ref) != (Known(None),) for ref in kinds[0][1])
    if not refused and not set(told) & set(EVERY_INTERFACE):
        port.guarded_since = endpoint.guards_loopback_since
    for maker in (
        each for each in _makers(defaults, listen) if re.fullmatch(r"createMcp\w+App", last_name(each.call.callee))
    ):
        app_hosts = _hosts(defaults, defaults.argument(maker, ["0.host"]), LOOPBACK[0])
        listed = defaults.argument(maker, ["0.allowedHosts"])
        if not set(app_hosts) & set(EVERY_INTERFACE) or (listed and defaults.truth(listed) is not False):
            port.guarded.add("host")
    return port


def _is_function(defaults: Defaults, ref: Ref) -> bool:
    return last_name(ref.node) in ("resolve", "callback", "cb") or any(
        isinstance(each, Own) for each in defaults.things(ref)
    )


def _hosts(defaults: Defaults, given: Sequence[Ref], default: str) -> list[str]:
    return [default if each == Known(None) else text_of(each) for each in defaults.all_things(given)] or [default]


def _is_on(defaults: Defaults, option: Ref, call: Ref) -> bool:
    if defaults.truth([option]) is False:
        return False
    for thing in defaults.things(option):
        if isinstance(thing, Library) and thing.made_by:
            switch = defaults.argument(thing.made_by, ["enable_dns_rebinding_protection"])
            if not switch or defaults.truth(switch) is not False:
                return True
        elif thing == Known(True) and isinstance(call.node, ir.Call) and not call.call.keywords:
            # The TypeScript SDK checks nothing unless it is also given a list.
            lists = [
                ref
                for place in ("0", "2")
                for key in ("allowedHosts", "allowedOrigins")
                for ref in defaults.argument(call, [f"{place}.{key}"])
            ]
            return any(defaults.truth([each]) is not False for each in lists)
        elif thing != Known(None):
            return True
    return False


def _apply(wiring: Wiring, port: Port, found: Sequence[Guard], frames: set[Frame]) -> None:
    for guard in found:
        for route in wiring.routes(guard.ref, frames):
            if switch := wiring.switch(route, port.listener):
                port.switched_off.setdefault(guard.checks, switch)
            else:
                port.guarded.add(guard.checks)
