"""Finds the verb that says what a tool does."""

from itertools import pairwise
from typing import NamedTuple

from vetmark._surface.capabilities.lexicon import PLAIN_VERBS, SURE_VERBS, VERBS
from vetmark._surface.capabilities.wording import Wording, name_words
from vetmark.model._capabilities import Parameter

# From the mildest to the gravest.
KINDS = (
    *("", "view", "compute", "read", "navigate", "change", "create", "contribute"),
    *("overwrite", "press", "send", "pay", "destroy", "run"),
)
RANK = {kind: number for number, kind in enumerate(KINDS)}
LOOKING = frozenset(KINDS[: RANK["change"]])

_OPENING_WORDS = 8
_SUBJECT_WORDS = 4
_BEFORE_A_VERB = frozenset(("tool", "it", "that", "which", "and", "or"))
_NEGATIONS = frozenset(("not", "never", "without", "t", "no"))
_PREPOSITIONS = frozenset(("to", "into", "onto"))
_JOINERS = frozenset(("and", "or", "then"))


class Verb(NamedTuple):
    kind: str
    word: str
    sure: bool = False
    """False for a word that may be a noun."""
    parameter: Parameter | None = None
    """The parameter that offers it as a choice."""
    joined: bool = False
    """It is the second verb of a name, as in `find_and_replace`."""


_NO_VERB = Verb("", "")


def verb_of(words: Wording, choice: Parameter | None) -> Verb:
    verb = _stated_verb(words)
    if choice:
        offered = [_first_of_name(name_words(each)) for each in choice.choices]
        strongest = max(offered, key=lambda each: RANK[each.kind], default=_NO_VERB)
        if RANK[strongest.kind] > RANK[verb.kind] and (strongest.sure or verb.kind not in ("read", "compute")):
            return strongest._replace(parameter=choice)
    return verb


def _stated_verb(words: Wording) -> Verb:
    named, described = _first_of_name(words.name), _first_of_sentence(words.lead)
    if not named.kind:
        return _strongest_joined(words.lead, described)
    if described.kind in ("", named.kind):
        return named._replace(sure=named.sure or bool(described.kind))
    if named.joined and described.kind in LOOKING:
        return named
    # In `sync_status` and `trade_history` the first word names what is asked about.
    asks = described.kind == "read" and words.lead[0] == described.word and words.ends_in("enquiry")
    if asks and named.kind in ("change", "create", "pay"):
        return described
    # In `search_index_delete` the description tells which word is the verb.
    if described.sure and any(VERBS.get(word) == described.kind for word in words.name):
        return named if described.kind == "run" or (named.sure and named.kind not in LOOKING) else described
    opens = words.lead[0] == described.word
    if opens and described.sure and described.kind == "destroy":
        return named if named.kind == "change" and named.word.startswith("un") else described
    if named.sure or not (described.sure or opens):
        return named
    if named.kind == "read":
        return described if opens and described.kind in ("create", "overwrite", "change") else named
    return described if described.kind in ("read", "compute") or named.word in ("post", "put", "patch") else named


def _strongest_joined(lead: list[str], first: Verb) -> Verb:
    """In `Finds the items and deletes them`, the second verb is the one that matters."""
    for before, word in pairwise(lead):
        grave = SURE_VERBS.get(word) in ("send", "pay", "destroy") or word == "transfer"
        if grave and before in _JOINERS and first.kind in LOOKING:
            return Verb(VERBS[word], word)
    return first


def _first_of_name(name: list[str]) -> Verb:
    verb = _NO_VERB
    for at, word in enumerate(name):
        is_an_object = at > 1 and name[at - 1] in _PREPOSITIONS
        if word in PLAIN_VERBS and not (is_an_object and VERBS[word] in LOOKING):
            this = Verb(VERBS[word], word, word in SURE_VERBS)
            joined = name[at - 1] in _JOINERS and RANK[this.kind] > RANK[verb.kind]
            confirmed = verb.word == "confirm" and name[at - 1] == "confirm" and this.sure
            surer = this.sure and not verb.sure and not (verb.word == "run" and at == 1)
            if not verb.kind or joined or confirmed or surer:
                verb = this._replace(joined=True) if joined and verb.kind else this
    return verb


def _first_of_sentence(lead: list[str]) -> Verb:
    for at, word in enumerate(lead[:_OPENING_WORDS]):
        if word in _NEGATIONS:
            break
        # Late in a sentence, `updates` and `lists` are plural nouns.
        if at > _SUBJECT_WORDS and word not in PLAIN_VERBS and lead[at - 1] not in _BEFORE_A_VERB:
            continue
        if word in SURE_VERBS or (word in VERBS and (at == 0 or lead[at - 1] in ("to", "tool", "will", "can"))):
            return Verb(VERBS[word], word, word in SURE_VERBS)
    return _NO_VERB
