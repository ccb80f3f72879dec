from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="foreign-host-accepted",
    title="A web page can reach this local server by DNS rebinding",
    severity="high",
    why="A page can point its own name at a local address. With no login and no check of Host or Origin, any site "
    "that the user visits can call the server's tools and read the results.",
    fix="Refuse a Host that is not the server's own (both official SDKs have a setting for it), or require a login.",
    owasp=("MCP07:2025",),
    cwe=(350,),
    flagged="Host: foreign.example:8000, with that Origin → 200",
    quiet="Host: foreign.example:8000, with that Origin → 421",
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "foreign Host")
