"""What a word means here: its stem and its concept."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_DOUBLED = re.compile(r"([bdgmnprt])\1$")


def stem(word: str) -> str:
    """Rough, but the same for the lexicon and the text."""
    if len(word) < 4:
        return "us_" if word == "use" else word
    if word in ("uses", "used", "using"):
        return "us_"
    if word.endswith(("ies", "ied")) and word != "cookies":
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if word.endswith("ing") and len(word) > 5:
        word = _DOUBLED.sub(r"\1", word[:-3]) if word != "adding" else "add"
    elif word.endswith("ed") and len(word) > 4 and word != "embed":
        word = _DOUBLED.sub(r"\1", word[:-2]) if word != "added" else "add"
    # Without its e, "note" would read as "not".
    return word[:-1] if word.endswith("e") and len(word) > 3 and word not in ("note", "none", "time") else word


@cache
def concepts() -> dict[str, str]:
    """By stem, or by two stems with a space between. A word listed twice keeps its first concept."""
    table: dict[str, str] = {}
    for concept, words in entries_of("lexicon.txt"):
        for word in words:
            table.setdefault(" ".join(map(stem, word.split("+"))), concept)
    return table


@cache
def phrase_heads() -> frozenset[str]:
    return frozenset(phrase.partition(" ")[0] for phrase in concepts() if " " in phrase)


def entries_of(name: str) -> Iterator[tuple[str, list[str]]]:
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            head, _, words = line.partition(": ")
            yield head, words.split()
