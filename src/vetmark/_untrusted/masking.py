"""A stretch of a value that is not shown, and the text with something else in its place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from vetmark._untrusted.secrets import REDACTED

HIDDEN = re.compile(rf"{re.escape(REDACTED)}(?:~[0-9a-f]{{4,}}\b)?")


class Part(NamedTuple):
    start: int
    end: int
    name: str
    value: str
    """With every encoding undone."""
    is_named: bool = False
    """Its name or its place says that it is a secret. Otherwise it is merely not shown to be harmless."""
    check: str = ""
    """Digits that change when it points at something else. Too few to tell what it is."""

    @property
    def shown(self) -> str:
        return f"{REDACTED}~{self.check}" if self.check else REDACTED


def with_parts_hidden(text: str, parts: Iterable[Part]) -> str:
    return with_parts_as(text, {part: part.shown for part in parts})


def with_parts_as(text: str, stand_ins: dict[Part, str]) -> str:
    """Parts that overlap go together, as the first and longest of them."""
    pieces, done = [], 0
    for part in sorted(stand_ins, key=lambda part: (part.start, -part.end)):
        if part.start >= done:
            pieces += [text[done : part.start], stand_ins[part]]
        done = max(done, part.end)
    return "".join(pieces) + text[done:]
