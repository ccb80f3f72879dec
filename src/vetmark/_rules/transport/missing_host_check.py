from collections.abc import Iterator

from vetmark._code.conduct.acts import Step
from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Listener
from vetmark._rules.transport.listeners import host_check, listens, serves, switched_off, who
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="missing-host-check",
    title="Checks neither Host nor Origin",
    severity="medium",
    why="A web page can point its own name at the server's address (DNS rebinding) and call the tools from the user's "
    "browser. Listening on loopback does not stop that.",
    fix="Refuse requests whose Host or Origin is not on a list: in middleware, or with the SDK's option.",
    owasp=("MCP07:2025",),
    cwe=(346, 350, 352, 1188),
    flagged='SseServerTransport("/messages/")',
    quiet='The same with security_settings=TransportSecuritySettings(allowed_hosts=["localhost:*"])',
)

_UNSERVED = "that nothing in front of it checks: the code that serves it was not found"


def check(listener: Listener) -> Iterator[Claim]:
    port = listener.port
    auth, checked = port.defences.get("auth"), port.defences.keys() | port.doubtful
    severity, lacking = host_check(port, listener.requirements)
    if severity and not checked & {"host", "origin"} and not (auth and severity == "low"):
        loose = [Step(port.defences["loose"].site, "a longer name passes")] if "loose" in port.defences else []
        harm = "; only its authentication stops" if auth else ", which allows"
        yield claim(
            RULE,
            [*switched_off(port, "host"), *switched_off(port, "origin"), *loose, *listens(port), *serves(port)],
            f"{who(listener)} {lacking}{harm} DNS rebinding.",
            severity="low" if auth else severity,
            missing="" if port.listener else _UNSERVED,
        )
