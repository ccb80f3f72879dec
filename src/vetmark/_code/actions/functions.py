"""Actions on functions and promises."""

from msgspec.structs import replace

from vetmark._code.solver.branching import Fork
from vetmark._code.solver.checks import MAYBE
from vetmark._code.solver.containers import element_of, spread_items
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import either
from vetmark._code.solver.knowledge import Facts, meet
from vetmark._code.solver.members import find_member, get_item, get_member
from vetmark._code.solver.spreading import spread_record
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    NONE,
    UNKNOWN,
    Closure,
    Const,
    Items,
    Native,
    Record,
    Scope,
    Value,
    holds_argument,
    is_callable,
    is_none,
    string_of,
)


def _with_this(function: Value, this: Value) -> Value:
    return function.bound(this) if isinstance(function, Closure) and function.node.receiver == "this" else function


@action("call")
def _call(use: Use) -> Value:
    """Calls the first operand with the rest. `value = "this"` takes the second as its object."""
    function, arguments = use[0], use.operands[1:]
    if use.summary.value == "this":
        function, arguments = _with_this(function, use[1]), use.operands[2:]
    return use.machine.call(function, replace(use.invocation, arguments=arguments, constructs=False))


@action("apply")
def _apply(use: Use) -> Value:
    """The operands are the function, its object and a list of arguments."""
    arguments, exact = ([], True) if is_none(use[2]) else spread_items(use.machine, use[2])
    more = None if exact else element_of(use.machine, use[2])
    return use.machine.call(_with_this(use[0], use[1]), Invocation(use.site, arguments, more_arguments=more))


@action("partial")
def _partial(use: Use) -> Value:
    """Fixes the first arguments. `value = "this"` takes the second operand as the object."""
    function, fixed, keywords = use[0], use.operands[1:], use.invocation.keywords
    if use.summary.value == "this":
        function, fixed = _with_this(function, use[1]), use.operands[2:]
    if not fixed and not keywords:
        return function

    def run(invocation: Invocation) -> Value:
        arguments = [*fixed, *invocation.arguments]
        return use.machine.call(
            function, replace(invocation, arguments=arguments, keywords=keywords | invocation.keywords)
        )

    return Native(run, function)


@action("wraps")
def _wraps(use: Use) -> Value:
    """`functools.wraps`: the wrapper shows the name, documentation and signature of what it wraps."""
    wrapped = use[0]

    def run(invocation: Invocation) -> Value:
        wrapper = invocation.arguments[0] if invocation.arguments else UNKNOWN
        if isinstance(wrapper, Closure):
            wrapper.slots.update(wrapped.slots if isinstance(wrapped, Closure) else {})
            wrapper.slots["%wraps"] = wrapped
            for name in ("__name__", "__doc__"):
                wrapper.slots[name] = get_member(use.machine, wrapped, name, use.site)
        return wrapper

    return Native(run)


@action("is-async", pure=True)
def _is_async(use: Use) -> Value:
    return Const(use[0].node.is_async) if isinstance(use[0], Closure) else MAYBE


@action("promise")
def _promise(use: Use) -> Value:
    machine = use.machine
    settled: list[tuple[Value, Facts]] = []

    def resolve(invocation: Invocation) -> Value:
        settled.append((invocation.arguments[0] if invocation.arguments else NONE, machine.facts))
        return NONE

    start = machine.facts
    use.call(use[0], Native(resolve), Native(lambda _: NONE))
    machine.facts, machine.live = meet([facts for _, facts in settled]) if settled else start, True
    return either(settled)


@action("then")
def _then(use: Use) -> Value:
    return use.call(use[1], use[0]) if is_callable(use[1]) else use[0]


@action("coroutine")
def _coroutine(use: Use) -> Value:
    """A compiler's `async`: the operands are the object, the arguments and a generator whose `yield` is `await`."""
    function = _with_this(use[2], use[0])
    if isinstance(function, Closure):
        function.slots["%awaits"] = NONE
    return use.machine.call(function, Invocation(use.site, use[1].items if isinstance(use[1], Items) else ()))


@action("enter", pure=True)
def _enter(use: Use) -> Value:
    """What `with` binds."""
    if isinstance(use[0], Items):
        return element_of(use.machine, use[0])
    return use.call(method) if (method := _of_a_manager(use, "enter")) else use[0]


@action("leave", pure=True)
def _leave(use: Use) -> Value:
    """Runs what ends a `with` for its sinks alone, and undoes what it changes."""
    machine = use.machine
    if machine.entry_time and holds_argument(use[0]) and (method := _of_a_manager(use, "exit")):
        start, fork = machine.facts, Fork(machine)
        fork.arm(start, lambda: use.call(method, UNKNOWN, UNKNOWN, UNKNOWN) and machine.leave("throw"))
        fork.skip(start)
        fork.join()
    return UNKNOWN


def _of_a_manager(use: Use, step: str) -> Value | None:
    manager, names = use[0], (f"__a{step}__", f"__{step}__")
    found = (find_member(use.machine, manager, name, use.site) for name in names if isinstance(manager, Record))
    return next(filter(None, found), None)


@action("exit")
def _exit(use: Use) -> Value:
    return use.machine.leave("throw")


@action("get-attribute")
def _get_attribute(use: Use) -> Value:
    name = string_of(use[1])
    found = get_member(use.machine, use[0], name, use.site) if name else get_item(use.machine, use[0], use[1], use.site)
    return use[2] if is_none(found) else found


@action("object-with-prototype")
def _object_with_prototype(use: Use) -> Value:
    made = use.record()
    if isinstance(use[0], (Record, Scope)):
        spread_record(use.machine, made, use[0])
    return made


@action("settled")
def _settled(use: Use) -> Value:
    items, exact = spread_items(use.machine, use[0])
    outcomes = [use.record() for _ in items]
    for outcome, item in zip(outcomes, items, strict=True):
        outcome.slots, outcome.includes = {"value": item}, [UNKNOWN]
    return use.items(outcomes, exact)
