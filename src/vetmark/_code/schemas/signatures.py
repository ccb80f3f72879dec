"""A function's signature as a value, which set-up may take apart and put on a wrapper, and the schema that it gives."""

from vetmark._code.schemas import UNREAD, Schema, object_schema
from vetmark._code.schemas.annotations import AnnotationReader, unwrapped
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    UNKNOWN,
    Closure,
    Const,
    External,
    Native,
    Record,
    Value,
    is_none,
    options_of,
    string_of,
)
from vetmark._code.source_file import Site

EMPTY = External("inspect.Parameter.empty")
_KINDS = {
    "plain": "POSITIONAL_OR_KEYWORD",
    "rest": "VAR_POSITIONAL",
    "keywords": "VAR_KEYWORD",
    "keyword-only": "KEYWORD_ONLY",
}
_MAX_WRAPPERS = 20


def parameter(machine: Machine, site: Site, fields: dict[str, Value]) -> Record:
    made = Record(machine.heap.clock, site)
    made.slots = {"default": EMPTY, "annotation": EMPTY, "empty": EMPTY, **fields}
    made.slots["replace"] = Native(lambda call: parameter(machine, call.site, made.slots | call.keywords))
    made.includes = [External("inspect.Parameter")]
    return made


def signature(machine: Machine, site: Site, parameters: list[Value]) -> Record:
    def replaced(call: Invocation) -> Value:
        given = call.keywords.get("parameters")
        return signature(machine, call.site, spread_items(machine, given)[0]) if given else made

    made, by_name = Record(machine.heap.clock, site), Record(machine.heap.clock, site)
    for each in (option for value in parameters for option in options_of(value)):
        name = string_of(each.slots.get("name")) if isinstance(each, Record) else None
        by_name.slots[name or Record.ANY] = each
    made.slots, made.includes = {"parameters": by_name, "replace": Native(replaced)}, [UNKNOWN]
    return made


def signature_of(machine: Machine, handler: Value) -> Value | None:
    if assigned := _assigned(handler):
        return assigned
    if not (function := unwrapped(handler)):
        return None
    declared = function.node.body.parameters
    is_method = function.node.receiver in ("first", "class") and (function.this or function.owner)
    parameters: list[Value] = []
    for each in declared[1:] if is_method else declared:
        fields: dict[str, Value] = {
            "name": Const(each.name),
            "kind": External(f"inspect.Parameter.{_KINDS[each.kind]}"),
        }
        for key, node in (("annotation", each.annotation), ("default", each.default)):
            if node:
                fields[key] = machine.evaluate_in(function.scope, node)
        parameters.append(parameter(machine, function.site, fields))
    machine.live = True
    return signature(machine, function.site, parameters)


def _assigned(function: Value | None) -> Value | None:
    for _ in range(_MAX_WRAPPERS):
        if isinstance(function, Closure) and "__signature__" in function.slots:
            return function.slots["__signature__"]
        function = function.slots.get("%wraps") if isinstance(function, Closure) else getattr(function, "wraps", None)
    return None


def signature_schema(machine: Machine, handler: Value) -> Schema | None:
    reader = AnnotationReader(machine)
    if assigned := _assigned(handler):
        given = usual_value(assigned)
        by_name = given.slots.get("parameters") if isinstance(given, Record) else None
        if not isinstance(by_name, Record):
            return {UNREAD: given}
        properties: dict[str, Schema] = {}
        for name, each in by_name.slots.items():
            if (
                isinstance(each, Record)
                and name != Record.ANY
                and "VAR_" not in getattr(each.slots.get("kind"), "name", "")
            ):
                schema = reader.of_parameter(_present(each.slots["annotation"]), _present(each.slots["default"]))
                properties |= {} if schema is None else {name: schema}
        return object_schema(properties) | ({UNREAD: given} if Record.ANY in by_name.slots else {})
    if not (function := unwrapped(handler)):
        return None if is_none(handler) else {UNREAD: handler}
    return object_schema({each.name: schema for each, schema in reader.parameters(function) if schema is not None})


def _present(value: Value) -> Value | None:
    value = usual_value(value)
    return None if isinstance(value, External) and value.name.endswith(("empty", "_empty")) else value
