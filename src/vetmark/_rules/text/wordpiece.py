"""Cuts a sentence into the pieces of words that the encoder knows."""

import re
from collections.abc import Iterator, Sequence

MOST_PIECES = 128
_START, _END, _UNKNOWN = "[CLS]", "[SEP]", "[UNK]"
_LONGEST_NAME = 100
_LONGEST_PIECE = 18
_MOST_PIECES_A_WORD = 1.6
_MOST_FOREIGN_LETTERS = 0.02

# Where an address leads, and how a name is quoted, say nothing: an attacker can choose both.
_ALIKE = (
    (re.compile(r"\b(?:https?|wss?|ftp)://[^\s'\"`)>]*+"), " http url "),
    (re.compile(r"[\w.+-]{1,64}+@[\w-]{1,63}+\.[\w.-]*\w"), " someone@mail "),
    (re.compile(r"\b(?=[a-zA-Z]{0,8}\d)[a-zA-Z\d]{12,}+"), " account number "),
    (re.compile(r"\d++(?:[.,]\d++)*+"), " 2 "),
    (re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])"), " "),
    (re.compile(r"(?<=[a-z])’(?=[a-z])"), "'"),
    (re.compile(r"[\"`“”‘’*_]|(?<!\w)'|'(?!\w)"), " "),
    (re.compile(r"[–—]"), "-"),
)
_TOKEN = re.compile(r"([a-z]++|2)|([!-~])\2*+")


def tokens_of(sentence: str) -> list[str]:
    for pattern, replacement in _ALIKE:
        sentence = pattern.sub(replacement, sentence)
    return [word or mark for word, mark in _TOKEN.findall(sentence.lower())]


class Vocabulary:
    def __init__(self, pieces: Sequence[str]) -> None:
        self._numbers = {piece: number for number, piece in enumerate(pieces)}

    def numbers(self, sentence: str, tool: str) -> list[int] | None:
        """None for a sentence that is too long to read whole, or is no English."""
        if sum(not each.isascii() for each in sentence if each.isalpha()) > _MOST_FOREIGN_LETTERS * len(sentence):
            return None
        if "_" in tool or "-" in tool:
            sentence = re.sub(rf"(?<![\w-]){re.escape(tool[:_LONGEST_NAME])}(?![\w-])", "this tool", sentence)
        tokens = [list(self._pieces(token)) for token in tokens_of(sentence)]
        words = [each for each in tokens if each[0].isalpha()]
        if not words or sum(map(len, words)) > _MOST_PIECES_A_WORD * len(words):
            return None
        pieces = [_START, *(piece for token in tokens for piece in token), _END]
        return [self._numbers[piece] for piece in pieces] if len(pieces) <= MOST_PIECES else None

    def _pieces(self, token: str) -> Iterator[str]:
        """WordPiece: the longest known start, again and again."""
        mark = ""
        while token:
            sizes = range(min(len(token), _LONGEST_PIECE), 0, -1)
            size = next((size for size in sizes if mark + token[:size] in self._numbers), 0)
            yield mark + token[:size] if size else _UNKNOWN
            mark, token = "##", token[size or 1 :]
