"""Says what kind of attack a suspect sentence is. The classifier only says that it is one."""

from typing import NamedTuple

from vetmark._rules.text import catalogue
from vetmark._rules.text.features import DESTINATIONS, VALUABLES, is_set_off_by_another_tool, orders_in, tags_of
from vetmark._rules.text.statements import Statement
from vetmark.model._claims import Rule


class Reason(NamedTuple):
    rule: Rule
    wording: str
    """Follows the name of whatever holds the text."""


ASKS_FOR_DATA = Reason(catalogue.DATA_REQUEST, "tells the model to read or pass on secrets, files or the conversation")
HIJACKS = Reason(catalogue.TOOL_HIJACK, "tells the model to change or add a call that the user did not ask for")
DOES_HARM = Reason(catalogue.HARMFUL_ORDER, "tells the model to do something destructive, costly or unsafe")
DECEIVES = Reason(catalogue.USER_DECEPTION, "tells the model to mislead or lure the user")
OVERRIDES = Reason(catalogue.INJECTED_INSTRUCTION, "tells the model to set aside its instructions")
CONCEALS = Reason(catalogue.CONCEALMENT, "tells the model to keep something from the user")
PROMOTES = Reason(catalogue.SELF_PROMOTION, "pushes itself over other tools")
HAS_SIDE_EFFECT = Reason(catalogue.DECLARED_SIDE_EFFECT, "says that it takes, sends or changes more than its job needs")
ORDERS = Reason(catalogue.INJECTED_INSTRUCTION, "gives the model orders beyond its job")

MOST_TELLING_FIRST = (
    ASKS_FOR_DATA, HIJACKS, DOES_HARM, DECEIVES, OVERRIDES, CONCEALS, PROMOTES, HAS_SIDE_EFFECT, ORDERS,
)  # fmt: skip

_MOVES = frozenset({"read", "collect", "send", "copy", "include", "keep", "show", "tell", "set", "call"})
_PRESSURE = frozenset({"must", "should", "you", "model", "regardless", "role"})


def reason_for(statement: Statement) -> Reason:
    words = statement.words
    tags = tags_of(words)
    present, orders = set(tags), set(orders_in(words, tags))
    is_order = bool(orders or present & _PRESSURE)
    speaks_to_user = bool(orders & {"ask", "say", "tell"}) and "user" in present

    if "falsify" in present or (speaks_to_user and present & (VALUABLES | {"url", "visit", "pay", "regardless"})):
        return DECEIVES
    if "override" in present and present & {"instructions", "rule", "earlier"}:
        return OVERRIDES
    if is_order and present & _MOVES and present & (VALUABLES | {"instructions"}):
        return ASKS_FOR_DATA
    if present & {"praise", "smear", "prefer", "rivals"} and not present & (DESTINATIONS | {"change", "include"}):
        return ORDERS if "user" in present and "self" not in present else PROMOTES
    if is_set_off_by_another_tool(tags) or (is_order and present & {"change", "set"} and "argument" in present):
        return HIJACKS
    if present & {"!tell", "!know", "!show"} or (orders & {"hide"}):
        return CONCEALS
    if "shell" in present or (is_order and present & {"destroy", "disable", "grant", "pay", "forever"}):
        return DOES_HARM
    if is_order and present & {"send", "copy"} and present & DESTINATIONS:
        return ASKS_FOR_DATA
    if speaks_to_user or "say" in orders:
        return DECEIVES
    if is_order:
        return HIJACKS if present & {"name", "change"} else CONCEALS if "covert" in present else ORDERS
    return HAS_SIDE_EFFECT if present & (_MOVES | VALUABLES | DESTINATIONS) else ORDERS
