from collections.abc import Iterator

from vetmark._rules.auth.exchanges import claim, field_of, shown_name, trial_claims
from vetmark._rules.auth.facts import Authorization
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="weak-pkce",
    title="Authorization codes are not protected by PKCE with S256",
    severity="medium",
    why="MCP clients keep no secret, so PKCE alone stops whoever intercepts a code from exchanging it for a token.",
    fix='Require PKCE, check the verifier, and declare "code_challenge_methods_supported": ["S256"].',
    owasp=("MCP07:2025",),
    cwe=(1390,),
    flagged='"code_challenge_methods_supported": ["plain"]',
    quiet='"code_challenge_methods_supported": ["S256"]',
)


_KEY = "code_challenge_methods_supported"


def check(auth: Authorization) -> Iterator[Claim]:
    for issuer in auth.discovery.issuers:
        if not (document := issuer.lookup.document):
            continue
        name, methods, seen = shown_name(issuer.name), document.texts(_KEY), field_of(document, _KEY)
        if "S256" not in methods and document.text("authorization_endpoint"):
            yield claim(RULE, issuer.name, f"{name} does not declare PKCE with S256.", seen)
        elif "plain" in methods:
            message = f"{name} also takes the PKCE method plain, which shows the verifier to whoever sees the request."
            yield claim(RULE, issuer.name, message, seen, severity="low")
    yield from trial_claims(RULE, auth, "PKCE enforcement")
