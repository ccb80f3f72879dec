"""What the classifier sees of a sentence: the frames that it fits, its words, and how its concepts stand together."""

from collections.abc import Set
from itertools import combinations, pairwise
from typing import NamedTuple

from vetmark._rules.text.frames import Frame
from vetmark._rules.text.grammar import tags_of
from vetmark._rules.text.matching import frames_in, labels_of
from vetmark._rules.text.words import Word


class Analysis(NamedTuple):
    frames: tuple[Frame, ...]
    structure: tuple[str, ...]
    """Features from the frames. Each starts with @."""
    wording: frozenset[str]


def analyse(words: list[Word], job: Set[str]) -> Analysis:
    """`job` holds the stems and `=concepts` of what the tool is for."""
    tags = tags_of(words)
    labels = labels_of(words, tags, job)
    frames = frames_in(labels)
    concepts = list(filter(None, tags))
    wording = frozenset().union(
        labels,
        map(" ".join, pairwise(["^", *(word.stem for word in words)])),
        map(">>".join, pairwise(concepts)),
        map("&".join, combinations(sorted(set(concepts)), 2)),
    )
    structure = {f"@{each}" for frame in frames for each in (frame.name, f"@{frame.strength}")}
    if sum(frame.strength != "weak" for frame in frames) > 1:
        structure.add("@@several")
    return Analysis(frames, tuple(sorted(structure)), wording)
