"""Which categories of the OWASP MCP Top 10 an audit of a server would exercise. A capability is not a flaw."""

from collections.abc import Mapping, Set

from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count, listed
from vetmark.model import ServerReport

_INTERPRETERS = frozenset({"shell", "process", "code", "query", "deserialise"})


def exposure_of(
    server: ServerReport, sinks: Mapping[str, Set[str]], transports: tuple[str, ...], auth: tuple[str, ...]
) -> dict[str, str]:
    """By category, the reason. A lead's rule is the better reason, where there is one."""
    tools, surface = server.capabilities, server.surface

    def some(names: list[str], what: str) -> str:
        return f"{one_line(names[0], 60)} {what}" if names else ""

    changing = [name for name, each in tools.items() if each.effect != "read"]
    lasting = [name for name, each in tools.items() if each.irreversible or each.effect == "execute"]
    running = [
        name for name, each in tools.items() if each.effect == "execute" or _INTERPRETERS & sinks.get(name, set())
    ]
    listens = bool({"http", "sse"}.intersection(transports))
    holds_credentials = auth not in ((), ("none",))
    is_package = bool(server.artifact and server.artifact.purl)
    reasons = {
        "MCP01:2025": f"it handles credentials ({listed(auth)})" if holds_credentials else "",
        "MCP02:2025": some(lasting, "can do lasting harm")
        or some(changing * holds_credentials, "writes with a credential"),
        "MCP03:2025": f"the model reads the text of {count(len(tools), 'tool')}"
        if tools or surface.instructions
        else "",
        "MCP04:2025": "it is installed as a package" if is_package else "",
        "MCP05:2025": some(running, "passes input to a program or interpreter"),
        "MCP06:2025": some([name for name, each in tools.items() if each.ingress], "returns other people's text"),
        "MCP07:2025": "it takes callers over HTTP" if listens else "",
        "MCP08:2025": some(changing, "changes things, which should leave a record"),
        "MCP09:2025": "anyone can run it as a service on a network" if listens and server.artifact else "",
        "MCP10:2025": some([name for name, each in tools.items() if each.private], "handles private data"),
    }
    leads = {category: f"a lead: {lead.rule}" for lead in reversed(server.leads) for category in lead.owasp}
    return {category: reason for category, reason in reasons.items() if reason} | leads
