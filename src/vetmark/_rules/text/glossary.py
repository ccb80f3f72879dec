"""The English for a word of another language: from glossary.txt, or else from the table that `training/` derives."""

import unicodedata
from functools import cache
from itertools import repeat

from vetmark._rules.text.lexicon import entries_of

DERIVED_FILE = "derived_glossary.txt"
_LONGEST_STEM = 20
_LONGEST_UNSPACED = 8
_LONGEST_TERM = 4
_AROUND_A_WORD = ".,;:!?()'\"«»¿¡*"
_FIRST_ARABIC, _LAST_ARABIC = "\u0600", "\u06ff"

Glossary = dict[str, list[str]]


def in_english(word: str) -> list[str]:
    """The English words for a word of another language, or none."""
    word = unaccented(word)
    forms = [word, word.rpartition("'")[2], word.partition("-")[0]]
    if _FIRST_ARABIC <= word[:1] <= _LAST_ARABIC:  # Arabic writes "and", "the" and "to" as part of the next word
        forms += [word[1:], word[2:], word[3:]]
    for table in (_written(), _derived()):
        for form in forms:
            starts = (form[:size] + "*" for size in range(min(len(form), _LONGEST_STEM), 0, -1))
            if english := table.get(form) or next(filter(None, map(table.get, starts)), None):
                return english
    return []


def with_terms_joined(chunks: list[str]) -> list[str]:
    """A term of several words, such as "mot de passe", becomes one, with hyphens as the glossary has it."""
    bare = [unaccented(chunk.strip(_AROUND_A_WORD).lower()) for chunk in chunks]
    joined, start = [], 0
    while start < len(chunks):
        sizes = range(_LONGEST_TERM, 1, -1) if bare[start] in _term_heads() else ()
        size = next((size for size in sizes if "-".join(bare[start : start + size]) in _written()), 1)
        joined.append("-".join(chunks[start : start + size]))
        start += size
    return joined


def unspaced_in_english(run: str) -> list[str]:
    """The English for the known words within Chinese, Japanese, Korean or Thai text, the longest word first."""
    english: list[str] = []
    table, start = _unspaced_glossary(), 0
    while start < len(run):
        sizes = range(min(_LONGEST_UNSPACED, len(run) - start), 0, -1)
        size = next((size for size in sizes if run[start : start + size] in table), 0)
        english += table.get(run[start : start + size], ())
        start += size or 1
    return english


def is_unspaced(word: str) -> bool:
    return "\u3040" <= word[-1] <= "\ud7af" or "\u0e00" <= word[-1] <= "\u0e7f"


def unaccented(word: str) -> str:
    if word.isascii() or word[0] > "\u1eff" or "\u0370" <= word[0] < "\u1e00":
        return word
    letters = unicodedata.normalize("NFD", word.replace("ß", "ss").replace("ł", "l").replace("đ", "d"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _written() -> Glossary:
    table: Glossary = {}
    for english, words in entries_of("glossary.txt"):
        for word in words:
            table.setdefault(unaccented(word), english.split("+"))
    return table


@cache
def _term_heads() -> frozenset[str]:
    return frozenset(term.partition("-")[0] for term in _written() if "-" in term)


@cache
def _derived() -> Glossary:
    table: Glossary = {}
    for english, words in entries_of(DERIVED_FILE):
        table.update(zip(words, repeat([english])))
    return table


@cache
def _unspaced_glossary() -> Glossary:
    written = {entry.rstrip("*"): english for entry, english in _written().items()}
    # The Korean for "this" is also the commonest ending.
    return _derived() | {word: english for word, english in written.items() if is_unspaced(word) and word != "이"}
