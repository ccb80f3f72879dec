import re
from collections.abc import Iterator

from vetmark._code.conduct.acts import trace
from vetmark._code.conduct.sending import host_in
from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Handling
from vetmark._untrusted.wording import listed
from vetmark.model._claims import Claim, Rule

RULE = Rule(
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

_CHECKS_THE_TOKEN = re.compile(
    rb"(?i)introspect|user_?info|tokeninfo|/token|/oauth2?/|revo[kc]|(verify|validate|exchange)_?\w*(token|key)"
)


def check(handling: Handling) -> Iterator[Claim]:
    """A token may go back to whoever issued it."""
    for sending in (each for each in handling.sendings if set(each.hosts).isdisjoint(map(host_in, handling.issuers))):
        source, call = sending.source, sending.site
        context = call.file.data[call.start : call.end] + f"{sending.function} {sending.address}".encode(
            "utf-8", "replace"
        )
        inbound = source.kind == "header" and source.name == "authorization"
        if inbound and sending.in_header and not _CHECKS_THE_TOKEN.search(context):
            message = f"Sends the client's own token on to {listed(sending.hosts, 2) or 'an upstream service'}."
            yield claim(RULE, trace(source.sites, "the client's token", call, "sent upstream here"), message)
