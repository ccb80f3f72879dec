from collections.abc import Iterator

from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Handling
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="response-logged",
    title="Writes whole responses to its log",
    severity="low",
    why="Whatever private data the upstream service returns is kept in the client's log.",
    fix="Log the status and the size.",
    owasp=("MCP10:2025",),
    cwe=(532,),
    flagged="logger.info(response.text)",
    quiet="logger.info(response.status_code)",
)


def check(handling: Handling) -> Iterator[Claim]:
    for entry in (each for each in handling.logged if each.kind.endswith("response")):
        debug = entry.kind.startswith("debug-")
        message = f"Logs an upstream response{' at debug level' if debug else ''}."
        yield claim(RULE, entry.steps, message, severity="info" if debug else None)
