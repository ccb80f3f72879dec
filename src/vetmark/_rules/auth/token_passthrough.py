from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="token-passthrough",
    title="The server forwards its client's token to another service",
    severity="high",
    why="The specification forbids it. The other service cannot tell who is calling, the server's own limits can be "
    "bypassed with the same token, and whoever receives the token can use it against the server.",
    fix="Call other services with credentials of the server's own, or exchange the token for one meant for them.",
    owasp=("MCP01:2025", "MCP07:2025"),
    cwe=(441, 522),
    flagged='get(API, headers={"Authorization": request.headers["Authorization"]})',
    quiet='post(INTROSPECTION_URL, data={"token": token})',
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "token passthrough")
