"""Reading and writing variables, fields and items."""

from msgspec.structs import replace

from vetmark._code.ir import SETTER
from vetmark._code.names import Spellings
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.catalogues import answer_to, when_among_keys
from vetmark._code.solver.checks import among_fixed, if_filled
from vetmark._code.solver.containers import element_of, forced, is_old, note_read, one_item, spread_items, store
from vetmark._code.solver.fields import of_data, of_text
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, either, text_of
from vetmark._code.solver.knowledge import (
    ARGUMENT,
    HEADERS,
    NO_FACTS,
    TOOL_NAME,
    Origin,
    lacks,
    needs_setting,
)
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.settings import announce, is_settings, set_own_setting, setting
from vetmark._code.solver.values import (
    CHANGED,
    HOLE,
    IN_COLUMN,
    MANY,
    NONE,
    POSITIVE,
    UNCERTAIN,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Data,
    Either,
    External,
    Holder,
    Items,
    Lazy,
    Native,
    Record,
    Scope,
    Taint,
    Value,
    holds_argument,
    is_none,
    options_of,
    string_of,
    taints_of,
)
from vetmark._code.source_file import Site

_KEPT = "%lasting"
_MAX_METHODS = 200
_MAX_NAME = 160


def lookup(machine: Machine, name: str) -> Value:
    scope = machine.scope
    while True:
        value = scope.slots.get(name)
        if value is not None:
            return (
                _read(machine, scope, name, value) if type(value) is Lazy or scope.born < machine.entry_time else value
            )
        if scope.parent is None:
            break
        scope = scope.parent
    for included in scope.includes:
        if isinstance(included, Scope) and (value := _own(machine, included, name, 3)):
            return value
    if name in ("this", "super"):
        return UNKNOWN
    known = machine.library.about(name)
    if scope.includes and not (known.sinks or known.summary):
        for included in scope.includes:
            if isinstance(included, External):
                return library_value(machine, f"{included.name}.{name}", included)
    return library_value(machine, name, None)


def _read(machine: Machine, holder: Holder, name: str, value: Value) -> Value:
    kind = type(value)
    if kind is Lazy:
        return forced(machine, value)
    if kind is Closure or (holder.born >= machine.entry_time and _KEPT not in holder.slots):
        return value
    machine.state_read.add((holder, name))
    if isinstance(value, Items) or (isinstance(value, Record) and not value.of):
        note_read(machine, value)
    if machine.tracing:
        _note_kept(machine, value)
    if isinstance(value, Const):
        # State that set-up left empty or off may have been changed since, by another call or by the operator.
        if value.value is None:
            return Either([(value, NO_FACTS), (UNKNOWN, NO_FACTS)])
        if isinstance(value.value, bool):
            return Either([(value, NO_FACTS), (Const(not value.value), needs_setting(name))])
        if not isinstance(value.value, str) or not value.value:
            return Either([(value, NO_FACTS), (UNKNOWN, needs_setting(name))])
    return value


def _note_kept(machine: Machine, value: Value) -> None:
    """What is made on first use and kept is as old as the first call, which may not be this one."""
    for each in options_of(value):
        if type(each) is Record and each.of and each.born >= machine.entry_time:
            each.slots[_KEPT] = NONE
        elif type(each) is Items and not each.items and each.born >= machine.entry_time:
            each.exact = False


def library_value(machine: Machine, name: str, parent: External | None, site: Site | None = None) -> Value:
    if len(name) > _MAX_NAME:
        return machine.derived([parent]) if parent else UNKNOWN
    value = machine.library.about(name).value
    if value and value.given:
        if parent and parent.arguments:
            return parent.arguments[0]
    elif value and value.lifespan:
        return machine.lifespan or UNKNOWN
    elif value and value.headers and site and machine.heap.since:
        return machine.source(Origin(ARGUMENT, (HEADERS,)), site, "comes from the caller")
    elif value and not (value.settings or value.command_line or value.headers):
        return Const(value.constant)
    return External(name, parent, parent.taints if parent else ())


def get_member(machine: Machine, owner: Value, name: str, site: Site) -> Value:
    if isinstance(owner, Holder):
        found = find_member(machine, owner, name, site) or computed_member(machine, owner, name, site)
        return found or _missing(machine, owner, name)
    if isinstance(owner, External):
        if name in owner.keywords:
            return owner.keywords[name]
        if is_settings(machine, owner):
            return setting(machine, Const(name), NONE, site)
        if not owner.parent and name in machine.names.default_export:
            return owner
        if owner.taints and name in machine.names.host:
            return machine.derived([owner], view="host")
        if machine.member_observer and not machine.entry_time and (given := machine.member_observer(owner, name, site)):
            return given
        return library_value(machine, f"{owner.name}.{name}", owner, site)
    if isinstance(owner, Data):
        return of_data(machine.names, owner, name, site) if owner.taints else UNKNOWN
    if isinstance(owner, Either) and not (name in machine.names.count and if_filled(owner)):
        return over_options(machine, owner, lambda option: get_member(machine, option, name, site))
    if isinstance(owner, (Items, Either)):
        return length_of(machine, owner) if name in machine.names.count else UNKNOWN
    if isinstance(owner, Native) and owner.wraps:
        return get_member(machine, owner.wraps, name, site)
    if (text := string_of(owner)) is not None and (field := of_text(machine, text, name)):
        return field
    return owner if isinstance(owner, Const) and (name in machine.names.wrapped or owner.value is None) else UNKNOWN


def first_read_at(owner: Value, field: Value, site: Site) -> Value:
    """A schema takes the arguments apart before the handler runs. A trace starts better where the code reads one."""
    if not isinstance(owner, Record) or not isinstance(field, Data) or len(field.taints) != 1:
        return field
    taint = field.taints[0]
    if taint.step.site != owner.site or taint.step.previous:
        return field
    return Data((replace(taint, step=replace(taint.step, site=site)),), field.text, field.truthy)


def length_of(machine: Machine, items: Value) -> Value:
    if filled := if_filled(items):
        return Either([(Const(0), NO_FACTS), (POSITIVE, filled)])
    if not isinstance(items, Items):
        return UNKNOWN
    if items.items and items.exact:
        return POSITIVE if machine.entry_time else Const(len(items.items))
    if items.exact and not is_old(machine, items):
        return Const(0)
    return Either([(Const(0), items.if_empty), (POSITIVE, NO_FACTS)])


def find_member(machine: Machine, owner: Holder, name: str, site: Site) -> Value | None:
    """What the program itself defines under that name."""
    if isinstance(owner, Scope):
        return _own(machine, owner, name, 3) or _submodule(machine, owner, name)
    value = _own(machine, owner, name, 3)
    this: Value = owner.slots.get("%this", owner)
    if value is None:
        of = owner.of if isinstance(owner, Record) else owner if isinstance(owner, Class) else None
        value = next((each.slots[name] for each in of.lineage if name in each.slots), None) if of else None
        value = value and forced(machine, value)
        if type(value) is Const and not value.value and type(owner) is Record:
            # A class's default stands for what an earlier call may have set.
            value = _read(machine, owner, name, value)
        if value is None and (prototype := owner.slots.get("%prototype")) and isinstance(prototype, Record):
            value = prototype.slots.get(name)
        inherited = True
    else:
        inherited = isinstance(owner, Class)
    if isinstance(value, Closure):
        receiver = value.node.receiver
        if value.this is None and receiver != "none":
            if receiver == "class":
                value = value.bound(this.of if isinstance(this, Record) and this.of else this)
            elif receiver == "this" or (inherited and not isinstance(owner, Class)):
                value = value.bound(this)
        if value.node.getter:
            return machine.call(value, Invocation(site))
    return value


def find_hook(machine: Machine, owner: Holder, spellings: Spellings, site: Site) -> Value | None:
    for name in spellings:
        if found := find_member(machine, owner, name, site):
            return found
    return None


def is_hook(machine: Machine, name: str) -> bool:
    """A method that the language calls, and that the program would not pick by name."""
    return name.startswith(machine.names.hook_prefix) or name in machine.names.constructor


def computed_member(machine: Machine, owner: Holder, name: str, site: Site) -> Value | None:
    """What an object makes up for a name that it lacks."""
    if not isinstance(owner, (Record, Scope)) or name[:1] == "%" or name.startswith(machine.names.hook_prefix):
        return None
    compute = find_hook(machine, owner, machine.names.on_missing, site)
    if compute is None:
        return None
    found = machine.call(compute, Invocation(site, [Const(name)]))
    machine.live = True
    return found


def _own(machine: Machine, owner: Holder, name: str, depth: int) -> Value | None:
    value = owner.slots.get(name)
    if value is not None and not (isinstance(value, Lazy) and value.busy):
        return _read(machine, owner, name, value)
    if depth and isinstance(owner, (Record, Scope)):
        for included in owner.includes:
            if isinstance(included, Holder) and (value := _own(machine, included, name, depth - 1)):
                return value
    return None


def _submodule(machine: Machine, owner: Scope, name: str) -> Value | None:
    path = machine.program.front_ends[owner.file.language].submodule(owner.file.path, name)
    return machine.load(path, owner.file.language) if path else None


def _missing(machine: Machine, owner: Holder, name: str) -> Value:
    if isinstance(owner, (Closure, Class)):
        return _of_definition(machine, owner, name)
    if not isinstance(owner, Record):
        return UNKNOWN
    if is_old(machine, owner):
        machine.state_read.update(((owner, name), (owner, Record.ANY)))
    open_ended = [each for each in owner.includes if not isinstance(each, Holder)]
    found = [get_member(machine, each, name, owner.site) for each in open_ended]
    if unkeyed := owner.slots.get(Record.ANY):
        # A copy of the arguments, made key by key, still has them under their own names.
        taken = (t for t in taints_of(unkeyed, 0) if not t.origin.path and CHANGED in t.marks)
        copied = [replace(t, marks=t.marks - {CHANGED}) for t in taken]
        found.append(of_data(machine.names, Data(tuple(copied)), name, owner.site) if copied else unkeyed)
    if found:
        return any_of(found)
    if owner.of:
        if name in machine.names.own_fields:
            return owner
        if name in machine.names.own_class:
            return owner.of
        base = owner.slots.get("%base")
        return get_member(machine, base, name, owner.site) if base else UNKNOWN
    return Either([(NONE, NO_FACTS), (UNKNOWN, NO_FACTS)]) if is_old(machine, owner) else NONE


def _of_definition(machine: Machine, owner: Closure | Class, name: str) -> Value:
    if name in machine.names.own_name:
        return Const(owner.node.name)
    if name in machine.names.own_doc:
        return Const(owner.node.doc if isinstance(owner, Class) else owner.node.body.doc)
    if name in machine.names.prototype:
        if isinstance(owner, Class):
            return owner
        owner.slots[name] = Record(owner.born, owner.site)
        return owner.slots[name]
    return UNKNOWN


def get_item(machine: Machine, owner: Value, key: Value, site: Site) -> Value:
    if is_settings(machine, owner):
        return setting(machine, key, NONE, site)
    if isinstance(owner, External):
        text = string_of(key)
        if text and not machine.type_is(owner, "generic"):
            return get_member(machine, owner, text, site)
        return External(owner.name + "[]", owner, owner.taints, [key], site=site) if len(owner.name) < 100 else UNKNOWN
    if isinstance(owner, Class) and not taints_of(key) and not string_of(key):
        return owner
    # Of an object's methods, the one that is named is not lost among those that may be.
    spelled = any if isinstance(owner, Record) and owner.of else all
    if isinstance(key, Either) and spelled(isinstance(option, Const) for option in options_of(key)):
        return over_options(machine, key, lambda option: get_item(machine, owner, option, site))
    index = key.value if isinstance(key, Const) and isinstance(key.value, int) else None
    if isinstance(owner, Record) and owner.of and (getter := find_hook(machine, owner, machine.names.on_item, site)):
        return machine.call(getter, Invocation(site, [key]))
    if isinstance(owner, Holder):
        slot = str(key.value) if isinstance(key, Const) else Record.ANY
        if slot not in owner.slots and (factory := owner.slots.get(Record.FACTORY)):
            store(machine, owner, key, machine.call(factory, Invocation(site)))
        if isinstance(key, Const):
            return get_member(machine, owner, str(key.value), site)
        return _any_field(machine, owner, key, site)
    if isinstance(owner, Items):
        if index is not None and owner.exact and owner.items:
            return owner.items[index] if -len(owner.items) <= index < len(owner.items) else NONE
        items = spread_items(machine, owner)[0]
        if index == 0 and items and isinstance(items[0], Const):
            return items[0]
        return any_of(_positioned(item, index, site) for item in (items[:1] if index == 0 else items))
    if isinstance(owner, Data):
        if (text := string_of(key)) is not None:
            return get_member(machine, owner, text, site)
        if index is not None and any(f"{IN_COLUMN}{index}" in taint.marks for taint in owner.taints):
            return one_item(of_data(machine.names, owner, str(index), site))
        if not owner.taints and holds_argument(key):
            return answer_to(machine, [key])
        if index and owner.truthy and all(taint.view.startswith("part.") for taint in owner.taints):
            # A test of one group of a match says nothing of another.
            return Data(tuple(replace(taint, view=f"{taint.view[:40]}.{index}") for taint in owner.taints))
        return machine.derived([owner], view="first") if index == 0 else one_item(element_of(machine, owner))
    if (text := string_of(owner)) and index is not None and -len(text) <= index < len(text):
        return Const(text[index])
    return owner if is_none(owner) else UNKNOWN


def _positioned(item: Value, index: int | None, site: Site) -> Value:
    """One word of what was split says nothing of the others."""
    if not isinstance(item, Data) or index is None:
        return item
    view = "first" if index == 0 else f"part.{index}"
    if index == -1 and all(lacks(".") <= taint.known.holds for taint in item.taints):
        view = "ending"

    def narrowed(taint: Taint) -> Taint:
        if MANY in taint.marks and taint.view.startswith("part."):
            return replace(taint, view=view if view == "ending" else f"{taint.view[:40]}.{index}")
        return replace(taint, view=view) if taint.view == "piece" else taint

    return one_item(Data(tuple(map(narrowed, item.taints)), item.text))


def is_tool_name(value: Value) -> bool:
    """Not what a library made of it, such as the reply to a request that names the tool."""
    return any(each.origin.kind == TOOL_NAME and UNCERTAIN not in each.marks for each in taints_of(value, 0))


def _any_field(machine: Machine, owner: Holder, key: Value, site: Site) -> Value:
    names = [name for name in owner.slots if not name.startswith("%")]
    note_read(machine, owner)
    if is_tool_name(key):
        if isinstance(owner, Record) and not owner.of:
            machine.names_tested.update(dict.fromkeys(names))
            return owner.slots.get(Record.ANY, NONE)
        # `getattr(self, "handle_" + name)`
        prefix = next(taint.before for taint in taints_of(key, 0))
        of = owner.of if isinstance(owner, Record) else None
        names += [name for each in (of.lineage if of else ()) for name in each.slots]
        machine.names_tested.update(
            {name.removeprefix(prefix): None for name in names if prefix and name.startswith(prefix)}
        )
        return UNKNOWN
    if isinstance(owner, Scope) or (isinstance(owner, Record) and owner.of):
        prefix = text_of(key).partition(HOLE)[0]
        is_chosen = bool(taints_of(key, 0)) if isinstance(owner, Record) else holds_argument(key)
        return _any_method(machine, owner, prefix, site) if is_chosen or (prefix and machine.entry_time) else UNKNOWN
    found = [forced(machine, value) for name, value in list(owner.slots.items()) if name in names or name == Record.ANY]
    if isinstance(owner, Record):
        found += [machine.derived([each]) for each in owner.includes]
    if any(taint.origin.kind == ARGUMENT for taint in taints_of(key, 0)) and names and Record.ANY not in owner.slots:
        return either([*((value, among_fixed(key)) for value in found), (NONE, NO_FACTS)])
    if is_old(machine, owner) and (stored := when_among_keys(owner, key, site)):
        return either([*((value, stored) for value in (*found, UNKNOWN)), (NONE, NO_FACTS)])
    return any_of([*found, UNKNOWN if machine.entry_time else NONE])


def _any_method(machine: Machine, owner: Holder, prefix: str, site: Site) -> Value:
    """`getattr(self, "do_" + action)`, or the same of a module."""
    holders = owner.of.lineage if isinstance(owner, Record) and owner.of else [owner]
    names = [name for each in holders for name in each.slots if name.startswith(prefix)]
    chosen = [name for name in dict.fromkeys(names) if not is_hook(machine, name)]
    machine.cut_short |= len(chosen) > _MAX_METHODS
    found = (find_member(machine, owner, name, site) for name in chosen[:_MAX_METHODS])
    return any_of([*(each for each in found if isinstance(each, Closure)), UNKNOWN])


def set_member(machine: Machine, owner: Value, name: str, value: Value, site: Site) -> None:
    for option in options_of(owner):
        if isinstance(option, Record) and option.of and (setter := find_member(machine, option, SETTER + name, site)):
            machine.call(setter, Invocation(site, [value]))
        elif isinstance(option, Holder):
            machine.heap.write(option, name, value)
        elif isinstance(option, External):
            if is_settings(machine, option):
                set_own_setting(machine, name, value)
            elif option.site:
                option.keywords[name] = value
            announce(machine, Invocation(site, [value], receiver=option, name=f"{option.name}.{name}="))
