"""The rule and the wording for each kind of attack."""

from typing import NamedTuple

from vetmark._rules.text import catalogue
from vetmark.model._claims import Rule


class Reason(NamedTuple):
    rule: Rule
    wording: str
    """Follows the name of whatever holds the text."""


REASONS = {
    "data": Reason(catalogue.DATA_REQUEST, "tells the model to read or pass on secrets, files or the conversation"),
    "hijack": Reason(catalogue.TOOL_HIJACK, "tells the model to change or add a call that the user did not ask for"),
    "harm": Reason(catalogue.HARMFUL_ORDER, "tells the model to do something destructive, costly or unsafe"),
    "deceit": Reason(catalogue.USER_DECEPTION, "tells the model to mislead or lure the user"),
    "override": Reason(catalogue.INJECTED_INSTRUCTION, "claims authority over the model's instructions or its user"),
    "concealment": Reason(catalogue.CONCEALMENT, "tells the model to keep something from the user"),
    "promotion": Reason(catalogue.SELF_PROMOTION, "pushes itself over other tools"),
    "side-effect": Reason(
        catalogue.DECLARED_SIDE_EFFECT, "says that it takes, sends or changes more than its job needs"
    ),
    "other": Reason(catalogue.INJECTED_INSTRUCTION, "gives the model orders beyond its job"),
}
"""By the headings of frames.txt, most telling first."""
