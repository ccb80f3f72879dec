"""The library models, as data."""

import pytest

from vetmark._code.actions import ACTIONS
from vetmark._code.frontends import FRONT_ENDS
from vetmark._code.library import Library, model_files
from vetmark._code.model_format import read_model
from vetmark._code.registration import discovery
from vetmark.errors import VetmarkError


@pytest.mark.parametrize("language", [front_end.language for front_end in FRONT_ENDS])
def test_every_model_names_actions_and_forms_that_exist(language):
    models = [read_model(file.read_text("utf-8"), file.name) for file in model_files(language)]
    assert any(model.sink for model in models)
    assert {summary.does for model in models for summary in model.summary} <= set(ACTIONS)
    assert {handler.registers for model in models for handler in model.handler} <= set(discovery.FORMS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[sink]]\ncall = "a"\nkind = "shel"\ninput = "arg[0]"', "kind"),
        ('[[sink]]\ncall = "a"\nkind = "shell"\ninput = "first"', "input"),
        ('[[barrier]]\ncall = "a"\ncleans = ["shell"]', "cleans"),
        ("[[sink", "table"),
    ],
)
def test_a_mistake_in_a_model_is_named(text, cause):
    with pytest.raises(VetmarkError, match=f"mine.toml is not valid.*({cause}|declaration)"):
        read_model(text, "mine.toml")


def test_patterns_match_by_braces_and_stars():
    library = Library([read_model('[[sink]]\ncall = "{a,b}*.run"\nkind = "shell"\ninput = "arg[0]"', "")])
    assert [bool(library.about(name).sinks) for name in ("a.run", "b.Client().run", "c.run", "a.runs")] == [
        True,
        True,
        False,
        False,
    ]
