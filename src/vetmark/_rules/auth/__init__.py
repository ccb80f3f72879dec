"""Rules on an HTTP server's authorization."""

from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = ()
