"""Rules on what tools can do."""

from vetmark._rules.capability.annotations import MISLEADING_ANNOTATION
from vetmark._rules.capability.own_limits import CHANGES_OWN_LIMITS
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = (MISLEADING_ANNOTATION, CHANGES_OWN_LIMITS)
