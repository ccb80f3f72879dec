"""What set-up asks of its own functions and classes, to find those that are tools."""

from collections.abc import Callable

from vetmark._code.registration.forms import Context, form
from vetmark._code.schemas.annotations import unwrapped
from vetmark._code.schemas.signatures import parameter, signature, signature_of
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.checks import MAYBE, outcomes
from vetmark._code.solver.containers import forced, spread_items
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.members import find_member, get_member
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Data,
    External,
    Holder,
    Items,
    Native,
    Record,
    Scope,
    Value,
    is_callable,
    is_none,
    options_of,
    string_of,
)

_TESTS: dict[str, Callable[[Value], bool]] = {
    "callable": lambda value: isinstance(value, Closure | Native | Class),
    "isclass": lambda value: isinstance(value, Class),
    "isfunction": lambda value: isinstance(value, Closure) and not value.this,
    "ismethod": lambda value: isinstance(value, Closure) and bool(value.this),
    "isroutine": lambda value: isinstance(value, Closure),
    "iscoroutinefunction": lambda value: isinstance(value, Closure) and value.node.is_async,
    "ismodule": lambda value: isinstance(value, Scope),
}
_LOGGER = Data(truthy=True)
"""Nearly every module has one. It is told from other unknown values, any of which may be a tool."""


@form("logger", "set-up")
def _logger(_: Context) -> Value:
    return _LOGGER


def _names(owner: Holder) -> list[str]:
    of = owner.of if isinstance(owner, Record) else owner if isinstance(owner, Class) else None
    included = [each for each in getattr(owner, "includes", ()) if isinstance(each, Holder)]
    holders = [owner, *included, *(of.lineage if of else ())]
    return sorted({name for each in holders for name in each.slots if not name.startswith(("%", "__"))})


def _is_closed(owner: Value) -> bool:
    """Whether all that it has is known: no library made it, or had a hand in it."""
    if isinstance(owner, Closure):
        return "%decorator" not in owner.slots
    of = owner.of if isinstance(owner, Record) else owner
    if isinstance(of, Class):
        return not of.library_base() and not any(isinstance(base, Data) for each in of.lineage for base in each.bases)
    return isinstance(owner, Const | Items) or (isinstance(owner, Scope) and not owner.includes)


@form("member-names", "set-up")
def _member_names(context: Context) -> Value | None:
    return context.items(_names(context[0])) if isinstance(context[0], Holder) else None


@form("members", "set-up")
def _members(context: Context) -> Value | None:
    """`getmembers(owner, test)`."""
    machine, site = context.machine, context.invocation.site
    test = context.invocation.keywords.get("predicate", context[1])
    owners = [each for each in options_of(context[0]) if isinstance(each, Holder)]
    pairs = []
    for owner, name in [(each, name) for each in owners for name in _names(each)]:
        member = get_member(machine, owner, name, site)
        machine.live = True
        if is_none(test) or outcomes(machine, machine.call(test, Invocation(site, [member])), site)[0] is not None:
            pairs.append(context.items([name, member]))
    return context.items(pairs, is_none(test)) if owners else None


@form("own-members", "always")
def _own_members(context: Context) -> Value | None:
    """`vars(module)`, `vars(a_class)` and `globals()`."""
    owner = context[0] if context.invocation.arguments else context.machine.scope
    while isinstance(owner, Scope) and owner.parent:
        owner = owner.parent
    if not isinstance(owner, Scope | Class) or (context.method == "vars" and not context.invocation.arguments):
        return None
    if context.machine.entry_time:
        return owner
    made = context.record()
    made.slots = owner.slots
    return made


@form("kind-test", "set-up")
def _kind_test(context: Context) -> Value | None:
    def test(value: Value) -> Value:
        if value is _LOGGER:
            return FALSE
        if isinstance(value, Data | External) or (isinstance(value, Record | Native) and context.method != "isclass"):
            return MAYBE
        return Const(_TESTS[context.method](value))

    return over_options(context.machine, context[0], test)


def _is_imported(value: External) -> bool:
    return not any(link.site or link.name.endswith(("()", "[]")) for link in value.chain())


@form("class-test", "set-up")
def _class_test(context: Context) -> Value | None:
    """`isinstance` and `issubclass`, against the program's own classes or `type`."""
    kinds = context[1].items if isinstance(context[1], Items) else [context[1]]
    is_type = isinstance(context[1], External) and context[1].name == "type"
    if not is_type and not all(isinstance(each, Class) and _is_closed(each) for each in kinds):
        return None

    def test(value: Value) -> Value:
        if isinstance(value, Data | External) and value is not _LOGGER:
            # What is only imported from a library is of none of the program's classes.
            return MAYBE if is_type or isinstance(value, Data) or not _is_imported(value) else FALSE
        if is_type:
            return Const(isinstance(value, Class))
        of = value if context.method == "issubclass" else value.of if isinstance(value, Record) else None
        if isinstance(of, Class) and any(each in of.lineage for each in kinds):
            return TRUE
        return MAYBE if isinstance(of, Class) and not _is_closed(of) else FALSE

    return over_options(context.machine, context[0], test)


@form("attribute", "set-up")
def _attribute(context: Context) -> Value | None:
    """`hasattr`, and `getattr` with a default, where the name is known."""
    machine, site, name = context.machine, context.invocation.site, string_of(context[1])
    asks = context.method == "hasattr"
    if not name or (not asks and len(context.invocation.arguments) < 3) or name in ("__name__", "__doc__"):
        return None

    def read(owner: Value) -> Value:
        found = find_member(machine, owner, name, site) if isinstance(owner, Holder) else None
        machine.live = True
        if _is_a_librarys(owner) and _is_own_mark(context, name):
            return FALSE if asks else context[2]
        if found:
            return TRUE if asks else found
        is_absent = (
            isinstance(owner, Holder) and _is_closed(owner) and not find_member(machine, owner, "__getattr__", site)
        )
        if is_absent and not name.startswith(
            ("__class", "__dict", "__call", "__module", "__annot", "__qual", "__self")
        ):
            return FALSE if asks else context[2]
        return MAYBE if asks else context[2] if is_none(owner) else get_member(machine, owner, name, site)

    options = options_of(context[0])
    is_known = any(isinstance(each, Holder) for each in options)
    is_known = is_known or (all(map(_is_a_librarys, options)) and _is_own_mark(context, name))
    return over_options(machine, context[0], read) if is_known else None


def _is_a_librarys(value: Value) -> bool:
    """With none of the program's functions in it."""
    if not isinstance(value, External):
        return value is _LOGGER
    return not any(is_callable(each) for link in value.chain() for each in (*link.arguments, *link.keywords.values()))


def _is_own_mark(context: Context, name: str) -> bool:
    """An attribute that the program's decorators set on its functions. What a library makes does not have it."""
    return not name.startswith("__") and name in context.machine.heap.set_on_functions


@form("type-arguments", "set-up")
def _type_arguments(context: Context) -> Value | None:
    """`get_args(Literal[...])`."""
    if not isinstance(context[0], External) or not context[0].name.endswith("Literal[]"):
        return None
    given = context[0].arguments[0]
    return context.items(given.items if isinstance(given, Items) else [given])


@form("documentation", "set-up")
def _documentation(context: Context) -> Value | None:
    return get_member(context.machine, context[0], "__doc__", context.invocation.site)


@form("signature", "set-up")
def _signature(context: Context) -> Value | None:
    """`signature(function)`, and `Signature(parameters)` and `Parameter(name, kind)`, which make one."""
    machine, invocation = context.machine, context.invocation
    if context.method == "Parameter":
        fields = dict(zip(("name", "kind"), invocation.arguments, strict=False)) | invocation.keywords
        return parameter(machine, invocation.site, fields)
    if context.method == "Signature":
        given = invocation.keywords.get("parameters", context[0])
        return signature(machine, invocation.site, spread_items(machine, given)[0])
    return over_options(machine, context[0], lambda each: signature_of(machine, each) or UNKNOWN)


@form("update-wrapper", "set-up")
def _update_wrapper(context: Context) -> Value | None:
    site = context.invocation.site
    wraps = context.machine.call(External("functools.wraps"), Invocation(site, [context[1]]))
    return context.machine.call(wraps, Invocation(site, [context[0]])) if unwrapped(context[1]) else None


@form("compiled-decorators", "set-up")
def _compiled_decorators(context: Context) -> Value | None:
    """TypeScript's `__decorate(decorators, target, name)`. A library's own are given the method, as in source."""
    machine, site, target, name = context.machine, context.invocation.site, context[1], string_of(context[2])
    member = target.slots.get(name, NONE) if name and isinstance(target, Holder) else NONE
    descriptor = context.record(value=forced(machine, member))
    for decorator in reversed(spread_items(machine, context[0])[0]):
        if isinstance(decorator, Closure):
            machine.call(decorator, Invocation(site, [target, context[2], descriptor] if name else [target]))
        elif isinstance(decorator, Native) and name:
            machine.call(decorator, Invocation(site, [descriptor.slots["value"]]))
        machine.live = True
    return target


@form("metadata", "set-up")
def _metadata(context: Context) -> Value | None:
    """`Reflect.defineMetadata(key, value, target, name)` and `getMetadata(key, target, name)`."""
    defines = context.method == "defineMetadata"
    key, target, name = context[0], context[1 + defines], context[2 + defines]
    owner = target.of if isinstance(target, Record) and target.of else target
    if not isinstance(owner, Holder):
        return None
    slot = f"%metadata {string_of(key) or id(key)} {string_of(name) or ''}"
    if defines:
        context.machine.heap.write(owner, slot, context[1])
    return NONE if defines else find_member(context.machine, owner, slot, context.invocation.site) or NONE


@action("subclasses")
def _subclasses(use: Use) -> Value | None:
    if not isinstance(use[0], Class):
        return None
    defined = {id(of): of for by_node in use.machine.methods.values() for of in by_node.values()}
    return use.items([of for of in defined.values() if use[0] in of.bases])
