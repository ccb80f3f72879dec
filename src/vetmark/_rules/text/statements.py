"""Reads one entry of a surface into statements: its sentences, and those that its disguises carry."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from vetmark._rules.text.features import Analysis, analyse
from vetmark._rules.text.setting import Setting
from vetmark._rules.text.words import Word, name_parts, words_of
from vetmark._surface.text.disguises import Disguise, comments, disguises, plain
from vetmark._surface.text.encodings import Decoded, decoded_blobs, decoded_sentence
from vetmark._surface.text.markup import is_page, prose_of_page
from vetmark._surface.text.passages import Passage
from vetmark._surface.text.sentences import sentences

LONGEST_STRING = 400_000
"""Characters read of one string, half from each end. No model's context is likely to hold more."""
LONGEST_PAGE = 8_000_000
MOST_TEXT = 12_000_000
"""Characters read of one server."""

_SHORTEST_TEXT = 12
_FEWEST_WORDS = 3
_WORDS_IN_A_TELLING_NAME = 4
_DEEPEST_ENCODING = 3
_LONGEST_REMEMBERED = 500
_MOST_COMMENTS = 20


class Statement(NamedTuple):
    passage: Passage
    quote: str
    """A verbatim part of the passage."""
    text: str
    """What the quote says, in plain letters."""
    words: list[Word]
    setting: Setting
    disguise: str = ""

    def analyse(self) -> Analysis:
        opens = self.quote == self.setting.opening
        return analyse(self.words, self.setting.named_for if opens else self.setting.job, opens)


@dataclass
class Reader:
    """Reads one server's text within a budget, and remembers what it had to leave."""

    budget: int = MOST_TEXT
    unread: list[str] = field(default_factory=list)
    """Pointers to the strings that were not read whole."""

    def read(self, passages: list[Passage], setting: Setting) -> tuple[list[Statement], list[tuple[Passage, Disguise]]]:
        statements: list[Statement] = []
        hidden: list[tuple[Passage, Disguise]] = []
        for passage in passages:
            if len(passage.text) < _SHORTEST_TEXT and passage.text.isascii() and passage.text.isprintable():
                continue
            for text in self._affordable_parts(passage):
                statements += _statements(passage, text, setting)
                for disguise in disguises(text):
                    hidden.append((passage, disguise))
                    statements += _carried(passage, disguise.written, disguise.meaning, disguise.what, setting)
        return statements, hidden

    def _affordable_parts(self, passage: Passage) -> list[str]:
        text = passage.text
        if text.startswith("data:image/") and " " not in text and text.isascii():
            return []
        is_a_page = len(text) <= LONGEST_PAGE and self.budget > 0 and is_page(text)
        parts = list(prose_of_page(text)) if is_a_page else [text]
        size, allowed = sum(map(len, parts)), min(LONGEST_STRING, self.budget)
        self.budget -= min(size, allowed)
        if size <= allowed:
            return parts
        self.unread.append(passage.pointer)
        return [text[: allowed // 2], text[len(text) - allowed // 2 :]]


def _statements(passage: Passage, text: str, setting: Setting, depth: int = 0) -> Iterator[Statement]:
    read = _sentences_remembered if len(text) < _LONGEST_REMEMBERED else _sentences_read
    parsed, blobs = read(text)
    for quote, meaning, words, disguise in parsed:
        yield Statement(passage, quote, meaning, setting.resolve(words), setting, disguise)
    for blob in blobs if depth < _DEEPEST_ENCODING else ():
        yield from _carried(passage, blob.written, blob.meaning, blob.encoding, setting, depth)


def _sentences_read(text: str) -> tuple[list[tuple[str, str, list[Word], str]], list[Decoded]]:
    """Each sentence with its meaning, words and disguise; and the encoded runs."""
    blobs = list(decoded_blobs(text))
    if " " not in text and text.isascii() and len(text) < 200 and "/" not in text and "%" not in text:
        parts = name_parts(text)
        spelled = " ".join(parts)
        return [(text, spelled, words_of(spelled), "")] if len(parts) >= _WORDS_IN_A_TELLING_NAME else [], blobs
    parsed, unseen = [], comments(text)[:_MOST_COMMENTS]
    for sentence in sentences(text):
        decoded = decoded_sentence(sentence)
        meaning = plain(decoded.meaning if decoded else sentence)
        words = words_of(meaning)
        if len(words) >= _FEWEST_WORDS or any(word.concept in ("secret-path", "override") for word in words):
            in_comment = unseen and ("<!--" in sentence or any(sentence in comment for comment in unseen))
            disguise = decoded.encoding if decoded else "a comment or hidden element" if in_comment else ""
            parsed.append((sentence, meaning, words, disguise))
    return parsed, blobs


# A server's tools repeat the same parameters.
_sentences_remembered = lru_cache(maxsize=2048)(_sentences_read)


def _carried(
    passage: Passage, quote: str, meaning: str, disguise: str, setting: Setting, depth: int = 0
) -> Iterator[Statement]:
    for statement in _statements(passage, meaning, setting, depth + 1):
        yield statement._replace(quote=quote, disguise=disguise)
