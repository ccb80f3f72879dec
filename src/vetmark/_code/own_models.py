"""Checks a user's model for what its types cannot show."""

import difflib
from collections.abc import Collection, Iterable
from typing import get_args

import re2

from vetmark._code.actions import ACTIONS
from vetmark._code.flows.records import Use
from vetmark._code.flows.verdicts import family
from vetmark._code.model_format import read_model
from vetmark._code.registration import discovery  # noqa: F401 (it imports every form)
from vetmark._code.registration.forms import FORMS
from vetmark._code.source_file import pattern
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model._options import ModelFile


def check_model(file: ModelFile) -> None:
    model = read_model(file.text, file.name)
    _expect(file, "does", (each.does for each in model.summary), ACTIONS)
    _expect(file, "registers", (each.registers for each in model.handler), FORMS)
    _expect(file, "clears", (kind for each in model.barrier for kind in each.clears), set(map(family, get_args(Use))))
    for marker in model.markers:
        try:
            pattern(marker)
        except re2.error as error:
            raise InputError(
                f"the library model {file.name} is not valid: the marker {marker!r} is no pattern"
            ) from error


def _expect(file: ModelFile, key: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, list(known), 1)
            hint = f"did you mean {near[0]}?" if near else f"it takes {listed(sorted(known))}"
            raise InputError(f"the library model {file.name} is not valid: unknown {key} {name!r}: {hint}")
