from collections.abc import Iterator

from vetmark._rules.auth.exchanges import claim
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="metadata-points-inward",
    title="OAuth metadata points into the client's own network",
    severity="medium",
    why="Clients fetch what the metadata names. A private, loopback or cloud-metadata address turns each of them "
    "into a way to reach services that the server cannot reach itself.",
    fix="Name only addresses that every client of the server is meant to reach.",
    owasp=("MCP07:2025",),
    cwe=(918,),
    flagged='A public server declares "authorization_servers": ["http://10.0.0.5"]',
    quiet='A server at 10.0.0.4 declares "authorization_servers": ["https://10.0.0.5"]',
)


def check(auth: Authorization) -> Iterator[Claim]:
    for withheld in auth.discovery.withheld:
        message = f"Its metadata leads to the inward address {withheld.address}, which was not followed."
        yield claim(RULE, withheld.address, message, f"It named {withheld.url[:500]}")
