from collections.abc import Iterator

from vetmark._code.conduct.acts import Step
from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Listener
from vetmark._rules.transport.listeners import host_check, who
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="wildcard-cors",
    title="Any web page may call it",
    severity="medium",
    why="The server tells browsers that every origin may send it requests and read the replies.",
    fix="Name the origins that may call it, or send no CORS headers.",
    owasp=("MCP07:2025",),
    cwe=(942, 346),
    flagged="app.use(cors())",
    quiet='app.use(cors({origin: ["https://app.notes.test"]}))',
)


def check(listener: Listener) -> Iterator[Claim]:
    port = listener.port
    auth, cors = port.defences.get("auth"), port.defences.get("cors")
    checks_origin = (port.defences.keys() | port.doubtful) & {"origin", "same-origin", "loose"}
    if cors and not checks_origin and host_check(port, listener.requirements)[0] == "medium":
        message = f"{who(listener)} lets pages of any origin call it" + ("." if auth else ", with no authentication.")
        yield claim(RULE, [Step(cors.site, "")], message, severity="low" if auth else None)
