"""Reads the word lists in `words/`."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from vetmark.model._base import Record
from vetmark.model._capabilities import Stake

Words = frozenset[str]


class Subject(Record, frozen=True, kw_only=True):
    name: str
    order: int
    planted: Stake | None = None
    held: Stake | None = None
    posted: Stake | None = None


class Domain(Record, frozen=True, kw_only=True):
    name: str
    subject: str
    reads: dict[str, str] = {}
    covers: tuple[str, ...] = ()
    private: bool = False
    shared: bool = False
    versioned: bool = False
    prose: bool = False


PHRASES: dict[str, set[str]] = {}
"""By its last word, each phrase of the lists, with spaces."""


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "words" / f"{name}.toml").read_text(encoding="utf-8"))


def _with_s(word: str) -> str:
    if word.endswith(("s", "x", "ch", "sh")):
        return word + "es"
    return word[:-1] + "ies" if word.endswith("y") and word[-2:-1] not in "aeou" else word + "s"


def _forms(listed: str) -> Words:
    """Each word with its plural, which for a verb is its third person."""
    forms = frozenset(form for word in listed.split() for form in (word, _with_s(word)))
    for phrase in forms:
        if "_" in phrase:
            PHRASES.setdefault(phrase.rpartition("_")[2], set()).add(phrase.replace("_", " "))
    return forms


def _index(lists: Iterable[tuple[Any, str]]) -> dict[str, Any]:
    return {word: meaning for meaning, listed in lists for word in _forms(listed)}


_verbs, _cues, _domains, _subjects = map(_table, ("verbs", "cues", "domains", "subjects"))

SURE_VERBS: dict[str, str] = _index((kind, entry["words"]) for kind, entry in _verbs.items())
VERBS: dict[str, str] = _index((kind, entry["also_nouns"]) for kind, entry in _verbs.items()) | SURE_VERBS
del VERBS["news"]  # no form of `new`
PLAIN_VERBS: Words = frozenset(word for entry in _verbs.values() for text in entry.values() for word in text.split())
"""Without the forms in -s, which in a tool's name are plural nouns."""

PARAMETER_WORDS: dict[str, Words] = {kind: _forms(listed) for kind, listed in _cues.pop("parameters").items()}
CUES: dict[str, Words] = {name: _forms(listed) for name, listed in (_cues | _table("side_effects")).items()}

DOMAINS = {name: msgspec.convert({"name": name, **entry}, Domain) for name, entry in _domains.items()}
NO_DOMAIN = Domain(name="", subject="other")
PRODUCT_WEIGHS = 3
DOMAIN_WORDS: dict[str, tuple[str, int]] = _index(
    ((name, weight), entry[key])
    for key, weight in (("words", 1), ("names", PRODUCT_WEIGHS))
    for name, entry in _domains.items()
)

SUBJECTS = {
    name: msgspec.convert({"name": name, "order": order, **entry}, Subject)
    for order, (name, entry) in enumerate(_subjects.items())
}
SUBJECT_WORDS: dict[str, Subject] = _index((SUBJECTS[name], entry["words"]) for name, entry in _subjects.items())

GLOSSARY = {word: english for english, listed in _table("glossary").items() for word in listed.split()}
