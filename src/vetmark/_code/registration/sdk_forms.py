"""The forms of the high-level SDKs: servers, and the tools that are registered on them one by one."""

from dataclasses import replace

from vetmark._code.registration.definitions import WRAPS, described, from_function, may_be_called, name_of
from vetmark._code.registration.dispatcher_forms import add_dispatcher
from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.records import Registration
from vetmark._code.registration.requests import METHODS
from vetmark._code.schemas import object_schema
from vetmark._code.schemas.plain import text
from vetmark._code.schemas.reading import is_json_schema, read_schema
from vetmark._code.solver.containers import forced
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.knowledge import unusual
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Closure,
    Const,
    Data,
    Either,
    External,
    Native,
    Record,
    Value,
    is_none,
    options_of,
    string_of,
)

_HINTS = frozenset({"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"})
REGISTERED = "%registered"
"""Names what the TypeScript SDK gives for a registration, in the models."""


@form("positional")
def _positional(context: Context) -> Value | None:
    """`tool(name, description?, schema?, annotations?, handler)`, or with one object of options in the middle."""
    machine, invocation, kind = context.machine, context.invocation, context.model.of
    arguments = invocation.arguments[context.model.skips :]
    if len(arguments) == 2 and isinstance(usual_value(arguments[0]), Record) and may_be_called(arguments[1]):
        return _object(context)
    if len(arguments) < 2 or not isinstance(usual_value(arguments[0]), Const | Data | External):
        return None
    # The SDK ignores what follows the handler.
    last = max((position for position, each in enumerate(arguments) if position and may_be_called(each)), default=-1)
    first, *middle, handler = arguments[: last + 1] or arguments
    middle = [each for each in middle if not may_be_called(each)]
    if (
        not may_be_called(handler)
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
        made.handler = made.handler or next((each for each in arguments[1:] if may_be_called(each)), None)
        if made.handler or (made.name and "description" in made.fields and context.model.of == "tool"):
            context.add(made)
    return UNKNOWN if any(made.handler for made in found) else None


@form("function")
def _function(context: Context) -> Value | None:
    """`add_tool(function, name=...)`, `tool(function)` and the decorator `tool(name=...)`."""
    invocation = context.invocation
    arguments, keywords = list(invocation.arguments), dict(invocation.keywords)
    function = keywords.get("fn") or (arguments.pop(0) if arguments and may_be_called(arguments[0]) else None)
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
    for name, method in METHODS.items():
        keyword = "on" + "".join("_" + letter.lower() if letter.isupper() else letter for letter in name)
        if handler := invocation.keywords.get(keyword):
            add_dispatcher(context, method, handler, "context")
    context.registry.lifespan = invocation.keywords.get("lifespan") or context.registry.lifespan
    for function in invocation.select("arg[tools].*"):
        if may_be_called(function):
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
