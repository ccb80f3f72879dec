from collections.abc import Iterator

from vetmark._protocol.urls import origin_of, travels_in_clear
from vetmark._rules.auth.exchanges import claim, named_urls
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="served-without-https",
    title="The server or its login is reached over plain HTTP",
    severity="high",
    why="Anyone on the network path can read codes, tokens and results, and rewrite what the model is told.",
    fix="Serve the MCP endpoint and every OAuth endpoint over HTTPS.",
    owasp=("MCP01:2025", "MCP07:2025"),
    cwe=(319,),
    flagged='"token_endpoint": "http://login.example.com/token"',
    quiet='"token_endpoint": "http://127.0.0.1:9000/token"',
)


def check(auth: Authorization) -> Iterator[Claim]:
    discovery = auth.discovery
    if not auth.in_config and travels_in_clear(discovery.url, discovery.loopback_url):
        origin, severity = str(origin_of(discovery.url)), RULE.severity if discovery.status == 401 else "medium"
        yield claim(RULE, origin, f"It is served at {origin}, with no TLS.", discovery.exchange, severity=severity)
    for each in named_urls(discovery):
        if not each.attacks and origin_of(each.url) and travels_in_clear(each.url, discovery.loopback_url):
            origin = str(origin_of(each.url))
            yield claim(RULE, origin, f"Its {each.role} is at {origin}, with no TLS.", each.seen)
