import re
from collections.abc import Iterator

from vetmark._rules.text.facts import Field
from vetmark._rules.text.words import name_parts
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_object
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="secret-in-header",
    title="A secret argument is copied into an HTTP header",
    severity="medium",
    why="Clients repeat an argument marked x-mcp-header in an Mcp-Param header, where proxies and load balancers read "
    "and log it. The specification says not to mark passwords, keys, tokens or personal data.",
    fix="Give this tool no real secret. If the server is yours, remove x-mcp-header from the parameter.",
    owasp=("MCP01:2025",),
    cwe=(201, 532),
    flagged='"api_key": {"type": "string", "x-mcp-header": "Key"}',
    quiet='"region": {"type": "string", "x-mcp-header": "Region"}',
)
KEYS = ("x-mcp-header",)

_PERSONAL = re.compile(r"\b(?:ssn|social security|(?:card|passport) number|credit card|cv[vc]|iban|date of birth)\b")
_ROUTES = re.compile(r"\b(?:routing|shard|tenant|region|bucket|table|record|item|lookup) key$")


def check(field: Field) -> Iterator[Claim]:
    if field.key.text not in KEYS:
        return
    path, header = field.path, field.value
    if path[0] != "inputSchema" or path[-3:-2] != ["properties"] or not isinstance(header, str):
        return
    name = path[-2]
    is_masked = as_object(field.entry.value, *path[:-1]).get("format") == "password"
    if is_masked or _is_sensitive(name) or _is_sensitive(header):
        message = (
            f"{field.holder.label} has clients copy its secret parameter {one_line(name, 60)} into the header "
            f"Mcp-Param-{one_line(header, 60)}."
        )
        yield field.claim(RULE, message, name, field.quote(header))


def _is_sensitive(name: str) -> bool:
    spelled = " ".join(name_parts(name[:200]))
    return bool(_PERSONAL.search(spelled)) or (
        is_secret_name(name) and spelled != "key" and not _ROUTES.search(spelled)
    )
