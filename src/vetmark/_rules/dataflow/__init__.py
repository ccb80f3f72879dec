"""Rules on where a tool's arguments go."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
