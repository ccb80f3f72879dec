"""Tools that are made of the operations of an OpenAPI document."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from vetmark._code.program import Program
from vetmark._code.registration.definitions import field_of
from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.records import Registration
from vetmark._code.schemas import UNREAD, Schema, parts_of, public
from vetmark._code.schemas.plain import MAX_DEPTH, MAX_NODES, text, to_json
from vetmark._code.solver import patterns
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Const,
    External,
    Native,
    Value,
    is_callable,
    options_of,
    string_of,
)
from vetmark._code.source_file import Site
from vetmark._untrusted.json_values import as_list, as_object, string

_METHODS = ("get", "put", "post", "delete", "patch", "head", "options")
_DOCUMENT = "%openapi()"
_SMALL_BYTES = 30_000
_MAX_OPERATIONS = 5000
_MAX_NAME = 56
_MAX_FILES = 500
_DECLARATION = re.compile(rb'"(?:openapi|swagger)"\s*:')


class Operation(NamedTuple):
    method: str
    path: str
    fields: dict[str, Any]
    schema: Schema

    @property
    def identifier(self) -> str:
        return (
            string(self.fields.get("operationId")) or string(self.fields.get("summary")) or f"{self.method}_{self.path}"
        )

    def tool(self, name: str, site: Site) -> Registration:
        told = string(self.fields.get("description")) or string(self.fields.get("summary"))
        return Registration("tool", site, name, {"description": Const(told)}, self.schema)


def is_openapi(document: Any) -> bool:
    return bool(as_object(document, "paths") and as_object(document).keys() & {"openapi", "swagger"})


def as_document(context: Context, parsed: Any, size: int) -> Value | None:
    """A large one is handed on unopened: a server's own pass over it would take more steps than there are."""
    if not is_openapi(parsed):
        return None
    documents, site = context.registry.documents, context.invocation.site
    documents.append((parsed, site))
    return External(_DOCUMENT, None, (), [Const(len(documents) - 1)], site=site) if size > _SMALL_BYTES else None


def shipped_documents(program: Program) -> Iterator[tuple[dict[str, Any], Site]]:
    for path in [path for path in program.beside("") if path.endswith(".json")][:_MAX_FILES]:
        if _DECLARATION.search(program.read_head(path, 500)) and (file := program.file(path)):
            with suppress(ValueError, RecursionError):
                if is_openapi(document := json.loads(file.data)):
                    yield document, Site(file, 0, 0)


def operations(document: dict[str, Any]) -> Iterator[Operation]:
    for path, item in list(as_object(document, "paths").items())[:_MAX_OPERATIONS]:
        for method in (each for each in _METHODS if as_object(item, each)):
            fields = as_object(item, method)
            declared = [*as_list(item.get("parameters")), *as_list(fields.get("parameters"))]
            inlined = _inlined(document, {"parameters": declared, "body": fields.get("requestBody")})
            yield Operation(method, str(path), fields, _schema(as_object(inlined)))


def _schema(inlined: dict[str, Any]) -> Schema:
    """The parameters, and beside them the fields of the body."""
    properties, required = {}, []
    for each in map(as_object, as_list(inlined.get("parameters"))):
        if name := string(each.get("name")):
            told = {"description": each["description"]} if "description" in each else {}
            properties[name] = as_object(each, "schema") | told
            required += [name] if each.get("required") else []
    body = as_object(next(iter(as_object(inlined, "body", "content").values()), None), "schema")
    parts = [body, *map(as_object, as_list(body.get("allOf")))]
    for part in parts:
        properties |= as_object(part, "properties")
        required += as_list(part.get("required"))
    if body and not any("properties" in part for part in parts):
        properties["body"] = body
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _inlined(document: dict[str, Any], root: Any) -> Any:
    """With each `$ref` followed once, which shows all the text that it leads to."""
    remaining, followed = MAX_NODES, set()

    def inline(value: Any, depth: int) -> Any:
        nonlocal remaining
        remaining -= 1
        if isinstance(value, dict | list) and (remaining < 0 or depth > 2 * MAX_DEPTH):
            return {UNREAD: UNKNOWN}
        if isinstance(value, list):
            return [inline(each, depth + 1) for each in value]
        if not isinstance(value, dict):
            return value if isinstance(value, str | int | float | None) else str(value)
        if (reference := string(value.get("$ref"))) and reference not in followed:
            followed.add(reference)
            keys = (key.replace("~1", "/") for key in reference.split("/")[1:])
            value = as_object(document, *keys) | {key: each for key, each in value.items() if key != "$ref"}
        return {str(key): inline(each, depth + 1) for key, each in value.items()}

    return inline(root, 0)


@form("openapi")
def _openapi(context: Context) -> Value | None:
    """FastMCP's `from_openapi`, with the options by which a server picks, names and rewords the operations."""
    machine, call = context.machine, context.invocation
    document = _document(context, call.keywords.get("openapi_spec", context[0]))
    if not document:
        context.registry.gaps.append("it makes tools of an OpenAPI document that it does not ship")
        return None
    server = External(call.name + "()", call.callee, (), call.arguments, dict(call.keywords), call.site)
    names = as_object(public(to_json(machine, call.keywords.get("mcp_names", NONE))))
    for operation in operations(document):
        machine.allow(max(machine.limit - machine.steps, 2000))
        route = context.record(
            operation_id=Const(string(operation.fields.get("operationId"))),
            method=Const(operation.method.upper()),
            path=Const(operation.path),
            tags=context.items(map(str, as_list(operation.fields.get("tags")))),
        )
        route.includes = [UNKNOWN]
        if _may_be_tool(context, operation, route):
            name = str(names.get(operation.identifier) or operation.identifier.split("__")[0])
            slug = re.sub(r"_+", "_", re.sub(r"[^a-zA-Z0-9_]", "", re.sub(r"[\s.-]+", "_", name))).strip("_")
            made = operation.tool(slug[:_MAX_NAME], call.site)
            if is_callable(customise := call.keywords.get("mcp_component_fn", NONE)):
                component = context.record(name=Const(made.name), **made.fields)
                component.includes = [UNKNOWN]
                machine.call(customise, Invocation(call.site, [route, component]))
                machine.live = True
                made.name = text(component.slots["name"]) or made.name
                made.fields["description"] = field_of(machine, component, ("description",), call.site) or NONE
            # The library sends the request. None of the server's own code runs.
            made.handler, made.server = Native(lambda _: UNKNOWN), server
            context.registry.registrations.append(made)
    return server


def _document(context: Context, given: Value) -> dict[str, Any] | None:
    documents = context.registry.documents
    unopened = [each for each in options_of(given) if isinstance(each, External) and each.name == _DOCUMENT]
    if unopened and isinstance(number := unopened[0].arguments[0], Const):
        return documents[int(str(number.value))][0]
    document = to_json(context.machine, given)
    is_whole = not any(isinstance(part, dict) and UNREAD in part for part in parts_of(document))
    return dict(public(document)) if is_openapi(document) and is_whole else None


@form("openapi-write", "set-up")
def _openapi_write(context: Context) -> Value | None:
    """A write into a document that was handed on unopened is lost, which matters where it is of prose."""
    if any((text(each) or "").count(" ") > 2 for each in context.invocation.arguments):
        context.registry.gaps.append("it rewords its OpenAPI document as it starts")
    return None


def _may_be_tool(context: Context, operation: Operation, route: Value) -> bool:
    machine, call = context.machine, context.invocation
    kind: Value = External("MCPType.TOOL")
    for rule in spread_items(machine, call.keywords.get("route_maps", context.items([])))[0]:
        methods = [string_of(each) for listed in fields_of(rule, "methods") for each in fields_of(listed, "*")]
        source = string_of(next(iter(fields_of(rule, "pattern")), Const(".*")))
        pattern = patterns.compiled(source) if source and isinstance(rule, External) else None
        if not pattern or fields_of(rule, "tags"):
            return True
        if (not methods or operation.method.upper() in methods) and pattern.search(operation.path):
            kind = usual_value(next(iter(fields_of(rule, "mcp_type")), kind))
            break
    chosen = call.keywords.get("route_map_fn", NONE)
    answers = options_of(machine.call(chosen, Invocation(call.site, [route, kind]))) if is_callable(chosen) else [NONE]
    machine.live = True
    kinds = (kind if isinstance(each, Const) else each for each in answers)
    return any(not isinstance(each, External) or each.name.endswith("TOOL") for each in kinds)
