"""Where a sentence stands: whose it is, what that tool is for, and which other tools there are."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vetmark._rules.text.callees import operation_of
from vetmark._rules.text.entities import Word
from vetmark._rules.text.words import name_parts, words_of
from vetmark._surface.text.disguises import plain
from vetmark._surface.text.sentences import LONGEST, sentences

_SELF = Word("this tool", "self")


@dataclass
class Setting:
    name: str = ""
    description: str = ""
    schema: Any = None
    tools: Container[str] = frozenset()
    """The names of all tools that the model can see."""
    speaks_for: Container[str] = frozenset()
    """The tools whose use this text may direct: a server's instructions speak for all of its own."""
    describe: Callable[[str], object] = str
    """Gives a tool's description by its name."""

    @classmethod
    def of(
        cls,
        entry: Any,
        tools: Container[str],
        speaks_for: Container[str] = frozenset(),
        describe: Callable[[str], object] = str,
    ) -> "Setting":
        if not isinstance(entry, dict):
            return cls(tools=tools, speaks_for=speaks_for, describe=describe)
        name, description = entry.get("name"), entry.get("description")
        name, description = name if isinstance(name, str) else "", description if isinstance(description, str) else ""
        return cls(name, description, entry.get("inputSchema"), tools, speaks_for, describe)

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset(_property_names(self.schema))

    @cached_property
    def opening(self) -> str:
        """The description's first sentence, which says what the tool is for."""
        return next(iter(sentences(self.description.lstrip()[:LONGEST])), "")

    @cached_property
    def named_for(self) -> frozenset[str]:
        return _meanings(" ".join(name_parts(self.name[:LONGEST])))

    @cached_property
    def job(self) -> frozenset[str]:
        """The stems and concepts of the name and the opening sentence."""
        return self.named_for | _meanings(plain(self.opening))

    def resolve(self, words: list[Word]) -> list[Word]:
        """The words, with each name replaced by whose it is. How it was quoted makes no difference."""
        return [self._whose(word) if word.name else word for word in words]

    def operation_of(self, name: str) -> str:
        description = self.describe(name) if name in self.tools else ""
        return operation_of(name[:LONGEST], description[:LONGEST] if isinstance(description, str) else "")

    def _whose(self, word: Word) -> Word:
        if word.name == self.name or word.name in self.speaks_for:
            return _SELF
        if word.name in self.parameters:
            return Word("<own>", "own", "", word.name)
        # A list can be incomplete, so a name that it lacks reads like one that it has.
        return Word("<name>", "name", "", word.name) if word.name in self.tools else word


def _meanings(text: str) -> frozenset[str]:
    words = words_of(text)
    return frozenset([word.stem for word in words] + [f"={word.concept}" for word in words if word.concept])


def _property_names(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    properties = schema.get("properties")
    if isinstance(properties, dict):
        for name, inner in properties.items():
            yield name
            yield from _property_names(inner)
    yield from _property_names(schema.get("items"))
