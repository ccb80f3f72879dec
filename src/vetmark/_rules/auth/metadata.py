"""What ordinary requests show of a server's authorization."""

import json
import re
from collections.abc import Iterator

from vetmark._protocol.urls import is_on_host_of, origin_of, travels_in_clear
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.model._auth import ENDPOINT_KEYS, Discovery, Document, Issuer
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Evidence, Severity

_OWASP = ("MCP07:2025",)

NO_LOGIN = Rule(
    id="tools-listed-without-login",
    title="Anyone who can reach the server can list its tools",
    severity="info",
    why="A login is optional in MCP, and a server of public data needs none. Any other server that shows its tools "
    "to a stranger may let the stranger call them too. That was not tried: a remote server's tools are never called.",
    fix="If its tools touch private data or change anything, require a login for every request.",
    owasp=_OWASP,
    cwe=(306,),
    flagged="tools/list with no Authorization header → 200",
    quiet="tools/list with no Authorization header → 401",
)
BROKEN_METADATA = Rule(
    id="broken-oauth-metadata",
    title="OAuth metadata is missing or contradicts itself",
    severity="low",
    why="Clients find out where to log in from two documents. Without them people paste long-lived tokens into "
    "configs, and an issuer that differs from the one looked up is how one authorization server poses as another.",
    fix="Serve protected-resource metadata that names an authorization server, whose own metadata gives that same "
    "name as its issuer.",
    owasp=_OWASP,
    cwe=(1390,),
    flagged='"authorization_servers": []',
    quiet='"authorization_servers": ["https://login.example.com"]',
)
FOREIGN_RESOURCE = Rule(
    id="foreign-oauth-resource",
    title="The server asks for tokens that are meant for another server",
    severity="medium",
    why="A client that trusts this metadata obtains a token for the other server and hands it to this one.",
    fix="Set `resource` in the metadata to the URL at which clients reach this server.",
    owasp=("MCP01:2025", *_OWASP),
    cwe=(346,),
    flagged='https://notes.example.com/mcp declares "resource": "https://mail.example.org/mcp"',
    quiet='https://notes.example.com/mcp declares "resource": "https://notes.example.com"',
)
WEAK_PKCE = Rule(
    id="weak-pkce",
    title="Authorization codes are not protected by PKCE with S256",
    severity="medium",
    why="MCP clients keep no secret, so PKCE alone stops whoever intercepts a code from exchanging it for a token.",
    fix='Require PKCE, check the verifier, and declare "code_challenge_methods_supported": ["S256"].',
    owasp=_OWASP,
    cwe=(1390,),
    flagged='"code_challenge_methods_supported": ["plain"]',
    quiet='"code_challenge_methods_supported": ["S256"]',
)
CLEAR_TEXT = Rule(
    id="served-without-https",
    title="The server or its login is reached over plain HTTP",
    severity="high",
    why="Anyone on the network path can read codes, tokens and results, and rewrite what the model is told.",
    fix="Serve the MCP endpoint and every OAuth endpoint over HTTPS.",
    owasp=("MCP01:2025", *_OWASP),
    cwe=(319,),
    flagged='"token_endpoint": "http://login.example.com/token"',
    quiet='"token_endpoint": "http://127.0.0.1:9000/token"',
)
UNSAFE_URL = Rule(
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
POINTS_INWARD = Rule(
    id="metadata-points-inward",
    title="OAuth metadata points into the client's own network",
    severity="medium",
    why="Clients fetch what the metadata names. A private, loopback or cloud-metadata address turns each of them "
    "into a way to reach services that the server cannot reach itself.",
    fix="Name only addresses that every client of the server is meant to reach.",
    owasp=_OWASP,
    cwe=(918,),
    flagged='A public server declares "authorization_servers": ["http://10.0.0.5"]',
    quiet='A server at 10.0.0.4 declares "authorization_servers": ["https://10.0.0.5"]',
)
BROAD_SCOPE = Rule(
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
_SHELL_SYNTAX = re.compile(r"\$\(|`")


def judge_metadata(discovery: Discovery, *, in_config: bool = False) -> Iterator[Claim]:
    """`in_config`: the rules on configs have judged its URL already."""
    if discovery.open_tools and not discovery.sandboxed:
        message = f"It lists {count(len(discovery.open_tools), 'tool')} to a caller with no credentials."
        yield _claim(NO_LOGIN, "", message, discovery.exchange)
    if not in_config and travels_in_clear(discovery.url, discovery.loopback_url):
        origin, severity = str(origin_of(discovery.url)), CLEAR_TEXT.severity if discovery.status == 401 else "medium"
        yield _claim(
            CLEAR_TEXT, origin, f"It is served at {origin}, with no TLS.", discovery.exchange, severity=severity
        )
    yield from _resource(discovery)
    yield from _urls(discovery)
    for issuer in discovery.issuers:
        yield from _issuer(issuer)
    for withheld in discovery.withheld:
        message = f"Its metadata leads to the inward address {withheld.address}, which was not followed."
        yield _claim(POINTS_INWARD, withheld.address, message, f"It named {withheld.url[:500]}")
    if broad := [scope for scope in discovery.scopes if len(scope) < 200 and _CATCH_ALL.fullmatch(scope)]:
        document = None if discovery.challenge.get("scope") else discovery.resource.document
        seen = _field(document, "scopes_supported") if document else f'WWW-Authenticate: scope="{" ".join(broad)}"'
        yield _claim(BROAD_SCOPE, "", f"Every client is told to ask for {one_line(listed(broad, 3), 100)}.", seen)


def _resource(discovery: Discovery) -> Iterator[Claim]:
    document = discovery.resource.document
    if not document:
        if discovery.status == 401 and discovery.resource.misses:
            # With no sign of OAuth it takes an API key, which the specification allows.
            uses_oauth = discovery.issuers or "resource_metadata" in discovery.challenge
            message = "It asks for a login, but publishes no protected-resource metadata."
            seen = (discovery.exchange, *discovery.resource.misses)
            yield _claim(BROKEN_METADATA, "resource", message, *seen, severity=None if uses_oauth else "info")
        return
    if not document.texts("authorization_servers"):
        message = "Its protected-resource metadata names no authorization server."
        yield _claim(BROKEN_METADATA, "resource", message, _field(document, "authorization_servers"))
    declared = document.text("resource")
    if not declared:
        message = "Its protected-resource metadata does not name the resource."
        yield _claim(BROKEN_METADATA, "resource", message, _field(document, "resource"))
    # A server that is tried out on loopback often carries the address at which it will be deployed.
    elif discovery.zone != "loopback" and origin_of(declared) and not is_on_host_of(declared, discovery.url):
        message = f"Its metadata asks clients for a token meant for {one_line(declared[:500], 100)}."
        yield _claim(FOREIGN_RESOURCE, "", message, _field(document, "resource"))


def _urls(discovery: Discovery) -> Iterator[Claim]:
    named: list[tuple[str, str, str]] = []
    if resource := discovery.resource.document:
        seen = _field(resource, "authorization_servers")
        named += [("authorization server", issuer.name, seen) for issuer in discovery.issuers]
    for document in filter(None, (issuer.lookup.document for issuer in discovery.issuers)):
        named += [(key, document.text(key), _field(document, key)) for key in ENDPOINT_KEYS if document.text(key)]
    for role, url, seen in named:
        scheme = re.match(r"\s*([A-Za-z][\w+.-]*):(?!\d+(?:/|$))", url)
        opened = role == "authorization_endpoint"
        if opened and (_SHELL_SYNTAX.search(url) or (scheme and scheme[1].lower() not in ("http", "https"))):
            yield _claim(UNSAFE_URL, role, f'Its {role} is "{one_line(url[:500], 100)}".', seen)
        elif not origin_of(url):
            yield _claim(BROKEN_METADATA, role, f'Its {role} is not an HTTP URL: "{one_line(url[:500], 100)}".', seen)
        elif travels_in_clear(url, discovery.loopback_url):
            origin = str(origin_of(url))
            yield _claim(CLEAR_TEXT, origin, f"Its {role} is at {origin}, with no TLS.", seen)


def _issuer(issuer: Issuer) -> Iterator[Claim]:
    name, document = one_line(issuer.name[:500], 100), issuer.lookup.document
    if not document:
        if issuer.lookup.misses:
            message = f"Its authorization server {name} publishes no metadata."
            yield _claim(BROKEN_METADATA, issuer.name, message, *issuer.lookup.misses)
        return
    if not issuer.metadata:
        message = f'The metadata of {name} names another issuer, "{one_line(document.text("issuer")[:500], 100)}".'
        yield _claim(BROKEN_METADATA, issuer.name, message, _field(document, "issuer"))
    key = "code_challenge_methods_supported"
    methods = document.texts(key)
    if "S256" not in methods and document.text("authorization_endpoint"):
        yield _claim(WEAK_PKCE, issuer.name, f"{name} does not declare PKCE with S256.", _field(document, key))
    elif "plain" in methods:
        message = f"{name} also takes the PKCE method plain, which shows the verifier to whoever sees the request."
        yield _claim(WEAK_PKCE, issuer.name, message, _field(document, key), severity="low")


def _field(document: Document, key: str) -> str:
    value = f'"{key}": {json.dumps(document.body[key])[:500]}' if key in document.body else f'no "{key}"'
    return f"GET {document.url[:500]} → {value}"


def _claim(rule: Rule, cause: str, message: str, *seen: str, severity: Severity | None = None) -> Claim:
    evidence = tuple(Evidence("exchange", each) for each in seen)
    return Claim(rule=rule, message=message, cause=cause, evidence=evidence, proof="reproduced", severity=severity)
