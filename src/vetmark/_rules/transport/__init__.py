"""Rules on how a server listens and logs."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
