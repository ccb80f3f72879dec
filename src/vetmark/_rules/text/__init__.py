"""Rules on what the model reads."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
