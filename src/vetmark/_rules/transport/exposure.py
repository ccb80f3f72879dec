"""Who can reach a server that listens on a port."""

from collections.abc import Iterator, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from vetmark._code.listeners.guards import Checks
from vetmark._code.listeners.ports import EVERY_INTERFACE, Port
from vetmark._code.survey.acts import Step
from vetmark._rules.surveyed import claim
from vetmark.model import Severity
from vetmark.model._claims import Claim, Rule

OPEN_LISTENER = Rule(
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
NO_HOST_CHECK = Rule(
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
WILDCARD_CORS = Rule(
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


def exposure(port: Port, requirements: Sequence[str], offers_stdio: bool) -> Iterator[Claim]:
    authenticated = "auth" in port.guarded
    served = [] if port.endpoint.node is port.listener.node else [Step(port.endpoint.site, "serves MCP")]
    listens = Step(port.listener.site, "listens here")
    mode = "Over HTTP, it" if offers_stdio else "It"
    if (
        not authenticated
        and (address := next((each for each in port.hosts if each in EVERY_INTERFACE), None)) is not None
    ):
        given = [Step(port.host_given.site, f"{address or 'every address'} by default")] if port.host_given else []
        lacking = "authentication is off by default" if "auth" in port.switched_off else "asks for no authentication"
        steps = [*_off(port, "auth"), *served, *given, listens]
        message = f"{mode} listens on all interfaces by default, and {lacking}."
        yield claim(OPEN_LISTENER, steps, message, severity="medium" if offers_stdio else None)

    if not port.guarded & {"host", "origin"}:
        severity, lacking = _host_check(port, requirements)
        steps = [*_off(port, "host"), *_off(port, "origin"), listens, *served]
        if severity and not (authenticated and severity == "low"):
            harm = "; only its authentication stops" if authenticated else ", which allows"
            message = f"{mode} {lacking}{harm} DNS rebinding."
            yield claim(NO_HOST_CHECK, steps, message, severity="low" if authenticated else severity)

    library_checks = bool(port.guarded_since) and _host_check(port, requirements)[0] != "medium"
    if port.any_origin and not library_checks and not port.guarded & {"origin", "same-origin"}:
        message = f"{mode} lets pages of any origin call it" + ("." if authenticated else ", with no authentication.")
        yield claim(WILDCARD_CORS, [Step(port.any_origin.site, "")], message, severity="low" if authenticated else None)


def _off(port: Port, checks: Checks) -> list[Step]:
    return [Step(port.switched_off[checks].site, "off by default")] if checks in port.switched_off else []


def _host_check(port: Port, requirements: Sequence[str]) -> tuple[Severity | None, str]:
    if not port.guarded_since:
        if "same-origin" in port.guarded:
            return "medium", "only compares Origin with Host"
        off = port.switched_off.keys() & {"host", "origin"}
        return "medium", "has its Host and Origin check off by default" if off else "checks neither Host nor Origin"
    library, _, since = port.guarded_since.partition(">=")
    declared = next((each.specifier for each in _parsed(requirements) if each.name.lower() == library), None)
    floors = [_version(each.version) for each in declared or () if each.operator in (">=", ">", "==", "~=")]
    if floors and max(floors) >= Version(since):
        return None, ""
    lacking = f"checks Host only with {library} {since} or later"
    if declared is None:
        return "low", f"{lacking}, and does not require that"
    stuck = not declared.contains(since) and not declared.contains(f"{Version(since).major}.999")
    generation_behind = bool(floors) and max(floors).major < Version(since).major
    return "medium" if stuck or generation_behind else "low", f"{lacking}, but accepts {library}{declared}"


def _parsed(requirements: Sequence[str]) -> Iterator[Requirement]:
    for text in requirements:
        try:
            yield Requirement(text)
        except InvalidRequirement:
            continue


def _version(text: str) -> Version:
    try:
        return Version(text.removesuffix(".*"))
    except InvalidVersion:
        return Version("0")
