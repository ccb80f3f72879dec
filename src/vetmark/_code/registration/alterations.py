"""Changes to a tool after it was registered. Each gives it another form, and all are judged."""

from dataclasses import replace

from vetmark._code.registration.definitions import described, field_of
from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.sdk_forms import REGISTERED
from vetmark._code.schemas.reading import read_schema
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.values import UNKNOWN, External, Record, Value, string_of


@form("registered-tools", "set-up")
def _registered_tools(context: Context) -> Value:
    """The SDK's own list, which shares its name with the decorator that answers `tools/list`."""
    return External(context.invocation.name + "()", context.invocation.callee)


@form("alteration")
def _alteration(context: Context) -> Value | None:
    """`update({description, paramsSchema, callback})`, or an assignment to one of those fields."""
    machine, registry, call = context.machine, context.registry, context.invocation
    field = context.method.removesuffix("=")
    change = context.record(**{field: context[0]}) if field != context.method else usual_value(context[0])
    links = list(call.receiver.chain()) if isinstance(call.receiver, External) else []
    names = {string_of(each) for link in links for each in link.arguments[:1]}
    names |= {link.name.rpartition(".")[2] for link in links if link.name != REGISTERED}
    earlier = [each for each in registry.registrations if each.name and each.name in names]
    if not earlier or not isinstance(change, Record):
        registry.gaps.append(f"a tool is changed after it is registered ({call.site.file.path}:{call.site.line})")
        return UNKNOWN
    old, new = earlier[0], described(machine, earlier[0].kind, change, call.site)
    shape = field_of(machine, change, ("paramsSchema",), call.site)
    schema = read_schema(machine, shape) if shape else new.schema or old.schema
    handler = field_of(machine, change, ("callback",), call.site) or new.handler or old.handler
    fields = old.fields | new.fields
    registry.registrations.append(
        replace(old, site=call.site, name=new.name or old.name, fields=fields, schema=schema, handler=handler)
    )
    return UNKNOWN
