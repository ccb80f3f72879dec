"""Finds the rules, and runs them over facts. A family is imported only when it is asked for."""

import os
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import rank

FAMILIES = {
    "config": "Client configs",
    "text": "What the model reads",
    "capability": "Capabilities",
    "dataflow": "Data flow",
    "transport": "Transport set-up",
    "malware": "Malicious code",
    "extension": "Skills, hooks and plugins",
    "supply": "Supply chain",
    "runtime": "At run time",
    "auth": "Authorization",
}

_Check = Callable[[Any], Iterable[Claim]]


def apply_rules(family: str, facts: object) -> list[Claim]:
    """The claims of each rule of the family that takes facts of this type."""
    return [claim for check in _checks(family)[type(facts)] for claim in check(facts)]


def rules_of(family: str) -> tuple[Rule, ...]:
    return tuple(module.RULE for module in rule_modules(family))


def all_rules() -> dict[str, Rule]:
    return {rule.id: rule for family in FAMILIES for rule in rules_of(family)}


@cache
def family_of(rule: str) -> str:
    """By the name of its file, so that scoring a report imports no rule."""
    name = f"{rule.replace('-', '_')}.py"
    return next((family for family in FAMILIES if os.path.isfile(Path(__file__).with_name(family) / name)), "")


@cache
def rule_modules(family: str) -> tuple[ModuleType, ...]:
    """The gravest first, then by id."""
    with_rule = (module for module in _modules(family) if hasattr(module, "RULE"))
    return tuple(sorted(with_rule, key=lambda module: (-rank(module.RULE.severity), module.RULE.id)))


def _modules(family: str) -> list[ModuleType]:
    return [import_module(f"{__package__}.{family}.{name}") for name in _file_names(family)]


def _file_names(family: str) -> list[str]:
    """A subpackage, or a file whose name starts with `_`, is left for whoever needs it to import."""
    found = pkgutil.iter_modules([str(Path(__file__).with_name(family))])
    return [each.name for each in found if not each.ispkg and not each.name.startswith("_")]


@cache
def _checks(family: str) -> dict[type, list[_Check]]:
    """One that serves several rules stands in a file of its own, and runs last."""
    checks: dict[type, list[_Check]] = {kind: [] for kind in import_module(f"{__package__}.{family}.facts").FACTS}
    for module in dict.fromkeys((*rule_modules(family), *_modules(family))):
        for kind, check in _checks_in(module):
            if kind not in checks:
                known = ", ".join(each.__name__ for each in checks)
                raise TypeError(f"{module.__name__}.{check.__name__} would never run: it must take one of {known}")
            checks[kind].append(check)
    return checks


def _checks_in(module: ModuleType) -> Iterator[tuple[Any, _Check]]:
    for name, function in vars(module).items():
        if name.partition("_")[0] == "check" and function.__module__ == module.__name__:
            yield get_type_hints(function).get(function.__code__.co_varnames[0]), function
