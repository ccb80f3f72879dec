from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="confused-deputy",
    title="Any client can borrow the consent that a user gave to this server",
    severity="high",
    why="The upstream service remembers that the user approved the server's one client id, and does not ask again. "
    "An attacker registers a client, sends the user a link, and receives a code for the user's account.",
    fix="Ask the user to approve each registered client, showing its name and redirect_uri, before going upstream.",
    owasp=("MCP07:2025",),
    cwe=(441,),
    flagged="/authorize → 302 to the upstream service, for a client registered a moment ago",
    quiet="/authorize → a consent page that names the client",
)


def check(auth: Authorization) -> Iterator[Claim]:
    return trial_claims(RULE, auth, "confused deputy")
