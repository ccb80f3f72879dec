from collections.abc import Iterator

from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Handling
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="tls-check-off",
    title="Does not check TLS certificates",
    severity="medium",
    why="Anyone on the network path can pose as the upstream service and take the credentials that are sent to it.",
    fix="Leave the check on, and let users name a certificate authority of their own.",
    owasp=("MCP01:2025",),
    cwe=(295,),
    flagged="httpx.Client(verify=False)",
    quiet='httpx.Client(verify=os.getenv("INSECURE") != "1")',
)


def check(handling: Handling) -> Iterator[Claim]:
    for switch in handling.tls_off:
        missing = "" if switch.kind == "always" else "that this happens without the user asking for it"
        yield claim(RULE, switch.steps, "Turns the check of TLS certificates off.", missing=missing)
