"""Rules on what a server did in the sandbox."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
