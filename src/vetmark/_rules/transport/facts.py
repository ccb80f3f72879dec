"""What the rules of this family can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark._code.conduct.acts import Act, Step
from vetmark._code.conduct.sending import Sending
from vetmark._code.listeners.ports import Port


@dataclass(frozen=True)
class Listener:
    port: Port
    requirements: Sequence[str]
    """Those of a Python package, as they are written."""
    offers_stdio: bool


@dataclass(frozen=True, kw_only=True)
class Handling:
    """What the server's code does with tokens, certificates and logs."""

    sendings: Sequence[Sending]
    issuers: Sequence[str]
    audiences: Sequence[Act]
    """Where a listening server verifies a token, but not its audience."""
    logged: Sequence[Act]
    tls_off: Sequence[Act]
    unlogged: dict[str, Step]
    """The handlers of the tools that change things and log nothing."""


FACTS = (Listener, Handling)
