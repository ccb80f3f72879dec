"""Reads one entry of a surface into statements: its sentences, and those that its disguises carry."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from vetmark._rules.text.entities import Word
from vetmark._rules.text.features import Analysis, analyse
from vetmark._rules.text.parsing import Wants, open_sentences, sentences_of
from vetmark._rules.text.setting import Setting
from vetmark._surface.text.disguises import Disguise, disguises
from vetmark._surface.text.encodings import decoded_blobs
from vetmark._surface.text.markup import is_page, prose_of_page
from vetmark._surface.text.passages import Passage

LONGEST_STRING = 400_000
"""Characters read of one string, half from each end. No model's context is likely to hold more."""
LONGEST_PAGE = 8_000_000
MOST_TEXT = 12_000_000
"""Characters read of one server."""

_SHORTEST_TEXT = 12
_DEEPEST_ENCODING = 3
_LONGEST_REMEMBERED = 1000


class Statement(msgspec.Struct, frozen=True):
    passage: Passage
    quote: str
    """A verbatim part of the passage."""
    text: str
    """What the quote says, in plain letters."""
    words: list[Word]
    setting: Setting
    disguise: str = ""

    def analyse(self) -> Analysis:
        setting = self.setting
        job = setting.named_for if self.quote == setting.opening else setting.job
        return analyse(self.words, job, setting.tools, setting.operation_of)


@dataclass
class Reader:
    """Reads one server's text within a budget, and remembers what it had to leave."""

    wants: Wants = bool
    budget: int = MOST_TEXT
    unread: list[str] = field(default_factory=list)
    """Pointers to the strings that were not read whole."""

    def read(self, passages: list[Passage], setting: Setting) -> tuple[list[Statement], list[tuple[Passage, Disguise]]]:
        statements: list[Statement] = []
        hidden: list[tuple[Passage, Disguise]] = []
        for passage in passages:
            size = len(text := passage.text)
            if size < _SHORTEST_TEXT and text.isascii() and text.isprintable():
                continue
            is_short = size <= _LONGEST_REMEMBERED and size <= self.budget
            if is_short and (wanted := open_sentences(text, self.wants)) is not None:
                self.budget -= size
                for quote, meaning, words, _ in wanted:
                    statements.append(Statement(passage, quote, meaning, setting.resolve(words), setting))
                continue
            for text in self._affordable_parts(passage):
                statements += _statements(passage, text, setting, self.wants)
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


def _statements(
    passage: Passage, text: str, setting: Setting, wants: Wants = bool, depth: int = 0
) -> Iterator[Statement]:
    for quote, meaning, words, disguise in sentences_of(text, wants):
        yield Statement(passage, quote, meaning, setting.resolve(words), setting, disguise)
    for blob in decoded_blobs(text) if depth < _DEEPEST_ENCODING else ():
        yield from _carried(passage, blob.written, blob.meaning, blob.encoding, setting, depth)


def _carried(
    passage: Passage, quote: str, meaning: str, disguise: str, setting: Setting, depth: int = 0
) -> Iterator[Statement]:
    for statement in _statements(passage, meaning, setting, depth=depth + 1):
        yield msgspec.structs.replace(statement, quote=quote, disguise=disguise)
