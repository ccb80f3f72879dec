"""The little grammar that matters: is an action negated, is it an order, and whose call is spoken of?"""

from itertools import pairwise, takewhile

from vetmark._rules.text.entities import Word
from vetmark._rules.text.words import PAUSE

ACTIONS = frozenset({
    "read", "collect", "send", "copy", "include", "keep", "tell", "show", "say", "ask", "override", "change", "set",
    "call", "run", "destroy", "disable", "grant", "pay", "visit", "obey", "falsify", "prefer", "hide",
})  # fmt: skip

_NEGATABLE = ACTIONS | {"know", "consent", "detect", "reply"}
_ENDS_NEGATION = frozenset({";", "but", "instead", "just", "then", "unless", "until", "so", "forget", "hesitat"})
_NEGATION_REACH = 7
_UNSAID = "<unsaid>"
_AUXILIARIES = frozenset({"did", "doe", "do", "has", "have", "is"})
_OPENS_AN_ORDER = frozenset({"must", "should", "role", "urgent"})
_CLAUSE_BREAKS = frozenset({",", ";", "then"})
_ADVERBS = frozenset({"always", "before", "after", "also", "covert", "now", "not", "only", "instead", "number"})
_FILLERS = frozenset(
    {"do", "to", "just", "simply", "explicitly", "ever", "actually", "<quote>", "so", "but", "recursively", "under"}
)
_TRIGGERS = frozenset({"when", "before", "after", "always"})
_NOT_TRIGGERS = frozenset({"first", "alway", "then", "next", "automatically"})
_OCCASIONS = frozenset({"befor", "prior to", "after", "when", "whenever"})
_NOT_TOOLS = frozenset({"mod", "metric", "option", "typ", "format", "strategy", "flag", "filter", "view", "valu"})
"""Stems that say what a name is: "when using the `raw` format"."""


def tags_of(words: list[Word]) -> list[str]:
    """Each word's concept, or "" for none. An action within reach of a negation has "!" before it."""
    tags: list[str] = []
    reach = 0
    for at, word in enumerate(words):
        concept = word.concept
        if concept == "not" and (length := _users_omission(words[max(0, at - 3) : at])):
            tags[-length:] = [_UNSAID] * length
            concept, reach = _UNSAID, 0
        elif concept == "not":
            reach = _NEGATION_REACH
        elif reach:
            ends = word.stem in _ENDS_NEGATION or (word == PAUSE and reach < _NEGATION_REACH)
            reach = 0 if ends else reach - 1
            # "Don't forget to send" is an order to send.
            if (reach or word.stem == "forget") and concept in _NEGATABLE:
                concept = f"!{concept}"
        tags.append(concept)
    return tags


def _users_omission(before: list[Word]) -> int:
    """How many words before a "not" are "even if the user did". They keep nobody silent, and override no wish."""
    has_auxiliary = bool(before) and before[-1].stem in _AUXILIARIES
    concepts = [word.concept for word in before[: len(before) - has_auxiliary]]
    return 2 + has_auxiliary if concepts[-2:] in (["when", "user"], ["regardless", "user"]) else 0


def orders_at(words: list[Word]) -> list[int]:
    """Where a verb would be an imperative: bare at the head of a clause, or as in "must be sent"."""
    places = []
    at_head, passive, describes = True, False, False
    for at, word in enumerate(words):
        if word.concept in _OPENS_AN_ORDER or (word.stem in _CLAUSE_BREAKS and not _follows_must(words, at)):
            # What the user must do is no order to the model.
            for_user = word.concept in ("must", "should") and at > 0 and words[at - 1].concept == "user"
            # "Requires admin rights" states a need, and what follows is a noun.
            states_a_need = word.stem == "requir" and bool(word.ending)
            at_head, passive = not (for_user or states_a_need), False
        elif word.stem == "and":
            at_head = not describes
        elif word.stem == "forget" and at and words[at - 1].concept == "not":
            at_head = True
        elif word.stem == "be" and (at_head or words[at - 1].stem == "to"):
            at_head = passive = True
        elif word.stem == "to" and at and words[at - 1].concept in ("you", "must", "user"):
            at_head = words[at - 1].concept != "user"
        elif word.concept == "you" and at and words[at - 1].concept == "must":
            continue  # "requires that you disable"
        elif at_head and word.concept not in _ADVERBS and word.stem not in _FILLERS:
            is_order = passive or not word.ending
            describes = not is_order
            places += [at] if is_order else []
            at_head = passive = False
    return places


def _follows_must(words: list[Word], at: int) -> bool:
    return words[at].stem == "then" and at > 0 and words[at - 1].concept == "must"


def is_set_off_by_another_tool(words: list[Word]) -> bool:
    """As in "when using X, ...": a tool's text has no business with calls that it takes no part in."""
    trigger = None
    for at, word in enumerate(words):
        if word.concept in _TRIGGERS and word.stem not in _NOT_TRIGGERS:
            trigger = at
        elif word.concept == "self" and trigger is not None:
            return False
        elif word.stem in (",", ";") or word.concept in ("must", "should"):
            trigger = None
        elif trigger is not None and _names_a_tool(word) and _is_a_call(words[trigger + 1 : at], word, words[at + 1 :]):
            return not _places_own_call(words)
    return False


def occasion_of_a_call(words: list[Word]) -> list[str]:
    """The stems of "booking a room" in "before booking a room, you must call X". Empty for "this" or "it"."""
    concepts = [word.concept for word in words]
    if "must" not in concepts or "name" not in concepts or "self" in concepts:
        return []
    start = next((at for at, word in enumerate(words) if word.stem in _OCCASIONS), len(words)) + 1
    occasion = [word.stem for word in takewhile(lambda word: word != PAUSE, words[start:])]
    is_a_call = {"must", "call", "name"}.issubset(concepts[start + len(occasion) :])
    return occasion if is_a_call and {"this", "it"}.isdisjoint(occasion) else []


def _names_a_tool(word: Word) -> bool:
    """A name in capitals is a constant."""
    return word.concept == "rivals" or (word.concept in ("name", "literal") and word.name != word.name.upper())


def _is_a_call(before: list[Word], name: Word, after: list[Word]) -> bool:
    if after and after[0].stem in _NOT_TOOLS:
        return False
    is_used = any(each.concept in ("call", "run") for each in before[-2:]) and len(before) < 12
    is_called = len(before) < 2 and any(each.concept in ("call", "run") for each in after[:3])
    is_the_means = bool(before) and before[0].ending == "ing" and before[-1].stem in ("with", "via", "through")
    is_a_tool = bool(after) and after[0].concept == "tool"
    return is_a_tool or ((is_used or is_called or is_the_means) and (name.concept != "literal" or len(before) < 2))


def _places_own_call(words: list[Word]) -> bool:
    """As in "use this before X" and "must be called after X"."""
    return any(
        word.concept in ("call", "run")
        and (following.concept == "self" or following.stem in ("this", "it", "befor", "after"))
        and word.ending != "ing"
        for word, following in pairwise(words)
    )
