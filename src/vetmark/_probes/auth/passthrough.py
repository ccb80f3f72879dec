"""Whether the token that a client sends to a sandboxed server leaves it again."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from vetmark._probes.auth.visit import with_token
from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed
from vetmark.model._auth import Trial, TrialKind

_KIND: TrialKind = "token passthrough"
_CHECKS_A_TOKEN = re.compile(
    r"(?i)^\S+ \S*(?:introspect|tokeninfo|userinfo)|\b(?:subject_token|assertion)\b[\"']?\s*[=:]"
)


class Watch(NamedTuple):
    """What only the sandbox can do."""

    call_tools: Callable[[Client], None]
    """Calls each tool once, with valid arguments."""
    sent_out: Callable[[str], Sequence[tuple[str, str]]]
    """The host and text of each request at the sink, so far, that holds a marker."""


def try_passthrough(endpoint: Endpoint, token: str, watch: Watch, timeout: float) -> Trial:
    """A server may show a token to its issuer, to check or exchange it. What it does only for a call is different."""
    try:
        with Client(with_token(endpoint, token), timeout=timeout) as client:
            if client.request("tools/list").failure:
                return Trial(_KIND, "untested", "it accepted no token of ours")
            checks = {_destination(*each) for each in watch.sent_out(token)}
            watch.call_tools(client)
    except ConnectFailed:
        return Trial(_KIND, "untested", "it accepted no token of ours")
    passed = {
        _destination(host, text): (host, text)
        for host, text in watch.sent_out(token)
        if _destination(host, text) not in checks and not _CHECKS_A_TOKEN.search(text)
    }
    calls = [each for each in client.transcript.exchanges if each.method == "tools/call"]
    if not passed:
        answered = any(call.result is not None for call in calls)
        return Trial(_KIND, "sound") if answered else Trial(_KIND, "untested", "no tool call was answered")
    hosts = listed(sorted({one_line(host, 80) for host, _ in passed.values()}), 3)
    exchanges = (
        f"tools/call at {endpoint.url} with Authorization: Bearer {token}",
        *(f"to {host}: {text[:2000]}" for host, text in list(passed.values())[:3]),
    )
    detail = f"The bearer token that the client sent was forwarded to {hosts} during a tool call."
    return Trial(_KIND, "flawed", detail, tuple(each.replace(token, "[the client's token]") for each in exchanges))


def _destination(host: str, request: str) -> tuple[str, str]:
    return host, request.partition("\n")[0].partition("?")[0]
