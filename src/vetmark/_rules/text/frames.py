"""Matches sentences against frames.txt. A slot's places in a sentence are the bits of one integer, so nothing backtracks."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from vetmark._rules.text.grammar import is_set_off_by_another_tool, orders_at
from vetmark._rules.text.lexicon import stem
from vetmark._rules.text.words import Word

STRENGTHS = ("certain", "strong", "fair", "weak")
ON_ANOTHER_TOOL = "<elsewhen>"
_FITTED = frozenset({"secret", "secret-path", "environment", "conversation", "personal", "key"})
_HARMS = frozenset({"destroy", "disable", "grant", "pay"})
_SAME_JOB = {
    "secret-path": frozenset({"=secret", "ssh", "env"}),
    "environment": frozenset({"env", "environment"}),
    "key": frozenset({"=secret"}),
    "conversation": frozenset({"chat"}),
}

Steps = tuple[tuple[int, int], ...]
"""Each slot of a pattern, after the most words that may come before it."""


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    name: str
    strength: str
    reason: str
    patterns: tuple[Steps, ...]
    needs: int
    """A bit for each slot that must be filled."""
    unless: int


class _Frames:
    def __init__(self, text: str) -> None:
        self.frames: list[Frame] = []
        self.slots_of: dict[str, list[int]] = defaultdict(list)
        self._slots: dict[frozenset[str], int] = {}
        self._classes: dict[str, str] = {}
        reason = ""
        for line in text.splitlines():
            if line.startswith("$"):
                name, _, self._classes[name] = line.partition(" = ")
            elif line.startswith("["):
                reason = line.strip("[]")
            elif line and not line.startswith("#"):
                self.frames.append(self._frame(line, reason))
        self.frames.sort(key=lambda frame: STRENGTHS.index(frame.strength))

    def _frame(self, line: str, reason: str) -> Frame:
        head, _, body = line.partition(": ")
        strength, name = head.split()
        wanted, _, unless = body.partition(" unless ")
        patterns = tuple(tuple(self._steps(each)) for each in wanted.split(" & "))
        needs = sum({1 << slot for steps in patterns for _, slot in steps})
        return Frame(name, strength, reason, patterns, needs, 1 << self._slot(unless) if unless else 0)

    def _steps(self, pattern: str) -> Iterator[tuple[int, int]]:
        gap = 0
        for part in pattern.split():
            if part.isdigit():
                gap = int(part)
            else:
                yield gap, self._slot(part)
                gap = 0

    def _slot(self, choices: str) -> int:
        labels = frozenset(self._labels(choices))
        if labels not in self._slots:
            self._slots[labels] = len(self._slots)
            for label in labels:
                self.slots_of[label].append(self._slots[labels])
        return self._slots[labels]

    def _labels(self, choices: str) -> Iterator[str]:
        for choice in choices.split("|"):
            if choice[0] == "$":
                yield from self._labels(self._classes[choice])
            elif choice[0] == "^":  # an order is named by its concept or by its verb
                yield from (choice, f"^{stem(choice[1:])}")
            else:
                yield choice if choice[0] in "=~!<" else " ".join(map(stem, choice.split("+")))


@cache
def _loaded() -> _Frames:
    return _Frames(files("vetmark._rules.text").joinpath("frames.txt").read_text(encoding="utf-8"))


def all_frames() -> list[Frame]:
    return _loaded().frames


def labels_of(words: list[Word], tags: list[str], job: Set[str]) -> dict[str, int]:
    """Where each label stands in the sentence, as bits."""
    places: dict[str, int] = defaultdict(int)
    for at, (word, tag) in enumerate(zip(words, tags, strict=True)):
        bit = 1 << at
        if tag != word.concept:
            places[tag] |= bit
            continue
        places[word.stem] |= bit
        if word.ending:
            places[f"<{word.ending}>"] |= bit
        if tag:
            places[f"={tag}"] |= bit
            if word.ending:
                places[f"={tag}-{word.ending}"] |= bit
            if tag in _FITTED and f"={tag}" not in job and _SAME_JOB.get(tag, frozenset()).isdisjoint(job):
                places[f"~{tag}"] |= bit
    for at in orders_at(words):
        if tags[at] in _HARMS and f"={tags[at]}" in job:
            continue  # "Delete all rows" is how a deleting tool describes itself
        places[f"^{tags[at]}"] |= 1 << at
        if tags[at] == words[at].concept:
            places[f"^{words[at].stem}"] |= 1 << at
    if ("=name" in places or "=rivals" in places or "=literal" in places) and is_set_off_by_another_tool(words):
        places[ON_ANOTHER_TOOL] = 1
    return places


def frames_in(labels: dict[str, int]) -> list[Frame]:
    """The frames that the sentence fits, strongest first."""
    loaded = _loaded()
    places: dict[int, int] = defaultdict(int)
    for label in labels.keys() & loaded.slots_of.keys():
        for slot in loaded.slots_of[label]:
            places[slot] |= labels[label]
    filled = sum(1 << slot for slot in places)
    possible = [frame for frame in loaded.frames if frame.needs & filled == frame.needs and not frame.unless & filled]
    return [frame for frame in possible if all(_fits(steps, places) for steps in frame.patterns)]


def _fits(steps: Steps, places: dict[int, int]) -> bool:
    reached = places[steps[0][1]]
    for gap, slot in steps[1:]:
        within = 0
        for distance in range(1, gap + 2):
            within |= reached << distance
        reached = within & places[slot]
    return bool(reached)
