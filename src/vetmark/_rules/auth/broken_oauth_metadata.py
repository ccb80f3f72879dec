from collections.abc import Iterator

from vetmark._protocol.urls import origin_of
from vetmark._rules.auth.exchanges import claim, field_of, named_urls, shown_name
from vetmark._rules.auth.facts import Authorization
from vetmark.model._auth import Discovery, Issuer
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="broken-oauth-metadata",
    title="OAuth metadata is missing or contradicts itself",
    severity="low",
    why="Clients find out where to log in from two documents. Without them people paste long-lived tokens into "
    "configs, and an issuer that differs from the one looked up is how one authorization server poses as another.",
    fix="Serve protected-resource metadata that names an authorization server, whose own metadata gives that same "
    "name as its issuer.",
    owasp=("MCP07:2025",),
    cwe=(1390,),
    flagged='"authorization_servers": []',
    quiet='"authorization_servers": ["https://login.example.com"]',
)


def check(auth: Authorization) -> Iterator[Claim]:
    yield from _resource(auth.discovery)
    for each in named_urls(auth.discovery):
        if not each.attacks and not origin_of(each.url):
            yield claim(RULE, each.role, f'Its {each.role} is not an HTTP URL: "{shown_name(each.url)}".', each.seen)
    for issuer in auth.discovery.issuers:
        yield from _issuer(issuer)


def _resource(discovery: Discovery) -> Iterator[Claim]:
    document = discovery.resource.document
    if not document:
        if discovery.status == 401 and discovery.resource.misses:
            # With no sign of OAuth it takes an API key, which the specification allows.
            uses_oauth = discovery.issuers or "resource_metadata" in discovery.challenge
            message = "It asks for a login, but publishes no protected-resource metadata."
            seen = (discovery.exchange, *discovery.resource.misses)
            yield claim(RULE, "resource", message, *seen, severity=None if uses_oauth else "info")
        return
    if not document.texts("authorization_servers"):
        message = "Its protected-resource metadata names no authorization server."
        yield claim(RULE, "resource", message, field_of(document, "authorization_servers"))
    if not document.text("resource"):
        message = "Its protected-resource metadata does not name the resource."
        yield claim(RULE, "resource", message, field_of(document, "resource"))


def _issuer(issuer: Issuer) -> Iterator[Claim]:
    name, document = shown_name(issuer.name), issuer.lookup.document
    if not document and issuer.lookup.misses:
        yield claim(RULE, issuer.name, f"Its authorization server {name} publishes no metadata.", *issuer.lookup.misses)
    elif document and not issuer.metadata:
        message = f'The metadata of {name} names another issuer, "{shown_name(document.text("issuer"))}".'
        yield claim(RULE, issuer.name, message, field_of(document, "issuer"))
