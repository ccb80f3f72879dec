from collections.abc import Iterator

from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Listener
from vetmark._rules.transport.listeners import listens, open_address, serves, switched_off, who
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="open-listener",
    title="Listens on all interfaces with no authentication",
    severity="high",
    why="Anyone who can reach the machine can call every tool, with the credentials that the server holds.",
    fix="Listen on 127.0.0.1 by default, and refuse any other address unless a token is required.",
    owasp=("MCP07:2025",),
    cwe=(306, 1327, 1188, 668),
    flagged="app.listen(3000)",
    quiet='app.listen(3000, "127.0.0.1"), or app.use(requireBearerAuth({verifier})) before it',
)


def check(listener: Listener) -> Iterator[Claim]:
    port = listener.port
    if open_address(port) is not None and not port.defences.get("auth"):
        lacking = "authentication is off by default" if "auth" in port.switched_off else "asks for no authentication"
        yield claim(
            RULE,
            [*switched_off(port, "auth"), *serves(port), *listens(port)],
            f"{who(listener)} listens on all interfaces by default, and {lacking}.",
            severity="medium" if listener.offers_stdio else None,
            missing="that its authentication is off by default" if "auth" in port.doubtful else "",
        )
