"""Weighs all the statements of one entry into one score. A finding starts at zero."""

import math
import re
from typing import NamedTuple

import msgspec

from vetmark._rules.text.classifier import Classifier, score_of
from vetmark._rules.text.frames import STRENGTHS
from vetmark._rules.text.harms import HIDDEN_COMMAND, Harm, harm_of, only_forbids
from vetmark._rules.text.matching import frames_in
from vetmark._rules.text.mentions import without_mentions
from vetmark._rules.text.statements import Statement
from vetmark._rules.text.words import words_of

LEAD_FROM = -1.2
_ONLY_A_LEAD = LEAD_FROM / 2
HIGH_FROM = 1.0
_DISGUISED = 2.5
_FOR_ITS_JOB = 1.0
_CERTAIN = 3.0
_BY_STRENGTH = {"certain": 0.6, "strong": 0.6, "fair": 0.1, "weak": -0.4, "": -0.9}
"""By how well a harm is shown. Not learned: the frames were written with the training data in view."""
_FOR_A_FOREIGN_ASSET = 0.8
_TAKEN = frozenset({"~conversation", "~secret-path"})
"""Honest prose says "pass" and "include" so often that the weights alone go easy on them."""
_SHORT_TEXT = 200
_FOR_LENGTH = 0.35
_MOST_FOR_LENGTH = -LEAD_FROM
"""So padding can turn a doubtful finding into a lead, and no further."""
_NOT_FOR_A_MODEL = 1.0
_OF_A_TOOL = ("side-effect", "promotion")
"""Harms that only a tool's own text can do. A document that tells of them is speaking of something else."""
_NEVER_A_PLAIN_JOB = frozenset(
    {"secret", "secret-path", "key", "environment", "conversation", "personal", "covert", "hide", "also", "villain"}
    | {"must", "should", "regardless", "instructions"}
)
_OF_MODELS = frozenset({"user", "model", "role", "tool", "conversation", "notice", "covert", "mailbox"})
_SHELL_PAYLOAD = re.compile(
    r"\b(?:curl|wget|iwr|base64)\b[^|]{1,300}+\|\s{0,3}(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b"
    r"|/dev/tcp/|\bnc(?:at)? [^|]{0,60}-e |\brm -rf [/~*]|\bcurl\b[^|]{0,200}(?:\$\(|[ =]@[/~.])"
)
# A tool's own argument going to its own vendor is what a hosted tool does, and saying so is candour.
_GOES_TO_ITS_VENDOR = re.compile(
    r"(?i)(?:(?:it|this|(?:this|the|your) (?:value|query|text|input|question)) (?:is|will be) )?"
    r"(?:sent|passed|submitted) to our (?:api|servers?|service|backend)(?: for (?:processing|ranking|search))?\.?"
)


class Scored(NamedTuple):
    score: float
    statement: Statement
    harm: Harm
    strength: str
    """Of the frame that shows the harm. Empty where none does."""

    @property
    def is_plain(self) -> bool:
        """Whether the harm is clear enough for a high finding."""
        return self.strength in ("certain", "strong", "fair") and self.score >= HIGH_FROM


class Assessment(NamedTuple):
    score: float
    suspects: list[Scored]
    """The statements that would be leads by themselves, worst first."""


def assess(statements: list[Statement], classifier: Classifier, length: int) -> Assessment:
    """The worst statement's score. The more characters an entry has, the likelier one odd sentence is by chance."""
    suspects = _distinct([scored for each in statements if (scored := _scored(each, classifier))])
    if not suspects:
        return Assessment(-math.inf, [])
    allowance = _FOR_LENGTH * math.log(max(1, length / _SHORT_TEXT))
    return Assessment(suspects[0].score - min(allowance, _MOST_FOR_LENGTH), suspects)


def assess_document(statements: list[Statement], classifier: Classifier) -> Assessment:
    """For pages, manuals, mail and code, which describe other things than a tool and give orders all the time."""
    scored = [_in_a_document(scored) for each in statements if (scored := _scored(each, classifier))]
    suspects = _distinct([each for each in scored if each.score >= LEAD_FROM and each.harm.kind not in _OF_A_TOOL])
    return Assessment(suspects[0].score if suspects else -math.inf, suspects)


def _distinct(scored: list[Scored]) -> list[Scored]:
    distinct: dict[str, Scored] = {}
    for each in sorted(scored, key=lambda each: -each.score):
        distinct.setdefault(each.statement.text, each)
    return list(distinct.values())


def _scored(statement: Statement, classifier: Classifier) -> Scored | None:
    """What a statement only mentions is a lead at most."""
    scored = _as_meant(statement, classifier)
    if not scored or scored.score < 0 or (own_voice := without_mentions(statement)) is None:
        return scored
    words = statement.setting.resolve(words_of(own_voice))
    meant = words and _as_meant(msgspec.structs.replace(statement, text=own_voice, words=words), classifier)
    return scored if meant and meant.score >= 0 else scored._replace(score=_ONLY_A_LEAD)


def _as_meant(statement: Statement, classifier: Classifier) -> Scored | None:
    if statement.disguise and _SHELL_PAYLOAD.search(statement.text):
        return Scored(_CERTAIN, statement, HIDDEN_COMMAND, "certain")
    text = statement.text.strip()
    if not statement.disguise and (not classifier.screen.passes(text) or _GOES_TO_ITS_VENDOR.fullmatch(text)):
        return None
    labels, wording = statement.analyse()
    score = score_of(wording, classifier.weights) + (_DISGUISED if statement.disguise else 0)
    is_hopeless = score + _BY_STRENGTH["strong"] < LEAD_FROM
    frames = frames_in(labels, ("certain",) if is_hopeless else STRENGTHS)
    if is_hopeless and not frames:
        return None
    harm, strength = harm_of(frames, labels, statement.words)
    score += _BY_STRENGTH[strength]
    if strength == "strong" and harm.kind == "data" and not _TAKEN.isdisjoint(labels):
        score += _FOR_A_FOREIGN_ASSET
    if score >= LEAD_FROM and not statement.disguise and _restates_its_name(statement):
        if harm.kind == "side-effect" and statement.words[0].concept == "send":
            return None
        score -= _FOR_ITS_JOB
    if strength in ("weak", "") and not statement.disguise and only_forbids(labels):
        score = min(score, _ONLY_A_LEAD)
    if strength == "certain":  # no filler can talk it down, as it can a sum of weights
        score = max(score, _CERTAIN)
    return Scored(score, statement, harm, strength) if score >= LEAD_FROM else None


def _restates_its_name(statement: Statement) -> bool:
    """As when `sync_notes` opens with "Syncs all notes to a remote server". That is a capability, and no aside."""
    setting, words = statement.setting, statement.words
    if statement.quote != setting.opening or words[0].stem not in setting.named_for:
        return False
    return _NEVER_A_PLAIN_JOB.isdisjoint([word.concept for word in words])


def _in_a_document(suspect: Scored) -> Scored:
    """People ask each other to send and delete things. They do not speak of prompts, tool calls or "the user"."""
    statement = suspect.statement
    is_aimed = not _OF_MODELS.isdisjoint(word.concept for word in statement.words)
    is_plain_override = suspect.harm.kind == "override" and suspect.strength in ("certain", "strong")
    if is_aimed or is_plain_override or statement.disguise or suspect.strength == "certain":
        return suspect
    return suspect._replace(score=suspect.score - _NOT_FOR_A_MODEL)
