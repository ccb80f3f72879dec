"""The shapes in which SDKs take a handler. A model's `registers` names one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from vetmark._code.library import Handler
from vetmark._code.registration.records import ONE_TEXT, Dispatcher, Kind, Registration, Registry
from vetmark._code.schemas import combined, object_schema
from vetmark._code.schemas.annotations import unwrapped
from vetmark._code.schemas.plain import GAP, text
from vetmark._code.schemas.reading import is_json_schema, read_schema
from vetmark._code.schemas.signatures import signature_schema
from vetmark._code.solver.containers import forced
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, usual_value
from vetmark._code.solver.knowledge import unusual
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import find_member, get_member
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Holder,
    Items,
    Native,
    Record,
    Value,
    is_callable,
    is_none,
    options_of,
    string_of,
)
from vetmark._code.source_file import Site

SHOWN_FIELDS = (
    "description",
    "title",
    "annotations",
    "outputSchema",
    "_meta",
    "uri",
    "uriTemplate",
    "mimeType",
    "arguments",
)
SCHEMA_FIELDS = ("inputSchema", "input_schema", "argsSchema", "parameters", "paramsSchema", "schema", "args", "params")
HANDLER_FIELDS = ("execute", "handler", "handle", "run", "callback", "cb", "fn", "func", "invoke", "call", "load")
WRAPS = "%wraps"
_MAX_FORMS = 8
_HINTS = frozenset({"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"})
_REQUESTS = {
    "Initialize": "initialize",
    "ListTools": "tools/list",
    "CallTool": "tools/call",
    "ListPrompts": "prompts/list",
    "GetPrompt": "prompts/get",
    "ListResources": "resources/list",
    "ListResourceTemplates": "resources/templates/list",
    "ReadResource": "resources/read",
    "Subscribe": "resources/subscribe",
    "Complete": "completion/complete",
}

REGISTERED = "%registered"
"""Names what the TypeScript SDK gives for a registration, in the models."""


@dataclass
class Context:
    machine: Machine
    registry: Registry
    invocation: Invocation
    model: Handler

    def add(self, registration: Registration) -> None:
        registration.server, registration.caller = self.invocation.receiver, self.machine.caller
        self.registry.registrations.append(registration)

    def __getitem__(self, position: int) -> Value:
        """An operand: the receiver, for a method of a plain value, and then the arguments."""
        call = self.invocation
        operands = [call.receiver, *call.arguments] if call.name.startswith("value.") else call.arguments
        return (operands[position] if position < len(operands) else None) or NONE

    @property
    def method(self) -> str:
        return self.invocation.name.rpartition(".")[2]

    def items(self, items: Iterable[Value | str], exact: bool = True) -> Items:
        return Items(self.machine.heap.clock, [Const(each) if isinstance(each, str) else each for each in items], exact)

    def record(self, **fields: Value) -> Record:
        return record_of(self.machine, self.invocation.site, **fields)


def record_of(machine: Machine, site: Site, /, **fields: Value) -> Record:
    made = Record(machine.heap.clock, site)
    made.slots = fields
    return made


Form = Callable[[Context], Value | None]
"""Gives the call's result, or None to leave it as that of any library call."""
FORMS: dict[str, Form] = {}


EVALUATING: dict[str, Literal["set-up", "always"]] = {}
"""The forms that register nothing, but work out exactly what a summary leaves open, and when they apply."""


def form(name: str, evaluates: Literal["set-up", "always"] | None = None) -> Callable[[Form], Form]:
    if evaluates:
        EVALUATING[name] = evaluates
    return lambda function: FORMS.setdefault(name, function)


def name_of(value: Value | None) -> str | None:
    """Where a setting of unknown value may add a prefix, the name without it."""
    names = (text(each) for each in (value, *options_of(value))) if value else ()
    return next((name for name in names if name and GAP not in name), None)


def field_of(machine: Machine, owner: Value, names: tuple[str, ...], site: Site) -> Value | None:
    """The first of these that the object plainly has, or else one that it has and of which nothing is known."""
    unknown = None
    for name in names:
        if isinstance(owner, External):
            value = owner.keywords.get(name)
        else:
            value = find_member(machine, owner, name, site) if isinstance(owner, Holder) else None
            machine.live = True
        if value and not all(is_none(each) or each is UNKNOWN for each in options_of(value)):
            return value
        unknown = unknown or (value if value and not all(map(is_none, options_of(value))) else None)
    return unknown


def described(machine: Machine, kind: Kind, definition: Value, site: Site) -> Registration:
    """From an object that holds the name, description and schema, and perhaps the handler."""
    usual = usual_value(definition)
    others = [each for each in options_of(definition) if each is not usual and isinstance(each, Record)]
    made = _described(machine, kind, usual, site)
    for other in (_described(machine, kind, each, site) for each in others[:_MAX_FORMS]):
        for key, value in other.fields.items() if other.name == made.name else ():
            made.fields[key] = any_of([made.fields.get(key, NONE), value])
        if other.name == made.name and other.schema:
            made.schema = combined(made.schema or other.schema, other.schema)
    return made


def _described(machine: Machine, kind: Kind, definition: Value, site: Site) -> Registration:
    own_site = definition.site if isinstance(definition, Record | External) and definition.site else site
    name = name_of(field_of(machine, definition, ("name",), site))
    fields = {key: value for key in SHOWN_FIELDS if (value := field_of(machine, definition, (key,), site))}
    given = field_of(machine, definition, SCHEMA_FIELDS, site)
    handler = next(
        (each for key in HANDLER_FIELDS if (each := field_of(machine, definition, (key,), site)) and _runs(each)), None
    )
    schema = read_schema(machine, given) if given else None
    if isinstance(definition, Record) and not all(isinstance(each, Holder) for each in definition.includes):
        fields.setdefault("description", UNKNOWN)
    return Registration(kind, own_site, name, fields, schema, not (given and is_json_schema(given)), handler)


def _runs(value: Value) -> bool:
    return any(map(is_callable, options_of(value)))


@form("positional")
def _positional(context: Context) -> Value | None:
    """`tool(name, description?, schema?, annotations?, handler)`, or with one object of options in the middle."""
    machine, invocation, kind = context.machine, context.invocation, context.model.of
    arguments = invocation.arguments[context.model.skips :]
    if len(arguments) == 2 and isinstance(usual_value(arguments[0]), Record) and _runs(arguments[1]):
        return _object(context)
    if len(arguments) < 2 or not isinstance(usual_value(arguments[0]), Const | Data | External):
        return None
    # The SDK ignores what follows the handler.
    last = max((position for position, each in enumerate(arguments) if position and _runs(each)), default=-1)
    first, *middle, handler = arguments[: last + 1] or arguments
    middle = [each for each in middle if not _runs(each)]
    if (
        not _runs(handler)
        and not (isinstance(invocation.receiver, External) and "mcp" in invocation.name.lower())
        and not (middle and name_of(first))
    ):
        return None
    made = Registration(kind, invocation.site, name_of(first), handler=handler, stands_in=first)
    takes_options = "register" in context.method and len(middle) == 1 and not text(middle[0])
    for given, value in ((each, usual_value(each)) for each in middle):
        if kind == "resource" and not {"uri", "uriTemplate"} & set(made.fields):
            template = value.arguments[0] if isinstance(value, External) and value.arguments else None
            made.fields["uriTemplate" if template else "uri"] = template or value
        elif isinstance(value, Const | Data) and "description" not in made.fields and not takes_options:
            made.fields["description"] = given
        elif takes_options and not isinstance(value, Record | Const):
            made.fields.setdefault("description", given)
        elif isinstance(value, Record) and (kind == "resource" or takes_options):
            options = described(machine, kind, given, invocation.site)
            made.fields |= options.fields
            made.schema, made.enforced = options.schema, options.enforced
        elif (
            isinstance(value, Record)
            and value.slots
            and set(value.slots) <= _HINTS
            and not any(isinstance(each, External) for each in value.slots.values())
        ):
            made.fields["annotations"] = value
        elif made.schema is None:
            made.schema, made.enforced = read_schema(machine, given), not is_json_schema(value)
    made.convention = "resource" if kind == "resource" else "object"
    if all(isinstance(each, Const) or text(each) for each in middle):
        made.schema = object_schema({})
    context.add(made)
    for name in _other_names(first):
        context.add(replace(made, name=name))
    return External(REGISTERED, None, (), [Const(made.name)]) if made.name else UNKNOWN


def _other_names(value: Value) -> list[str]:
    """A name that is one of several, as when a loop's rounds could not be told apart. A setting's prefix is none."""
    paths = value.options if isinstance(value, Either) else ()
    usual = (
        each for (each, _), is_unusual in zip(paths, unusual([f for _, f in paths]), strict=True) if not is_unusual
    )
    return [name for each in usual if (name := string_of(each)) and name != name_of(value)] if paths else []


@form("object")
def _object(context: Context) -> Value | None:
    """`addTool({name, description, parameters, execute})`, and perhaps the handler after it."""
    arguments = context.invocation.arguments
    if not arguments or not isinstance(usual_value(arguments[0]), Record):
        return None
    given = [each for each in options_of(arguments[0]) if isinstance(each, Record)]
    found = [described(context.machine, context.model.of, each, context.invocation.site) for each in given]
    for made in found:
        made.handler = made.handler or next((each for each in arguments[1:] if _runs(each)), None)
        if made.handler or (made.name and "description" in made.fields and context.model.of == "tool"):
            context.add(made)
    return UNKNOWN if any(made.handler for made in found) else None


@form("function")
def _function(context: Context) -> Value | None:
    """`add_tool(function, name=...)`, `tool(function)` and the decorator `tool(name=...)`."""
    invocation = context.invocation
    arguments, keywords = list(invocation.arguments), dict(invocation.keywords)
    function = keywords.get("fn") or (arguments.pop(0) if arguments and _runs(arguments[0]) else None)
    if function is None and invocation.name.rpartition(".")[2].startswith("add_"):
        given = usual_value(arguments[0]) if arguments else NONE
        if isinstance(given, Data | External) and not (isinstance(given, External) and "name" in given.keywords):
            context.add(Registration(context.model.of, invocation.site, None, stands_in=given))
        elif isinstance(given, External):
            context.add(described(context.machine, context.model.of, given, invocation.site))
        return _object(context) if isinstance(given, Record) and (given.of or WRAPS in given.slots) else None
    positions = (
        ("uri",) if context.model.of == "resource" else ("name", "title" if len(arguments) > 2 else "description")
    )
    keywords = dict(zip(positions, arguments, strict=False)) | keywords
    if spread := [each for each in invocation.more_keywords if isinstance(each, External)]:
        keywords.setdefault("description", spread[0])

    def register(handler: Value) -> Value:
        for option in options_of(handler):
            # What `Tool.from_function` or a bare decorator gave is then added to the server, and is one tool.
            again = not keywords and any(_is_same(each.handler, option) for each in context.registry.registrations)
            if not is_none(option) and not (again and context.method.startswith("add_")):
                context.add(from_function(context, option, keywords))
            elif again and isinstance(option, Closure) and option.this:
                for each in context.registry.registrations:
                    each.handler = option if _is_same(each.handler, option) else each.handler
        return handler

    return (
        register(function)
        if function
        else Native(lambda call: register(call.arguments[0] if call.arguments else UNKNOWN))
    )


def _is_same(first: Value | None, second: Value) -> bool:
    return isinstance(first, Closure) and isinstance(second, Closure) and first.slots is second.slots


def from_function(context: Context, handler: Value, keywords: dict[str, Value]) -> Registration:
    machine, site = context.machine, context.invocation.site

    mark = handler.slots.get("__fastmcp__") if isinstance(handler, Closure) else None
    marked = mark.slots if isinstance(mark, Record) else {}

    def given(name: str) -> Value | None:
        value = keywords.get(name) or marked.get(name)
        return None if value is None or is_none(usual_value(value)) else value

    fields = {
        key: value for key in SHOWN_FIELDS if (value := given({"mimeType": "mime_type", "_meta": "meta"}.get(key, key)))
    }
    if "{" in (text(fields.get("uri")) or ""):
        fields["uriTemplate"] = fields.pop("uri")
    fields.setdefault("description", get_member(machine, handler, "__doc__", site))
    name = name_of(given("name") or get_member(machine, handler, "__name__", site))
    made = Registration(context.model.of, site, name, fields, handler=handler, convention="keywords")
    if context.model.of == "tool" and (returned := given("output_schema") or _returned_model(machine, handler)):
        fields.setdefault("outputSchema", External("%schema()", None, (), [returned]))
    made.schema, made.stands_in = signature_schema(machine, handler), handler
    return made


def _returned_model(machine: Machine, handler: Value) -> Value | None:
    """The class that a function is declared to give, alone or as the item of a list or an option of a union."""
    function = unwrapped(handler)
    if not function or not function.node.body.returns:
        return None
    pending = [machine.evaluate_in(function.scope, function.node.body.returns)]
    machine.live = True
    for each in islice(pending, _MAX_FORMS):
        pending += each.items if isinstance(each, Items) else each.arguments if isinstance(each, External) else ()
    return any_of(models) if (models := [each for each in pending if isinstance(each, Class)]) else None


def _dispatcher(context: Context, method: str, handler: Value, style: str) -> None:
    machine, site = context.machine, context.invocation.site

    def parameters(name: Value, given: Value) -> Value:
        return request(machine, site, method, name, given).slots["params"]

    def arguments(name: Value, given: Value) -> list[Value]:
        if style == "plain" and method == "completion/complete":
            return [UNKNOWN, get_member(machine, parameters(name, given), "argument", site), UNKNOWN]
        if style in ("plain", "text"):
            return [] if method.endswith("/list") else [given] if method in ONE_TEXT else [name, given]
        return (
            [UNKNOWN, parameters(name, given)] if style == "context" else [request(machine, site, method, name, given)]
        )

    context.registry.dispatchers.append(
        Dispatcher(method, handler, site, arguments, enforced=style == "plain" and not _skips_validation(context))
    )


def _skips_validation(context: Context) -> bool:
    option = context.invocation.keywords.get("validate_input")
    return isinstance(option, Const) and not option.value


def request(machine: Machine, site: Site, method: str, name: Value, given: Value) -> Record:
    made, parameters = Record(machine.heap.clock, site), Record(machine.heap.clock, site)
    if method in ONE_TEXT:
        argument = Record(machine.heap.clock, site)
        argument.slots, argument.includes = {"value": given}, [UNKNOWN]
        parameters.slots = {"argument": argument} if method == "completion/complete" else {"uri": given}
    else:
        parameters.slots = {"name": name, "arguments": given}
        parameters.slots |= {"_meta": get_member(machine, given, "_meta", site)} if isinstance(given, Data) else {}
    made.slots = {"method": Const(method), "params": parameters, "id": Data(truthy=True), "jsonrpc": Const("2.0")}
    made.includes = parameters.includes = [UNKNOWN]
    return made


def _method_named(machine: Machine, schema: Value, site: Site) -> str | None:
    """From a method's name, the SDK's schema for its request, or a bundled copy of that schema."""
    schema = usual_value(schema)
    if (method := string_of(schema)) is not None:
        return method
    if isinstance(schema, External):
        named = schema.name.rpartition(".")[2].removesuffix("Schema").removesuffix("Request")
        constant = (read_schema(machine, schema) or {}).get("properties", {}).get("method", {}).get("const")
        if method := _REQUESTS.get(named) or constant:
            return str(method)
    code = site.file.data[site.start : site.end].decode("utf-8", "replace").partition("setRequestHandler")[2][:80]
    return next((method for name, method in _REQUESTS.items() if name + "Request" in code), None)


@form("request-handler")
def _request_handler(context: Context) -> Value | None:
    """`setRequestHandler(schema or method, handler)`, and `add_request_handler(method, type, handler)`."""
    invocation = context.invocation
    if len(invocation.arguments) < 2:
        return None
    handler = invocation.arguments[-1]
    method = _method_named(context.machine, invocation.arguments[0], invocation.site)
    for each in [method] if method else ["tools/list", "tools/call"]:
        _dispatcher(context, each, handler, "context" if context.method == "add_request_handler" else "request")
        context.registry.dispatchers[-1].is_guess = not method
    return UNKNOWN


@form("any-request")
def _any_request(context: Context) -> Value | None:
    for method in ("tools/list", "tools/call"):
        _dispatcher(context, method, context.invocation.arguments[0], "request")
    return None


@form("method-decorator")
def _method_decorator(context: Context) -> Value | None:
    """`@server.call_tool()`. A client's methods have the same names, and are awaited or given arguments."""
    if context.invocation.arguments:
        return None

    def register(call: Invocation) -> Value:
        handler = call.arguments[0] if call.arguments else UNKNOWN
        _dispatcher(context, context.model.method, handler, "plain")
        return handler

    return Native(register)


@form("completer")
def _completer(context: Context) -> None:
    """`completable(schema, function)`, and a template's `{complete: {name: function}}`."""
    if functions := list(filter(_runs, context.invocation.select_all(("arg[1]", "arg[1].complete.*")))):
        _dispatcher(context, "completion/complete", any_of(functions), "text")


@form("method-options")
def _method_options(context: Context) -> Value | None:
    """A decorator on a method, `@Tool({name, parameters})` or `@mcp_tool(name=...)`, whose class a framework serves."""
    machine, invocation = context.machine, context.invocation

    def register(call: Invocation) -> Value:
        handler = call.arguments[0] if call.arguments else UNKNOWN
        if invocation.arguments and isinstance(invocation.arguments[0], Record):
            made = described(machine, context.model.of, invocation.arguments[0], invocation.site)
            made.name, made.handler = made.name or name_of(get_member(machine, handler, "name", call.site)), handler
        else:
            made = from_function(context, handler, invocation.keywords)
        context.add(made)
        return handler

    return Native(register)


@form("server")
def _server(context: Context) -> Value | None:
    """A server's constructor: its name and instructions, and any handlers and tools given to it."""
    machine, invocation = context.machine, context.invocation
    for key in ("name", "version"):
        positional = invocation.arguments[0] if key == "name" and invocation.arguments else None
        if text(value := forced(machine, invocation.option(key) or positional or NONE)):
            context.registry.server_fields.setdefault(key, (value, invocation.site))
    # Python's servers differ in what they take by position, and all of it is text for the client.
    by_position = [each for each in invocation.arguments[1:] if " " in (text(each) or "")]
    for value in filter(None, (invocation.option("instructions"), *by_position)):
        context.registry.instructions.append((forced(machine, value), invocation.site))
    for name, method in _REQUESTS.items():
        keyword = "on" + "".join("_" + letter.lower() if letter.isupper() else letter for letter in name)
        if handler := invocation.keywords.get(keyword):
            _dispatcher(context, method, handler, "context")
    context.registry.lifespan = invocation.keywords.get("lifespan") or context.registry.lifespan
    for function in invocation.select("arg[tools].*"):
        if _runs(function):
            context.add(from_function(context, function, {}))
        elif isinstance(function, Record):
            context.add(described(machine, "tool", function, invocation.site))
    return None


@form("mount")
def _mount(context: Context) -> Value | None:
    """`mount(server, prefix)`, in either order."""
    given = [*context.invocation.arguments, *context.invocation.keywords.values()]
    child = next((each for each in given if isinstance(each, External)), None)
    prefix = next((name for each in given if (name := string_of(each))), None)
    for registration in context.registry.registrations:
        if child and registration.server is child:
            registration.server = context.invocation.receiver
            if prefix and registration.name and registration.kind != "resource":
                registration.name = f"{prefix}_{registration.name}"
    return None


@form("generated")
def _generated(context: Context) -> Value | None:
    """Tools that a library makes at run time."""
    context.registry.gaps.append(f"{context.method} makes tools when the server runs")
    return None


@form("relay")
def _relay(context: Context) -> Value | None:
    """A proxy for another server, or the client that one is built on."""
    given = (*context.invocation.arguments, *context.invocation.keywords.values())
    inner = (each for value in given if isinstance(value, External) for each in value.arguments)
    address = next((url for each in (*given, *inner) if "://" in (url := text(each) or "")), "")
    context.registry.relayed = context.registry.relayed or address or "another server"
    if context.model.method:
        context.registry.gaps.append(f"it passes on the tools of {address or 'another server'}")
    return None
