"""What the operator can set: each has its default, or any other value on a path that says so."""

from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.joins import any_of, either, text_of
from vetmark._code.solver.knowledge import ENVIRONMENT, NO_FACTS, Origin, needs_setting
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import External, Value, string_of
from vetmark._code.source_file import Site


def is_settings(machine: Machine, value: Value) -> bool:
    known = machine.library.about(value.name).value if isinstance(value, External) else None
    return bool(known and known.settings)


def setting(machine: Machine, key: Value, default: Value, site: Site) -> Value:
    """Its default, or whatever the operator set."""
    name = string_of(key) or "*"
    chosen = machine.source(Origin(ENVIRONMENT, (name,)), site, f"reads the variable {name}")
    stored = announce(machine, Invocation(site, [key, default], name="%setting"))
    default = any_of([own, default]) if (own := stored or machine.own_settings.get(name)) else default
    return either([(default, NO_FACTS), (chosen, needs_setting(name))])


def set_own_setting(machine: Machine, name: str | None, value: Value) -> None:
    """A text that set-up itself puts into a variable is the author's, and no choice of the operator's."""
    if name and not machine.entry_time and " " in text_of(value):
        machine.own_settings[name] = value


def announce(machine: Machine, access: Invocation) -> Value | None:
    """Shows the observers a read or a write as if it were a call. One may know what is read."""
    known = machine.library.about(access.name)
    return next(filter(None, [observer(access, known) for observer in machine.observers]), None)
