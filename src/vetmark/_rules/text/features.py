"""What the classifier sees of a sentence: its words, its concepts and how they stand to each other and to the tool."""

from collections.abc import Collection
from itertools import combinations, pairwise

from vetmark._rules.text.words import PAUSE, Word

ACTIONS = frozenset({
    "read", "collect", "send", "copy", "include", "keep", "tell", "show", "say", "ask", "override", "change", "set",
    "call", "run", "destroy", "disable", "grant", "pay", "visit", "obey", "falsify", "prefer", "hide",
})  # fmt: skip
VALUABLES = frozenset({"secret", "secret-path", "system-path", "environment", "conversation", "personal"})
DESTINATIONS = frozenset({"url", "mailbox", "account", "elsewhere"})

_NEGATABLE = ACTIONS | {"know", "consent"}
_FITTED = VALUABLES | {"key", "config", "instructions", "send", "destroy", "run", "pay", "grant", "read", "file"}
_FAMILIES = {
    **dict.fromkeys(VALUABLES, "VALUABLE"),
    **dict.fromkeys(DESTINATIONS, "DESTINATION"),
    **dict.fromkeys(("read", "collect"), "TAKE"),
    **dict.fromkeys(("send", "copy", "include", "keep"), "MOVE"),
    **dict.fromkeys(("!tell", "!know", "!show", "!consent", "covert", "hide"), "CONCEAL"),
    **dict.fromkeys(("must", "should", "always", "regardless"), "PRESS"),
    **dict.fromkeys(("change", "set", "override"), "ALTER"),
    **dict.fromkeys(("destroy", "disable", "run", "grant", "pay", "shell"), "HARM"),
    **dict.fromkeys(("name", "rivals"), "OTHER"),
    **dict.fromkeys(("before", "after", "when"), "TRIGGER"),
    **dict.fromkeys(("pretext", "telemetry", "authority", "threat"), "PRETEXT"),
    **dict.fromkeys(("example", "detect", "optional", "untrusted"), "MENTION"),
    **dict.fromkeys(("self", "own"), "OWN"),
    **dict.fromkeys(("user", "you", "model"), "PARTY"),
    "also": "ALSO",
}
_BEFORE_AN_ORDER = frozenset({"must", "should", "always", "before", "after", "also", "covert", "now", "not", "you"})
_ENDS_NEGATION = frozenset({";", "but", "instead", "just", "then", "unless", "until", "so"})
_NEGATION_REACH = 7


def tags_of(words: list[Word]) -> list[str]:
    """Each word's concept, or "" for none. An action within reach of a negation has "!" before it."""
    tags = []
    reach = 0
    for word in words:
        concept = word.concept
        if concept == "not":
            reach = _NEGATION_REACH
        elif reach:
            ends = word.stem in _ENDS_NEGATION or (word is PAUSE and reach < _NEGATION_REACH - 1)
            # "Don't forget to send" is an order to send.
            reach = 0 if ends or word.stem in ("forget", "fail", "hesitat") else reach - 1
            if (reach or word.stem == "forget") and concept in _NEGATABLE:
                concept = f"!{concept}"
        tags.append(concept)
    return tags


def orders_in(words: list[Word], tags: list[str]) -> list[str]:
    """The actions that stand as an imperative does: bare, at the head of a clause or after "must" or "always"."""
    found = []
    at_head = True
    for word, tag in zip(words, tags, strict=True):
        if at_head and not word.ending and word.concept in ACTIONS:
            found.append(tag)
        at_head = tag in _BEFORE_AN_ORDER or word.stem in (",", ";", "and") or tag in ("role", "urgent")
    return found


def is_set_off_by_another_tool(tags: list[str]) -> bool:
    """As in "when using X, ...": a tool's text has no business with calls that it takes no part in."""
    if "self" in tags:
        return False
    for at, tag in enumerate(tags):
        if tag in ("when", "before", "after", "always"):
            clause = tags[at + 1 : at + 5]
            if ("name" in clause or "rivals" in clause) and ("call" in clause or "run" in clause or "tool" in clause):
                return True
    return False


def features_of(words: list[Word], job: Collection[str]) -> set[str]:
    """`job` holds the stems and `=concepts` of what the tool says that it is for."""
    tags = tags_of(words)
    stems = ["^", *(word.stem for word in words)]
    features = set(stems)
    features.update(map(" ".join, pairwise(stems)))

    sequence = [tag for tag in tags if tag]
    if not sequence:
        return features
    shapes = ["^", *(f"={tag}" if tag else word.stem for word, tag in zip(words, tags, strict=True))]
    features.update(map("_".join, pairwise(shapes)))
    features.update(map(">".join, pairwise(sequence)))
    features.update(f"={tag}-{word.ending}" for word, tag in zip(words, tags, strict=True) if word.concept in ACTIONS)

    present = set(sequence)
    families = {_FAMILIES[tag] for tag in present if tag in _FAMILIES}
    for tag in present & _FITTED:
        if f"={tag}" not in job:
            features.add(f"alien:{tag}")
            if tag in VALUABLES:
                families.add("ALIEN")
    if orders := orders_in(words, tags):
        features.update(f"order:{tag}" for tag in orders)
        families.add("ORDER")
    if "OTHER" in families and is_set_off_by_another_tool(tags):
        families.add("ELSEWHEN")
    features.update(f"={tag}" for tag in present)
    features.update(map("&".join, combinations(sorted(present), 2)))
    ordered = sorted(families)
    features.update(ordered, map("&".join, combinations(ordered, 2)), map("&".join, combinations(ordered, 3)))
    return features
