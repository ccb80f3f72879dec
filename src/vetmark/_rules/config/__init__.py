"""Rules on a server's entry in a client config."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
