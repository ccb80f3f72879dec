from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="loose-redirect-uri",
    title="Authorization codes go to addresses that the client never registered",
    severity="high",
    why="An attacker can start a login in a trusted client's name, and have its code delivered elsewhere.",
    fix="Compare redirect_uri with the registered ones as exact strings. Only a loopback port may vary.",
    owasp=("MCP07:2025",),
    cwe=(601,),
    flagged="redirect_uri.startswith(registered)",
    quiet="redirect_uri in client.redirect_uris",
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "redirect_uri matching")
