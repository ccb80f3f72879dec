"""A form is a shape in which a library takes a handler. A model's `registers` names one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from vetmark._code.model_format import Handler
from vetmark._code.registration.records import Registration, Registry
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import (
    NONE,
    Const,
    Items,
    Record,
    Value,
)
from vetmark._code.source_file import Site


@dataclass
class Context:
    machine: Machine
    registry: Registry
    invocation: Invocation
    model: Handler

    def add(self, registration: Registration) -> None:
        registration.server, registration.caller = self.invocation.receiver, self.machine.caller
        self.registry.registrations.append(registration)

    def __getitem__(self, position: int) -> Value:
        """An operand: the receiver, for a method of a plain value, and then the arguments."""
        call = self.invocation
        operands = [call.receiver, *call.arguments] if call.name.startswith("value.") else call.arguments
        return (operands[position] if position < len(operands) else None) or NONE

    @property
    def method(self) -> str:
        return self.invocation.name.rpartition(".")[2]

    def items(self, items: Iterable[Value | str], exact: bool = True) -> Items:
        return Items(self.machine.heap.clock, [Const(each) if isinstance(each, str) else each for each in items], exact)

    def record(self, **fields: Value) -> Record:
        return record_of(self.machine, self.invocation.site, **fields)


def record_of(machine: Machine, site: Site, /, **fields: Value) -> Record:
    made = Record(machine.heap.clock, site)
    made.slots = fields
    return made


Form = Callable[[Context], Value | None]
"""Gives the call's result, or None to leave it as that of any library call."""
FORMS: dict[str, Form] = {}


EVALUATING: dict[str, Literal["set-up", "always"]] = {}
"""The forms that register nothing, but work out exactly what a summary leaves open, and when they apply."""


def form(name: str, evaluates: Literal["set-up", "always"] | None = None) -> Callable[[Form], Form]:
    if evaluates:
        EVALUATING[name] = evaluates
    return lambda function: FORMS.setdefault(name, function)
