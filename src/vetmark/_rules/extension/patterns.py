"""Patterns for whole words in lower case, as the tables of this family write them."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import re2


def named_words(written: dict[str, str]) -> dict[str, str]:
    """Each may use those before it."""
    named: dict[str, str] = {}
    for name, pattern in written.items():
        named[name] = filled(pattern, named)
    return named


def filled(part: Any, named: dict[str, str]) -> Any:
    """With the pattern for each `{NAME}`."""
    if isinstance(part, list):
        return [filled(each, named) for each in part]
    return re.sub(r"\{([A-Z_]+)\}", lambda name: f"(?:{named[name[1]]})", part) if isinstance(part, str) else part


@cache
def whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])")


class PatternSet:
    """Tells in linear time which of many patterns a text holds."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(dict.fromkeys(patterns))
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        # One automaton for them all has too many states, and is several times slower.
        self._filter: Any = re2.Filter()
        for each in self._patterns:
            self._filter.Add(f"(?:^|[^a-z0-9])(?:{each})(?:[^a-z0-9]|$)".encode(), options)
        self._filter.Compile()

    def present(self, text: str) -> frozenset[str]:
        return frozenset(self._patterns[at] for at in self._filter.Match(text.encode("utf-8", "replace")) or ())
