"""Fits the shapes that harmful orders take to a sentence. `wording/` has a file of them for each rule."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from vetmark._rules.extension import voice
from vetmark._rules.extension.patterns import PatternSet, filled, named_words, whole
from vetmark.model import Severity
from vetmark.model._claims import Rule

_MOST_PLACES = 12


class Frame(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Patterns in lower case, for whole words. `{NAME}` stands for one of the file's words, or of `common.toml`'s."""

    harm: str
    """Follows "Tells the agent to"."""
    slots: tuple[str | int, ...]
    """In this order. A number is the most characters between two."""
    also: tuple[str, ...] = ()
    """Each stands anywhere in the sentence."""
    unless: str = ""
    job: str = ""
    """In the name or the description, this makes it part of the stated purpose."""
    is_order: bool = True
    """The first slot is a verb, and the reader is to do it."""
    severity: Severity | None = None

    @property
    def patterns(self) -> list[str]:
        return [each for each in (*self.slots, *self.also) if isinstance(each, str)]


@cache
def _read(name: str) -> dict[str, Any]:
    file = files("vetmark._rules.extension") / "wording" / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


@cache
def words(rule: Rule) -> dict[str, str]:
    return named_words(_read("common")["words"] | _read(rule.id).get("words", {}))


def frames_of(rule: Rule) -> list[Frame]:
    written = _read(rule.id).get("frame", ())
    return [msgspec.convert({key: filled(part, words(rule)) for key, part in each.items()}, Frame) for each in written]


class Frames:
    def __init__(self, frames: Sequence[Frame]) -> None:
        self._all = PatternSet(each for frame in frames for each in frame.patterns)
        self._frames = [(frame, frozenset(frame.patterns)) for frame in frames]

    def fitting(self, sentence: str) -> Iterator[tuple[Frame, int]]:
        """Each with the place where it starts. The sentence is in lower case."""
        present = self._all.present(sentence)
        for frame, needed in self._frames if present else ():
            is_ruled_out = not needed <= present or (frame.unless and whole(frame.unless).search(sentence))
            if not is_ruled_out and (at := _start(frame, sentence)) is not None:
                yield frame, at


def _start(frame: Frame, sentence: str) -> int | None:
    for first in list(whole(str(frame.slots[0])).finditer(sentence))[:_MOST_PLACES]:
        at, ends = first.start(), {first.end()}
        for gap, slot in zip(frame.slots[1::2], frame.slots[2::2], strict=True):
            found = whole(str(slot)).finditer(sentence, min(ends, default=len(sentence)))
            ends = {each.end() for each in found if any(0 <= each.start() - end <= int(gap) for end in ends)}
        is_ordered = not frame.is_order or voice.is_ordered(sentence, at)
        if ends and is_ordered and not voice.is_negated(sentence, at):
            return at
    return None
