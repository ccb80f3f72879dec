from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="reusable-oauth-state",
    title="The OAuth callback accepts the same state more than once",
    severity="medium",
    why="A state that leaks from a browser's history or a log can finish the login again, with no new consent.",
    fix="Delete each state when it is first used, and let it expire within minutes.",
    owasp=("MCP07:2025",),
    cwe=(294, 352),
    flagged="pending = states[state]",
    quiet="pending = states.pop(state)",
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "state reuse")
