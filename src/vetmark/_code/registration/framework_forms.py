"""The forms of frameworks on top of the SDKs: web routes served as tools, and conventions of their own."""

import re

from msgspec.structs import replace

from vetmark._code.registration.definitions import WRAPS, described, field_of, from_function, name_of
from vetmark._code.registration.forms import Context, form
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import text_of, usual_value
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import HOLE, NONE, UNKNOWN, External, Native, Record, Value, is_callable


@form("route")
def _route(context: Context) -> Value | None:
    """`@app.get(path, operation_id=...)`. With no id, FastAPI makes one from the function, the path and the method."""
    invocation = context.invocation
    router = invocation.receiver.keywords if isinstance(invocation.receiver, External) else {}
    path = "".join(text_of(each) for each in (router.get("prefix"), invocation.first("arg[0|path]")) if each)

    def register(call: Invocation) -> Value:
        handler = call.first("arg[0]") or UNKNOWN
        made = from_function(context, handler, {k: v for k, v in invocation.keywords.items() if k == "description"})
        generated = (
            re.sub(r"\W", "_", f"{made.name}{path.replace(HOLE, '')}") + "_" + invocation.name.rpartition(".")[2]
        )
        made.name = name_of(invocation.keywords.get("operation_id")) or generated
        context.registry.routes.append(made)
        return handler

    return Native(register)


@form("route-function")
def _route_function(context: Context) -> Value | None:
    """`Interface(fn)` and `button.click(fn)`."""
    if (handler := context.invocation.first("arg[0|fn]")) and is_callable(handler):
        named = context.invocation.keywords.get("api_name")
        context.registry.routes.append(from_function(context, handler, {"name": named} if named else {}))
    return None


@form("serve-routes")
def _serve_routes(context: Context) -> Value | None:
    context.registry.serves_routes = True
    return None


@form("mastra")
def _mastra(context: Context) -> Value | None:
    """`createTool({id, execute})`. The arguments come bare, or as `context` in earlier releases."""
    machine, site = context.machine, context.invocation.site
    definition = usual_value(context.invocation.first("arg[0]") or UNKNOWN)
    made = described(machine, "tool", definition, site)
    if not (execute := made.handler):
        return None

    def run(call: Invocation) -> Value:
        given = Record(machine.heap.clock, site)
        given.slots["context"], given.includes = call.arguments[0], call.arguments[:1]
        return machine.call(execute, replace(call, arguments=[given]))

    made.name, made.handler = name_of(field_of(machine, definition, ("id",), site)), Native(run, execute)
    context.add(made)
    return definition


@form("wrapped-function", "set-up")
def _wrapped_function(context: Context) -> Value | None:
    """An agent framework's tool, made of a Python function. It is served only if the server then lists it."""
    machine, invocation = context.machine, context.invocation
    keywords = {key.removesuffix("_override"): value for key, value in invocation.keywords.items()}
    given = (*invocation.arguments[:1], *(keywords.get(key, NONE) for key in ("func", "fn", "function", "coroutine")))

    def wrap(function: Value) -> Value:
        def run(call: Invocation) -> Value:
            arguments = call.first("arg[0|args|input]")
            spread = [arguments] if arguments else call.more_keywords
            return machine.call(
                function, Invocation(call.site, (), {} if arguments else call.keywords, more_keywords=spread)
            )

        site = invocation.site
        schema = External("%schema()", None, (), [keywords.get("args_schema", function)], site=site)
        made = context.record(
            name=keywords.get("name") or get_member(machine, function, "__name__", site),
            description=keywords.get("description") or get_member(machine, function, "__doc__", site),
            inputSchema=schema,
            **dict.fromkeys(("invoke", "ainvoke", "run", "run_async", "call", "acall"), Native(run, function)),
        )
        made.slots |= {WRAPS: function, "func": function, "fn": function}
        made.slots["execute"] = made.slots["invoke"]
        return made

    function = next(filter(is_callable, given), None)
    return wrap(function) if function else Native(lambda call: wrap(call.first("arg[0]") or UNKNOWN))


@form("wrapped-definition", "set-up")
def _wrapped_definition(context: Context) -> Value | None:
    """An agent framework's tool, made of an object, and perhaps of a function before it. A converter gives its own."""
    definition = next((each for each in context.invocation.arguments[:2] if isinstance(each, Record)), None)
    if definition and is_callable(context[0]):
        definition = context.record(**definition.slots)
        definition.slots["func"] = context[0]
    if definition and "func" in definition.slots:
        definition.slots.setdefault("invoke", definition.slots["func"])
    return definition


@form("copied-definition", "set-up")
def _copied_definition(context: Context) -> Value | None:
    """`tool.model_copy(update=...)`, of the SDK's own record."""
    original, changes = context.invocation.receiver, context.invocation.keywords.get("update", context.record())
    if not isinstance(original, External) or not isinstance(changes := usual_value(changes), Record):
        return None
    fields = original.keywords | changes.slots
    return External(original.name, original.parent, original.taints, original.arguments, fields, original.site)
