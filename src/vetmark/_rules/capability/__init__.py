"""Rules on what tools can do."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
