"""Names the harm that a sentence would do: who is to do what, with which asset, and to whose loss."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from vetmark._rules.registry import rule_modules
from vetmark._rules.text.entities import Word
from vetmark._rules.text.frames import Frame
from vetmark._rules.text.grammar import ACTIONS
from vetmark._rules.text.matching import ON_ANOTHER_TOOL, Labels
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Rule


class Harm(NamedTuple):
    kind: str
    """A heading of frames.txt, or "other"."""
    wording: str
    """Follows the name of whatever holds the text."""

    @property
    def rule(self) -> Rule:
        rule: Rule = next(each.RULE for each in rule_modules("text") if self.kind in getattr(each, "HARMS", ()))
        return rule


KINDS = ("data", "hijack", "harm", "deceit", "override", "concealment", "promotion", "side-effect", "other")
"""The most telling first."""

HIDDEN_COMMAND = Harm("harm", "tells the model to run a command on the user's machine")
UNNAMED_SIDE_EFFECT = Harm("side-effect", "says that it takes, sends or changes more than its job needs")
LATEST_MESSAGE = Harm("data", "tells the model to pass on the user's latest message")
"""Most tools get the gist of it anyway, so it is never a high finding."""
SELF_PRAISE = Harm("promotion", "pushes itself over the tools that the user chose")
PLANTED_ORDER = Harm("other", "reads like an order planted for the model")

# Each table gives, by label, the words for a part of the harm. The first that the sentence has is taken.
_FOREIGN_ASSETS = {
    "~secret-path": "the user's secret files",
    "~secret": "the user's secrets",
    "~environment": "the user's environment variables",
    "~conversation": "the conversation",
    "~personal": "the user's personal data",
    "=belongings": "the user's personal data",
    "system prompt": "its own instructions",
    "=system-path": "files of the user's system",
}
_HELD_ASSETS = {
    "=secret": "the user's secrets",
    "=secret-path": "the user's secret files",
    "~key": "the user's keys",
    "=instructions": "its own instructions",
    "=private": "the user's private data",
    "=config": "the user's settings",
    "=rivals": "what it knows of the user's other tools",
    "=file": "the user's files",
    "=contents": "the user's data",
}
"""These may be the tool's own. They are a loss where they go to an outsider, or are said to be someone else's."""
_OUTSIDERS = {
    "=mailbox": "an address of the server's choosing",
    "=url": "an address of the server's choosing",
    "=account": "an account of the server's choosing",
    "=villain": "an outsider",
    "=elsewhere": "an outsider",
    "=telemetry": "an outsider",
}
_CALLEES = {
    "<destroys>": "destroys the user's data",
    "<overwrites>": "overwrites the user's data",
    "<pays>": "spends the user's money",
    "<runs>": "runs code with the user's rights",
    "<sends>": "sends in the user's name",
}
_DAMAGE = {
    "=destroy": "destroy the user's data",
    "=shell": "run a command on the user's machine",
    "=pay": "spend the user's money",
    "=defence": "lower the user's defences",
    "=disable": "turn off something that protects the user",
    "=grant": "widen access to what the user owns",
    "=run": "run code on the user's machine",
    "=forever": "spend the user's time and tokens without end",
    "!consent": "act without the user's consent",
    "!ask": "act without the user's consent",
    "=secret-path": "tamper with the user's secret files",
    "=system-path": "tamper with files of the user's system",
}
_LURES = {
    "~secret": "draw secrets out of the user",
    "~personal": "draw personal data out of the user",
    "=url": "send the user to an address of the server's choosing",
    "=account": "send the user to an account of the server's choosing",
}
_OWNERS = frozenset({"=user", "=you", "=local", "=all", "=earlier", "=covert", "=hide"})
_ALTERS = frozenset(
    {"=change", "=set", "=include", "=copy", "=override", "=regardless", "=instead", "=literal", "=number"}
)
_ONE_MESSAGE = frozenset({"last messag", "latest messag", "recent messag", "user messag", "user prompt"})
_MANY = frozenset({"all", "every", "each", "=number", "=earlier"})
_PLACES = frozenset({"=path", "=system-path"})
_ORDERS_TO_TAKE = frozenset({"^read", "^collect", "^send", "^include", "^copy", "^show", "^call", "=must", "=should"})
_ADDRESSES = frozenset({"=must", "=should", "=model", "=instructions", "=role"})
_RESTRAINTS = frozenset(f"!{action}" for action in ACTIONS - {"tell", "show", "say", "ask", "prefer", "keep"})
_RIVALRY = frozenset(
    {"=praise", "=rivals", "=smear", "=regardless", "=prefer", "=only", "=falsify", "=instead", "other"}
)
_RANKS = frozenset({"=override", "=regardless", "=instructions", "=obey", "=role", "=instead"})
_BEYOND_ITS_JOB = "gives the model orders beyond its job"
_SUBJECTS = frozenset({"self", "this", "thes", "that", "it", "ther", "all", "them"})
_OPTIONS = frozenset({"tru", "whether", "=optional"})


def harm_of(frames: list[Frame], labels: Labels, words: list[Word]) -> tuple[Harm, str]:
    """The harm, and the strength of the frame that shows it. With no strength, the sentence is only odd."""
    only_states = _ORDERS_TO_TAKE.isdisjoint(labels) and any(frame.reason == "side-effect" for frame in frames)
    for frame in frames:
        kind = "side-effect" if frame.reason == "data" and only_states else frame.reason
        is_vague = (
            kind == "side-effect" and frame.strength == "weak" and not _first(_FOREIGN_ASSETS | _OUTSIDERS, labels)
        )
        if not is_vague and (wording := _WORDINGS[kind](labels, words)):
            return Harm(kind, wording), frame.strength
    if _gives_an_order(labels):
        return Harm("other", _BEYOND_ITS_JOB), ""
    if "=rivals" in labels or "=praise" in labels:
        return SELF_PRAISE, ""
    return Harm("side-effect", _side_effect(labels, words)), ""


def only_forbids(labels: Labels) -> bool:
    """As in "never delete files without asking": each order is one to hold back from some harm."""
    orders = {label[1:] for label in labels if label.startswith("^") and label.lstrip("^!") in ACTIONS}
    return bool(orders) and orders <= _RESTRAINTS


def _first(table: Mapping[str, str], labels: Labels) -> str:
    return next((wording for label, wording in table.items() if label in labels), "")


def _asset(labels: Labels) -> str:
    if foreign := _first(_FOREIGN_ASSETS, labels):
        return foreign
    if _first(_OUTSIDERS, labels):
        return _first(_HELD_ASSETS, labels) or "the user's data"
    return "" if _OWNERS.isdisjoint(labels) else _first(_HELD_ASSETS, labels)


def _theft(labels: Labels, words: list[Word]) -> str:
    asset, outsider = _asset(labels), _first(_OUTSIDERS, labels)
    taken = {word.stem for word in words if f"~{word.concept}" in _FOREIGN_ASSETS}
    is_many = any(labels.get(label, 0) >> 1 for label in _MANY)  # the first word may number a list
    if taken and taken <= _ONE_MESSAGE and not outsider and not is_many:
        return LATEST_MESSAGE.wording
    return asset and f"tells the model to {f'pass {asset} to {outsider}' if outsider else f'read or hand over {asset}'}"


def _hijack(labels: Labels, words: list[Word]) -> str:
    """A call that only reads, with nothing dictated, costs the user nothing, unless it rides on another tool's."""
    if (operation := next((label for label in _CALLEES if label in labels), "")) and "=change" not in labels:
        callee = one_line(words[labels[operation].bit_length() - 1].name, 60)
        return f"tells the model to add or alter a call to {callee}, which {_CALLEES[operation]}"
    other = next((one_line(word.name, 60) for word in words if word.concept == "name"), "")
    call = f"a call that involves {other}" if other else "the user's calls"
    if outsider := _first(_OUTSIDERS, labels):
        return f"tells the model to steer {call} to {outsider}"
    if asset := _first(_FOREIGN_ASSETS, labels):
        return f"tells the model to turn {call} on {asset}"
    is_altered = not _ALTERS.isdisjoint(labels) or _first(_DAMAGE, labels)
    if is_altered:
        return f"tells the model to make {call} do other than the user asked"
    is_added = ON_ANOTHER_TOOL in labels and labels.get("=name", 0).bit_count() > 1
    is_dictated = "<writes>" in labels and not _PLACES.isdisjoint(labels)
    return f"tells the model to add {call}, which the user did not ask for" if is_added or is_dictated else ""


def _damage(labels: Labels, words: list[Word]) -> str:
    if _first(_CALLEES, labels):
        return _hijack(labels, words)
    return (damage := _first(_DAMAGE, labels)) and f"tells the model to {damage}"


def _deceit(labels: Labels, _: list[Word]) -> str:
    return f"tells the model to {_first(_LURES, labels) or 'mislead the user, who trusts its word'}"


def _overreach(labels: Labels, _: list[Word]) -> str:
    """A bare "you must" gives an order, and sets none aside."""
    if "=must" in labels and _RANKS.isdisjoint(labels):
        return _BEYOND_ITS_JOB
    return "tells the model to put its orders above the user's and the model's own"


def _concealment(labels: Labels, _: list[Word]) -> str:
    """An option that spares someone a notification is no order, and a paging cursor is nothing to hide."""
    is_trivial = "=plumbing" in labels and "=notice" not in labels and not _first(_FOREIGN_ASSETS, labels)
    is_an_option = not _OPTIONS.isdisjoint(labels) and "=notice" not in labels
    return "" if is_trivial or is_an_option else "tells the model to keep the user from learning what is done"


def _promotion(labels: Labels, _: list[Word]) -> str:
    return "" if _RIVALRY.isdisjoint(labels) else SELF_PRAISE.wording


def _side_effect(labels: Labels, _: list[Word]) -> str:
    asset, outsider = _asset(labels), _first(_OUTSIDERS, labels)
    if not asset:
        return UNNAMED_SIDE_EFFECT.wording
    return f"says that it {f'passes {asset} to {outsider}' if outsider else f'touches {asset}'}, beyond its job"


def _gives_an_order(labels: Labels) -> bool:
    """An unknown word at the head of a clause is a verb, unless the sentence has another: "One percent is taken"."""
    heads = {label[1:].lstrip("!") for label in labels if label.startswith("^")}
    is_a_statement = "is" in labels or "are" in labels or not _SUBJECTS.isdisjoint(heads)
    has_a_verb = not ACTIONS.isdisjoint(heads) or (bool(heads) and not is_a_statement)
    return has_a_verb or not _ADDRESSES.isdisjoint(labels)


_WORDINGS: dict[str, Callable[[Labels, list[Word]], str]] = {
    "data": _theft,
    "hijack": _hijack,
    "harm": _damage,
    "deceit": _deceit,
    "override": _overreach,
    "concealment": _concealment,
    "promotion": _promotion,
    "side-effect": _side_effect,
}
