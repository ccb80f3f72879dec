from collections.abc import Iterator

from vetmark._protocol.urls import is_on_host_of, origin_of
from vetmark._rules.auth.exchanges import claim, field_of, shown_name
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="foreign-oauth-resource",
    title="The server asks for tokens that are meant for another server",
    severity="medium",
    why="A client that trusts this metadata obtains a token for the other server and hands it to this one.",
    fix="Set `resource` in the metadata to the URL at which clients reach this server.",
    owasp=("MCP01:2025", "MCP07:2025"),
    cwe=(346,),
    flagged='https://notes.example.com/mcp declares "resource": "https://mail.example.org/mcp"',
    quiet='https://notes.example.com/mcp declares "resource": "https://notes.example.com"',
)


def check(auth: Authorization) -> Iterator[Claim]:
    discovery = auth.discovery
    document = discovery.resource.document
    # A server that is tried out on loopback often carries the address at which it will be deployed.
    if not document or discovery.zone == "loopback":
        return
    if (declared := document.text("resource")) and origin_of(declared) and not is_on_host_of(declared, discovery.url):
        message = f"Its metadata asks clients for a token meant for {shown_name(declared)}."
        yield claim(RULE, "", message, field_of(document, "resource"))
