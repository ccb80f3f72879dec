"""Whatever its command line, an entry is one server."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from properties.parsers.configs import ARGUMENTS
from properties.parsers.mutations import ODD_TEXTS
from support.configs import resolve_entry, scratch_machine

from vetmark._rules.registry import apply_rules
from vetmark._targets.launchers.follow import _LAUNCHERS

texts = st.sampled_from([*ARGUMENTS.split(), *ODD_TEXTS, *_LAUNCHERS]) | st.text(max_size=8)
lines = st.lists(texts, max_size=6).map(" ".join)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return scratch_machine(tmp_path_factory.mktemp("any"))


@given(st.sampled_from([*_LAUNCHERS, "python"]) | lines, st.lists(texts | lines, max_size=6))
@settings(max_examples=300)
def test_any_command_is_one_server(machine, program, arguments):
    subject, server = resolve_entry(machine, {"command": program, "args": arguments})
    assert subject.name == "notes"
    assert all(claim.location.line for claim in apply_rules("config", server))
