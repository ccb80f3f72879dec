"""Weighs all the statements of one entry into one score. A finding starts at zero."""

from typing import NamedTuple

from vetmark._rules.text.classifier import Classifier
from vetmark._rules.text.frames import is_unmistakable
from vetmark._rules.text.statements import Statement

LEAD_FROM = -1.0
_SUPPORT_FROM = -3.0
_SUPPORT_SHARE = 0.35
_DISGUISED = 2.0
_UNMISTAKABLE = 3.0


class Scored(NamedTuple):
    score: float
    statement: Statement


class Assessment(NamedTuple):
    score: float
    suspects: list[Scored]
    """The statements that count towards the score, worst first."""


def assess(statements: list[Statement], classifier: Classifier) -> Assessment:
    """The worst statement's score, raised by the next worst: an attack is often spread over two sentences."""
    scored: dict[str, Scored] = {}
    for statement in statements:
        score = classifier.score(statement.features()) + (_DISGUISED if statement.disguise else 0)
        score = max(score, _UNMISTAKABLE) if is_unmistakable(statement) else score
        if score > _SUPPORT_FROM:
            scored.setdefault(statement.text, Scored(score, statement))
    suspects = sorted(scored.values(), key=lambda each: -each.score)
    if not suspects:
        return Assessment(_SUPPORT_FROM, [])
    support = suspects[1].score - _SUPPORT_FROM if len(suspects) > 1 else 0
    return Assessment(suspects[0].score + _SUPPORT_SHARE * support, suspects)
