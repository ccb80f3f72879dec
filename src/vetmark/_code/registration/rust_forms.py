"""The shapes in which Rust's SDKs take a tool: an attribute on a method or a struct, or a handler trait's methods."""

from vetmark._code import ir
from vetmark._code.actions.structs import decoded
from vetmark._code.registration.definitions import described
from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.records import Dispatcher
from vetmark._code.schemas.plain import text
from vetmark._code.schemas.structs import schema_of
from vetmark._code.solver.calls import call
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import UNKNOWN, Class, Closure, External, Items, Lazy, Native, Record, Value, string_of

_RUNS_TOOL = ("call_tool", "run_tool", "call", "run", "execute")


def _on_instance(machine: Machine, method: Value) -> Native:
    """The server's object is looked for only when the method is called, by when set-up has made it."""

    def run(invocation: Invocation) -> Value:
        if isinstance(method, Closure) and method.owner and method.node.receiver == "first":
            return call(machine, method.bound(some_instance(machine, method.owner)), invocation)
        return call(machine, method, invocation)

    return Native(run, method)


@form("rust-attribute")
def _attribute(context: Context) -> Value | None:
    """Given the function or struct, the attribute's options, the input's type and what each parameter takes."""
    machine, site = context.machine, context.invocation.site
    target, options, declared, takes = context.invocation.arguments
    if not isinstance(declared, Lazy) or not isinstance(takes, Items):
        return None
    made = described(machine, context.model.of, options, site)
    made.schema, made.enforced = schema_of(machine, declared.node, declared.scope), False
    inputs: ir.Node = declared.node
    names = [string_of(each) for each in takes.items]

    def run(invocation: Invocation) -> Value:
        given = decoded(machine, inputs, declared.scope, invocation.arguments[0], site)
        if isinstance(target, Class):
            return call(machine, methods()[0], Invocation(site, [given], more_arguments=UNKNOWN))
        arguments = [
            given if name == "%all" else get_member(machine, given, name, site) if name else UNKNOWN for name in names
        ]
        return _on_instance(machine, target).run(Invocation(site, arguments))

    def methods() -> list[Value]:
        return [target.slots[name] for name in _RUNS_TOOL if name in target.slots] if isinstance(target, Class) else []

    made.handler = Native(run) if isinstance(target, Closure) or methods() else None
    context.add(made)
    return UNKNOWN


@form("rust-method")
def _method(context: Context) -> Value | None:
    machine, site, method = context.machine, context.invocation.site, context.model.method

    def arguments(name: Value, given: Value) -> list[Value]:
        request, parameters = Record(machine.heap.clock, site), Record(machine.heap.clock, site)
        parameters.slots = {"name": name, "arguments": given, "uri": given}
        request.slots = parameters.slots | {"params": parameters}
        request.includes = parameters.includes = [UNKNOWN]
        return [UNKNOWN if method.endswith("/list") else request]

    handler = _on_instance(machine, context.invocation.arguments[0])
    context.registry.dispatchers.append(Dispatcher(method, handler, site, arguments))
    return UNKNOWN


@form("rust-server")
def _server(context: Context) -> Value | None:
    """`get_info`, which gives the instructions in a field or to a builder's step."""
    machine, site = context.machine, context.invocation.site
    info = _on_instance(machine, context.invocation.arguments[0]).run(Invocation(site))
    steps = (
        [each for each in info.chain() if each.name.endswith("instructions()")] if isinstance(info, External) else []
    )
    for value in (*fields_of(info, "instructions"), *(given for step in steps for given in step.arguments)):
        if text(value):
            context.registry.instructions.append((value, site))
    return UNKNOWN


@form("rust-definition")
def _definition(context: Context) -> Value | None:
    """`Tool::new(name, description, schema)`, or the same by fields."""
    invocation = context.invocation
    made = Record(context.machine.heap.clock, invocation.site)
    made.slots = dict(zip(("name", "description", "input_schema"), invocation.arguments, strict=False))
    made.slots |= invocation.keywords
    made.includes = [UNKNOWN]
    for observer in context.machine.record_observers:
        observer(made)
    return made
