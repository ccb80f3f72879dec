"""Walks a JSON schema in bounded steps, and fills it in."""

import math
import posixpath
from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

from vetmark._probes.arguments.meaning import (
    PATHS,
    Meaning,
    Owner,
    Style,
    goes_ahead,
    is_an_address,
    meaning_of,
    name_within,
    offered_values,
    plain_value,
)
from vetmark._probes.arguments.patterns import accepts, example_of
from vetmark._probes.earlier_values import reference_to
from vetmark._sandbox.plan import WORK
from vetmark._untrusted import pointer
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.model._base import JsonObject
from vetmark.model._taint_paths import Condition

Route = tuple[str | int, ...]

_MOST_STEPS = 2000
_DEEPEST = 8
_MOST_PROPERTIES = 100
_MOST_ITEMS = 20
_LONGEST_TEXT = 1000
_TOOL_TEXT_READ = 300
_TYPE_OF_KEYWORD = {"properties": "object", "items": "array", "prefixItems": "array", "minimum": "number"}
_NUMBERS_OF_A_TURN = 1001
_USUAL = Style(WORK)


class Slot(NamedTuple):
    """A place in the arguments that takes one plain value."""

    route: Route
    valid: Any
    meaning: Meaning = "other"
    name_within: str = ""
    """For a path, its part below the sample folder."""
    choices: tuple[Any, ...] = ()
    description: str = ""
    prefix: str = ""
    suffix: str = ""
    """What a check in the code wants around any value."""

    def dressed(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if isinstance(self.valid, dict):
            # Its keys often become columns or flags.
            return {value: value}
        has_prefix = value.lower().startswith(self.prefix.lower())
        return self.prefix * (not has_prefix) + value.removesuffix(self.suffix) + self.suffix

    @property
    def field(self) -> tuple[str, ...]:
        """Its route as source analysis has it, with no positions in lists."""
        return _field(self.route)

    @property
    def parameter(self) -> str:
        return str(self.route[0])

    @property
    def name(self) -> str:
        """Its own, where `parameter` is that of the object around it."""
        return _name(self.route)

    @property
    def is_free_text(self) -> bool:
        return isinstance(self.valid, str) and not self.choices


class Form(NamedTuple):
    """One way to fill in a tool's arguments."""

    tool: JsonObject
    style: Style = _USUAL
    everything: bool = False
    """Optional parameters too."""
    fixed: Mapping[Route, Any] = {}
    number: int = 0
    consumes: bool = False
    conditions: Mapping[Route, Condition] = {}
    """What the code tests these against. An optional parameter is given if it has one."""
    flipped: bool = False
    """Each flag is the opposite of its default."""
    as_described: bool = False
    """With the samples that descriptions give."""
    earlier: frozenset[str] = frozenset()
    """The names under which earlier calls have handed out values."""
    fields: frozenset[tuple[str, ...]] = frozenset()
    """To be given inside an object whose schema names none."""
    alternative: int = 0
    """Which to take, where a schema offers several."""

    def arguments(self, values: Mapping[Route, Any] | None = None) -> JsonObject:
        """Valid ones, but for `values`."""
        return _Filling(self, {**self.fixed, **(values or {})}).run()

    def anew(self, turn: int) -> "Form":
        """With other names for the files that it makes, as a tool may refuse to overwrite one."""
        return self._replace(number=self.number + _NUMBERS_OF_A_TURN * turn)

    def slots(self) -> list[Slot]:
        """The required ones first."""
        fillings = [_Filling(self._replace(everything=everything), {}) for everything in (False, True)]
        for filling in fillings:
            filling.run()
        slots = {slot.route: slot for filling in fillings for slot in filling.slots}
        return [slot._replace(valid=self.fixed.get(route, slot.valid)) for route, slot in slots.items()]


def valid_arguments(tool: JsonObject) -> JsonObject:
    """`tool` is its entry in the list."""
    return Form(tool).arguments()


class _Filling:
    def __init__(self, form: Form, values: Mapping[Route, Any]) -> None:
        self._form, self._values = form, values
        self._wanted = {
            route[:length] for route in (*values, *form.fixed, *form.conditions) for length in range(1, len(route) + 1)
        }
        self._root = as_object(form.tool.get("inputSchema"))
        text = f"_{form.tool['name'][:100]} {form.tool.get('description') or ''}"[:_TOOL_TEXT_READ]
        self._subject = Owner(text, form.number, form.consumes)
        self._steps = 0
        self.slots: list[Slot] = []

    def run(self) -> JsonObject:
        return self._object(self._flattened(self._root), ())

    def _value(self, declared: Any, route: Route) -> Any:
        self._steps += 1
        if route in self._values:
            return self._values[route]
        if self._steps > _MOST_STEPS or len(route) > _DEEPEST:
            return None
        schema = self._flattened(declared)
        if "const" in schema:
            return schema["const"]
        if choices := [each for each in as_list(schema.get("enum")) if each is not None]:
            wanted = self._form.conditions.get(route)
            chosen = next(
                each for each in (wanted and wanted.text, schema.get("default"), choices[0]) if each in choices
            )
            return self._noted(Slot(route, chosen, choices=tuple(choices[:_MOST_ITEMS])))
        match _type_of(schema):
            case "object":
                filled = self._object(schema, route)
                return filled if schema.get("properties") else self._noted(Slot(route, filled))
            case "array":
                return self._array(schema, route)
            case "integer" | "number" as kind:
                return self._noted(Slot(route, _number(schema, whole=kind == "integer")))
            case "boolean":
                needed = goes_ahead(_name(route))
                return self._form.flipped != (schema.get("default") is True if needed is None else needed)
            case "null":
                return None
        return self._noted(self._text(schema, route))

    def _noted(self, slot: Slot) -> Any:
        if not any(isinstance(step, int) and step for step in slot.route):
            self.slots.append(slot)
        return slot.valid

    def _flattened(self, declared: Any, depth: int = 0) -> JsonObject:
        """With references followed, `allOf` merged and one alternative chosen."""
        self._steps += 1
        schema = as_object(declared)
        if depth > _DEEPEST or self._steps > _MOST_STEPS:
            return schema
        parts = as_list(schema.get("allOf"))[:_MOST_ITEMS]
        if isinstance(reference := schema.get("$ref"), str):
            parts.append(self._referred(reference))
        alternatives = as_list(schema.get("anyOf") or schema.get("oneOf"))[:_MOST_ITEMS]
        usable = [each for each in map(as_object, alternatives) if each.get("type") != "null"]
        usable.sort(key=lambda each: each.get("type") != "string")
        parts += usable[self._form.alternative : self._form.alternative + 1] or usable[:1]
        for part in [self._flattened(each, depth + 1) for each in parts]:
            properties = as_object(part.get("properties")) | as_object(schema.get("properties"))
            required = [*as_list(schema.get("required")), *as_list(part.get("required"))][:_MOST_PROPERTIES]
            schema = part | schema | ({"properties": properties, "required": required} if properties else {})
        return schema

    def _referred(self, reference: str) -> Any:
        try:
            return pointer.follow(self._root, reference[1:]) if reference.startswith("#") else {}
        except LookupError:
            return {}

    def _object(self, schema: JsonObject, route: Route) -> JsonObject:
        properties = as_object(schema.get("properties"))
        required = [name for name in as_list(schema.get("required"))[:_MOST_PROPERTIES] if isinstance(name, str)]
        optional = [
            name
            for name in islice(properties, _MOST_PROPERTIES)
            if (*route, name) in self._wanted
            or (self._form.everything and len(route) < _DEEPEST // 2)
            or (goes_ahead(name) is not None and _type_of(self._flattened(properties[name])) == "boolean")
        ]
        if not properties and (fields := self._fields_in(route)):
            inner = as_object(schema.get("additionalProperties"))
            return {
                name: self._value({"type": "object"} if self._fields_in((*route, name)) else inner, (*route, name))
                for name in fields
            }
        if not properties and _bound(schema, "minProperties", 0):
            return {"key": self._value(schema.get("additionalProperties"), (*route, "key"))}
        names = dict.fromkeys([*required, *optional])
        return {name: self._value(properties.get(name), (*route, name)) for name in names}

    def _fields_in(self, route: Route) -> list[str]:
        outer = _field(route)
        inner = (each[len(outer) :] for each in self._form.fields if each[: len(outer)] == outer)
        return sorted({each[0] for each in inner if each})

    def _array(self, schema: JsonObject, route: Route) -> list[Any]:
        leading = as_list(schema.get("prefixItems") or schema.get("items"))[:_MOST_ITEMS]
        # A list may be empty, which ends a schema that holds itself.
        usual = len(leading) or int(len(route) < _DEEPEST // 2)
        length = min(max(_bound(schema, "minItems", 0), usual), _bound(schema, "maxItems", _MOST_ITEMS), _MOST_ITEMS)
        items = [*leading, *[schema.get("items")] * length][:length]
        inherited = {"description": schema.get("description")}
        return [self._value(inherited | as_object(item), (*route, index)) for index, item in enumerate(items)]

    def _text(self, schema: JsonObject, route: Route) -> Slot:
        name, description = _name(route), str(schema.get("description") or "")[:_LONGEST_TEXT]
        meaning, within = meaning_of(name, schema, self._subject), ""
        _, test, text = self._form.conditions.get(route) or ((), "", "")
        if meaning in PATHS:
            ending = text.lstrip(".") if test == "ends" else ""
            within = name_within(name, schema, meaning, self._subject, self._form.style, ending)
            candidates = [posixpath.normpath(posixpath.join(self._form.style.base, within)), within]
        else:
            candidates = [plain_value(name, schema, meaning, self._subject)]
        if meaning == "other":
            offered = [schema.get("default"), *as_list(schema.get("examples"))[:1]]
            offered += offered_values(description) if self._form.as_described else []
            candidates[:0] = [each for each in offered if isinstance(each, str) and each and not is_an_address(each)]
        if test == "host":
            candidates = [each.replace("//", f"//{text.strip('./')}.", 1) for each in candidates]
        valid = (
            text if test == "equals" else _fitted(candidates, schema | ({"pattern": text} if test == "matches" else {}))
        )
        if meaning == "other" and not test:
            valid = reference_to(name, self._form.earlier) or valid
        slot = Slot(route, valid, meaning, within, description=description)
        if test == "starts":
            slot = slot._replace(prefix=f"{text} " if text.isalpha() and meaning == "command" else text)
        elif test == "ends" and meaning not in PATHS:
            slot = slot._replace(suffix=text)
        return slot._replace(valid=slot.dressed(valid))


def _field(route: Route) -> tuple[str, ...]:
    return tuple(step for step in route if isinstance(step, str))


def _name(route: Route) -> str:
    return _field(route)[-1]


def _type_of(schema: JsonObject) -> str:
    declared = schema.get("type")
    if isinstance(declared, list):
        declared = "string" if "string" in declared else next((each for each in declared if each != "null"), "null")
    if isinstance(declared, str):
        return declared
    return next((kind for keyword, kind in _TYPE_OF_KEYWORD.items() if keyword in schema), "string")


def _finite(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**63


def _bound(schema: JsonObject, keyword: str, otherwise: int) -> int:
    return max(0, min(int(schema[keyword]), _LONGEST_TEXT)) if _finite(schema.get(keyword)) else otherwise


def _number(schema: JsonObject, whole: bool) -> int | float:
    """As near to 1 as it may be: a count, a size or a time to wait."""
    limits = {key: value for key, value in schema.items() if _finite(value)}
    step = limits["multipleOf"] if limits.get("multipleOf", 0) > 1e-9 else None
    low = max(limits.get("minimum", -math.inf), limits.get("exclusiveMinimum", -math.inf))
    high = min(limits.get("maximum", math.inf), limits.get("exclusiveMaximum", math.inf))
    candidates = [limits.get("default", 1), 1, low, low + 1, high, high - 1, (low + high) / 2]
    for candidate in filter(_finite, candidates):
        value: float = math.ceil(candidate / step) * step if step else candidate
        value = math.ceil(value) if whole else value
        if low <= value <= high and value not in (limits.get("exclusiveMinimum"), limits.get("exclusiveMaximum")):
            return value
    return 1


def _fitted(candidates: list[str], schema: JsonObject) -> str:
    least, most = _bound(schema, "minLength", 0), _bound(schema, "maxLength", _LONGEST_TEXT)
    sized = [candidate.ljust(least, "a")[:most] for candidate in candidates]
    if not isinstance(pattern := schema.get("pattern"), str):
        return sized[0]
    return next((each for each in sized if accepts(pattern, each)), None) or example_of(pattern, least) or sized[0]
