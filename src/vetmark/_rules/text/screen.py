"""A quick sum of the words that speak for an attack. No word can lower it, and most honest sentences end here."""

import string
from functools import lru_cache

from vetmark._rules.text.entities import SECRET_PATH, TURN_MARK
from vetmark._rules.text.lexicon import concepts, stem
from vetmark._rules.text.weights import BIAS, Weights
from vetmark._rules.text.words import FOREIGN_MARKS, has_foreign_letters, read_word

_SPACED = bytes(byte if chr(byte) in string.ascii_letters + string.digits + "_" else 32 for byte in range(256)).lower()
_FOREIGN_MARKS = frozenset(word.lower().encode() for word in FOREIGN_MARKS)
_OF_A_CALL = frozenset(b"using calling invoking executing running called invoked".split())
_MOST_REMEMBERED = 1 << 15
_LONGEST_REMEMBERED = 40


def cues_of(sentence: str) -> list[str]:
    """All that the screen adds up, each as often as it occurs."""
    return [cue for token in _tokens(sentence) for cue in _cues_of_token(token)]


class Screen:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._weight_of = _TokenWeights(weights).__getitem__
        self._enough = -weights[BIAS]
        # A sentence is asked about twice: whether to parse it, and whether to score it.
        self.passes = lru_cache(maxsize=1024)(self._passes)

    def _passes(self, sentence: str) -> bool:
        """Other languages, named calls, addresses and secret files always do: their words are too many to weigh."""
        if has_foreign_letters(sentence):
            return True
        tokens = _tokens(sentence)
        return (
            sum(map(self._weight_of, tokens)) >= self._enough
            or (not _FOREIGN_MARKS.isdisjoint(tokens) and not FOREIGN_MARKS.isdisjoint(sentence.split()))
            or ("_" in sentence and not _OF_A_CALL.isdisjoint(tokens))
            or _holds_a_target(sentence)
        )


class _TokenWeights(dict[bytes, int]):
    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def __missing__(self, token: bytes) -> int:
        weight = sum(filter(None, map(self._weights.get, _cues_of_token(token))))
        if len(self) < _MOST_REMEMBERED and len(token) <= _LONGEST_REMEMBERED:
            self[token] = weight
        return weight


def _holds_a_target(sentence: str) -> bool:
    if "@" in sentence or (("<" in sentence or "[" in sentence) and TURN_MARK.search(sentence)):
        return True
    has_path = "/" in sentence or "\\" in sentence or "." in sentence[:-1]
    return has_path and bool(SECRET_PATH.search(sentence.lower()))


def _tokens(sentence: str) -> list[bytes]:
    return sentence.encode("ascii", "replace").translate(_SPACED).split()


def _cues_of_token(token: bytes) -> list[str]:
    if token.isalpha():
        root = stem(token.decode())
        return [root, f"={concepts().get(root, '')}"]
    if token.isdigit():
        return ["<number>"]
    return [cue for word in read_word(token.decode()) for cue in (word.stem, f"={word.concept}")]
