"""Objects of libraries that hold what they are given: cells, buffers, emitters and named tuples."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from vetmark._code.solver.branching import Fork
from vetmark._code.solver.containers import note_read, spread_items
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, concatenated
from vetmark._code.solver.members import get_member
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import NONE, UNKNOWN, Closure, Const, Native, Record, Value, options_of, string_of

_HELD = "%held"
_ANY_EVENT = "%on"


def _object(use: Use, methods: dict[str, Callable[[Record, Invocation], Value]]) -> Record:
    """Each key lists the names of one method. The rest are unknown."""
    made = use.record()
    made.slots = {name: Native(partial(run, made)) for names, run in methods.items() for name in names.split()}
    made.includes = [UNKNOWN]
    return made


@action("cell")
def _cell(use: Use) -> Value:
    """A context variable, or Node's storage for one request."""
    machine = use.machine

    def put(cell: Record, call: Invocation) -> Value:
        machine.heap.write(cell, _HELD, call.first("arg[0]") or NONE)
        return UNKNOWN

    def run(cell: Record, call: Invocation) -> Value:
        put(cell, call)
        return machine.call(call.first("arg[1]") or UNKNOWN, replace(call, arguments=call.arguments[2:]))

    def get(cell: Record, call: Invocation) -> Value:
        note_read(machine, cell)
        return cell.slots.get(_HELD, UNKNOWN)

    return _object(use, {"set enterWith": put, "run": run, "get getStore": get})


@action("text-buffer")
def _text_buffer(use: Use) -> Value:
    """With an operand, it only wraps that content."""
    if use.operands:
        return use.then("text", *use.operands)
    machine = use.machine

    def text(buffer: Record, call: Invocation) -> Value:
        return buffer.slots[_HELD]

    def write(buffer: Record, call: Invocation) -> Value:
        joined = concatenated([text(buffer, call), *call.arguments[:1]])
        machine.heap.write(buffer, _HELD, machine.noted(joined, call.site, "joined into text"))
        return UNKNOWN

    made = _object(use, {"write": write, "getvalue read": text})
    made.slots[_HELD] = Const("")
    return made


@action("emitter")
def _emitter(use: Use) -> Value:
    machine = use.machine

    def slot_of(call: Invocation) -> str:
        return _ANY_EVENT + (string_of(call.first("arg[0]")) or "")

    def listen(emitter: Record, call: Invocation) -> Value:
        if len(call.arguments) < 2:
            return Native(
                lambda inner: listen(emitter, replace(call, arguments=[*call.arguments, *inner.arguments, NONE]))
            )
        slot, listener = slot_of(call), call.arguments[1]
        earlier = emitter.slots.get(slot)
        machine.heap.write(emitter, slot, any_of([earlier, listener]) if earlier else listener)
        if isinstance(listener, Closure) and not machine.entry_time:
            machine.callbacks.append(listener)
        return listener if call.site.file.data.startswith(b"@", call.site.start - 1) else emitter

    def emit(emitter: Record, call: Invocation) -> Value:
        start, fork = machine.facts, Fork(machine)
        for slot in dict.fromkeys((slot_of(call), _ANY_EVENT)):
            for listener in options_of(emitter.slots[slot]) if slot in emitter.slots else ():
                fork.arm(start, partial(machine.call, listener, replace(call, arguments=call.arguments[1:])))
        fork.skip(start)
        fork.join()
        return UNKNOWN

    return _object(use, {"on once addListener add_listener prependListener": listen, "emit": emit})


@action("named-tuple")
def _named_tuple(use: Use) -> Value:
    spelled = string_of(use[1])
    listed = [string_of(each) or "" for each in spread_items(use.machine, use[1])[0]]
    names = spelled.replace(",", " ").split() if spelled else listed

    def make(call: Invocation) -> Value:
        made = Record(use.machine.heap.clock, call.site)
        for position, name in enumerate(names):
            spread = (get_member(use.machine, each, name, call.site) for each in call.more_keywords)
            made.slots[name] = made.slots[str(position)] = call.first(f"arg[{position}|{name}]") or any_of(spread)
        return made

    return Native(make)


@action("rows")
@action("write-to-file")
@action("put-under-key")
@action("take-by-key")
@action("save-rows")
@action("find-rows")
def _for_storage(use: Use) -> None:
    """These only tell `flows/storage.py` what a call is.

    It gives the rows of the latest query; writes its first operand to its second; puts the rest under the first, or
    takes what is there; saves rows, or finds those of its operand's table or else its receiver's.
    """
