import subprocess
import sys

import pytest

from vetmark._rules import registry
from vetmark._rules.supply import imitated_name


@pytest.mark.parametrize("family", registry.FAMILIES)
def test_each_rule_is_one_file_of_its_name_that_takes_some_facts(family):
    modules = registry.rule_modules(family)
    assert [each.__name__.rpartition(".")[2] for each in modules] == [
        each.RULE.id.replace("-", "_") for each in modules
    ]
    assert {registry.family_of(each.RULE.id) for each in modules} == {family}
    assert modules and all(registry._checks(family).values())


def test_a_check_of_facts_that_no_stage_gives_is_an_error(monkeypatch):
    def check_number(facts: int):
        return []

    check_number.__module__ = imitated_name.__name__
    monkeypatch.setattr(imitated_name, "check_number", check_number, raising=False)
    with pytest.raises(TypeError, match=r"imitated_name\.check_number would never run: it must take one of Artifact"):
        registry._checks.__wrapped__("supply")


def test_opening_a_config_loads_no_rule_and_no_extension():
    program = "import sys, vetmark._audit.opening; print({'vetmark._rules', 'vetmark._extensions'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
