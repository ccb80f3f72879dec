"""What set-up does towards serving HTTP: the ports that it opens, and what it gives to each application."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from vetmark._code.library import Known
from vetmark._code.marks import holds, marks_in
from vetmark._code.model_format import Endpoint, Listener
from vetmark._code.program import is_aside
from vetmark._code.registration.discovery import call_blind
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.knowledge import NOTHING, SETTINGS, Facts, unusual
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import HOLE, Closure, Either, External, Value, is_callable, options_of
from vetmark._code.source_file import Site, SourceFile, pattern

MCP_PATH = re.compile(r"(/\w+)*/(mcp|messages?|sse|rpc)/?")
_NAMES_HTTP = re.compile(rb"""["'](sse|[\w-]*http)""")
_HINTS = (
    r"""(?i)["'](sse|[\w-]*http)["']|streamable|sse_?(server|handler|app|async)|http_a|McpHandler|FastApiMCP"""
    r"|httpStream"
)
_HAND_WRITTEN = r"""\.(post|all|route|api_route|add_post)\(["'](/\w+)*/(mcp|messages?|rpc)/?["']"""
_SERVE_THEMSELVES = ("mcp", "fastmcp", "value.run")
_AMPLE_STEPS = 50_000
_HURRIED_STEPS = 4000
_MAX_PORTS = 200
_MAX_DECORATORS_BYTES = 2000


@dataclass(frozen=True, eq=False)
class Wired:
    """One call of a library."""

    call: Invocation
    known: Known
    needs: frozenset[str]
    """The settings that must differ from their defaults for it to be made."""


def needs_of(facts: Facts) -> frozenset[str]:
    return facts.get(SETTINGS, NOTHING).holds


def by_default(value: Value) -> list[Value]:
    """What it may be when the operator sets no more than is needed to get there."""
    if not isinstance(value, Either):
        return [value]
    flags = unusual([facts for _, facts in value.options])
    return [option for (option, _), flag in zip(value.options, flags, strict=True) if not flag]


def registers(call: Invocation, known: Known) -> bool:
    """Whether it hands a tool's handler to the SDK, which a library call would otherwise be taken to run."""
    given = (each for value in call.select("all") for each in (value, *fields_of(value, "*")))
    return bool(known.handler and not known.sinks and not known.roles and any(map(is_callable, given)))


def makers(value: Value | None) -> list[External]:
    """The calls that made a library's object, the last first."""
    return [link for link in value.chain() if link.name.endswith("()")] if isinstance(value, External) else []


def as_call(link: External, site: Site) -> Invocation:
    return Invocation(
        link.site or site, link.arguments, link.keywords, link.parent and link.parent.parent, link.name[:-2]
    )


def identity(value: Value | None) -> object:
    """The same for an application and for each of its parts. None where it is not known."""
    made = makers(value)
    return (made[-1].site or made[-1].name) if made else None


class Wiring:
    """An observer of set-up."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.listeners: list[Wired] = []
        self.endpoints: dict[Site, Wired] = {}
        self.given: dict[object, dict[Site, Wired]] = defaultdict(dict)
        """Routes and middleware, by the identity of their application."""
        self.assigned: dict[tuple[object, str], Value] = {}
        self.left_out: Site | None = None
        self.sites: dict[str, Site] = {}
        """Where each setting is first read."""

    def __call__(self, call: Invocation, known: Known) -> None:
        if call.name == "%setting":
            self.sites.setdefault(text_of(call.arguments[0]), call.site)
        elif call.name.endswith("=") and call.arguments and not self._machine.entry_time:
            self.assigned[identity(call.receiver), call.name[:-1].rpartition(".")[2]] = call.arguments[-1]
        elif known.endpoint or (not self._machine.entry_time and (known.listener or known.roles)):
            wired = Wired(call, known, needs_of(self._machine.facts))
            if (known.endpoint or known.listener) and len(self.endpoints) + len(self.listeners) >= _MAX_PORTS:
                self.left_out = self.left_out or call.site
                return
            if known.endpoint and _may_be_http(call, known.endpoint):
                self.endpoints.setdefault(call.site, wired)
            if known.listener and (call.site in self.endpoints or not call.name.startswith(_SERVE_THEMSELVES)):
                self.listeners.append(wired)
                self._machine.discoveries += 1
            elif known.roles.keys() & {"middleware", "route"}:
                others = self.given[identity(call.receiver)]
                if call.site not in others or wired.needs < others[call.site].needs:
                    others[call.site] = wired
                    self._machine.discoveries += 1

    @cached_property
    def serves_mcp(self) -> bool:
        """Once set-up is over."""
        routes = (each.call.first("arg[0]") for given in self.given.values() for each in given.values())
        return bool(self.endpoints) or any(MCP_PATH.fullmatch(text_of(each)) for each in routes if each)

    def catch_up(self) -> None:
        """Runs the code that opens a port or makes an endpoint, where no start was seen to lead to it."""
        machine, program = self._machine, self._machine.program
        files = [file for path in program.code_paths if not is_aside(path) and (file := program.file(path))]
        marked = {file: marks_in(file, _serves) for file in files if pattern(_HINTS).search(file.data)}
        if not self.endpoints and not any(marked.values()):
            marked = {file: [match.start() for match in pattern(_HAND_WRITTEN).finditer(file.data)] for file in files}
        if (self.endpoints or any(marked.values())) and not self.listeners:
            marked = {file: sorted([*marked.get(file, ()), *marks_in(file, _only_listens)]) for file in files}
        tails = {_tail(path) for path in machine.modules}
        for file in marked:
            if marked[file] and _tail(file.path) not in tails:
                tails.add(_tail(file.path))
                machine.guarded(file.path, partial(machine.load, file.path))
        hurry = machine.steps + _AMPLE_STEPS

        def run(closure: Closure) -> None:
            if machine.steps > hurry:
                machine.allow(_HURRIED_STEPS)
            call_blind(machine, closure, closure.site)

        while waiting := [
            each
            for key, each in machine.closures.items()
            if key not in machine.entered and holds(marked.get(each.file, ()), each.node.start, each.node.end)
        ]:
            # One that takes no arguments likely calls the others with real ones.
            for closure in sorted(waiting, key=lambda each: len(each.node.body.parameters)):
                if id(closure.node) not in machine.entered:
                    machine.guarded(closure.file.path, partial(run, closure))
                    machine.entered.add(id(closure.node))
                    if machine.steps > machine.total_steps:
                        self.left_out = self.left_out or closure.site

    def operands(self, call: Invocation) -> Iterator[Value]:
        """What a call is given, with the function that it decorates."""
        yield from (*call.arguments, *call.keywords.values())
        site = call.site
        if site.file.data.endswith(b"@", 0, site.start):
            functions = self._functions.get(site.file, [])
            after = bisect_left(functions, site.end, key=lambda each: each.node.start)
            yield from (
                each for each in functions[after : after + 1] if each.node.start - site.end < _MAX_DECORATORS_BYTES
            )

    @cached_property
    def _functions(self) -> dict[SourceFile, list[Closure]]:
        found = defaultdict(list)
        for each in sorted(self._machine.closures.values(), key=lambda each: each.node.start):
            found[each.file].append(each)
        return found

    def option(self, call: Invocation, selectors: Sequence[str], assigned: bool = True) -> list[Value]:
        """Of the call, of a later assignment to its receiver, or of the calls that made that."""
        found = [value for selector in selectors for value in call.select(selector)]
        for receiver in options_of(call.receiver) if call.receiver and not found else ():
            names = ((identity(receiver), selector.removeprefix("arg[").rstrip("]")) for selector in selectors)
            earlier = [as_call(link, call.site) for link in makers(receiver)]
            found += [self.assigned[name] for name in names if assigned and name in self.assigned] or [
                value for each in earlier for selector in selectors for value in each.select(selector)
            ]
        return found

    def named_application(self, text: str) -> Closure | Value | None:
        """What `package.module:app` names."""
        module, _, name = text.partition(":")
        ending = module.replace(".", "/") + ".py"
        paths = [path for path in self._machine.program.code_paths if name and f"/{path}".endswith(f"/{ending}")]
        return getattr(self._machine.load(paths[0]), "slots", {}).get(name) if paths else None


def _may_be_http(call: Invocation, endpoint: Endpoint) -> bool:
    chosen = [
        text_of(each) for place in endpoint.transport for value in call.select(place) for each in options_of(value)
    ]
    unknown = HOLE in chosen or (call.more_keywords and not chosen)
    unknown = unknown and not call.name.startswith("value.")
    named = any(re.search("(?i)http|sse", each) for each in chosen)
    return not endpoint.transport or named or bool(unknown and _NAMES_HTTP.search(call.site.file.data))


def _tail(path: str) -> str:
    """The same for a source file and for each thing that was compiled from it."""
    return re.sub(r"\b(?:dist|build|lib|out|src|esm|cjs|commonjs)/|\.\w+$", "", path)


def _only_listens(name: str, entry: object) -> bool:
    return isinstance(entry, Listener) and not name.startswith(_SERVE_THEMSELVES)


def _serves(name: str, entry: object) -> bool:
    return isinstance(entry, Endpoint | Listener)
