"""Remembers in the cache what made a server start, so that the next audit needs one attempt."""

import contextlib
from collections.abc import Sequence

from vetmark._startup.given import Given
from vetmark._startup.recipe import Recipe
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError

_FORMAT = 1


class RecipeMemory:
    def __init__(self, code: str, given: Given, circumstances: Sequence[object]) -> None:
        """`code` names the exact bytes. A recipe holds only for the same settings and `circumstances`."""
        settings = [given.launch, given.command, given.arguments, given.env, sorted(given.headers), *circumstances]
        self._path = cache.section("recipes") / f"{digest([_FORMAT, code, repr(settings)])}.json"

    def recall(self) -> Recipe | None:
        return cache.load(self._path, Recipe)

    def remember(self, recipe: Recipe) -> None:
        with contextlib.suppress(InputError, ValueError):
            cache.save(self._path, recipe)
