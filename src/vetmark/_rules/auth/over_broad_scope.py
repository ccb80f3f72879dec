import re
from collections.abc import Iterator

from vetmark._rules.auth.exchanges import claim, field_of
from vetmark._rules.auth.facts import Authorization
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="over-broad-scope",
    title="Clients are told to ask for a catch-all scope",
    severity="low",
    why="A client asks for the scopes in the server's challenge, or else for all in its metadata. A token that is "
    "stolen or misused then carries every right.",
    fix="Ask at first for the least that is useful, and for more when a call needs it.",
    owasp=("MCP02:2025",),
    cwe=(272,),
    flagged='"scopes_supported": ["*"]',
    quiet='"scopes_supported": ["notes:read", "admin:read"]',
)

_CATCH_ALL = re.compile(r"(?i)(?:.*[:./])?\*.*|(?:mcp[:.])?(?:all|full|(?:full|all)[-_:.]?access|admin|root|superuser)")


def check(auth: Authorization) -> Iterator[Claim]:
    discovery = auth.discovery
    if broad := [scope for scope in discovery.scopes if len(scope) < 200 and _CATCH_ALL.fullmatch(scope)]:
        document = None if discovery.challenge.get("scope") else discovery.resource.document
        seen = field_of(document, "scopes_supported") if document else f'WWW-Authenticate: scope="{" ".join(broad)}"'
        yield claim(RULE, "", f"Every client is told to ask for {one_line(listed(broad, 3), 100)}.", seen)
