from collections.abc import Iterator

from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Handling
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="unverified-audience",
    title="Accepts tokens that were issued for other services",
    severity="medium",
    why="The token's signature is checked but not its audience, so any token of the same issuer opens the server.",
    fix="Give the verifier this server's own URL as the audience.",
    owasp=("MCP07:2025",),
    cwe=(287, 345, 863),
    flagged="jwtVerify(token, jwks, {issuer})",
    quiet="jwtVerify(token, jwks, {issuer, audience})",
)


def check(handling: Handling) -> Iterator[Claim]:
    for verified in handling.audiences:
        yield claim(RULE, verified.steps, "Verifies a token without checking whom it was issued for.")
