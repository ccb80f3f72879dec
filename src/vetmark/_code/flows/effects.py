"""Notes what each tool's handler changes, whether or not an argument steers it."""

import re
from collections import Counter
from collections.abc import Iterator

from vetmark._code.flows.changes import changes_of, unknown_effect
from vetmark._code.flows.tracing import Tracer
from vetmark._code.library import Known, Library
from vetmark._code.model_format import Sink
from vetmark._code.registration.records import Registry
from vetmark._code.solver.checks import arguments_in
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.knowledge import ARGUMENT, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.table import Sighting
from vetmark._code.solver.values import HOLE, Caller, External, Taint, Value, options_of, string_of, taints_of

_BY_METHOD = {"post": "http-post", "put": "http-replace", "patch": "http-replace", "delete": "http-delete"}
_CHANGING_STATEMENT = re.compile(
    r"(?:\s|--[^\n]{0,200}\n|/\*.{0,200}?\*/)*+(?:with\s.{0,2000}?\)\s*(?=insert|update|delete))?"
    r"(insert|update|delete|merge|replace|drop|alter|truncate|optimize|repair|vacuum|reindex|analyze|grant|revoke)\s",
    re.I | re.S,
)
_FEW_TOOLS = 3
_MOST = 0.75


class EffectWatcher:
    """An observer. Its effects are named as `Dossier.sinks_reached` says."""

    def __init__(self, machine: Machine, tracer: Tracer, registry: Registry) -> None:
        self._machine, self._tracer, self._registry = machine, tracer, registry
        self._seen: dict[str, set[str]] = {}

    def __call__(self, invocation: Invocation, known: Known) -> None:
        if not self._tracer.entry:
            return
        changes = changes_of(invocation, known, self._machine.library.commands)
        effects = [*_effects(invocation, known, self._machine.library), *map(" ".join, changes)]
        for effect in effects or filter(None, [unknown_effect(invocation, known, self._machine)]):
            # As a sighting it is part of the summaries around it, and so counts for each tool that they serve.
            taint = self._machine.source(Origin("effect", (effect,)), invocation.site, "").taints[0]
            self._machine.table.sight(Sighting(self._note, taint, None))

    def _note(self, effect: Taint, caller: Caller | None) -> None:
        entry = self._tracer.entry
        if entry and entry.kind == "tool" and entry.name:
            self._seen.setdefault(entry.name, set()).update(effect.origin.path)

    def by_tool(self) -> dict[str, set[str]]:
        """Once the handlers are traced. A change that most of them make is a login or a count of calls."""
        tools = {each.name for each in self._registry.registrations if each.kind == "tool"} | set(self._seen)
        makers = Counter(effect for effects in self._seen.values() for effect in effects)
        usual = max(_FEW_TOOLS, len(tools) * _MOST)
        housekeeping = {effect for effect, count in makers.items() if count > usual and effect.startswith("changes ")}
        found = {name: effects - housekeeping for name, effects in self._seen.items()}
        for entry in self._tracer.cut_short:
            if entry.kind == "tool" and entry.name:
                found.setdefault(entry.name, set()).add("unknown-call")
        return found


def _effects(invocation: Invocation, known: Known, library: Library) -> Iterator[str]:
    if "writes" in known.traits:
        yield "data-change"
    if invocation.name.endswith("Request") and invocation.option("method"):
        yield from _request_effects(invocation)
    if invocation.callee and invocation.name.endswith("[]"):
        if _is_a_client(invocation.name.removesuffix("[]"), library):
            yield from _request_effects(invocation)
        elif any(map(arguments_in, invocation.callee.arguments)):
            yield "call-by-name"
    # Some clients take the method and the route as one text.
    if invocation.name.endswith(".request") and invocation.arguments:
        method, _, route = text_of(invocation.arguments[0]).partition(" ")
        yield from [_BY_METHOD[method.lower()]] if route and method.lower() in _BY_METHOD else []
    for sink in known.sinks:
        if sink.kind == "request":
            yield from _request_effects(invocation)
            yield from ["graphql"] if _sends_the_callers_graphql(invocation, sink) else []
        elif sink.kind == "query":
            given = invocation.select_all(("arg[0]", "arg[0].text|sql"))
            texts = (text_of(each) for value in given for each in options_of(value))
            for verb in (found[1].upper() for text in texts if (found := _CHANGING_STATEMENT.match(text))):
                yield "data-change"
                yield from [f"destroys {verb}"] if verb in ("DELETE", "DROP", "TRUNCATE") else []
        elif sink.kind in ("file-write", "file-delete"):
            yield "file-change"
            # A file whose name is not fixed is most often the handler's own temporary one.
            if sink.kind == "file-delete" and any(map(string_of, invocation.select_all(sink.input))):
                yield f"destroys {invocation.name.rpartition('.')[2]}"


def _sends_the_callers_graphql(invocation: Invocation, sink: Sink) -> bool:
    queries = invocation.select_all(("arg[json|1].query", "arg[0].data.query"))
    is_whole = any(text_of(each) == HOLE and arguments_in(each) for each in queries)
    return is_whole and any("graphql" in text_of(url).lower() for url in invocation.select_all(sink.input))


def _is_a_client(name: str, library: Library) -> bool:
    return any(sink.kind == "request" for sink in library.about(f"{name}.post").sinks)


def _request_effects(invocation: Invocation) -> Iterator[str]:
    called = invocation.name.rpartition(".")[2].lower()
    if called in _BY_METHOD:
        yield _BY_METHOD[called]
    for method in (option for value in _methods(invocation, called) for option in options_of(value)):
        if text_of(method) == HOLE and any(each.origin.kind == ARGUMENT for each in taints_of(method)):
            yield "http-method"
        elif effect := _BY_METHOD.get(text_of(method).lower()):
            yield effect


def _names_a_method_first(invocation: Invocation) -> bool:
    """As Python's clients do. Node's `request` takes a URL there."""
    has_url_after = len(invocation.arguments) > ("url" not in invocation.keywords)
    return has_url_after and invocation.site.file.language == "python"


def _methods(invocation: Invocation, called: str) -> Iterator[Value]:
    """As an option of the call or of a request object, the first argument of `request`, or the call's own name."""
    if given := invocation.option("method"):
        yield given
    elif called in ("request", "stream", "build_request") and _names_a_method_first(invocation):
        yield invocation.arguments[0]
    elif invocation.callee and invocation.name.endswith("[]"):
        yield from invocation.callee.arguments
    for request in invocation.arguments[:1]:
        yield from fields_of(request, "method") if isinstance(request, External) else ()
