"""Who can reach a server that listens on a port."""

from collections.abc import Iterator, Sequence

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from vetmark._code.conduct.acts import Step
from vetmark._code.listeners.passing import Checks
from vetmark._code.listeners.ports import Port
from vetmark._code.listeners.ways import EVERY_INTERFACE
from vetmark._rules.acts import claim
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
FAILS_OPEN = Rule(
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
_UNSERVED = "that nothing in front of it checks: the code that serves it was not found"


def exposure(port: Port, requirements: Sequence[str], offers_stdio: bool) -> Iterator[Claim]:
    auth, mode = port.guards.get("auth"), "Over HTTP, it" if offers_stdio else "It"
    served = [] if port.endpoint == port.listener else [Step(port.endpoint, "serves MCP")]
    address = next((each for each in port.hosts if each in EVERY_INTERFACE), None)
    where = "" if address is None else f", on {address or 'every address'} by default"
    listens = [Step(port.listener, f"listens here{where}")] if port.listener else []
    if address is not None and not auth:
        lacking = "authentication is off by default" if "auth" in port.switched_off else "asks for no authentication"
        yield claim(
            OPEN_LISTENER,
            [*_off(port, "auth"), *served, *listens],
            f"{mode} listens on all interfaces by default, and {lacking}.",
            severity="medium" if offers_stdio else None,
            missing="that its authentication is off by default" if "auth" in port.doubtful else "",
        )
    if auth and auth.flaw:
        steps = [*listens, *served, Step(auth.site, "checks the credential here")]
        severity: Severity | None = None if address is not None and not offers_stdio else "medium"
        yield claim(FAILS_OPEN, steps, f"{mode} {_OPENINGS[auth.flaw]}.", auth.flaw, severity=severity)

    checked = port.guards.keys() | port.doubtful
    severity, lacking = _host_check(port, requirements)
    if severity and not checked & {"host", "origin"} and not (auth and severity == "low"):
        loose = [Step(port.guards["loose"].site, "a longer name passes")] if "loose" in port.guards else []
        harm = "; only its authentication stops" if auth else ", which allows"
        yield claim(
            NO_HOST_CHECK,
            [*_off(port, "host"), *_off(port, "origin"), *loose, *listens, *served],
            f"{mode} {lacking}{harm} DNS rebinding.",
            severity="low" if auth else severity,
            missing="" if port.listener else _UNSERVED,
        )
    if (cors := port.guards.get("cors")) and severity == "medium" and not checked & {"origin", "same-origin", "loose"}:
        message = f"{mode} lets pages of any origin call it" + ("." if auth else ", with no authentication.")
        yield claim(WILDCARD_CORS, [Step(cors.site, "")], message, severity="low" if auth else None)


def not_started(flaw: Claim) -> Claim:
    message = f"{flaw.message} This configuration starts it on stdio, where that does not apply."
    return msgspec.structs.replace(flaw, severity="low", message=message)


def _off(port: Port, checks: Checks) -> list[Step]:
    return [Step(port.switched_off[checks], "off by default")] if checks in port.switched_off else []


def _host_check(port: Port, requirements: Sequence[str]) -> tuple[Severity | None, str]:
    if not port.guarded_since:
        if port.opts_out:
            return "medium", "turns its library's Host check off"
        if "loose" in port.guards:
            return "medium", "tests only a part of Host or Origin"
        if "same-origin" in port.guards:
            return "medium", "only compares Origin with Host"
        off = port.switched_off.keys() & {"host", "origin"}
        return "medium", "has its Host and Origin check off by default" if off else "checks neither Host nor Origin"
    library, _, since = port.guarded_since.partition(">=")
    if port.pinned is not None:
        lacking = f"checks neither Host nor Origin ({library} does so from {since}, and it uses {port.pinned})"
        return ("medium", lacking) if port.pinned and _version(port.pinned) < Version(since) else (None, "")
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
