"""Calls: into the program's own functions, to libraries, and to methods of plain values."""

from collections.abc import Hashable
from functools import partial

from msgspec.structs import replace

from vetmark._code import ir
from vetmark._code.solver.branching import Fork, land, separate
from vetmark._code.solver.checks import when_absent
from vetmark._code.solver.fixed_point import placements
from vetmark._code.solver.instances import construct, typed
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, either, informed
from vetmark._code.solver.knowledge import NO_FACTS, SETTINGS, both, meet
from vetmark._code.solver.machine import STATEMENT_STEPS, Activation, Frame, Machine
from vetmark._code.solver.members import computed_member, find_hook, find_member, get_member
from vetmark._code.solver.modelled import call_library, call_unknown, call_value_method
from vetmark._code.solver.repeats import unless_repeated
from vetmark._code.solver.settings import is_settings
from vetmark._code.solver.summaries import summarised
from vetmark._code.solver.values import (
    NONE,
    UNCERTAIN,
    UNKNOWN,
    Caller,
    Class,
    Closure,
    Const,
    Data,
    Either,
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

MAX_CALL_DEPTH = 64
_MAX_MODES = 6
_MAX_DESCENT = 8
_KEPT_FOR_THE_CALLER = 16
"""A call may not spend this part of the steps that are left, so a costly prelude cannot hide what follows it."""


def call(machine: Machine, callee: Value, invocation: Invocation) -> Value:
    if isinstance(callee, Closure):
        return _enter(machine, callee, invocation)
    if isinstance(callee, External):
        return call_library(machine, callee, invocation)
    if isinstance(callee, Class):
        return construct(machine, callee, invocation)
    if isinstance(callee, Native):
        return callee.run(invocation)
    if isinstance(callee, Either):
        return _each_option(machine, callee, invocation, None)
    if isinstance(callee, Record):
        if method := find_hook(machine, callee, machine.names.on_call, invocation.site):
            return call(machine, method, invocation)
        for name in machine.names.default_export:
            if isinstance(default := callee.slots.get(name), Closure | Class):
                return call(machine, default, invocation)
    return call_unknown(machine, invocation)


def _each_option(machine: Machine, value: Either, invocation: Invocation, method: str | None) -> Value:
    def apply(option: Value) -> Value:
        own = replace(invocation)
        return call(machine, option, own) if method is None else call_method(machine, option, method, own)

    options = [each for each in separate(value) if not is_none(each[0])]
    if any(isinstance(option, (Holder, External, Native)) for option, _ in options):
        options = [each for each in options if each[0] is not UNKNOWN and not isinstance(each[0], Const)]
    if not options:
        return UNKNOWN
    start, fork = machine.facts, Fork(machine)
    for option, facts in options:
        fork.arm(both(start, facts), partial(apply, option))
    result = fork.join()
    if machine.live and SETTINGS in machine.facts and SETTINGS not in start:
        machine.facts = {key: known for key, known in machine.facts.items() if key != SETTINGS}
    # What is made of a setting only if it is there is absent when the setting is.
    absent = [each for each in value.options if is_none(each[0])]
    if absent and all(SETTINGS in facts for _, facts in options):
        return either([*absent, (result, meet([facts for _, facts in options]))])
    return result


def call_method(machine: Machine, owner: Value, name: str, invocation: Invocation) -> Value:
    if isinstance(owner, Either):
        return _each_option(machine, owner, invocation, name)
    invocation.receiver = owner
    if isinstance(owner, External):
        if name in owner.keywords and isinstance(owner.keywords[name], Closure):
            return call(machine, owner.keywords[name], invocation)
        if not owner.parent and name in machine.names.default_export:
            return call_library(machine, owner, invocation)
        return call_library(machine, External(f"{owner.name}.{name}", owner, owner.taints), invocation)
    if isinstance(owner, Holder):
        site = invocation.site
        member = find_member(machine, owner, name, site) or computed_member(machine, owner, name, site)
        if member is not None and not all(isinstance(each, (Const, Data)) for each in options_of(member)):
            return call(machine, member, invocation)
        base = owner.slots.get("%base")
        model = machine.type_model(owner.of.library_base()) if isinstance(owner, Record) and owner.of else None
        for mark in model.marks if model else ():
            if mark.startswith(leads_to := f"{name}-calls-"):
                return call_method(machine, owner, mark.removeprefix(leads_to), invocation)
        if base and (member is None or isinstance(base, External)) and not machine.type_is(base, "data-model"):
            if name in machine.names.constructor and isinstance(base, External) and base.parent:
                made = call(machine, base.parent, invocation)
                if isinstance(this := owner.slots.get("%this"), Record):
                    machine.heap.write(this, "%base", made)
                return NONE
            return call_method(machine, base, name, invocation)
        if isinstance(owner, (Record, Scope)):
            for included in owner.includes:
                if isinstance(included, External) and not is_settings(machine, included):
                    return call_method(machine, included, name, invocation)
    return call_value_method(machine, name, invocation)


def _enter(machine: Machine, closure: Closure, invocation: Invocation) -> Value:
    depth = machine.caller.depth + 1 if machine.caller else 1
    given: list[tuple[Hashable, Value]] = [*enumerate(invocation.arguments), *invocation.keywords.items()]
    given += [(None, each) for each in (*invocation.more_keywords, invocation.more_arguments) if each]
    activation = Activation(depth, [*given, ("%this", closure.this)] if closure.this else given)
    around = machine.active.setdefault((id(closure.node), closure.scope), [])
    if around and not _goes_further(machine, activation, around):
        machine.table.rest_on(around[0].depth)
        return machine.derived([value for _, value in given])
    if machine.spent or depth > MAX_CALL_DEPTH:
        machine.cut_short = True
        return machine.derived([value for _, value in given], UNCERTAIN)

    if machine.passes_over and (passed := machine.passes_over(closure, [value for _, value in given])):
        return passed

    caller = Caller(invocation.site, closure.node.name, machine.caller, depth)
    around.append(activation)
    follow = partial(_follow, machine, closure, caller)
    kept = (machine.limit - machine.steps) // _KEPT_FOR_THE_CALLER
    machine.limit -= kept
    if not machine.entry_time:
        result = unless_repeated(machine, closure, invocation, partial(follow, invocation))
    elif machine.heap.since:
        result = summarised(machine, closure, invocation, caller, follow)
    else:
        result = follow(invocation)
    machine.limit += kept
    around.pop()
    return result


def _goes_further(machine: Machine, call: Activation, around: list[Activation]) -> bool:
    """Whether a recursive call may do what the calls around it do not."""
    if not machine.entry_time:
        return len(around) < 2 or _descends(machine, call, around)
    outer = around[-1]
    if outer.placements is None:
        outer.placements = placements(outer.given, certain=True)
    new = placements(call.given, certain=True)
    if new and len(around) < _MAX_MODES:
        # A word or a flag may choose another thing to do with the same argument.
        new |= {(place, value.value) for place, value in call.given if isinstance(value, Const)}
    call.placements = outer.placements | new
    if len(around) > 1:
        return not new <= outer.placements
    # A function that calls itself with another name or another function may do quite another thing.
    earlier = dict(outer.given)
    changed = (value for place, value in call.given if value is not earlier.get(place))
    return bool(new) or any(is_callable(each) or " " not in (string_of(each) or " ") for each in changed)


def _descends(machine: Machine, call: Activation, around: list[Activation]) -> bool:
    """Whether set-up goes on into a part of what it was first given, as a converter of schemas does."""
    if len(around) >= _MAX_DESCENT or machine.limit - machine.steps < STATEMENT_STEPS // 2 or not call.given:
        return False
    part, (whole, *between) = call.given[0][1], (each.given[0][1] if each.given else NONE for each in around)
    if isinstance(part, External) and isinstance(whole, External):
        return bool(part.site) and part.serial < whole.serial and part not in between
    return isinstance(part, Record) and isinstance(whole, Record) and part.born <= whole.born and part not in between


def _follow(machine: Machine, closure: Closure, caller: Caller, invocation: Invocation) -> Value:
    node = closure.node
    machine.entered.add(id(node))
    machine.heap.clock += 1
    scope = Scope(machine.heap.clock, closure.scope, "function", closure.file)
    saved = machine.scope, machine.frame, machine.caller
    frame, exits = Frame(), len(machine.exits)
    machine.scope, machine.frame, machine.caller = scope, frame, caller
    this = _bind(machine, closure, invocation)
    machine.run(node.body.statements)

    if machine.live:
        frame.returns.append((NONE, machine.facts))
    if frame.returns:
        land(machine, exits, ("return", "break", "continue"), scope)
        machine.facts, machine.live = meet([facts for _, facts in frame.returns]), True
    elif frame.yields or not machine.entry_time:
        # Set-up that seems always to throw lacks a setting, which a working server has.
        machine.live = True
    del machine.exits[exits:]
    generates = frame.yields and "%awaits" not in closure.slots
    result = Items(machine.heap.clock, frame.yields, False) if generates else either(frame.returns)
    if node.body.returns:
        result = typed(machine, result, node.body.returns, closure.scope)
    machine.scope, machine.frame, machine.caller = saved
    if invocation.constructs and this and not isinstance(result, (Holder, External)):
        return this
    return result


def _bind(machine: Machine, closure: Closure, invocation: Invocation) -> Value | None:
    """Sets the parameters in the new scope, and returns the object that the function runs on."""
    slots, node, this = machine.scope.slots, closure.node, closure.this
    arguments, keywords = list(invocation.arguments), dict(invocation.keywords)
    if node.receiver == "this":
        if invocation.constructs and not closure.owner:
            this = Record(machine.heap.clock, invocation.site)
            shared = (get_member(machine, closure, name, invocation.site) for name in machine.names.prototype)
            this.slots["%prototype"] = any_of(shared)
        slots["this"] = this or UNKNOWN
        slots["arguments"] = Items(machine.heap.clock, list(arguments))
    elif this and node.receiver != "none":
        arguments.insert(0, this)
    if closure.owner and (on := this or next(iter(arguments), None)):
        slots["super"] = _parent_view(machine, closure.owner, on, invocation)

    for position, parameter in enumerate(node.body.parameters):
        value: Value | None
        if parameter.kind == "rest":
            value = Items(machine.heap.clock, arguments[position:], invocation.more_arguments is None)
        elif parameter.kind == "keywords":
            value = rest = Record(machine.heap.clock, invocation.site)
            rest.slots, rest.includes = keywords, invocation.more_keywords
        elif parameter.kind == "plain" and position < len(arguments):
            value = arguments[position]
            if parameter.default and node.receiver != "first" and any(map(is_none, options_of(value))):
                present = [
                    each for each in (value.options if isinstance(value, Either) else ()) if not is_none(each[0])
                ]
                value = either([*present, (machine.evaluate(parameter.default), NO_FACTS)])
        else:
            value = keywords.pop(parameter.name, None) or _unpassed(machine, parameter, invocation)
            # A library's decorator, as of a command line, supplies what the call leaves out.
            value = UNKNOWN if value is NONE and not parameter.default and "%decorator" in closure.slots else value
        if parameter.annotation:
            value = typed(machine, value, parameter.annotation, closure.scope)
        slots[parameter.name] = value
    return this


def _unpassed(machine: Machine, parameter: ir.Parameter, invocation: Invocation) -> Value:
    found = [get_member(machine, each, parameter.name, invocation.site) for each in invocation.more_keywords]
    if invocation.more_arguments and parameter.kind == "plain":
        found.append(invocation.more_arguments)
    paths = [(each, NO_FACTS) for each in found]
    if parameter.default:
        paths.append((machine.evaluate(parameter.default), when_absent(any_of(found), parameter.name)))
    return informed(either(paths), machine.facts) if paths else NONE


def _parent_view(machine: Machine, owner: Class, this: Value, invocation: Invocation) -> Value:
    """What `super` gives: the object, with the methods of its class's parent."""
    lineage = this.of.lineage if isinstance(this, Record) and this.of and owner in this.of.lineage else [owner]
    # A mixin has no parent of its own, and hands on to the class that follows it.
    parents = (*owner.bases, *lineage[lineage.index(owner) + 1 :])
    view = Record(machine.heap.clock, invocation.site, next((b for b in parents if isinstance(b, Class)), None))
    view.slots["%this"] = this
    if isinstance(this, Record) and (base := this.slots.get("%base")):
        view.slots["%base"] = base
    return view
