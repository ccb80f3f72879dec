"""One use of a modelled function, as its action sees it."""

from collections.abc import Callable, Sequence

import msgspec

from vetmark._code.model_format import Summary
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import NONE, UNKNOWN, Items, Record, Value
from vetmark._code.source_file import Site


class Use(msgspec.Struct):
    machine: Machine
    invocation: Invocation
    summary: Summary
    operands: Sequence[Value]

    def __getitem__(self, position: int) -> Value:
        return self.operands[position] if position < len(self.operands) else NONE

    @property
    def site(self) -> Site:
        return self.invocation.site

    def call(self, function: Value, *arguments: Value) -> Value:
        return self.machine.call(function, Invocation(self.site, arguments))

    def then(self, name: str, *operands: Value) -> Value:
        """What another action makes of these operands."""
        return REGISTERED[name](Use(self.machine, self.invocation, self.summary, operands)) or UNKNOWN

    def items(self, items: Sequence[Value], exact: bool = False) -> Items:
        return Items(self.machine.heap.clock, list(items), exact)

    def record(self) -> Record:
        return Record(self.machine.heap.clock, self.site)


Action = Callable[[Use], Value | None]
"""Gives the call's result, or None to leave it as it would be with no model."""

REGISTERED: dict[str, Action] = {}
PURE: set[str] = set()
"""Actions with no side effect, which are applied to each option of their first operand."""


def action(name: str, *, pure: bool = False) -> Callable[[Action], Action]:
    def register(function: Action) -> Action:
        if name in REGISTERED:
            raise ValueError(f"two actions are named {name}")
        REGISTERED[name] = function
        if pure:
            PURE.add(name)
        return function

    return register
