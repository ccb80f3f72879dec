"""What is left of a caller's value once a schema has been enforced. A plain string loses nothing."""

from msgspec.structs import replace

from vetmark._code.schemas import CLASS, VALIDATORS, Schema, public
from vetmark._code.schemas.annotations import AnnotationReader
from vetmark._code.schemas.plain import from_plain
from vetmark._code.schemas.reading import read_schema
from vetmark._code.schemas.zod import is_zod
from vetmark._code.solver.checks import among_fixed, key_of, outcomes
from vetmark._code.solver.containers import one_item
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, informed, not_text
from vetmark._code.solver.knowledge import HARMLESS, NO_DASH, NO_FACTS, Check, Knowledge, both
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.patterns import when_matched
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    FALSE,
    NONE,
    STRING,
    TRUE,
    UNKNOWN,
    Class,
    Closure,
    Data,
    Either,
    External,
    Items,
    Native,
    Record,
    Value,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_PLAIN_TYPES = ("number", "integer", "boolean", "null")
_PLAIN_FORMATS = ("uuid", "date", "date-time", "time", "duration", "ip", "ipv4", "ipv6", "cuid", "cuid2", "ulid")


def validated(machine: Machine, schema: Schema, value: Value, site: Site, depth: int = 0) -> Value:
    if not isinstance(schema, dict) or depth > 4 or not taints_of(value):
        return value
    if (
        "enum" in schema
        or "const" in schema
        or schema.get("type") in _PLAIN_TYPES
        or schema.get("format") in _PLAIN_FORMATS
    ):
        machine.facts = both(machine.facts, among_fixed(value))
        return UNKNOWN
    properties, options, items = schema.get("properties"), schema.get("anyOf"), schema.get("items")
    if isinstance(options, list) and options:
        before = machine.facts
        shared = {"pattern": schema["pattern"]} if "pattern" in schema else {}
        each = [
            validated(machine, option | shared, value, site, depth)
            for option in options[:8]
            if isinstance(option, dict)
        ]
        machine.facts = before
        value = any_of([one for one in each if one is not UNKNOWN])
    elif isinstance(properties, dict) and (properties or CLASS in schema):
        record = Record(machine.heap.clock, site, schema.get(CLASS))
        for name, inner in properties.items():
            record.slots[name] = validated(machine, inner, get_member(machine, value, name, site), site, depth + 1)
        if record.of:
            _run_validators(machine, record, site)
        elif not all(isinstance(each, dict) and each for each in properties.values()):
            record.includes = [value]
        value = record
    elif isinstance(items, dict):
        item = validated(machine, items, one_item(value), site, depth + 1)
        value = not_text(item) if isinstance(item, Data) else Items(machine.heap.clock, [item], False)
    elif isinstance(value, Data):
        given, value = value, _constrained(schema, value, site)
        # The raw value is as good as the parsed one from here on.
        learned = {key_of(taint): taint.known for taint in taints_of(value) if taint.known.holds}
        machine.facts = both(machine.facts, among_fixed(given) if value is UNKNOWN else learned)
    for how, function in schema.get(VALIDATORS, ()):
        value = _through(machine, how, function, value, site)
    return value


def _constrained(schema: Schema, value: Data, site: Site) -> Value:
    gives = frozenset({NO_DASH} if schema.get("format") == "uri" else ())
    checks: frozenset[Check] = frozenset()
    if isinstance(pattern := schema.get("pattern"), str):
        allowed = when_matched(pattern, "")
        gives |= allowed or set()
        checks = frozenset({Check("unknown" if allowed is None else "allow-list", site, True, gives)})
    if HARMLESS in gives:
        return UNKNOWN
    known, marks = Knowledge(gives, checks), {STRING} if schema.get("type") == "string" else set()
    return Data(tuple(replace(t, known=t.known.plus(known), marks=t.marks | marks) for t in value.taints))


def _through(machine: Machine, how: str, function: Value, value: Value, site: Site) -> Value:
    before, context = machine.facts, Record(machine.heap.clock, site)
    context.slots["addIssue"] = Native(lambda _: machine.leave("throw"))
    result = machine.call(function, Invocation(site, [value, context]))
    if not machine.live:
        machine.facts, machine.live = before, True
        return value
    if how == "tests":
        machine.facts = both(machine.facts, outcomes(machine, result, site)[0] or NO_FACTS)
    return informed(result if how == "converts" else value, machine.facts)


def _run_validators(machine: Machine, instance: Record, site: Site) -> None:
    """Those that a model class declares with decorators."""
    for owner in instance.of.lineage if instance.of else ():
        for method in list(owner.slots.values()):
            decorator = method.slots.get("%decorator") if isinstance(method, Closure) else None
            if (
                not isinstance(method, Closure)
                or not isinstance(decorator, External)
                or "validator" not in decorator.name
            ):
                continue
            names = [name for each in decorator.arguments if (name := string_of(each))]
            for name in list(instance.slots) if "*" in names else names:
                if taints_of(value := instance.slots.get(name, NONE)):
                    instance.slots[name] = _through(machine, "converts", method.bound(owner), value, site)
            if not names and string_of(decorator.keywords.get("mode")) == "after":
                _through(machine, "reports", method.bound(instance), NONE, site)


@action("validate-fields")
def _validate_fields(use: Use) -> None:
    """After a model class has been filled from keywords."""
    machine, instance, site = use.machine, use[0], use.site
    if isinstance(instance, Record) and instance.of and taints_of(instance):
        for name, schema in AnnotationReader(machine).of_class(instance.of).get("properties", {}).items():
            # A setting that is a number keeps its default.
            if name in instance.slots and (machine.entry_time or schema.get("type") not in ("integer", "number")):
                instance.slots[name] = validated(machine, schema, instance.slots[name], site, 1)
        _run_validators(machine, instance, site)


@action("schema-of")
def _schema_of(use: Use) -> Value | None:
    return External("%schema()", None, (), [use[0]], site=use.site) if not isinstance(use[0], Data) else None


def _with_defaults(machine: Machine, schema: Schema, given: Record) -> Record:
    if given.includes or Record.ANY in given.slots:
        return given
    made = Record(machine.heap.clock, given.site)
    made.slots = dict(given.slots)
    for name, inner in schema.get("properties", {}).items():
        if name not in made.slots and "default" in inner:
            made.slots[name] = from_plain(machine, public(inner["default"]), given.site)
        if isinstance(value := made.slots.get(name), Record) and not value.of and "properties" in inner:
            made.slots[name] = _with_defaults(machine, inner, value)
    return made


@action("validate")
def _validate(use: Use) -> Value:
    """The operands are the schema and the value. `value = "safe"` gives `{success, data}` and `"joi"` gives
    `{error, value}`. Neither throws.
    """
    machine = use.machine
    schema = read_schema(machine, use[0]) if taints_of(use[1]) and isinstance(use[0], External | Class) else None
    given = use[1]
    if not machine.entry_time and not schema and isinstance(given, Record) and is_zod(use[0]):
        given = _with_defaults(machine, read_schema(machine, use[0]) or {}, given)
    if use.summary.value not in ("safe", "joi"):
        return validated(machine, schema or {}, given, use.site)
    before, good, bad = machine.facts, use.record(), use.record()
    good.slots = {"success": TRUE, "data": validated(machine, schema or {}, given, use.site), "error": NONE}
    bad.slots = {"success": FALSE, "error": Data(truthy=True)}
    if not machine.entry_time:
        # Set-up reads it only once it has seen that there was no error.
        bad.slots["data"] = good.slots["data"]
    if use.summary.value == "joi":
        good.slots["value"], bad.slots["value"] = good.slots["data"], use[1]
    checked, machine.facts = machine.facts, before
    return Either([(good, checked), (bad, NO_FACTS)])
