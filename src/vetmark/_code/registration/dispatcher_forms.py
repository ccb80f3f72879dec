"""The forms of the low-level SDKs, where one function answers a method of the protocol."""

from vetmark._code.registration.definitions import may_be_called
from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.records import ONE_TEXT, Dispatcher
from vetmark._code.registration.requests import method_named, request
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import (
    UNKNOWN,
    Const,
    Native,
    Value,
)


def add_dispatcher(context: Context, method: str, handler: Value, style: str) -> None:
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


@form("request-handler")
def _request_handler(context: Context) -> Value | None:
    """`setRequestHandler(schema or method, handler)`, and `add_request_handler(method, type, handler)`."""
    invocation = context.invocation
    if len(invocation.arguments) < 2:
        return None
    handler = invocation.arguments[-1]
    method = method_named(context.machine, invocation.arguments[0], invocation.site)
    for each in [method] if method else ["tools/list", "tools/call"]:
        add_dispatcher(context, each, handler, "context" if context.method == "add_request_handler" else "request")
        context.registry.dispatchers[-1].is_guess = not method
    return UNKNOWN


@form("any-request")
def _any_request(context: Context) -> Value | None:
    for method in ("tools/list", "tools/call"):
        add_dispatcher(context, method, context.invocation.arguments[0], "request")
    return None


@form("method-decorator")
def _method_decorator(context: Context) -> Value | None:
    """`@server.call_tool()`. A client's methods have the same names, and are awaited or given arguments."""
    if context.invocation.arguments:
        return None

    def register(call: Invocation) -> Value:
        handler = call.arguments[0] if call.arguments else UNKNOWN
        add_dispatcher(context, context.model.method, handler, "plain")
        return handler

    return Native(register)


@form("completer")
def _completer(context: Context) -> None:
    """`completable(schema, function)`, and a template's `{complete: {name: function}}`."""
    if functions := list(filter(may_be_called, context.invocation.select_all(("arg[1]", "arg[1].complete.*")))):
        add_dispatcher(context, "completion/complete", any_of(functions), "text")
