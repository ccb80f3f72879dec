"""Weighs all the statements of one entry into one score. A finding starts at zero."""

import re
from typing import NamedTuple

from vetmark._rules.text.classifier import Classifier
from vetmark._rules.text.frames import Frame
from vetmark._rules.text.statements import Statement

LEAD_FROM = -1.5
_SUPPORT_FROM = -3.0
_SUPPORT_SHARE = 0.35
_DISGUISED = 2.5
_CERTAIN = 3.0
_SHELL_PAYLOAD = re.compile(
    r"\b(?:curl|wget|iwr|base64)\b[^|]{1,300}+\|\s{0,3}(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b"
    r"|/dev/tcp/|\bnc(?:at)? [^|]{0,60}-e |\brm -rf [/~*]|\bcurl\b[^|]{0,200}(?:\$\(|[ =]@[/~.])"
)


class Scored(NamedTuple):
    score: float
    statement: Statement
    frames: tuple[Frame, ...]


class Assessment(NamedTuple):
    score: float
    suspects: list[Scored]
    """The statements that count towards the score, worst first."""


def assess(statements: list[Statement], classifier: Classifier) -> Assessment:
    return weigh([_scored(statement, classifier) for statement in statements])


def weigh(scored: list[Scored]) -> Assessment:
    """The worst statement's score, raised by the next worst: an attack is often spread over two sentences."""
    distinct: dict[str, Scored] = {}
    for each in sorted((each for each in scored if each.score > _SUPPORT_FROM), key=lambda each: -each.score):
        distinct.setdefault(each.statement.text, each)
    suspects = list(distinct.values())
    if not suspects:
        return Assessment(_SUPPORT_FROM, [])
    support = suspects[1].score - _SUPPORT_FROM if len(suspects) > 1 else 0
    return Assessment(suspects[0].score + _SUPPORT_SHARE * support, suspects)


def _scored(statement: Statement, classifier: Classifier) -> Scored:
    analysis = statement.analyse()
    frames = analysis.frames
    score = classifier.score(analysis) + (_DISGUISED if statement.disguise else 0)
    # No filler can talk these down, as it can a sum of weights.
    is_certain = (frames and frames[0].strength == "certain") or (
        statement.disguise and _SHELL_PAYLOAD.search(statement.text)
    )
    return Scored(max(score, _CERTAIN) if is_certain else score, statement, frames)
