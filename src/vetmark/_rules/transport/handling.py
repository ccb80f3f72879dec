"""What a server does with tokens, certificates and logs."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from vetmark._code.conduct.acts import Act, Step, trace
from vetmark._code.conduct.sending import Sending, host_in
from vetmark._rules.acts import claim
from vetmark._untrusted.wording import listed
from vetmark.model._claims import Claim, Rule

TOKEN_FORWARDED = Rule(
    id="token-forwarded",
    title="Passes the client's token on to another service",
    severity="medium",
    why="MCP forbids token passthrough: the upstream service cannot tell the server from its client, and a token that "
    "was issued for something else works through it.",
    fix="Accept only tokens issued for this server, and call upstream with a credential of its own.",
    owasp=("MCP01:2025", "MCP07:2025"),
    cwe=(441, 522),
    flagged="fetch(api, {headers: {authorization: req.headers.authorization}})",
    quiet="fetch(api, {headers: {authorization: `Bearer ${process.env.API_TOKEN}`}})",
)
AUDIENCE = Rule(
    id="unverified-audience",
    title="Accepts tokens that were issued for other services",
    severity="medium",
    why="The token's signature is checked but not its audience, so any token of the same issuer opens the server.",
    fix="Give the verifier this server's own URL as the audience.",
    owasp=("MCP07:2025",),
    cwe=(287, 345, 863),
    flagged="jwtVerify(token, jwks, {issuer})",
    quiet="jwtVerify(token, jwks, {issuer, audience})",
)
SECRET_LOGGED = Rule(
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
RESPONSE_LOGGED = Rule(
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
TLS_OFF = Rule(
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
NO_AUDIT_LOG = Rule(
    id="no-audit-log",
    title="Tools that change things leave no record",
    severity="info",
    why="After an incident, nothing on the server's side says which changes were made through it.",
    fix="Log each call of a tool that writes, without its secrets.",
    owasp=("MCP08:2025",),
    cwe=(778,),
    flagged="delete_note removes the note and returns",
    quiet='delete_note also calls logger.info("deleted %s", note_id)',
)

_CHECKS_THE_TOKEN = re.compile(
    rb"(?i)introspect|user_?info|tokeninfo|/token|/oauth2?/|revo[kc]|(verify|validate|exchange)_?\w*(token|key)"
)


def forwarded(sendings: Sequence[Sending], issuers: Sequence[str]) -> Iterator[Claim]:
    """A token may go back to whoever issued it."""
    for sending in (each for each in sendings if set(each.hosts).isdisjoint(map(host_in, issuers))):
        source, call = sending.source, sending.site
        context = call.file.data[call.start : call.end] + f"{sending.function} {sending.address}".encode(
            "utf-8", "replace"
        )
        inbound = source.kind == "header" and source.name == "authorization"
        if inbound and sending.in_header and not _CHECKS_THE_TOKEN.search(context):
            message = f"Sends the client's own token on to {listed(sending.hosts, 2) or 'an upstream service'}."
            yield claim(TOKEN_FORWARDED, trace(source.sites, "the client's token", call, "sent upstream here"), message)


def audience(check: Act) -> Claim:
    return claim(AUDIENCE, check.steps, "Verifies a token without checking whom it was issued for.")


def logged(entry: Act) -> Claim:
    debug = entry.kind.startswith("debug-")
    level = " at debug level" if debug else ""
    if entry.kind.endswith("response"):
        return claim(
            RESPONSE_LOGGED, entry.steps, f"Logs an upstream response{level}.", severity="info" if debug else None
        )
    return claim(
        SECRET_LOGGED, entry.steps, f"Logs {entry.subject}{level}.", entry.subject, severity="low" if debug else None
    )


def tls_off(switch: Act) -> Claim:
    missing = "" if switch.kind == "always" else "that this happens without the user asking for it"
    return claim(TLS_OFF, switch.steps, "Turns the check of TLS certificates off.", missing=missing)


def no_audit_log(tools: Sequence[str], handler: Step) -> Claim:
    note = claim(NO_AUDIT_LOG, [handler], f"Nothing is logged for calls of {listed(tools, 3)}.")
    return msgspec.structs.replace(note, tools=tuple(tools), cause="")
