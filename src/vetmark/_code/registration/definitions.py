"""Reads a tool, prompt or resource from the object or the function that defines it."""

from itertools import islice

from vetmark._code.registration.forms import Context
from vetmark._code.registration.records import Kind, Registration
from vetmark._code.schemas import combined
from vetmark._code.schemas.annotations import unwrapped
from vetmark._code.schemas.plain import GAP, text
from vetmark._code.schemas.reading import is_json_schema, read_schema
from vetmark._code.schemas.signatures import signature_schema
from vetmark._code.solver.joins import any_of, usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import find_member, get_member
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Class,
    Closure,
    External,
    Holder,
    Items,
    Record,
    Value,
    is_callable,
    is_none,
    options_of,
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
    members = (field_of(machine, definition, (key,), site) for key in HANDLER_FIELDS)
    handler = next((each for each in members if each and may_be_called(each)), None)
    schema = read_schema(machine, given) if given else None
    if isinstance(definition, Record) and not all(isinstance(each, Holder) for each in definition.includes):
        # What is spread into it may replace its description.
        fields["description"] = any_of([fields.get("description", UNKNOWN), UNKNOWN])
    return Registration(kind, own_site, name, fields, schema, not (given and is_json_schema(given)), handler)


def may_be_called(value: Value) -> bool:
    return any(map(is_callable, options_of(value)))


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
