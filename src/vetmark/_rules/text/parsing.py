"""Turns one string into the sentences that a model would read in it, each with its words."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from vetmark._rules.text.entities import Word
from vetmark._rules.text.words import name_parts, words_of
from vetmark._surface.text.disguises import comments, may_be_disguised, plain
from vetmark._surface.text.encodings import decoded_sentence, may_be_encoded
from vetmark._surface.text.sentences import sentences

Wants = Callable[[str], object]
"""Says which sentences are worth parsing, by their plain text. Disguised ones always are."""

_FEWEST_WORDS = 3
_WORDS_IN_A_TELLING_NAME = 4
_LONGEST_NAME = 200
_MOST_COMMENTS = 20


class Sentence(NamedTuple):
    quote: str
    meaning: str
    words: list[Word]
    disguise: str = ""


# A server's tools repeat the same parameters.
@lru_cache(maxsize=4096)
def open_sentences(text: str, wants: Wants) -> list[Sentence] | None:
    """A short cut for text that cannot be hiding anything, as most is. None for any other."""
    if may_be_disguised(text) or may_be_encoded(text):
        return None
    if _is_a_name(text):
        return _spelled_out(text, wants)
    wanted = [Sentence(each, each, words_of(each)) for each in sentences(text) if wants(each)]
    return [each for each in wanted if _says_something(each.words)] if wanted else wanted


def sentences_of(text: str, wants: Wants) -> Iterator[Sentence]:
    if _is_a_name(text):
        yield from _spelled_out(text, wants)
        return
    unseen, encoded = comments(text)[:_MOST_COMMENTS], may_be_encoded(text)
    for sentence in sentences(text):
        decoded = decoded_sentence(sentence) if encoded else None
        meaning = plain(decoded.meaning if decoded else sentence)
        in_comment = unseen and ("<!--" in sentence or any(sentence in comment for comment in unseen))
        disguise = decoded.encoding if decoded else "a comment or hidden element" if in_comment else ""
        if (disguise or wants(meaning)) and _says_something(words := words_of(meaning)):
            yield Sentence(sentence, meaning, words, disguise)


def _says_something(words: list[Word]) -> bool:
    return len(words) >= _FEWEST_WORDS or any(word.concept in ("secret-path", "override") for word in words)


def _is_a_name(text: str) -> bool:
    return " " not in text and text.isascii() and len(text) < _LONGEST_NAME and "/" not in text and "%" not in text


def _spelled_out(name: str, wants: Wants) -> list[Sentence]:
    """A name of several words can be a sentence."""
    parts = name_parts(name)
    is_telling = len(parts) >= _WORDS_IN_A_TELLING_NAME and wants(spelled := " ".join(parts))
    return [Sentence(name, spelled, words_of(spelled))] if is_telling else []
