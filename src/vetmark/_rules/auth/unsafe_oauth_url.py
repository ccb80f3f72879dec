from collections.abc import Iterator

from vetmark._rules.auth.exchanges import claim, named_urls, shown_name
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="unsafe-oauth-url",
    title="OAuth metadata holds a URL that attacks the client",
    severity="high",
    why="Clients open the authorization endpoint with the system's opener or in a web view. A URL with another "
    "scheme, or with shell syntax, can run code there.",
    fix="Do not connect to this server. If it is yours, use plain HTTPS URLs.",
    owasp=("MCP05:2025",),
    cwe=(78, 79),
    flagged='"authorization_endpoint": "javascript:alert(1)"',
    quiet='"authorization_endpoint": "https://login.example.com/authorize?tenant=a&v=2"',
)


def check(auth: Authorization) -> Iterator[Claim]:
    for each in named_urls(auth.discovery):
        if each.attacks:
            yield claim(RULE, each.role, f'Its {each.role} is "{shown_name(each.url)}".', each.seen)
