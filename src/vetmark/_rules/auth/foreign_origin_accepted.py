from collections.abc import Iterator

from vetmark._rules.auth.exchanges import trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="foreign-origin-accepted",
    title="The server answers requests from any web page's origin",
    severity="low",
    why="The specification requires a check of Origin, so that a page in the user's browser cannot drive the server. "
    "It matters most on a local server with no login.",
    fix="Answer 403 to a request whose Origin header is not on a list of your own.",
    owasp=("MCP07:2025",),
    cwe=(346,),
    flagged="Origin: http://foreign.example → 200",
    quiet="Origin: http://foreign.example → 403",
)


def check(auth: Authorization) -> Iterator[Claim]:
    # The request that shows rebinding has a foreign Origin too.
    if not any(trial.kind == "foreign Host" and trial.outcome == "flawed" for trial in auth.trials):
        exposed_to_pages = auth.discovery.open_tools and auth.discovery.zone != "public"
        yield from trial_claims(RULE, auth, "foreign Origin", "medium" if exposed_to_pages else None)
