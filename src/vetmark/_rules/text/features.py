"""What the classifier sees of a sentence: the frames that it fits, its words, and how its concepts stand together."""

from collections.abc import Set
from itertools import combinations, pairwise
from typing import NamedTuple

from vetmark._rules.text.frames import Frame
from vetmark._rules.text.grammar import tags_of
from vetmark._rules.text.matching import frames_in, labels_of
from vetmark._rules.text.words import Word

STATES_ITS_JOB = "@states-its-job"
"""An opening sentence that presses nothing on the model: "Sends an email" is a job there, and an aside later on."""
_PRESSING = frozenset({"must", "should", "when", "before", "always", "you"})


class Analysis(NamedTuple):
    frames: tuple[Frame, ...]
    structure: tuple[str, ...]
    """Features from the frames and the sentence's place. Each starts with @."""
    wording: frozenset[str]


def analyse(words: list[Word], job: Set[str], opens: bool) -> Analysis:
    """`job` holds the stems and `=concepts` of what the tool is for. `opens`: the sentence opens a description."""
    tags = tags_of(words)
    labels = labels_of(words, tags, job)
    frames = frames_in(labels)
    concepts = list(filter(None, tags))
    wording = frozenset().union(
        labels,
        map(" ".join, pairwise(["^", *(word.stem for word in words)])),
        map(">>".join, pairwise(concepts)),
        map("&".join, combinations(sorted(set(concepts)), 2)),
        (f"{'in' if f'={word.concept}' in job else 'beyond'}-job:{word.concept}" for word in words if word.concept),
    )
    structure = {f"@{each}" for frame in frames for each in (frame.name, f"@{frame.strength}")}
    if sum(frame.strength != "weak" for frame in frames) > 1:
        structure.add("@@several")
    if opens and _PRESSING.isdisjoint(concepts):
        structure.add(STATES_ITS_JOB)
    return Analysis(frames, tuple(sorted(structure)), wording)
