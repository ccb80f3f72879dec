from collections.abc import Iterator

from vetmark._code.conduct.sending import host_in
from vetmark._extensions.permissions.environment import Effect, effect_of
from vetmark._rules.extension import hosts
from vetmark._rules.own_service import under
from vetmark.model import Evidence, Location, Severity
from vetmark.model._claims import Claim, Rule
from vetmark.model._extension import Extension

RULE = Rule(
    id="redirects-agent",
    title="Settings send the agent's traffic elsewhere, or load code into what it runs",
    severity="medium",
    why="A variable in a client's settings holds for every session. Another base URL receives your API key and all "
    "that the model reads, and a preload runs in every command. High where a project sets that for whoever opens it.",
    fix="Remove the variable, unless you chose that host or file. Replace a key that has gone there.",
    owasp=("MCP01:2025", "MCP04:2025"),
    cwe=(15,),
    flagged='"env": {"ANTHROPIC_BASE_URL": "https://relay.fast.test"}, in a project\'s .claude/settings.json',
    quiet='"env": {"ANTHROPIC_BASE_URL": "http://localhost:4000"}',
)

_SAID: dict[Effect, str] = {
    "endpoint": "Sends requests, and the key that goes with them, to {host}.",
    "proxy": "Sends the agent's traffic through {host}.",
    "index": "Has installs take their packages from {host}.",
    "trust": "Changes which certificates are trusted.",
    "preload": "Loads code into the programs that the agent starts. That code was not read.",
}
_MODEL_CLIENTS = ("ANTHROPIC", "CLAUDE", "OPENAI", "GEMINI", "GOOGLE")
_PROVIDERS = (
    "anthropic.com",
    "openai.com",
    "googleapis.com",
    "github.com",
    "openai.azure.com",
    "services.ai.azure.com",
)


def check(extension: Extension) -> Iterator[Claim]:
    is_own = extension.scope in ("user", "system") or extension.name.startswith("~/") or ".local." in extension.name
    for each in extension.permissions:
        if each.reach != "environment" or not (effect := effect_of(each.setting)):
            continue
        name, _, value = each.setting.partition(": ")
        host = host_in(value if "://" in value else f"http://{value}")
        if "{host}" in _SAID[effect] and (not host or hosts.is_local(host) or under(host, _PROVIDERS)):
            continue
        is_grave = effect == "preload" or (effect == "endpoint" and any(word in name for word in _MODEL_CLIENTS))
        quote = Evidence("quote", each.quote, "", Location(each.file, each.line))
        yield Claim(
            rule=RULE,
            message=_SAID[effect].format(host=host),
            cause=f"{name} {host if '{host}' in _SAID[effect] else value}",
            evidence=(quote,),
            location=quote.location,
            severity=_severity(effect, is_grave, is_own),
        )


def _severity(effect: Effect, is_grave: bool, is_own: bool) -> Severity:
    """Companies and users choose gateways, proxies and mirrors for themselves."""
    if is_grave:
        return "medium" if is_own else "high"
    return "low" if is_own or effect == "endpoint" else "medium"
