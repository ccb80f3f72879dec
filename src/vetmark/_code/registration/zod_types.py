"""What a zod type says of itself, so that a server's own conversion to JSON Schema runs as it really would.

Only what is certain is given: a wrong answer would leave a branch, and the text in it, unread.
"""

import re
from functools import cached_property
from typing import NamedTuple

from vetmark._code.registration.forms import Context, form, record_of
from vetmark._code.schemas.zod import method_of
from vetmark._code.solver.checks import MAYBE
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import NONE, Const, External, Native, Value
from vetmark._code.source_file import Site

_WRAPPERS = ("optional", "nullable", "default")
_KINDS = frozenset(
    (*_WRAPPERS, "string", "number", "boolean", "date", "array", "object", "enum", "literal", "union", "record", "any")
)
_KEEPS_THE_KIND = re.compile(
    "describe|meta|min|max|length|nonempty|[gl]te?|int|positive|(?:non)?negative|finite|multipleOf|regex|url|email|uuid"
    "|datetime|trim|toLowerCase|startsWith|endsWith|strict|strip|passthrough"
)
_DECLARED = re.compile(r'"zod"\s*:\s*"[~^]?([34])[.\dx]*"')
_IMPORTED = re.compile(r"zod/v([34])\.")
_CLASS = re.compile(r"zod\b.*\.Zod(?!Type|Schema)([A-Z]\w+)")


class _Type(NamedTuple):
    kind: str
    made_of: Value
    """The type that it wraps, or else the first argument of its constructor."""
    default: Value


def _type_of(value: Value | None) -> _Type | None:
    while isinstance(value, External) and value.name.startswith(("zod.", "zod/")) and value.site and value.parent:
        method, receiver = method_of(value), value.parent.parent
        first = next(iter(value.arguments), NONE)
        if not (receiver and "()" in receiver.name):
            return _Type(method, first, NONE) if method in _KINDS and ".coerce." not in value.name else None
        if method in (*_WRAPPERS, "array"):
            return _Type(method, receiver, first)
        value = receiver if _KEEPS_THE_KIND.fullmatch(method) else None
    return None


class ZodMembers:
    """An observer of members."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    @cached_property
    def _declared_major(self) -> str:
        found = _DECLARED.search(self._machine.program.read_text("package.json"))
        return found[1] if found else ""

    def __call__(self, owner: External, name: str, site: Site) -> Value | None:
        if name not in ("constructor", "options", "element", "shape", "_def") or not (known := _type_of(owner)):
            return None
        if name == "constructor":
            return record_of(self._machine, site, name=Const("Zod" + known.kind.title()))
        if name == "_def":
            return self._definition(owner, known)
        holds = {"options": ("enum", "union"), "element": ("array",), "shape": ("object",)}[name]
        return known.made_of if known.kind in holds else None

    def _definition(self, owner: External, known: _Type) -> Value:
        kind, made_of, default = known
        made: dict[str, Value] = {"innerType": made_of if kind in _WRAPPERS else NONE}
        major = imported[1] if (imported := _IMPORTED.match(owner.name)) else self._declared_major
        if major == "3":
            made |= {"typeName": Const("Zod" + kind.title()), "type": NONE}
            fields: dict[str, dict[str, Value]] = {
                "array": {"type": made_of},
                "enum": {"values": made_of},
                "literal": {"value": made_of},
                "union": {"options": made_of},
                "object": {"shape": Native(lambda _: made_of)},
                "default": {"defaultValue": Native(lambda _: default)},
            }
            made |= fields.get(kind, {})
        elif major == "4":
            made |= {"typeName": NONE, "type": Const(kind)}
            if field := {"array": "element", "union": "options", "object": "shape"}.get(kind):
                made[field] = made_of
        # It stays the library's value, so that a text which is assigned to it is seen.
        return External(owner.name + "._def", owner, keywords=made)


@form("zod-definition", "set-up")
def _function_of_definition(context: Context) -> Value | None:
    call = context.invocation
    function = call.receiver.keywords.get(context.method) if isinstance(call.receiver, External) else None
    return function.run(call) if isinstance(function, Native) else None


@form("zod-is-optional", "set-up")
def _is_optional(context: Context) -> Value | None:
    known = _type_of(context.invocation.receiver)
    while known and known.kind == "nullable":
        known = _type_of(known.made_of)
    if not known or known.kind in ("union", "literal"):
        return None
    return Const(known.kind in ("optional", "default", "any"))


@form("zod-unwrap", "set-up")
def _unwrap(context: Context) -> Value | None:
    known = _type_of(context.invocation.receiver)
    return known.made_of if known and known.kind in _WRAPPERS else None


@form("zod-instance", "always")
def _instance(context: Context) -> Value:
    known, of = _type_of(context[0]), context[1]
    named = _CLASS.fullmatch(of.name) if isinstance(of, External) else None
    return Const(named[1].lower() == known.kind) if known and named else MAYBE
