"""Rules on what the model reads."""

from vetmark._rules.text import catalogue, fields
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = (*(each for each in vars(catalogue).values() if isinstance(each, Rule)), *fields.RULES)
