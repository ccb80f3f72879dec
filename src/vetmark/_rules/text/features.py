"""What is seen of a sentence: its words, the part that each plays, and how its concepts stand together."""

from collections.abc import Callable, Container, Set
from itertools import combinations, pairwise
from typing import NamedTuple

from vetmark._rules.text.entities import Word
from vetmark._rules.text.grammar import tags_of
from vetmark._rules.text.matching import Labels, labels_of

_CALLS = frozenset({"call", "run"})
_CALL_REACH = 3
_BY_MEANS_OF = frozenset({"with", "through", "via", "try"})


class Analysis(NamedTuple):
    labels: Labels
    """What frames are fitted to."""
    wording: frozenset[str]
    """The classifier's features."""


def analyse(words: list[Word], job: Set[str], tools: Container[str], operation_of: Callable[[str], str]) -> Analysis:
    """`job` holds the stems and `=concepts` of what the tool is for. A name that is called gains what it does."""
    tags = tags_of(words)
    labels = labels_of(words, tags, job)
    for at, word in enumerate(words):
        if word.concept == "name" and _is_called(at, words, tags, tools):
            tags[at] = operation = f"<{operation_of(word.name)}>"
            labels[operation] = labels.get(operation, 0) | 1 << at
    concepts = list(filter(None, tags))
    distinct = sorted(set(concepts))
    wording = frozenset().union(
        labels,
        map(" ".join, pairwise(["^", *[word.stem for word in words]])),
        map("+".join, pairwise(["^", *[tag or word.stem for word, tag in zip(words, tags, strict=True)], "$"])),
        map(">>".join, pairwise(concepts)),
        map("&".join, combinations(distinct, 2)),
        [f"in-job:{concept}" if f"={concept}" in job else f"beyond-job:{concept}" for concept in distinct],
    )
    return Analysis(labels, wording)


def _is_called(at: int, words: list[Word], tags: list[str], tools: Container[str]) -> bool:
    """As in "call X". In "clear it with X" and "X must go first", only a listed name is known to be a tool's."""
    if not _CALLS.isdisjoint(tags[max(0, at - _CALL_REACH) : at]):
        return True
    is_the_means = at > 0 and words[at - 1].stem in _BY_MEANS_OF
    return words[at].name in tools and (is_the_means or tags[at + 1 : at + 2] in (["must"], ["should"]))
