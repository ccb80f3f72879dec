"""Spares set-up the functions that it calls again and again to no effect, such as those that print."""

from collections.abc import Callable

from vetmark._code.solver.fixed_point import kind_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.table import Function
from vetmark._code.solver.values import HOLE, Data, Value, is_none, options_of

_CHEAP_STEPS = 60
_IDLE_CALLS = 2
_IDLE_STEPS = 1000


def _is_an_answer(value: Value) -> bool:
    """A look-up may give one answer twice and then another, and a factory gives a new object each time."""
    return bool(value.text.strip(HOLE)) if isinstance(value, Data) else not is_none(value)


def unless_idle(machine: Machine, function: Function, follow: Callable[[], Value]) -> Value:
    """An idle call registers nothing, changes nothing that was there, and gives what the one before it gave."""
    if function.idle_calls >= max(_IDLE_CALLS, _IDLE_STEPS // (function.steps + 1)) and function.idle_result:
        return function.idle_result
    start, discoveries = machine.steps, machine.discoveries
    if function.steps < _CHEAP_STEPS:
        result = follow()
    else:
        mark = machine.heap.begin()
        try:
            result = follow()
            changes = machine.heap.written(mark) or machine.heap.first_lengths(mark)
        finally:
            machine.heap.keep(mark)
        answers = any(map(_is_an_answer, options_of(result)))
        idle = machine.live and not (changes or answers) and discoveries == machine.discoveries
        same = function.idle_result is None or kind_of(result) == kind_of(function.idle_result)
        function.idle_calls, function.idle_result = (function.idle_calls + 1 if idle and same else -_IDLE_CALLS), result
    function.steps = machine.steps - start
    return result
