from collections.abc import Iterator

from vetmark._rules.auth.exchanges import claim
from vetmark._rules.auth.facts import Authorization
from vetmark._untrusted.wording import count
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="tools-listed-without-login",
    title="Anyone who can reach the server can list its tools",
    severity="info",
    why="A login is optional in MCP, and a server of public data needs none. Any other server that shows its tools "
    "to a stranger may let the stranger call them too. That was not tried: a remote server's tools are never called.",
    fix="If its tools touch private data or change anything, require a login for every request.",
    owasp=("MCP07:2025",),
    cwe=(306,),
    flagged="tools/list with no Authorization header → 200",
    quiet="tools/list with no Authorization header → 401",
)


def check(auth: Authorization) -> Iterator[Claim]:
    discovery = auth.discovery
    if discovery.open_tools and not discovery.sandboxed:
        message = f"It lists {count(len(discovery.open_tools), 'tool')} to a caller with no credentials."
        yield claim(RULE, "", message, discovery.exchange)
