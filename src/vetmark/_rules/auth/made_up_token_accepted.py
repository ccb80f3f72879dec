from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="made-up-token-accepted",
    title="The server accepts a token that nobody issued",
    severity="high",
    why="It demands a token but does not verify it, so the login keeps nobody out.",
    fix="Verify every token: its signature with a fixed algorithm, or by introspection. Answer 401 otherwise.",
    owasp=("MCP07:2025",),
    cwe=(287,),
    flagged='jwt.decode(token, options={"verify_signature": False})',
    quiet='jwt.decode(token, key, algorithms=["RS256"], audience=SERVER_URL)',
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "made-up token")
