from collections.abc import Collection, Sequence
from typing import NamedTuple

from vetmark._targets.entry import Word


class Flags(NamedTuple):
    given: list[tuple[str, Word]]
    """Each flag with its value. A switch has its own word."""
    rest: list[Word]

    def all(self, *names: str) -> list[Word]:
        return [value for name, value in self.given if name in names]

    def last(self, *names: str) -> Word | None:
        return next(reversed(self.all(*names)), None)


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def leading_flags(words: Sequence[Word], valued: Collection[str], anywhere: bool = False) -> Flags:
    """The flags before the first operand, or `anywhere`. Those in `valued` take the next word."""
    given: list[tuple[str, Word]] = []
    rest: list[Word] = []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.text.partition("=")
        if word.text == "--":
            break
        if not word.text.startswith("-") or word.text == "-":
            rest.append(word)
            if not anywhere:
                break
        elif word.text in valued:
            given.append((word.text, next(remaining, word.saying(""))))
        elif word.text[:2] in valued and name[2:] and word.text[1] != "-":
            given.append((word.text[:2], word.saying(word.text[2:])))
        else:
            given.append((name, word.saying(value) if equals else word))
    return Flags(given, [*rest, *remaining])
