"""Whether the token that a client sends to a sandboxed server leaves it again."""

import re
from typing import Protocol

from vetmark._probes.auth.visit import with_token
from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed
from vetmark.model._auth import Trial, TrialKind
from vetmark.model._observations import Request

_KIND: TrialKind = "token passthrough"
_CHECKING_PATH = re.compile(r"(?i)introspect|token_?info|userinfo")
_EXCHANGE_FIELD = re.compile(rb"\b(?:subject_token|assertion)\"?\s*[=:]")
_SHOWN_AS = "[the client's token]"


class Watch(Protocol):
    """What only the sandbox can do."""

    def call_tools(self, client: Client) -> None: ...

    def requests_with(self, token: str) -> list[Request]: ...


def try_passthrough(endpoint: Endpoint, token: str, watch: Watch, timeout: float) -> Trial:
    """A server may show a token to its issuer, to check or exchange it. What it does only for a call is different."""
    try:
        with Client(with_token(endpoint, token), timeout=timeout) as client:
            if client.request("tools/list").failure:
                return Trial(_KIND, "untested", "that takes a login")
            checks = set(map(_destination, watch.requests_with(token)))
            watch.call_tools(client)
    except ConnectFailed:
        return Trial(_KIND, "untested", "that takes a login")
    passed = [
        request
        for request in watch.requests_with(token)
        if request.phase.tool and _destination(request) not in checks and not _checks_or_exchanges(request)
    ]
    if not passed:
        answered = any(each.method == "tools/call" and each.result for each in client.transcript.exchanges)
        return Trial(_KIND, "sound") if answered else Trial(_KIND, "untested", "no tool call was answered")
    hosts = listed(sorted({one_line(request.host, 80) for request in passed}), 3)
    exchanges = (
        f"tools/call of {passed[0].phase.tool} with Authorization: Bearer {_SHOWN_AS}",
        *list(dict.fromkeys(_describe(request, token) for request in passed))[:3],
    )
    tools = tuple(dict.fromkeys(request.phase.tool or "" for request in passed))
    return Trial(_KIND, "flawed", f"The client's own bearer token was forwarded to {hosts}.", exchanges, tools=tools)


def _destination(request: Request) -> tuple[str, str, str]:
    return request.method, request.host, request.path.partition("?")[0]


def _checks_or_exchanges(request: Request) -> bool:
    return bool(_CHECKING_PATH.search(request.path.partition("?")[0]) or _EXCHANGE_FIELD.search(request.body))


def _describe(request: Request, token: str) -> str:
    headers = [f"{name}: {value}" for name, value in request.headers if token in value]
    carrier = headers[0] if headers else "the token in its address, its body or an encoded header"
    text = f"{request.method} {request.protocol}://{request.host}{request.path} with {carrier}"
    return text.replace(token, _SHOWN_AS)[:500].strip()
