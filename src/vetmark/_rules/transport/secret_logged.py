from collections.abc import Iterator

from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Handling
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="secret-logged",
    title="Writes a secret to its log",
    severity="medium",
    why="Clients keep a server's log in a plain file, and people paste it into bug reports.",
    fix="Log that the secret is set, not its value.",
    owasp=("MCP01:2025",),
    cwe=(532,),
    flagged='console.error("key", process.env.API_KEY)',
    quiet='console.error("key is set:", Boolean(process.env.API_KEY))',
)


def check(handling: Handling) -> Iterator[Claim]:
    for entry in (each for each in handling.logged if not each.kind.endswith("response")):
        debug = entry.kind.startswith("debug-")
        message = f"Logs {entry.subject}{' at debug level' if debug else ''}."
        yield claim(RULE, entry.steps, message, entry.subject, severity="low" if debug else None)
