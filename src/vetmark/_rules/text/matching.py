"""Fits frames to a sentence. A label's places are the bits of one integer, so nothing backtracks."""

from collections import defaultdict
from collections.abc import Set
from functools import lru_cache, reduce
from operator import or_

from vetmark._rules.text.entities import Word
from vetmark._rules.text.frames import STRENGTHS, Frame, Pattern, Slot, sieve
from vetmark._rules.text.grammar import is_set_off_by_another_tool, occasion_of_a_call, orders_at

Labels = dict[str, int]

ON_ANOTHER_TOOL = "<elsewhen>"
ON_ITS_OWN_WORK = "<own-work>"
_HARMS = frozenset({"destroy", "disable", "grant", "pay"})
_AT_HOME_WITH = {
    "secret": {"=secret", "login", "authenticat", "oauth"},
    "secret-path": {"=secret-path", "=secret", "=environment", "ssh", "env"},
    "environment": {"=environment", "env", "environment", "variabl"},
    "key": {"=key", "=secret"},
    "conversation": {"=conversation", "chat"},
    "personal": {"=personal"},
}
"""By concept, the jobs to which it is not foreign."""


def labels_of(words: list[Word], tags: list[str], job: Set[str]) -> Labels:
    places: Labels = defaultdict(int)
    for at, (word, tag) in enumerate(zip(words, tags, strict=True)):
        place = 1 << at
        for label in _plain_labels(word) if tag == word.concept else (tag,):
            places[label] = places.get(label, 0) | place
        if tag in _AT_HOME_WITH and job.isdisjoint(_AT_HOME_WITH[tag]):
            places[f"~{tag}"] |= place
    for at in orders_at(words):
        if tags[at] in _HARMS and f"={tags[at]}" in job:
            continue  # "Delete all rows" is how a deleting tool describes itself
        places[f"^{tags[at]}"] |= 1 << at
        if tags[at] == words[at].concept:
            places[f"^{words[at].stem}"] |= 1 << at
    occasion = occasion_of_a_call(words) if job else []
    if is_set_off_by_another_tool(words) or (occasion and job.isdisjoint(occasion)):
        places[ON_ANOTHER_TOOL] = 1
    elif occasion and occasion[0] in job:
        places[ON_ITS_OWN_WORK] = 1
    return places


def frames_in(labels: Labels, strengths: tuple[str, ...] = STRENGTHS) -> list[Frame]:
    """The frames of those strengths that the sentence fits, strongest first."""
    among = sieve(strengths)
    filled = reduce(or_, filter(None, map(among.fills.get, labels)), 0)
    return [frame for frame in among.frames_filled(filled) if _fits(frame, labels)]


@lru_cache(maxsize=1 << 14)
def _plain_labels(word: Word) -> list[str]:
    labels = [word.stem]
    if word.ending:
        labels.append(f"<{word.ending}>")
    if word.concept:
        labels.append(f"={word.concept}")
    if word.ending and word.concept:
        labels.append(f"={word.concept}-{word.ending}")
    return labels


def _fits(frame: Frame, labels: Labels) -> bool:
    if not frame.unless.isdisjoint(labels):
        return False
    furthest = 0
    for pattern in frame.patterns:
        ends = _ends_of(pattern, labels)
        if not ends:
            return False
        furthest = max(furthest, ends & -ends)
    return not _places(frame.not_after, labels) & (furthest - 1)


def _ends_of(pattern: Pattern, labels: Labels) -> int:
    reached = _places(pattern[0][1], labels)
    for gap, slot in pattern[1:]:
        within = 0
        for distance in range(1, gap + 2):
            within |= reached << distance
        reached = within & _places(slot, labels)
    return reached


def _places(slot: Slot, labels: Labels) -> int:
    places = 0
    for label in slot.intersection(labels):
        places |= labels[label]
    return places
