"""The shapes in which Go's SDKs take a tool: a struct literal or a chain of options, and then a handler."""

import re
from functools import partial

from vetmark._code.registration.definitions import SHOWN_FIELDS, name_of
from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.records import Registration
from vetmark._code.schemas import OPTIONAL, Schema, object_schema
from vetmark._code.schemas.plain import ABSENT, from_json, text, to_json
from vetmark._code.schemas.structs import on_the_wire, schema_of
from vetmark._code.solver.branching import Fork
from vetmark._code.solver.calls import call
from vetmark._code.solver.declarations import resolved
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    UNKNOWN,
    Class,
    Closure,
    Const,
    External,
    Items,
    Lazy,
    Native,
    Record,
    Value,
    options_of,
    string_of,
)
from vetmark._code.source_file import Site

_OPTIONS, _PAIR = "%options", "%pair"
_PARAMETER_TYPES = {
    f"With{name.title()}": name for name in ("string", "number", "integer", "boolean", "array", "object")
}
_KEYWORDS = ("Description", "Title", "Pattern", "MinLength", "MaxLength", "MinItems", "MaxItems", "Items", "Properties")
_CONSTRAINTS = {name: name[0].lower() + name[1:] for name in _KEYWORDS} | {"Min": "minimum", "Max": "maximum"}
_REQUEST_TYPE = re.compile(r"\b(?:CallTool|GetPrompt|ReadResource)(?:Request|Params)")
_OPEN_TYPE = re.compile(r"map\[string\].*|json\.RawMessage|[A-Z]\w{0,3}")
_MAX_WRAPPERS = 4


def _called(option: External) -> str:
    return option.name.removesuffix("()").rpartition(".")[2]


def _library_calls(values: list[Value]) -> list[External]:
    return [each for value in values for each in options_of(value) if isinstance(each, External)]


def _property(machine: Machine, option: External) -> Schema:
    schema: Schema = {"type": kind} if (kind := _PARAMETER_TYPES.get(_called(option))) else {}
    schema[OPTIONAL] = True
    for setting in _library_calls(list(option.arguments[1:])):
        name = _called(setting)
        given = [each for value in setting.arguments if (each := to_json(machine, value)) is not ABSENT]
        if name in ("Required", "RequiredArgument"):
            schema[OPTIONAL] = False
        elif name == "WithStringItems":
            schema["items"] = {"type": "string"}
        elif name == "Enum" and given:
            schema["enum"] = given
        elif given and (
            key := "default" if name.startswith("Default") else _CONSTRAINTS.get(name.removeprefix("Argument"))
        ):
            schema[key] = given[0]
    return schema


def _apply_options(machine: Machine, made: Registration, options: list[Value]) -> None:
    properties, hints = {}, Record(machine.heap.clock, made.site)
    for option in _library_calls(options):
        name, first = _called(option), next(iter(option.arguments), UNKNOWN)
        if name.endswith("Description"):
            made.fields["description"] = first
        elif name in (*_PARAMETER_TYPES, "WithAny", "WithArgument") and (parameter := name_of(first)):
            properties[parameter] = _property(machine, option)
        elif name == "WithToolAnnotation" and isinstance(given := on_the_wire(machine, first), Record):
            hints.slots |= given.slots
        elif name.endswith("Annotation"):
            hints.slots[name[4:5].lower() + name[5:].removesuffix("Annotation")] = first
        elif name == "WithInputSchema" and isinstance(declared := option.keywords.get("%type"), Lazy):
            made.schema = schema_of(machine, declared.node, declared.scope)
        elif name == "WithRawInputSchema":
            made.schema = _json_schema(machine, first, made.site)
    if hints.slots:
        made.fields["annotations"] = hints
    if made.schema is None and (properties or len(_library_calls(options)) >= len(options)):
        made.schema = object_schema(properties)


def _json_schema(machine: Machine, value: Value, site: Site) -> Schema | None:
    value = usual_value(value)
    if isinstance(value, External) and isinstance(declared := value.keywords.get("%type"), Lazy):
        return schema_of(machine, declared.node, declared.scope)
    source = string_of(value)
    schema = to_json(machine, from_json(machine, source, site) if source else on_the_wire(machine, value))
    return schema if isinstance(schema, dict) and schema else None


def _described(context: Context, definition: Value) -> Registration:
    machine = context.machine
    own_site = definition.site if isinstance(definition, External) else None
    made = Registration(context.model.of, own_site or context.invocation.site, None, enforced=False)
    if not isinstance(definition, External):
        return made
    given = definition.keywords
    made.name = name_of(given.get("Name"))
    for key in SHOWN_FIELDS:
        spelled = {"_meta": "Meta", "uri": "URI", "uriTemplate": "URITemplate", "mimeType": "MIMEType"}.get(key)
        if value := given.get(spelled or key[0].upper() + key[1:]):
            made.fields[key] = on_the_wire(machine, value)
    if schema := given.get("RawInputSchema") or given.get("InputSchema"):
        made.schema = _json_schema(machine, schema, made.site)
    if isinstance(options := given.get(_OPTIONS), Items):
        _apply_options(machine, made, options.items)
    return made


def _functions(handler: Value, depth: int = 0) -> list[Closure]:
    """The handler, or the functions that a library's adapter was given."""
    found: list[Closure] = []
    for option in options_of(handler):
        if isinstance(option, Closure):
            found += _reflected(option) or [option]
        elif isinstance(option, External) and depth < _MAX_WRAPPERS:
            found += [each for argument in option.arguments for each in _functions(argument, depth + 1)]
    return found


def _reflected(adapter: Closure) -> list[Closure]:
    """The function that an adapter of the server's own calls by reflection."""
    if adapter.scope.kind == "module" or adapter.file.data.find(b".Call(", adapter.node.start, adapter.node.end) < 0:
        return []
    held = _library_calls(list(adapter.scope.slots.values()))
    given = (each for value in held if value.name == "reflect.ValueOf()" for each in value.arguments)
    return [each for each in given if isinstance(each, Closure)]


def _roles(machine: Machine, function: Closure) -> list[str]:
    """What each parameter takes, by its type: the `request`, the decoded `input`, or something else."""
    roles = []
    for parameter in function.node.body.parameters[function.this is not None :]:
        spelled = function.file.data[parameter.start : parameter.end].decode("utf-8", "replace")
        if _REQUEST_TYPE.search(spelled):
            roles.append("request")
        elif spelled.startswith("struct") or _OPEN_TYPE.fullmatch(spelled) or (roles[-1:] == ["request"]):
            roles.append("input")
        else:
            roles.append(
                "input" if isinstance(resolved(machine, parameter.annotation, function.scope)[0], Class) else ""
            )
    last = max((position for position, role in enumerate(roles) if role), default=0)
    return [role if role != "input" or position == last else "" for position, role in enumerate(roles)]


def _input_schema(machine: Machine, handler: Value) -> Schema | None:
    for function in _functions(handler):
        if "input" in (roles := _roles(machine, function)):
            parameter = function.node.body.parameters[roles.index("input") + (function.this is not None)]
            return schema_of(machine, parameter.annotation, function.scope) or None
    return None


def _adapted(machine: Machine, made: Registration, handler: Value) -> Value | None:
    def serve(function: Closure, given: Value, depth: int) -> Value:
        request, parameters = Record(machine.heap.clock, made.site), Record(machine.heap.clock, made.site)
        parameters.slots = {"Name": Const(made.name), "Arguments": given, "URI": given, "RawArguments": given}
        request.slots = parameters.slots | {"Params": parameters}
        request.includes = parameters.includes = [UNKNOWN]
        arguments = [{"request": request, "input": given}.get(role, UNKNOWN) for role in _roles(machine, function)]
        result = call(machine, function, Invocation(made.site, arguments))
        # What was taken for the handler may be a factory for it.
        return serve(result, given, depth + 1) if isinstance(result, Closure) and depth < _MAX_WRAPPERS else result

    def run(invocation: Invocation) -> Value:
        start, fork = machine.facts, Fork(machine)
        for function in functions:
            fork.arm(start, partial(serve, function, invocation.arguments[0], 0))
        return fork.join()

    functions = _functions(handler)
    return Native(run, functions[0]) if functions else None


def _register(context: Context, made: Registration, handler: Value) -> Value:
    """A tool is listed where it is defined, and gains its handler wherever that is found."""
    machine, registrations = context.machine, context.registry.registrations
    made.handler = _adapted(machine, made, handler)
    if not (made.schema and made.schema.get("properties")):
        made.schema = _input_schema(machine, handler) or made.schema
    made.convention = "resource" if made.kind == "resource" else "object"
    for position, known in enumerate(registrations):
        if (known.site, known.name) == (made.site, made.name):
            if not text(made.fields.get("description")):
                made.fields |= known.fields
            made.handler, made.schema = made.handler or known.handler, made.schema or known.schema
            registrations[position] = made
            return UNKNOWN
    context.add(made)
    return UNKNOWN


def _pair(holder: Record) -> None:
    """The server's own struct, or a function's results, may carry a tool and its handler together."""
    for value in list(holder.slots.values()):
        if isinstance(value, External) and isinstance(give := value.keywords.get(_PAIR), Native):
            handlers = [each for each in holder.slots.values() if _functions(each)]
            if handlers:
                give.run(Invocation(holder.site, handlers))


@form("go-pair")
def _library_pair(context: Context) -> Value | None:
    """`server.ServerTool{Tool: ..., Handler: ...}`."""
    holder = Record(context.machine.heap.clock, context.invocation.site)
    holder.slots = dict(context.invocation.keywords)
    _pair(holder)
    return None


@form("go-definition")
def _definition(context: Context) -> Value | None:
    """`mcp.Tool{...}`, `NewTool(name, options...)` or `NewToolWithRawSchema(name, description, schema)`."""
    machine, invocation = context.machine, context.invocation
    fields, arguments = dict(invocation.keywords), list(invocation.arguments)
    if context.model.of == "resource" and arguments:
        fields["URITemplate" if "Template" in invocation.name else "URI"] = arguments.pop(0)
    if len(arguments) == 3 and not isinstance(usual_value(arguments[1]), External):
        fields |= dict(zip(("Name", "Description", "InputSchema"), arguments, strict=True))
    elif arguments:
        fields |= {"Name": arguments[0], _OPTIONS: Items(machine.heap.clock, arguments[1:])}
    definition = External(invocation.name + "()", None, (), (), fields, invocation.site)
    if context.model.of == "tool" and name_of(fields.get("Name")):
        _register(context, _described(context, definition), UNKNOWN)
        fields[_PAIR] = Native(lambda found: _register(context, _described(context, definition), found.arguments[0]))
        if _pair not in machine.record_observers:
            machine.record_observers.append(_pair)
    return definition


@form("go-handler")
def _handler(context: Context) -> Value | None:
    """`AddTool(tool, handler)`, perhaps with the server or a session first."""
    arguments = context.invocation.arguments
    if len(arguments) < 2:
        return None
    definitions = [each for each in options_of(arguments[-2]) if isinstance(each, External) and "Name" in each.keywords]
    if not definitions and context.invocation.name.startswith("value."):
        return None
    for definition in definitions:
        made = _described(context, definition)
        made.enforced = context.invocation.name.endswith("go-sdk/mcp.AddTool")
        _register(context, made, arguments[-1])
    if not definitions and (not context.registry.registrations or _functions(arguments[-1])):
        _register(context, _described(context, UNKNOWN), arguments[-1])
    return UNKNOWN


@form("go-named")
def _named(context: Context) -> Value | None:
    """`RegisterTool(name, description, handler)`, with the schema taken from the handler's parameter."""
    arguments = context.invocation.arguments
    if len(arguments) < 3 or not text(arguments[0]) or not _functions(arguments[2]):
        return None
    made = Registration(context.model.of, context.invocation.site, name_of(arguments[0]), enforced=False)
    made.fields["description"] = arguments[1]
    _register(context, made, arguments[2])
    return UNKNOWN


@form("go-server")
def _server(context: Context) -> Value | None:
    invocation = context.invocation
    found = dict(zip(("name", "version"), invocation.arguments, strict=False))
    found |= {key: value for key in ("name", "version", "instructions") if (value := invocation.option(key.title()))}
    for option in _library_calls(list(invocation.arguments)):
        if _called(option) == "WithInstructions" and option.arguments:
            found["instructions"] = option.arguments[0]
    if text(instructions := found.pop("instructions", UNKNOWN)):
        context.registry.instructions.append((instructions, invocation.site))
    for key, value in found.items():
        if text(value):
            context.registry.server_fields.setdefault(key, (value, invocation.site))
    return None
