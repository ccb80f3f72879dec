import ipaddress
import re
from collections.abc import Iterator

from vetmark._rules.config.quoting import claim_on
from vetmark._targets.boundaries import has_loose_password
from vetmark._targets.entry import ConfiguredServer
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="plain-http",
    title="A server is reached or fetched without TLS",
    severity="medium",
    why=(
        "Anyone on the network path can read the calls and rewrite the tool descriptions that the model obeys. It is "
        "high where a credential or the server's code travels that way. Addresses on this machine are not reported."
    ),
    fix="Use the https:// address, or a tunnel that ends on this machine.",
    owasp=("MCP07:2025",),
    cwe=(319,),
    flagged='"url": "http://notes.example/mcp"',
    quiet='"url": "http://localhost:3000/mcp"',
)

_UNENCRYPTED = re.compile(r"(?i)(?:^|[\s@=+])(?:http|ws|git)://(?:[^/?#\s]*@)?(\[[^\]]*\]|[^:/?#\s]+)")
_THIS_MACHINE = ("localhost", "host.docker.internal", "host.containers.internal")


def check(server: ConfiguredServer) -> Iterator[Claim]:
    invocation = server.invocation
    if invocation.url and (host := _host_in_the_clear(invocation.url.text)):
        names = [*invocation.headers, *invocation.inherited, *re.findall(r"[?&]([\w-]+)=", invocation.url.text)]
        if any(map(is_secret_name, names)) or "@" + host in invocation.url.text.lower() or server.entry.helpers:
            message = f"It sends a credential to {host} without TLS."
            yield claim_on(server, invocation.url, RULE, message, cause=host, severity="high")
        else:
            yield claim_on(server, invocation.url, RULE, f"It talks to {host} without TLS.", cause=host)
    for word in (*invocation.registries, *(download.spec for download in invocation.downloads)):
        if host := _host_in_the_clear(word.text):
            message = f"Its code is fetched from {host} without TLS."
            yield claim_on(server, word, RULE, message, cause=f"code from {host}", severity="high")


def _host_in_the_clear(url: str) -> str | None:
    match = _UNENCRYPTED.search((concealed(url) if has_loose_password(url) else url).partition("?")[0])
    host = match[1].lower().rstrip(".") if match else ""
    if not host or host in _THIS_MACHINE or host.endswith(".localhost") or re.match(r"[$%{<]", host):
        return None
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host
    return None if address.is_loopback or address.is_unspecified else host
