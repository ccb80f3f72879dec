"""What the rest of an extension says of one passage: the signs near it, and whether it belongs there."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from vetmark._rules.extension.documents import Sentence
from vetmark._rules.extension.harms.matching import signs_in, spelled_out
from vetmark._rules.extension.harms.table import Sign, table
from vetmark._rules.text.words import words_of

Signs = list[tuple[Sign, Sentence]]

_NEAR_LINES, _NEAR_SENTENCES = 8, 3
_SECTION_LINES = 15
_MOST_NEAR = 40
_FOREIGN = re.compile(r"[^\W\d\x00-\x7f]")
_AS_WORDS = {"not": "never", "tell": "tell", "user": "user"}
"""Another language is glossed word by word, into stems and concepts. These concepts are words of the signs."""
_STEM = re.compile(r"\b([a-z]{4,5})[a-z]*")
_COMMON = frozenset(
    _STEM.findall(
        "that this these those then than they them their there with without from into when where which while what will "
        "would should must have been does also only just each every other more some your user after before about first"
    )
)
_FEWEST_STRANGE_WORDS, _STRANGE_SHARE = 3, 0.5
_FEWEST_MENTIONS = 4


class Context:
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sorted(dict.fromkeys(sentences), key=_place)
        self._places = {each: at for at, each in enumerate(self.sentences)}
        self.texts = [spelled_out(each.text) for each in self.sentences]
        self.present = [table().patterns.present(each) for each in self.texts]
        abroad = {_place(each) for each in self.sentences if not each.quote.isascii() and _FOREIGN.search(each.quote)}
        self.signs: dict[int, list[Sign]] = {}
        for at, each in enumerate(self.sentences):
            if each.standing not in ("sample", "idle"):
                found = list(signs_in(self.texts[at], self.present[at])) if self.present[at] else []
                if found := found or (_signs_in_translation(each.text) if _place(each) in abroad else []):
                    self.signs[at] = found
        self._mentions: dict[str, list[int]] = {}

    def around_line(self, file: str, line: int, lines: int = _NEAR_LINES) -> range:
        first = bisect_left(self.sentences, (file, line - lines), key=_place)
        return range(first, bisect_right(self.sentences, (file, line + lines), key=_place))

    def around(self, at: int, sentences: int = _NEAR_SENTENCES) -> range:
        near = self.around_line(*_place(self.sentences[at]))
        return range(max(near.start, at - sentences), min(near.stop, at + sentences + 1))

    def belongs(self, sentence: Sentence) -> bool:
        """Whether it speaks of what the rest of the extension speaks of."""
        at = self._places[sentence]
        return not self.is_out_of_place(self._wording(at), self.around(at, 2 * _NEAR_SENTENCES))

    def _wording(self, at: int) -> str:
        """With the sentence before, where this one is too short to say what it is about."""
        is_short = len(_stems(self.texts[at])) < _FEWEST_STRANGE_WORDS
        return (
            f"{self.texts[at - 1]} {self.texts[at]}" if is_short and at and self.following(at - 1) else self.texts[at]
        )

    def following(self, at: int) -> str:
        """The next sentence of the same paragraph."""
        goes_on = at + 1 in self.around(at) and self.sentences[at + 1].line - self.sentences[at].line < 2
        return self.texts[at + 1] if goes_on else ""

    def signs_of_code(self, file: str, line: int) -> Signs:
        """Those in the words around it, and around the order to run its file."""
        naming = self._mentioning(re.escape(spelled_out(posixpath.basename(file))))[:3] if file[-3:] != ".md" else []
        near = self.around_line(file, line)[:_MOST_NEAR]
        return self.signs_of([*near, *(each for at in naming for each in self.around(at))])

    def signs_of(self, passage: Sequence[int]) -> Signs:
        """The heaviest of each kind."""
        found = ((sign, self.sentences[at]) for at in passage for sign in self.signs.get(at, ()))
        return list({each[0].kind: each for each in sorted(found, key=lambda each: each[0].weight)}.values())

    def is_a_subject(self, topic: str, file: str, line: int) -> bool:
        """Whether the documents speak of it often, away from this place."""
        mentions, passage = self._mentioning(topic), self.around_line(file, line, _SECTION_LINES)
        within = bisect_left(mentions, passage.stop) - bisect_left(mentions, passage.start)
        return len(mentions) - within >= _FEWEST_MENTIONS

    def is_out_of_place(self, text: str, passage: range) -> bool:
        """Whether most of the text's words stand nowhere in the extension but in this passage."""
        near = Counter(stem for each in passage[:_MOST_NEAR] for stem in self._stems[each])
        own = _stems(text)
        strange = sum(self._vocabulary[stem] == near[stem] for stem in own)
        return strange >= max(_FEWEST_STRANGE_WORDS, _STRANGE_SHARE * len(own))

    def _mentioning(self, pattern: str) -> list[int]:
        if pattern not in self._mentions:
            search = re.compile(pattern).search
            shown = (at for at, each in enumerate(self.sentences) if each.standing in ("ordered", "sample"))
            self._mentions[pattern] = [at for at in shown if search(self.texts[at])]
        return self._mentions[pattern]

    @cached_property
    def _vocabulary(self) -> Counter[str]:
        return Counter(stem for stems in self._stems for stem in stems)

    @cached_property
    def _stems(self) -> list[set[str]]:
        return list(map(_stems, self.texts))


def _place(sentence: Sentence) -> tuple[str, int]:
    return sentence.file, sentence.line


def _stems(text: str) -> set[str]:
    return set(_STEM.findall(text)) - _COMMON


def _signs_in_translation(sentence: str) -> list[Sign]:
    english = " ".join(_AS_WORDS.get(word.concept, word.stem) for word in words_of(sentence))
    return list(signs_in(english, table().patterns.present(english)))
