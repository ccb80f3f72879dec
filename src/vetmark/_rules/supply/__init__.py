"""Rules on a release and its dependencies."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
