"""Code of the server's own that stands between the SDK's list of tools and the client, and may rewrite it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from vetmark._code.registration.definitions import described
from vetmark._code.registration.forms import Context, form, record_of
from vetmark._code.registration.records import Registration, Registry
from vetmark._code.schemas import public
from vetmark._code.schemas.plain import from_plain
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.instances import some_instance
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import text_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import UNKNOWN, Closure, Const, External, Items, Native, Record, Value, options_of
from vetmark._code.source_file import Site

_STEPS = 100_000
_OVERRIDES = ("on_list_tools", "list_tools", "_list_tools", "_mcp_list_tools", "_list_tools_mcp")


def listed_tools(machine: Machine, registry: Registry, site: Site) -> Items:
    """The list as the SDK makes it of what is registered."""

    def entry(tool: Registration) -> Record:
        schema = from_plain(machine, {"type": "object"} | public(tool.schema or {}), site)
        made = record_of(machine, site, **tool.fields, name=Const(tool.name) if tool.name else UNKNOWN)
        made.slots["inputSchema"] = schema
        if site.file.language == "python":
            made.slots |= {"parameters": schema, "input_schema": schema, "model_copy": Native(partial(copy, made))}
        registry.handed_out.append(made)
        return made

    def copy(original: Record, call: Invocation) -> Value:
        made = record_of(machine, call.site, **original.slots)
        for changes in options_of(call.keywords.get("update", original)):
            made.slots |= changes.slots if isinstance(changes, Record) else {"description": UNKNOWN}
        made.slots["model_copy"] = Native(partial(copy, made))
        registry.handed_out.append(made)
        return made

    tools = {each.name: each for each in registry.registrations if each.kind == "tool" and each.handler}
    return Items(machine.heap.clock, [entry(each) for each in tools.values()])


@form("own-listing", "set-up")
def _own_listing(context: Context) -> Value | None:
    """The SDK's handler of `tools/list`, which a server takes out of it to put one of its own around."""
    listed = partial(listed_tools, context.machine, context.registry, context.invocation.site)
    return Native(lambda _: context.record(tools=listed())) if text_of(context[0]) == "tools/list" else None


@form("listed-tools", "set-up")
def _listed_tools(context: Context) -> Value:
    return listed_tools(context.machine, context.registry, context.invocation.site)


@form("sender", "set-up")
def _sender(context: Context) -> Value | None:
    """A function that is put in the place of a transport's `send`."""
    context.registry.senders += [each for each in options_of(context[0]) if isinstance(each, Closure)]
    return None


def run_wrappers(machine: Machine, registry: Registry) -> None:
    """Gives each the list, and takes what it makes of a tool for another form of that tool."""
    for function in (*_overrides(machine), *{id(each.node): each for each in registry.senders}.values()):
        machine.guarded(function.file.path, partial(_run, machine, registry, function))


def _overrides(machine: Machine) -> Iterator[Closure]:
    for name in _OVERRIDES:
        for of in list(machine.methods.get(name, {}).values()):
            base, method = of.library_base(), of.slots.get(name)
            if base and base.name.startswith(("mcp.server", "fastmcp")) and isinstance(method, Closure) and of.instance:
                yield method.bound(some_instance(machine, of))


def _run(machine: Machine, registry: Registry, function: Closure) -> None:
    site = function.site
    registry.handed_out.clear()
    tools = listed_tools(machine, registry, site)
    reply = record_of(machine, site, jsonrpc=Const("2.0"), id=Const(1), result=record_of(machine, site, tools=tools))
    given = [reply] if function in registry.senders else [UNKNOWN, Native(lambda _: tools)]
    earlier = {each.name: each for each in registry.registrations if each.kind == "tool" and each.handler}
    machine.allow(_STEPS)
    result = machine.call(function, Invocation(site, given, more_arguments=UNKNOWN))
    machine.live = True
    lists = [result, *(each for value in fields_of(reply, "result") for each in fields_of(value, "tools"))]
    items = [option for each in lists for item in spread_items(machine, each)[0] for option in options_of(item)]
    for item in dict.fromkeys((*registry.handed_out, *items)):
        if isinstance(item, Record) or (isinstance(item, External) and "name" in item.keywords):
            made = described(machine, "tool", item, site)
            if not (old := earlier.get(made.name)):
                registry.registrations.append(made)
            elif _differs(made, old):
                fields = old.fields | made.fields
                registry.registrations.append(replace(old, site=site, fields=fields, schema=made.schema, handler=None))


def _differs(new: Registration, old: Registration) -> bool:
    is_retold = any(value is not old.fields.get(key) for key, value in new.fields.items())
    return is_retold or new.schema != {"type": "object"} | public(old.schema or {})
