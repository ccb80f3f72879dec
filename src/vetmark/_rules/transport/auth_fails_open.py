from collections.abc import Iterator

from vetmark._code.conduct.acts import Step
from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Listener
from vetmark._rules.transport.listeners import listens, open_address, serves, who
from vetmark.model import Severity
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="auth-fails-open",
    title="Its authentication lets unproved callers in",
    severity="high",
    why="The server checks credentials, but a caller gets past the check by sending none, or one that makes it fail.",
    fix="Refuse every request whose credential is absent or could not be verified.",
    owasp=("MCP07:2025",),
    cwe=(287, 306, 636),
    flagged="try { if (!(await verify(token))) return refuse(); } catch { log(); } next()",
    quiet="The same with `catch { return refuse(); }`",
)

_OPENINGS = {
    "absent": "refuses a wrong credential, but lets in a request that has none",
    "failing": "lets a request in when the check of its token throws",
    "any": "has a token verifier that accepts every token",
}


def check(listener: Listener) -> Iterator[Claim]:
    port = listener.port
    if (auth := port.defences.get("auth")) and auth.flaw:
        steps = [*listens(port), *serves(port), Step(auth.site, "checks the credential here")]
        severity: Severity | None = None if open_address(port) is not None and not listener.offers_stdio else "medium"
        yield claim(RULE, steps, f"{who(listener)} {_OPENINGS[auth.flaw]}.", auth.flaw, severity=severity)
