"""Rules on what the model reads."""

from vetmark._rules.text import catalogue
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = tuple(each for each in vars(catalogue).values() if isinstance(each, Rule))
