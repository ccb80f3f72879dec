"""Copies the fields of one object into another."""

from vetmark._code.solver.containers import note_read
from vetmark._code.solver.joins import any_of, either, pooled
from vetmark._code.solver.knowledge import ARGUMENT
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import Data, Either, External, Lazy, Record, Scope, Value, is_callable

_MAX_INCLUDES = 8


def spread_record(machine: Machine, target: Record, source: Value) -> None:
    if isinstance(source, Either):
        for option, facts in source.options:
            before = dict(target.slots)
            spread_record(machine, target, option)
            for name, old in before.items():
                if target.slots[name] is not old:
                    machine.heap.write(target, name, either([(old, {}), (target.slots[name], facts)]))
    elif isinstance(source, (Record, Scope)):
        note_read(machine, source)
        for name, value in list(source.slots.items()):
            if name != "%map":
                machine.heap.write(target, name, value)
        target.includes = _latest([*target.includes, *source.includes])
    elif isinstance(source, (Data, External)):
        if any(taint.origin.kind == ARGUMENT for taint in source.taints):
            # The caller's fields override the defaults that stand before the spread.
            for name, old in list(target.slots.items()):
                if not is_callable(old) and not isinstance(old, Lazy):
                    machine.heap.write(target, name, any_of([old, get_member(machine, source, name, target.site)]))
        target.includes = _latest([*target.includes, source])


def _latest(includes: list[Value]) -> list[Value]:
    """What is spread earlier counts only as far as it is the caller's."""
    earlier = [each for each in includes[:-_MAX_INCLUDES] if isinstance(each, Data) and each.taints]
    return [*([pooled(earlier)] if earlier else []), *includes[-_MAX_INCLUDES:]]
