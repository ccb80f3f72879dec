"""What each node of the IR does."""

from collections.abc import Callable
from typing import Any

from vetmark._code import ir
from vetmark._code.solver import control
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.calls import call, call_method
from vetmark._code.solver.checks import negated
from vetmark._code.solver.comparisons import compare
from vetmark._code.solver.containers import element_of, spread_items, store
from vetmark._code.solver.formatting import ending_marks, percent_formatted
from vetmark._code.solver.heap import MAX_ITEMS
from vetmark._code.solver.instances import define_class, stand_in, typed
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import concatenated, informed
from vetmark._code.solver.knowledge import ARGUMENT, MACHINE, Origin
from vetmark._code.solver.literals import printed
from vetmark._code.solver.loops import loop, owner_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import (
    find_hook,
    first_read_at,
    get_item,
    get_member,
    library_value,
    lookup,
    set_member,
)
from vetmark._code.solver.paths import joined_path
from vetmark._code.solver.settings import announce, is_settings, set_own_setting
from vetmark._code.solver.spreading import spread_record
from vetmark._code.solver.values import (
    CHANGED,
    HOLE,
    UNKNOWN,
    Closure,
    Const,
    Data,
    Either,
    External,
    Holder,
    Items,
    Lazy,
    Pattern,
    Record,
    Value,
    holds_argument,
    options_of,
    string_of,
    taints_of,
)
from vetmark._code.solver.widening import note_change


def _concat(machine: Machine, node: ir.Concat) -> Value:
    parts = [machine.evaluate(part) for part in node.parts]
    text = concatenated(parts if machine.entry_time else [printed(machine, part, machine.site(node)) for part in parts])
    if isinstance(text, Const) or (isinstance(text, Data) and not text.taints):
        return text
    return machine.noted(text, machine.site(node), "joined into text", *ending_marks(text))


def _list(machine: Machine, node: ir.ListOf) -> Value:
    made = Items(machine.heap.clock, [])
    for item in node.items:
        value = machine.evaluate(item)
        if type(item) is ir.Spread:
            items, exact = spread_items(machine, value)
            made.exact = made.exact and exact and len(made.items) + len(items) <= MAX_ITEMS
            made.items += items[: max(0, MAX_ITEMS - len(made.items))]
            machine.steps += len(items) // 20
        else:
            made.items.append(value)
    return made


def _record(machine: Machine, node: ir.RecordOf) -> Value:
    record = Record(machine.heap.clock, machine.site(node))
    for key, entry in node.entries:
        value = machine.evaluate(entry)
        if key is None:
            spread_record(machine, record, value)
        elif isinstance(key, ir.Constant):
            record.slots[str(key.value)] = value
        else:
            store(machine, record, machine.evaluate(key), value)
    if len(record.slots) > 1 and not machine.entry_time:
        for observer in machine.record_observers:
            observer(record)
    return stand_in(machine, record)


def _call(machine: Machine, node: ir.Call) -> Value:
    callee = node.callee
    method = callee if type(callee) is ir.Member else None
    target = machine.evaluate(method.owner if method else callee)
    if method and type(target) is External and _is_logger(machine, target, method.name):
        control.run_calls_in(machine, [*node.arguments, *(value for _, value in node.keywords)])
        return UNKNOWN
    arguments: list[Value] = []
    invocation = Invocation(machine.site(node), arguments, constructs=node.constructs)
    for argument in node.arguments:
        value = machine.evaluate(argument)
        if type(argument) is ir.Spread:
            items, exact = spread_items(machine, value)
            arguments += items
            if not exact:
                invocation.more_arguments = element_of(machine, value)
        else:
            arguments.append(value)
    for name, keyword in node.keywords:
        value = machine.evaluate(keyword)
        if name is None:
            spread = Record(machine.heap.clock, invocation.site)
            spread_record(machine, spread, value)
            unkeyed = spread.slots.pop(Record.ANY, None)
            invocation.keywords.update(spread.slots)
            invocation.more_keywords = [*invocation.more_keywords, *spread.includes, *([unkeyed] if unkeyed else [])]
        else:
            invocation.keywords[name] = value
    if not machine.live:
        return UNKNOWN
    facts = machine.facts
    result = call_method(machine, target, method.name, invocation) if method else call(machine, target, invocation)
    if node.unawaited and machine.entry_time and _is_async(target, method):
        machine.facts, machine.live = facts, True
        return Data(truthy=True)
    return result


def _is_async(target: Value, method: ir.Member | None) -> bool:
    if method and isinstance(target, Holder):
        holders = (target, *(target.of.lineage if isinstance(target, Record) and target.of else ()))
        target = next((each.slots[method.name] for each in holders if method.name in each.slots), UNKNOWN)
    return isinstance(target, Closure) and target.node.is_async


def _is_logger(machine: Machine, library: External, level: str) -> bool:
    """Log lines are a large share of real code."""
    is_named_so = level in machine.names.log_level and any(each in library.name for each in machine.names.logger)
    return is_named_so and not machine.library.about(f"{library.name}.{level}").sinks


def _binary(machine: Machine, node: ir.Binary) -> Value:
    left, right, site = machine.evaluate(node.left), machine.evaluate(node.right), machine.site(node)
    operator = node.operator
    if operator in ("==", "<", "<=", "in"):
        return compare(machine, operator, left, right, site)
    if type(left) is Record and left.of:
        names = machine.names
        hooks = {"+": names.on_plus, "/": names.on_slash, "|": names.on_bar}.get(operator, ())
        if hook := find_hook(machine, left, hooks, site):
            return call(machine, hook, Invocation(site, [right]))
    if not machine.entry_time and operator != "|" and all(map(_is_arithmetic, (*options_of(left), *options_of(right)))):
        return machine.source(Origin(MACHINE), site, "")
    if operator == "+":
        if any(isinstance(option, Items) for side in (left, right) for option in options_of(side)):
            (first, exact), (second, also_exact) = spread_items(machine, left), spread_items(machine, right)
            return Items(machine.heap.clock, [*first, *second][:MAX_ITEMS], exact and also_exact)
        if any(isinstance(side, Const) and isinstance(side.value, (int, float)) for side in (left, right)):
            return (
                concatenated([left, right]) if string_of(left) or string_of(right) else machine.derived([left, right])
            )
        text = concatenated([left, right])
        return machine.noted(text, site, "joined into text", *ending_marks(text))
    if operator == "/" and machine.library.about("%divide").summary and not _is_number(left) and not _is_number(right):
        return joined_path(machine, [left, right], site, resets=True)
    if operator == "%" and isinstance(left, (Const, Data)) and not _is_number(left) and not _is_number(right):
        return percent_formatted(machine, left, right, site)
    if operator == "|" and isinstance(left, Record) and not left.of:
        merged = Record(machine.heap.clock, site)
        spread_record(machine, merged, left)
        spread_record(machine, merged, right)
        return merged
    if operator == "|" and not taints_of(left) and not taints_of(right):
        return External("%union()", None, (), [left, right], site=site)
    addresses = [taint for side in (left, right) for taint in taints_of(side) if taint.view == "address"]
    if addresses:
        return Data(tuple(addresses))
    return machine.derived([left, right]) if operator == "|" and not _is_number(right) else UNKNOWN


def _is_arithmetic(value: Value) -> bool:
    if isinstance(value, Data) and value.taints and value.text == HOLE:
        return all(taint.origin.kind == MACHINE and CHANGED not in taint.marks for taint in value.taints)
    return _is_number(value)


def _is_number(value: Value) -> bool:
    return isinstance(value, Const) and isinstance(value.value, (int, float))


def _assign(machine: Machine, node: ir.Assign) -> Value:
    value = machine.evaluate(node.value)
    if not machine.live:
        return value
    if node.annotation:
        value = typed(machine, value, node.annotation, machine.scope)
    target = node.target
    if isinstance(target, ir.Name):
        scope = machine.scope
        if node.binding == "function":
            while scope.kind == "block" and scope.parent:
                scope = scope.parent
        elif node.binding == "outer":
            while target.name not in scope.slots and scope.parent:
                scope = scope.parent
        machine.heap.write(scope, target.name, value)
    elif isinstance(target, ir.Member):
        owner = machine.evaluate(target.owner)
        set_member(machine, owner, target.name, value, machine.site(node))
        note_change(machine, owner, [value])
        # A library that is a function gets its members one at a time.
        library = stand_in(machine, owner) if isinstance(owner, Closure) else owner
        if library is not owner and isinstance(target.owner, ir.Name):
            machine.heap.write(machine.scope, target.owner.name, library)
        elif isinstance(target.owner, ir.Name) and machine.entry_time and holds_argument(value):
            _change_text(machine, target.owner.name, owner, Invocation(machine.site(node), [value]), f"{target.name}=")
    elif isinstance(target, ir.Index):
        owner, key = machine.evaluate(target.owner), machine.evaluate(target.key)
        for option in options_of(owner):
            if is_settings(machine, option):
                set_own_setting(machine, string_of(key), value)
            if isinstance(option, External):
                announce(machine, Invocation(machine.site(node), [key, value], {}, option, f"{option.name}[]="))
            elif isinstance(option, Record) and option.of:
                for hook in filter(option.of.slots.__contains__, machine.names.on_item_set):
                    call_method(machine, option, hook, Invocation(machine.site(node), [key, value]))
            store(machine, option, key, value)
            note_change(machine, option, [value])
    return value


def _change_text(machine: Machine, variable: str, old: Value, assignment: Invocation, setter: str) -> None:
    """A URL is kept as text, so setting a part of it gives the variable a new one."""
    is_text = all(isinstance(each, (Const, Data)) for each in options_of(old))
    if is_text and machine.library.about(f"value.{setter}").summary and (scope := owner_of(machine.scope, variable)):
        machine.heap.write(scope, variable, call_method(machine, old, setter, assignment))


def _function(machine: Machine, node: ir.Function) -> Value:
    scope = machine.scope
    closure = Closure(machine.heap.clock, node, scope.parent if scope.kind == "class" and scope.parent else scope)
    if scope.kind == "class":
        closure.owner = machine.defining
    if not machine.entry_time:
        machine.closures[id(node)] = closure
    return closure


def _import(machine: Machine, node: ir.Import) -> Value:
    file = machine.scope.file
    front_end = machine.program.front_ends[file.language]
    key = file.path, node.specifier
    if key not in machine.imports:
        path = front_end.resolve(node.specifier, file.path)
        # To the server such a dependency stays a library, and its code keeps a budget of its own.
        is_library = path and machine.is_followed_only(path) and not machine.is_followed_only(file.path)
        machine.imports[key] = None if is_library else path
    if path := machine.imports[key]:
        return machine.load(path, file.language)
    return library_value(machine, front_end.library_name(node.specifier), None)


def _as_read(machine: Machine, value: Value) -> Value:
    if machine.entry_time and type(value) is not External and _has_argument(value):
        return informed(value, machine.facts)
    return value


def _has_argument(value: Value) -> bool:
    if type(value) is Data or type(value) is External:
        for taint in value.taints:
            if taint.origin.kind == ARGUMENT:
                return True
    elif type(value) is Either:
        for option, _ in value.options:
            if type(option) is not Const and _has_argument(option):
                return True
    return False


def _name(machine: Machine, node: ir.Name) -> Value:
    value = lookup(machine, node.name)
    return _as_read(machine, value) if type(value) is Either or (type(value) is Data and value.taints) else value


def _member(machine: Machine, node: ir.Member) -> Value:
    owner = machine.evaluate(node.owner)
    if owner is UNKNOWN:
        return UNKNOWN
    site = machine.site(node)
    return _as_read(machine, first_read_at(owner, get_member(machine, owner, node.name, site), site))


def _index(machine: Machine, node: ir.Index) -> Value:
    owner, key, site = machine.evaluate(node.owner), machine.evaluate(node.key), machine.site(node)
    if owner is UNKNOWN and type(key) is Const:
        return UNKNOWN
    item = over_options(machine, owner, lambda option: get_item(machine, option, key, site))
    return _as_read(machine, first_read_at(owner, item, site))


def _unknown(machine: Machine, node: ir.Unknown) -> Value:
    operands = [machine.evaluate(operand) for operand in node.operands]
    machine.live = True
    return machine.derived(operands)


EVALUATORS: dict[type, Callable[[Machine, Any], Value]] = {
    ir.Constant: lambda machine, node: Const(node.value),
    ir.Regex: lambda machine, node: Pattern(node.source, node.flags),
    ir.Name: _name,
    ir.Concat: _concat,
    ir.Member: _member,
    ir.Index: _index,
    ir.Spread: lambda machine, node: machine.evaluate(node.value),
    ir.ListOf: _list,
    ir.RecordOf: _record,
    ir.Call: _call,
    ir.Binary: _binary,
    ir.Not: lambda machine, node: negated(machine, machine.evaluate(node.operand), machine.site(node)),
    ir.Assign: _assign,
    ir.Series: lambda machine, node: machine.run(node.steps),
    ir.Deferred: lambda machine, node: Lazy(node.value, machine.scope),
    ir.Import: _import,
    ir.Unknown: _unknown,
    ir.Function: _function,
    ir.ClassOf: define_class,
    ir.Logical: control.logical,
    ir.Choice: control.choice,
    ir.Block: control.block,
    ir.If: control.branch,
    ir.Loop: loop,
    ir.Try: control.attempt,
    ir.Return: control.give_back,
    ir.Yield: control.give,
    ir.Throw: control.throw,
    ir.Jump: control.jump,
}
