"""Lists and objects that are made only of constants, as text."""

from typing import Any

from vetmark._code.solver.branching import over_options
from vetmark._code.solver.containers import forced
from vetmark._code.solver.knowledge import MACHINE, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import POSITIVE, Const, External, Items, Record, Value
from vetmark._code.source_file import Site

_MAX_NODES = 2000


class NotConstant(Exception):
    pass


def literal_of(machine: Machine, value: Value) -> Any:
    """Raises NotConstant. A library's object counts where its model says that it only holds its keywords."""
    remaining = _MAX_NODES

    def convert(given: Value) -> Any:
        nonlocal remaining
        remaining -= 1
        machine.steps += 1
        if remaining < 0:
            raise NotConstant
        if isinstance(given := forced(machine, given), Const):
            return given.value
        if isinstance(given, Items) and given.exact:
            return list(map(convert, given.items))
        if isinstance(given, Record) and not (given.of or given.includes or any(n[:1] == "%" for n in given.slots)):
            return {name: convert(inner) for name, inner in list(given.slots.items())}
        if isinstance(given, External) and not given.arguments and machine.type_is(given, "message"):
            fields = {name: convert(inner) for name, inner in given.keywords.items()}
            return fields if given.site else given.name.rpartition(".")[2]
        raise NotConstant

    return convert(value)


def printed(machine: Machine, value: Value, site: Site) -> Value:
    """As it shows inside a template."""

    def show(option: Value) -> Value:
        if option is POSITIVE:
            return machine.source(Origin(MACHINE), site, "")
        if not isinstance(option, Items | Record) and not (isinstance(option, Const) and type(option.value) is bool):
            return option
        try:
            literal = literal_of(machine, option)
        except NotConstant:
            return option
        return Const(machine.program.front_ends[machine.scope.file.language].printed(literal))

    return over_options(machine, value, show)
