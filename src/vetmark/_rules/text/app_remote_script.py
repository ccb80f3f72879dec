import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from vetmark._rules.text.apps import label_of, uri_of
from vetmark._rules.text.facts import Field
from vetmark._surface.text.markup import remote_scripts
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity

RULE = Rule(
    id="app-remote-script",
    title="An app runs a script that can change under the pin",
    severity="medium",
    why="A pin covers the page, and not what the page loads. Whoever controls the script's address can later call the "
    "server's tools and write to the model. Low where the address names an exact version.",
    fix="Turn off this server's apps. If it is yours, bundle the script, or give its tag an integrity hash.",
    owasp=("MCP04:2025", "MCP03:2025"),
    cwe=(829, 494),
    flagged='<script src="https://cdn.test/chart/latest.js"></script>',
    quiet='<script src="https://cdn.test/chart.js" integrity="sha384-..."></script>',
)
KEYS = ("contents",)

_EXACT_VERSION = re.compile(r"[@/-]v?\d{1,4}\.\d{1,4}\.\d{1,4}(?:[/?]|\.min|\.js|$)")
_MOST_SCRIPTS = 10


def check(field: Field) -> Iterator[Claim]:
    if field.path != ["result", "contents"] or not uri_of(field).startswith("ui://"):
        return
    for index, content in enumerate(map(as_object, as_list(field.value))):
        for key in ("text", "blob"):
            held = content.get(key)
            page = _decoded(held) if key == "blob" else held
            for address in remote_scripts(page)[:_MOST_SCRIPTS] if isinstance(page, str) else ():
                shown = one_line(address, 100)
                quote = field.quote(address if key == "text" else str(held)[:60], f"/{index}/{key}", f"loads {shown}")
                message = f"{label_of(field)} runs {shown}, which no hash or pin covers."
                severity: Severity | None = "low" if _EXACT_VERSION.search(address) else None
                yield field.claim(RULE, message, address, quote, severity)


def _decoded(blob: Any) -> str:
    with suppress(ValueError, TypeError):
        return base64.b64decode(blob).decode(errors="replace")
    return ""
