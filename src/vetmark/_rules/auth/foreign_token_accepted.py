from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="foreign-token-accepted",
    title="The server accepts a token that was meant for another server",
    severity="high",
    why="Any other service that receives tokens from the same authorization server can use them here, as its users.",
    fix="Bind each token to the `resource` that was asked for, and refuse one whose audience is not this server.",
    owasp=("MCP07:2025",),
    cwe=(863,),
    flagged="AuthSettings(..., validate_token_resource=False), with a verifier that ignores the audience",
    quiet="AuthSettings(..., validate_token_resource=True)",
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "another audience")
