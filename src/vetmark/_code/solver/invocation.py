"""A call's evaluated arguments, and the selectors by which models pick among them."""

from collections.abc import Sequence
from functools import cache

import msgspec

from vetmark._code.solver.values import External, Items, Record, Value, options_of
from vetmark._code.source_file import Site


class Invocation(msgspec.Struct):
    site: Site
    arguments: Sequence[Value] = ()
    keywords: dict[str, Value] = {}
    receiver: Value | None = None
    name: str = ""
    """The access path, once the callee is known to be a library's."""
    more_arguments: Value | None = None
    """Stands for each further argument, after a spread of unknown length."""
    more_keywords: Sequence[Value] = ()
    """Mappings that were spread and whose keys are not known."""
    constructs: bool = False
    callee: External | None = None

    def select(self, selector: str) -> list[Value]:
        head, keys, path = _parsed(selector)
        if head == "self":
            found = [self.receiver] if self.receiver else []
        elif head == "all":
            found = [*self.arguments, *self.keywords.values()]
        elif head == "rest":
            found = list(self.arguments[int(keys[0]) :])
        else:
            found = [value for key in keys if (value := self._argument(key))][:1]
        for names in path:
            found = [inner for value in found for name in names for inner in fields_of(value, name)]
        return found

    def select_all(self, selectors: str | Sequence[str]) -> list[Value]:
        """A model may give one selector or several."""
        listed = (selectors,) if isinstance(selectors, str) else selectors
        return [value for selector in listed for value in self.select(selector)]

    def first(self, selector: str) -> Value | None:
        return next(iter(self.select(selector)), None)

    def _argument(self, key: str) -> Value | None:
        if not key.lstrip("-").isdigit():
            return self.keywords.get(key)
        return self.arguments[int(key)] if -len(self.arguments) <= int(key) < len(self.arguments) else None

    def option(self, name: str) -> Value | None:
        """A keyword, or a field of an object among the arguments."""
        if name in self.keywords:
            return self.keywords[name]
        return next((found for value in reversed(self.arguments) for found in fields_of(value, name)), None)


def fields_of(value: Value, name: str) -> list[Value]:
    """Only what is plainly stored there. `*` is every field or item."""
    found: list[Value] = []
    for option in options_of(value):
        if isinstance(option, Record):
            found += option.slots.values() if name == "*" else [option.slots[name]] if name in option.slots else []
        elif isinstance(option, External) and name in option.keywords:
            found.append(option.keywords[name])
        elif isinstance(option, Items) and name == "*":
            found += option.items
    return found


@cache
def _parsed(selector: str) -> tuple[str, list[str], list[list[str]]]:
    first, *path = selector.split(".")
    head, _, keys = first.rstrip("]").partition("[")
    return head, keys.split("|"), [names.split("|") for names in path]
