"""Splits a tool's name and description into the words that the lists know."""

import re
import string
import unicodedata
from dataclasses import dataclass
from functools import cache

from vetmark._surface.capabilities.lexicon import CUES, GLOSSARY, PHRASES, Words
from vetmark.model._base import JsonObject

# A description says what its tool does at the start. The rest is usage, and may be megabytes.
_NAME_READ = 200
_DESCRIPTION_READ = 500
_LEAD_READ = 200

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SENTENCE_END = re.compile(r"[.!?。]\s|\n\s*\n|\b(?:Args|Returns|Parameters):")
_TAGS = re.compile(r"(?:\[[^]\n]{1,60}] ?){1,3}(?=\w)")
"""As in `[Pipelines] Approve a gate`. They are read last, so that the sentence opens with its verb."""
_SPACED = bytes(byte if chr(byte) in string.ascii_letters + string.digits else 32 for byte in range(256)).lower()
_LAST_WORDS = frozenset(PHRASES)
_FIRST_WORDS = frozenset(phrase.partition(" ")[0] for phrases in PHRASES.values() for phrase in phrases)
_FOREIGN = frozenset(GLOSSARY)
_LINKS = frozenset(("by", "for", "from", "in", "of", "with", "to"))
_FIRST_SHORT_SENTENCE = 12


@dataclass(slots=True)
class Wording:
    description: str
    name: list[str]
    lead: list[str]
    """The first sentence of the description."""
    in_name: Words
    in_lead: Words
    rest: str
    """What follows the first sentence, as far as it is read."""
    _in_text: Words | None = None

    @property
    def in_text(self) -> Words:
        if self._in_text is None:
            self._in_text = self.in_lead.union(words_of(self.rest)) if len(self.rest) > 2 else self.in_lead
        return self._in_text

    def named(self, cue: str) -> str:
        """A word of that list which stands in the name, or nothing."""
        known = CUES[cue]
        return "" if known.isdisjoint(self.in_name) else min(known & self.in_name)

    @property
    def head(self) -> list[str]:
        """The name up to a word that only qualifies it: `delete_hosts` of `delete_hosts_by_tag`."""
        if _LINKS.isdisjoint(self.in_name):
            return self.name
        return self.name[: next((at for at, word in enumerate(self.name) if at and word in _LINKS), None)]

    def ends_in(self, cue: str) -> bool:
        return not CUES[cue].isdisjoint(self.name[-1:])

    def leads(self, cue: str) -> str:
        """As `named`, from the name or the first sentence."""
        known = CUES[cue]
        if not known.isdisjoint(self.in_name):
            return min(known & self.in_name)
        return "" if known.isdisjoint(self.in_lead) else min(known & self.in_lead)

    def says(self, cue: str) -> str:
        return pick(self.in_name, cue) or pick(self.in_text, cue)

    def cite(self, word: str) -> str:
        return f"`{word.replace('_', ' ')}` in its {'name' if word in self.in_name else 'description'}"


def pick(words: Words, cue: str) -> str:
    known = CUES[cue]
    return "" if known.isdisjoint(words) else min(known & words)


def wording_of(tool: JsonObject) -> Wording:
    name = name_words(tool["name"])
    description = _description_of(tool).lstrip()
    tags = _TAGS.match(description)
    text = description[tags.end() if tags else 0 :][:_DESCRIPTION_READ]
    end = _SENTENCE_END.search(text, _FIRST_SHORT_SENTENCE, _LEAD_READ)
    cut = end.start() if end else _LEAD_READ
    lead = words_of(text[:cut]) + (words_of(tags[0]) if tags else [])
    return Wording(description, name, lead, frozenset(name), frozenset(lead), text[cut:])


def _description_of(tool: JsonObject) -> str:
    for key in ("description", "title"):
        if isinstance(text := tool.get(key), str) and text:
            return text
    return ""


def name_words(name: str) -> list[str]:
    name = name[:_NAME_READ]
    if name.islower():
        return words_of(name)
    # A product's name, such as GitHub, must survive whole.
    return words_of(_HUMP.sub(" ", name).replace("Git Hub", "github").replace("Git Lab", "gitlab"))


def words_of(text: str) -> list[str]:
    """In lower case and in order, with known phrases joined and other languages put into English."""
    if not text.isascii():
        text = _foreign_word().sub(_in_english, unicodedata.normalize("NFKC", text).lower())
    words = text.encode("ascii", "ignore").translate(_SPACED).decode().split()
    if not _FOREIGN.isdisjoint(words):
        words = [GLOSSARY.get(word, word) for word in words]
    if _LAST_WORDS.isdisjoint(words) or _FIRST_WORDS.isdisjoint(words):
        return words
    line = joined = f" {' '.join(words)} "
    for last in sorted(_LAST_WORDS.intersection(words)):
        for phrase in PHRASES[last]:
            if phrase in line:
                joined = joined.replace(f" {phrase} ", f" {phrase.replace(' ', '_')} ")
    return words if joined is line else joined.split()


def _in_english(match: re.Match[str]) -> str:
    return f" {GLOSSARY.get(match[0], '')} "


@cache
def _foreign_word() -> re.Pattern[str]:
    """Literal alternatives only, so matching is linear. Dashes and other marks part words, as in ASCII."""
    words = sorted((word for word in GLOSSARY if not word.isascii()), key=lambda word: (-len(word), word))
    return re.compile("|".join(words) + "|[\u2010-\u2027\u3000-\u303f]")
