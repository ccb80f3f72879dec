"""Runs one request function, and says whom it refuses and where it passes the request on to."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from vetmark._code import ir
from vetmark._code.library import Known
from vetmark._code.listeners.request import (
    ADDRESS,
    BODY,
    CREDENTIAL_HEADER,
    EXCHANGE,
    header,
    is_request,
    part_of_request,
    request_value,
)
from vetmark._code.listeners.wiring import by_default, needs_of, registers
from vetmark._code.schemas.annotations import AnnotationReader
from vetmark._code.schemas.validation import validated
from vetmark._code.solver.checks import EMPTY, FIXED_ORIGIN, arguments_in, outcomes
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.knowledge import (
    ARGUMENT,
    HARMLESS,
    HEADERS,
    HOST_FIXED,
    IS_URL,
    Check,
    Facts,
    Knowledge,
    Origin,
    both,
    lacks,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Closure,
    Const,
    Data,
    Either,
    External,
    Items,
    Record,
    Scope,
    Value,
    is_none,
    options_of,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

Checks = Literal["host", "origin", "same-origin", "loose", "auth", "cors"]
Case = Literal["any", "absent", "failing"]
"""The request holds any headers; or no credential; or one whose check by a library throws."""

STEPS = 60_000
_STATUSES = {"unauthorized": 401, "forbidden": 403, "misdirectedrequest": 421, "badrequest": 400}
_REFUSAL = re.compile(rb"(?i)\b40[13]\b|unauthori[sz]ed|forbidden")
_SUPPLIED = re.compile(rb"\b(?:Header|Depends|Security)\(")
_FAILED = (Origin(ARGUMENT, ("%failed",)), "")
_ALLOW_ORIGIN = "access-control-allow-origin"
_NAMES_A_HOST = FIXED_ORIGIN | {HARMLESS, HOST_FIXED}
_SAY_NOTHING = frozenset({"", "body", "method", "path", "on"})
_ORDINARY_HEADERS = re.compile(r"host|origin|accept.*|content-.*|user-agent|mcp-.*|last-event-id")


class _Refused(Exception):
    """Ends a trial whose answer is known."""


@dataclass(frozen=True)
class Defence:
    """Something on a request's way that refuses it.

    `loose` tests Host or Origin in a way that an attacker's name passes. `cors` lets any page read the reply instead.
    """

    checks: Checks
    site: Site
    needs: frozenset[str] = EMPTY
    flaw: str = ""
    """How it fails open: `absent`, `failing` or `any`."""
    path: str = ""
    """It stands only before the routes that start so."""


@dataclass(eq=False)
class Passage:
    """An observer of one request's way through one function."""

    machine: Machine
    function: Closure
    case: Case = "any"
    verifies: bool = False
    """It is given a token, and refuses by giving nothing back."""
    route: str | None = None
    """The path of a route that does not serve MCP, whose body is then the caller's. Empty if it has them all."""
    defences: list[Defence] = field(default_factory=list)
    onward: list[tuple[Value, frozenset[str]]] = field(default_factory=list)
    """The libraries' objects that it gives the request to."""
    endpoints: list[tuple[Site, frozenset[str]]] = field(default_factory=list)
    passes: bool = False
    asks_library: bool = False
    """A credential was given to a library, which may check it."""
    can_fail: bool = False
    """That is a verifier, or a request."""
    _read: dict[Checks, Site] = field(default_factory=dict)
    _asked: set[str] = field(default_factory=set)
    """The headers and the members of the request that it has read."""
    _listed: bool = False
    _loose: Site | None = None
    _serves: bool = False
    """What it throws is then more likely a failure than a refusal."""

    def run(self, keep: Callable[[Record], None] | None = None) -> "Passage":
        """`keep` is given the request while the function's writes still stand."""
        machine, site = self.machine, self.function.site
        with machine.handling():
            self.request = request_value(machine, site, self._header, self._asked.add, self.route)
            machine.observers.append(self)
            with suppress(_Refused):
                machine.guarded(site.file.path, self._call)
            machine.observers.remove(self)
            if keep:
                keep(self.request)
        if self._listed:
            self.defences = [
                Defence("origin", e.site, e.needs) if e.checks == "same-origin" else e for e in self.defences
            ]
        if self._loose and len(self._read.keys() - {"auth"}) == 1:
            loose = Defence("loose", self._loose)
            self.defences = [
                replace(loose, needs=e.needs) if e.checks in ("host", "origin") else e for e in self.defences
            ]
        return self

    def _call(self) -> None:
        machine, function = self.machine, self.function
        machine.allow(STEPS)
        parameters = function.node.body.parameters[bool(function.this) and function.node.receiver != "this" :]
        named = any(is_request(each, function.file) for each in parameters)
        typed = self._typed_parameters()
        arguments = [
            typed.get(each.name) or self._given(each, not named and not at) for at, each in enumerate(parameters)
        ]
        result = machine.call(function, Invocation(function.site, arguments))
        outcome = result.options if isinstance(result, Either) else [(result, machine.facts)] * machine.live
        for value, facts in outcome:
            self._see([value], function.site, facts)
            if self.verifies:
                accepts, refuses = outcomes(machine, value, function.site)
                self._note_pass(facts, accepts is not None)
                if refuses is not None and not getattr(value, "name", "").endswith("AccessToken()"):
                    self._refuse(401, "", function.site, facts)
        status = self.request.slots.get("status")
        for value, facts in status.options if isinstance(status, Either) else ():
            self._see([value], function.site, facts)
        names_refusal = (
            self.verifies
            or self.case == "absent"
            or _REFUSAL.search(function.file.data, function.node.start, function.node.end)
        )
        for facts in machine.thrown if self._read and not self._serves else ():
            if names_refusal or _FAILED in facts or any(origin.path[:1] == (HEADERS,) for origin, _ in facts):
                self._refuse(403, "", next(reversed(self._read.values())), facts)

    def _typed_parameters(self) -> dict[str, Value]:
        """Those that a framework takes from the address or the body, and checks against their types."""
        machine, file, given = self.machine, self.function.file, {}
        declared = (
            AnnotationReader(machine).parameters(self.function) if self.route and file.language == "python" else ()
        )
        for parameter, schema in declared:
            is_supplied = is_request(parameter, file) or _SUPPLIED.search(file.data, parameter.start, parameter.end)
            if schema and parameter.annotation and not is_supplied:
                site, part = Site(file, parameter.start, parameter.end), BODY if "properties" in schema else ADDRESS
                value = part_of_request(machine, part, site, parameter.name)
                if f"{{{parameter.name}}}" in (self.route or ""):
                    machine.facts = both(machine.facts, {(value.taints[0].origin, ""): Knowledge(lacks("/"))})
                given[parameter.name] = validated(machine, schema, value, site)
        return given

    def _given(self, parameter: ir.Parameter, first: bool) -> Value:
        machine, site = self.machine, Site(self.function.file, parameter.start, parameter.end)
        default = machine.evaluate_in(self.function.scope, parameter.default) if parameter.default else UNKNOWN
        roles = machine.library.about(default.name[:-2]).roles if isinstance(default, External) else {}
        if "header-parameter" in roles:
            return self._header(parameter.name.replace("_", "-"), site)
        if "dependency" in roles:
            self.onward.append((default, EMPTY))
            return UNKNOWN
        if self.verifies and first:
            token = machine.derived([self._header("authorization", site)])
            return Data(token.taints, truthy=True)
        if site.file.data.endswith(b"HeaderMap", 0, site.end):
            return self.request.slots["headers"]
        first = first and not (parameter.annotation and site.file.language == "python")
        return self.request if first or is_request(parameter, site.file) else External(EXCHANGE)

    def _header(self, name: str, site: Site) -> Value:
        self._asked.add(name)
        # A Host header that is only pasted into a URL is not being checked.
        if name in ("host", "origin") and b"://" not in site.file.data[max(0, site.start - 12) : site.start]:
            self._read["host" if name == "host" else "origin"] = site
        elif CREDENTIAL_HEADER.fullmatch(name):
            self._read["auth"] = site
            if self.case == "absent":
                return Const("") if site.file.language == "go" else NONE
        return header(self.machine, name, site)

    def __call__(self, call: Invocation, known: Known) -> Value | None:
        machine = self.machine
        if call.name.startswith("%") and not call.name.startswith(EXCHANGE):
            return None
        if "request" in known.roles or "headers" in known.roles:
            return self.request if "request" in known.roles else self.request.slots["headers"]
        if registers(call, known):
            # A server that is made for each request is worth running only if a header goes into it.
            machine.allow(max(machine.limit - machine.steps, STEPS // 4))
            return None if _closes_over_header(machine, machine.scope) else External(call.name + "()", site=call.site)
        given = [*call.arguments, *call.keywords.values()]
        self._listed |= any(
            origin.path[1:] in (("host",), ("origin",)) and (each.holds or each.checks)
            for (origin, _), each in machine.facts.items()
        )
        self._see([*given, *([call.callee] if call.callee else [])], call.site, machine.facts)
        self._note_cors(call, given)
        if known.endpoint:
            self.endpoints.append((call.site, needs_of(machine.facts)))
        exchanged = any(each is self.request or getattr(each, "name", "").startswith(EXCHANGE) for each in given)
        if call.callee and (exchanged or known.roles.keys() & {"host-guard", "auth-guard"}):
            made = External(call.name + "()", call.callee, (), call.arguments if known.roles else (), site=call.site)
            self.onward.append((made, needs_of(machine.facts)))
        serves = bool(known.endpoint) or _hands_on(call, self.request)
        self._serves |= serves and not call.name.startswith(EXCHANGE)
        self._note_pass(machine.facts, serves or call.name == EXCHANGE)
        return self._check_by_library(call, known, given)

    def _note_pass(self, facts: Facts, passes: bool) -> None:
        self.passes |= passes and (self.case != "failing" or _FAILED in facts)
        for (origin, _), known in facts.items() if passes else ():
            if origin.path in ((HEADERS, "host"), (HEADERS, "origin")):
                self._loose = min(_loose_tests(known), key=lambda site: site.order, default=self._loose)

    def _check_by_library(self, call: Invocation, known: Known, given: Sequence[Value]) -> Value | None:
        machine = self.machine
        paths = (taint.origin.path for each in given for taint in taints_of(each))
        if not any(CREDENTIAL_HEADER.fullmatch(path[1]) for path in paths if path[:1] == (HEADERS,) and path[1:]):
            return None
        self.asks_library |= not known.summary and not call.name.endswith("AccessToken")
        can_fail = "verify-token" in known.roles or any(
            each.kind == "request" and not each.when for each in known.sinks
        )
        self.can_fail |= can_fail
        if self.case == "failing" and can_fail:
            failed = Knowledge(checks=frozenset({Check("library", call.site, False)}))
            machine.facts = both(machine.facts, {_FAILED: failed})
            machine.thrown.append(machine.facts)
            return machine.leave("throw")
        return None

    def _see(self, values: Sequence[Value], site: Site, facts: Facts) -> None:
        """Looks for the status of a refusal."""
        parts = [part for value in values for part in _parts(value, 2)]
        for status in filter(None, map(_status_of, parts)):
            self._refuse(status, " ".join(filter(None, map(string_of, parts))).lower(), site, facts)

    def _refuse(self, status: int, message: str, site: Site, facts: Facts) -> None:
        if self.case == "failing" and _FAILED not in facts:
            return
        place: list[Checks] = [each for each in ("host", "origin") if each in self._read]
        said: list[Checks] = [each for each in ("host", "origin") if re.search(rf"\b{each}", message)]
        kinds: list[Checks] = said
        if status == 401 and not self._knows_the_caller(facts):
            return
        if status == 401 or (status == 403 and not said and not place and "auth" in self._read):
            kinds = ["auth"]
        elif status != 400:
            kinds = place or said or (["auth"] if re.search("auth|token|key", message) else [])
        if len(place) == 2 and kinds and "auth" not in kinds:
            # Unless a list is seen, Origin is held against Host. Under DNS rebinding both are the attacker's name.
            kinds = ["same-origin"]
        self.defences += [Defence(each, site, needs_of(facts)) for each in kinds]
        if "auth" in kinds and (self.case == "failing" or (self.case == "absent" and not needs_of(facts))):
            raise _Refused

    def _knows_the_caller(self, facts: Facts) -> bool:
        """A 401 for an unknown session, or for an upstream service's refusal, authenticates nobody."""
        tested = {"".join(origin.path[1:2]) or "*" for origin, _ in facts if origin.path[:1] == (HEADERS,)}
        names = (self._asked | tested) - _SAY_NOTHING
        return not self._asked & {"body", "mcp-session-id"} or not all(map(_ORDINARY_HEADERS.fullmatch, names))

    def _note_cors(self, call: Invocation, given: Sequence[Value]) -> None:
        pairs = [(text_of(given[0]), given[1])] if len(given) > 1 else []
        pairs += [
            pair
            for value in given
            for each in _parts(value, 1)
            if isinstance(each, Record)
            for pair in each.slots.items()
        ]
        for name, value in pairs:
            if name.lower() == _ALLOW_ORIGIN and any(map(self._is_any_origin, by_default(value))):
                self.defences.append(Defence("cors", call.site, needs_of(self.machine.facts)))

    def _is_any_origin(self, value: Value) -> bool:
        echoed = [each for each in arguments_in(value) if each.origin.path[1:] == ("origin",)]
        return string_of(value) == "*" or any(not each.known.checks for each in echoed)


def _loose_tests(known: Knowledge) -> Iterator[Site]:
    """Those that `localhost.attacker.test` or the like passes."""
    sound = {check.site for check in known.checks if not check.gives.isdisjoint(_NAMES_A_HOST)}
    for check in known.checks if known.holds.isdisjoint(_NAMES_A_HOST) else ():
        by_part = check.passed and check.kind in ("prefix", "url-prefix", "host-suffix") and IS_URL not in check.gives
        if (by_part or check.kind == "url-text") and check.site not in sound:
            yield check.site


def is_custom_header(value: Value) -> bool:
    """Whether it holds a header of the server's own devising, which is worth following into the tools."""
    paths = (taint.origin.path for taint in taints_of(value))
    names = (path[1] for path in paths if path[:1] == (HEADERS,) and path[1:])
    return any(not _ORDINARY_HEADERS.fullmatch(name) and not CREDENTIAL_HEADER.fullmatch(name) for name in names)


def _closes_over_header(machine: Machine, scope: Scope | None) -> bool:
    while scope and scope.born >= machine.entry_time:
        if any(map(is_custom_header, scope.slots.values())):
            return True
        scope = scope.parent
    return False


def _hands_on(call: Invocation, request: Record) -> bool:
    return call.callee is not None and request in call.arguments and not call.name.startswith(("log", "console"))


def _parts(value: Value, depth: int) -> Iterator[Value]:
    for option in options_of(value):
        yield option
        inner = option.slots.values() if isinstance(option, Record) else getattr(option, "items", ())
        for each in list(inner)[:12] if depth and isinstance(option, Record | Items) else ():
            yield from _parts(each, depth - 1)


def _status_of(value: Value) -> int | None:
    if isinstance(value, External):
        words = (re.sub(r"^(?:status|http)|[\d_()]", "", word) for word in value.name.lower().split(".")[-2:])
        return next((_STATUSES[word] for word in words if word in _STATUSES), None)
    number = value.value if isinstance(value, Const) and not is_none(value) else None
    return number if isinstance(number, int) and number in _STATUSES.values() else None
