"""An HTTP request as an abstract value, in the shape that any of the frameworks gives it."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from vetmark._code import ir
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import concatenated
from vetmark._code.solver.knowledge import ARGUMENT, HEADERS, Knowledge, Origin, lacks
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNKNOWN, Const, Data, External, Native, Record, Value, string_of
from vetmark._code.source_file import Site, SourceFile

CREDENTIAL_HEADER = re.compile(r"authorization|[\w-]*(?:api[-_]?key|token|secret|auth)[\w-]*")
EXCHANGE = "%exchange"
"""Starts the name of whatever else a request function is given: the response, or the next function."""
_DECLARED = re.compile(
    rb"(?:mut )?_*(?:req|request|scope|incoming)\b|(?:[^=]{0,80}[ .:*&])?(?:Request|HTTPConnection|Parts)\b"
)
ADDRESS = "HTTP address"
"""Stands where a parameter's name would, for the parts of a route's path and query."""
BODY = "HTTP body"
_IN_THE_ADDRESS = ("query", "query-params", "param", "params", "path-params", "match-info", "formvalue", "pathvalue")
_IN_THE_BODY = ("body", "json", "text", "form", "formdata", "parsebody", "post", "payload")
_TAKES_SLASHES = re.compile(rb"\w:path\}")
_GETTERS = ("get", "Get", "getlist", "getHeader", "Values", "contains_key", "has")

Read = Callable[[str, Site], Value]
"""Gives the value of a header, by its name in lower case. With no name, all of them."""


def header(machine: Machine, name: str, site: Site) -> Value:
    """The caller chooses headers as freely as arguments."""
    return machine.source(Origin(ARGUMENT, (HEADERS, name) if name else (HEADERS,)), site, "comes from the caller")


def part_of_request(machine: Machine, part: str, site: Site, *path: str) -> Data:
    return machine.source(Origin(ARGUMENT, (part, *path)), site, "comes from the caller")


def is_request(parameter: ir.Parameter, file: SourceFile) -> bool:
    """By its name or its type."""
    return any(map(_DECLARED.match, (parameter.name.encode(), file.data[parameter.start : parameter.end])))


def _name_in(call: Invocation) -> str:
    key = call.first("arg[0]")
    constant = key.name.rpartition(".")[2] if isinstance(key, External) else ""
    return (string_of(key) or constant).lower().replace("_", "-")


def request_value(
    machine: Machine, site: Site, read: Read, ask: Callable[[str], object] = str, route: str | None = None
) -> Record:
    """`ask` is told the name of each other member that is read. `route` is the path of a plain route."""
    request, headers, state = (Record(machine.heap.clock, site) for _ in range(3))
    get = Native(lambda call: read(_name_in(call), call.site) if call.arguments else headers)
    field = Native(lambda call: read(_name_in(call), call.site))
    headers.slots = {"__getattr__": field, "__call__": get, **dict.fromkeys(_GETTERS, get)}
    headers.includes, state.includes = [read("", site)], [UNKNOWN]

    def part(of: str, site: Site, otherwise: Value | None = None) -> Value:
        """It is read by field, by key, or by a call. A call with arguments may be one that writes the reply instead."""
        data = part_of_request(machine, of, site)

        def called(call: Invocation) -> Value:
            if otherwise and call.arguments:
                return machine.call(otherwise, call)
            return part_of_request(machine, of, site, _name_in(call)) if call.arguments else data

        made = Record(machine.heap.clock, site)
        made.slots, made.includes = {"__call__": Native(called)}, [data]
        return made

    def listen(call: Invocation) -> Value:
        if _name_in(call) != "data" or not call.arguments[1:]:
            return machine.call(External(f"{EXCHANGE}.on"), call)
        machine.call(call.arguments[1], Invocation(call.site, [part_of_request(machine, BODY, call.site)]))
        return request

    def member(call: Invocation) -> Value:
        name = _name_in(call)
        if name in ("req", "request", "raw", "scope", "requestinfo", "request-context"):
            return request
        if name in ("host", "hostname"):
            return read("host", call.site)
        ask(name)
        unknown = External(f"{EXCHANGE}.{string_of(call.first('arg[0]'))}")
        if name == "path-params" and not _TAKES_SLASHES.search(route.encode() if route else site.file.data):
            segments = part_of_request(machine, ADDRESS, call.site)
            return Data(tuple(replace(taint, known=Knowledge(lacks("/"))) for taint in segments.taints))
        if name in _IN_THE_ADDRESS:
            return part(ADDRESS, call.site)
        if name in ("url", "originalurl") and site.file.language == "javascript":
            return concatenated([Const("/"), part_of_request(machine, ADDRESS, call.site, "path")])
        if route is not None and name in (*_IN_THE_BODY, "on"):
            return Native(listen) if name == "on" else part(BODY, call.site, unknown)
        if name == "basicauth":
            read("authorization", call.site)
        return unknown

    def look_up(call: Invocation) -> Value:
        name = _name_in(call)
        if name in ("origin", "authorization") or "-" in name:
            return read(name, call.site)
        return request.slots.get(name) or member(call)

    request.slots = {"__getattr__": Native(member), "get": Native(look_up), "state": state}
    request.slots |= dict.fromkeys(("headers", "header", "Header", "GetHeader"), headers)
    return request
