"""Remembers in the cache what made a server start, so that the next audit needs one attempt."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from vetmark._surface.startup.given import Given
from vetmark._surface.startup.recipe import Recipe
from vetmark._untrusted.cache import cache_folder
from vetmark._untrusted.digest import digest

_FORMAT = 1


class RecipeMemory:
    def __init__(self, code: str, given: Given, circumstances: Sequence[object]) -> None:
        """`code` names the exact bytes. A recipe holds only for the same settings and `circumstances`."""
        settings = [given.launch, given.command, given.arguments, given.env, *circumstances]
        self._path: Path = cache_folder() / "recipes" / digest([_FORMAT, code, repr(settings)])

    def recall(self) -> Recipe | None:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Recipe)
        except (OSError, ValueError):
            return None

    def remember(self, recipe: Recipe) -> None:
        with contextlib.suppress(OSError, ValueError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(msgspec.json.encode(recipe))
            draft.replace(self._path)
