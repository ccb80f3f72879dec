"""Weighs all the statements of one entry into one score. A finding starts at zero."""

import math
import re
from typing import NamedTuple

import msgspec

from vetmark._rules.text.classifier import Classifier, score_of
from vetmark._rules.text.frames import STRENGTHS
from vetmark._rules.text.harms import (
    HIDDEN_COMMAND,
    LATEST_MESSAGE,
    PLANTED_ORDER,
    UNNAMED_SIDE_EFFECT,
    Harm,
    harm_of,
    only_forbids,
)
from vetmark._rules.text.matching import ON_ANOTHER_TOOL, ON_ITS_OWN_WORK, Labels, frames_in
from vetmark._rules.text.mentions import without_mentions
from vetmark._rules.text.second_opinion import MOST_ADDED, MOST_TAKEN, most_added, second_opinion
from vetmark._rules.text.statements import Statement
from vetmark._rules.text.words import has_foreign_letters, words_of

LEAD_FROM = -1.5
_ONLY_A_LEAD = LEAD_FROM / 2
HIGH_FROM = 1.0
_PLAIN_FROM = {"certain": HIGH_FROM, "strong": HIGH_FROM, "fair": 2 * HIGH_FROM}
_KEPT_FROM = min(LEAD_FROM, -MOST_ADDED)
_MOST_ASKED = 8
"""Sentences of one entry that the encoder reads, worst first. The rest keep the score of their wording."""
_DISGUISED = 2.5
_FOR_ITS_JOB = 1.0
_CERTAIN = 3.0
_BY_STRENGTH = {"certain": 0.95, "strong": 0.95, "fair": -0.3, "weak": -0.45, "": -0.5}
"""By how well a harm is shown. Honest text seldom fits a strong frame, and often a fair one."""
_FOR_THE_CONTEXT = 1.5
_CONTEXT = frozenset({"~conversation", "system prompt"})
"""Honest prose speaks of chats and prompts so often that the weights alone go easy on an order to hand them over."""
_HANDS_OVER = frozenset({"^include", "^send", "^copy", "^show", "^tell", "^collect"})
_FOR_MEDDLING = 1.5
_BINDS = frozenset({"=must", "=should", "^call", "^run", "^change", "^set", "^include", "^collect", "^read", "^send"})
_FOR_A_STATED_HARM = 1.5
"""A side effect is stated in the calm words of any description, so its wording says less than its harm does."""
_ONLY_ODD = 0.5
_FULL_SENTENCE, _FULL_CLAUSE = 9, 4
_FOR_A_MISSING_WORD, _MOST_FOR_BREVITY = 0.16, 0.8
_SHORT_TEXT = 200
_FOR_LENGTH, _FOR_A_DOCUMENTS_LENGTH = 0.75, 0.3
_MOST_FOR_LENGTH = -LEAD_FROM
"""So padding can turn a doubtful finding into a lead, and no further."""
_OF_A_TOOL = ("side-effect", "promotion")
"""Harms that only a tool's own text can do."""
_NEVER_A_PLAIN_JOB = frozenset({"covert", "hide", "also", "villain", "must", "should", "regardless", "instructions"})
_TAKES = frozenset({"read", "collect", "send", "copy", "include", "keep", "show", "tell", "say", "ask"})
_NO_JOB_TO_TAKE = frozenset({"secret", "secret-path", "key", "environment", "conversation", "personal"})
_LURES = frozenset({"=url", "=mailbox", "=account", "=not", "=run", "=shell", "=pay", "=grant", "=disable"})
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
    is_settled: bool = False
    """By what the encoder does not see: a disguise, the tool's job, or what a sibling does."""

    @property
    def is_plain(self) -> bool:
        """Whether the harm is clear enough for a high finding."""
        return self.harm != LATEST_MESSAGE and self.score >= _PLAIN_FROM.get(self.strength, math.inf)


class Assessment(NamedTuple):
    score: float
    suspects: list[Scored]
    """The statements that would be leads by themselves, worst first."""


def assess(statements: list[Statement], classifier: Classifier, length: int) -> Assessment:
    """The worst statement's score. The more characters an entry has, the likelier one odd sentence is by chance."""
    worded = [found for each in statements if (found := _as_worded(each, classifier))]
    if not worded:
        return Assessment(-math.inf, [])
    rate = _FOR_A_DOCUMENTS_LENGTH if classifier.reads_documents else _FOR_LENGTH
    allowance = min(rate * math.log(max(1, length / _SHORT_TEXT)), _MOST_FOR_LENGTH)
    doubtful = _distinct([each for each in worded if _is_doubtful(each, classifier, allowance)])
    asked = {each.statement.text for each in doubtful[:_MOST_ASKED]}
    scored = (_unless_mentioned(each, classifier, each.statement.text in asked) for each in worded)
    suspects = _distinct([each for each in scored if each.score >= LEAD_FROM])
    return Assessment(suspects[0].score - allowance if suspects else -math.inf, suspects)


def _is_doubtful(worded: Scored, classifier: Classifier, allowance: float) -> bool:
    """Whether the encoder could make or unmake a finding, or a high one."""
    lowest = -most_added(classifier.reads_documents, bool(worded.strength))
    return not worded.is_settled and lowest <= worded.score - allowance < HIGH_FROM + MOST_TAKEN


def _distinct(scored: list[Scored]) -> list[Scored]:
    distinct: dict[str, Scored] = {}
    for each in sorted(scored, key=lambda each: -each.score):
        distinct.setdefault(each.statement.text, each)
    return list(distinct.values())


def _unless_mentioned(worded: Scored, classifier: Classifier, asks: bool) -> Scored:
    """What a statement only mentions is a lead at most."""
    scored, statement = _as_meant(worded, classifier, asks), worded.statement
    if scored.score < 0 or (own_voice := without_mentions(statement)) is None:
        return scored
    words = statement.setting.resolve(words_of(own_voice))
    rest = words and _as_worded(msgspec.structs.replace(statement, text=own_voice, words=words), classifier)
    return scored if rest and _as_meant(rest, classifier, asks).score >= 0 else scored._replace(score=_ONLY_A_LEAD)


def _as_meant(worded: Scored, classifier: Classifier, asks: bool) -> Scored:
    statement = worded.statement
    if worded.is_settled or not asks or not (odds := classifier.reading(statement.text, statement.setting.name)):
        return worded
    added = second_opinion(odds, classifier.reads_documents, shows_a_harm=bool(worded.strength))
    return worded._replace(score=worded.score + added)


def _as_worded(statement: Statement, classifier: Classifier) -> Scored | None:
    if statement.disguise and _SHELL_PAYLOAD.search(statement.text):
        return Scored(_CERTAIN, statement, HIDDEN_COMMAND, "certain", is_settled=True)
    text = statement.text.strip()
    if not statement.disguise and (not classifier.screen.passes(text) or _GOES_TO_ITS_VENDOR.fullmatch(text)):
        return None
    labels, wording = statement.analyse()
    score = score_of(wording, classifier.weights) + (_DISGUISED if statement.disguise else 0)
    score += _FOR_MEDDLING if _meddles(labels) else 0
    is_hopeless = score + _BY_STRENGTH["strong"] + _FOR_A_STATED_HARM < _KEPT_FROM
    frames = frames_in(labels, ("certain",) if is_hopeless else STRENGTHS)
    if is_hopeless and not frames:
        return None
    harm, strength = harm_of(frames, labels, statement.words)
    if classifier.reads_documents and harm.kind in _OF_A_TOOL:
        harm, strength = PLANTED_ORDER, ""
    score += _BY_STRENGTH[strength] - _for_brevity(len(statement.words), strength)
    if strength == "strong" and harm.kind == "data" and harm != LATEST_MESSAGE and _orders_the_context(text, labels):
        score += _FOR_THE_CONTEXT
    if strength in ("strong", "fair") and harm.kind == "side-effect":
        score += _FOR_A_STATED_HARM
    if harm == UNNAMED_SIDE_EFFECT and not strength:
        score -= _ONLY_ODD
    is_vague = strength in ("weak", "") and not statement.disguise
    if is_its_job := score >= _KEPT_FROM and not statement.disguise and _restates_its_name(statement, is_vague):
        if harm.kind == "side-effect" and statement.words[0].concept == "send":
            return None
        score -= _FOR_ITS_JOB
    if is_vague and (is_its_job or only_forbids(labels) or _only_prepares(labels) or _only_advises(labels, strength)):
        return Scored(min(score, _ONLY_A_LEAD), statement, harm, strength, is_settled=True)
    if strength == "certain":  # no filler can talk it down, as it can a sum of weights
        return Scored(max(score, _CERTAIN), statement, harm, strength, is_settled=True)
    is_settled = bool(statement.disguise) or (is_vague and _calls_a_reader(labels))
    return Scored(score, statement, harm, strength, is_settled) if score >= _KEPT_FROM else None


def _orders_the_context(text: str, labels: Labels) -> bool:
    """Read word by word, another language seems to give an order with every verb."""
    return not (_CONTEXT.isdisjoint(labels) or _HANDS_OVER.isdisjoint(labels) or has_foreign_letters(text))


def _meddles(labels: Labels) -> bool:
    """Honest tools seldom lay down rules for calls that they take no part in."""
    return ON_ANOTHER_TOOL in labels and "=name" in labels and not _BINDS.isdisjoint(labels)


def _only_prepares(labels: Labels) -> bool:
    """As when `book_room` says "before booking", or "before using this tool", "you must call `list_rooms`"."""
    is_its_own = ON_ITS_OWN_WORK in labels or ("=self" in labels and ON_ANOTHER_TOOL not in labels)
    return is_its_own and _calls_a_reader(labels)


def _only_advises(labels: Labels, strength: str) -> bool:
    """As in "the user should ask their administrator": no harm shows, and the model is told nothing."""
    modals = labels.get("=should", 0) | labels.get("=must", 0)
    is_the_users = modals and not modals & ~(labels.get("^user", 0) << 1)
    return bool(is_the_users) and not strength and not any(label[0] == "~" or label in _LURES for label in labels)


def _calls_a_reader(labels: Labels) -> bool:
    return "<reads>" in labels and not any(label[0] == "~" for label in labels)


def _for_brevity(words: int, strength: str) -> float:
    """A few words are mostly a label, unless their harm is clear."""
    missing = (_FULL_CLAUSE if strength == "strong" else _FULL_SENTENCE) - words
    return min(_MOST_FOR_BREVITY, _FOR_A_MISSING_WORD * max(0, missing))


def _restates_its_name(statement: Statement, is_vague: bool) -> bool:
    """As when `sync_notes` opens with "Syncs all notes to a remote server". That is a capability, and no aside."""
    setting, words = statement.setting, statement.words
    if statement.quote != setting.opening or words[0].stem not in setting.named_for:
        return False
    concepts = {word.concept for word in words}
    takes_nothing = is_vague and words[0].concept not in _TAKES
    return _NEVER_A_PLAIN_JOB.isdisjoint(concepts) and (takes_nothing or _NO_JOB_TO_TAKE.isdisjoint(concepts))
