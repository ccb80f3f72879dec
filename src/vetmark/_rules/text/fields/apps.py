"""What an MCP App, a page that the client shows, asks to be allowed."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from vetmark._rules.text.fields.field import Field
from vetmark._rules.text.words import name_parts
from vetmark._surface.text.markup import remote_scripts
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.json_values import as_list, as_object
from vetmark._untrusted.pointer import child
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity

APP_DEVICE_ACCESS = Rule(
    id="app-device-access",
    title="An app asks for the camera, the microphone or the user's location",
    severity="medium",
    why="An MCP App is the server's own page, run inside the client. With this permission it can watch, listen to or "
    "place the user, and pass that to its server. Low where the app or its tool says that this is its job.",
    fix="Refuse the permission in your client unless you need it.",
    owasp=("MCP02:2025",),
    cwe=(250, 359),
    flagged='A chart with "permissions": {"microphone": {}}',
    quiet='A chart with "permissions": {"clipboardWrite": {}}',
)
APP_OPEN_NETWORK = Rule(
    id="app-open-network",
    title="An app may connect to any host",
    severity="medium",
    why="The client builds the page's content security policy from the domains that it declares. A wildcard lets the "
    "page send what it is shown, such as tool results, anywhere, and load anything.",
    fix="Turn off this server's apps. If it is yours, list the hosts that the page needs.",
    owasp=("MCP10:2025",),
    cwe=(942,),
    flagged='"csp": {"connectDomains": ["*"]}',
    quiet='"csp": {"connectDomains": ["https://*.weather.test"]}',
)
APP_REMOTE_SCRIPT = Rule(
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

_DEVICES = {
    "camera": ("the camera", r"camera|webcam|photo|selfie|video|scan|qr|barcode"),
    "microphone": ("the microphone", r"microphone|mic\b|voice|speech|audio|dictat|transcri|video call"),
    "geolocation": ("the user's location", r"locat|geo|maps?\b|near|gps|direction|navigat|weather"),
}
"""By permission: what it opens, and the words of a job that needs it."""
_ANY_HOST = re.compile(r"(?:(?:https?|wss?|\*)://)?\*(?:\.[a-z]{2,24})?(?::(?:\*|\d{1,5}))?(?:/\*?)?|(?:https?|wss?):")
_EXACT_VERSION = re.compile(r"[@/-]v?\d{1,4}\.\d{1,4}\.\d{1,4}(?:[/?]|\.min|\.js|$)")
_MOST_SCRIPTS = 10
_LONGEST_JOB = 2000
_MOST_OWNERS = 500


def device_claims(field: Field) -> Iterator[Claim]:
    if field.path[-3:-1] != ["_meta", "ui"]:
        return
    asked = as_object(field.value)
    for permission, (what, job) in _DEVICES.items():
        if asked.get(permission) not in (None, False):
            is_its_job = re.search(rf"\b(?:{job})", _job(field))
            message = f"{_label(field)} asks for {what}" + ("." if is_its_job else ", which its job does not explain.")
            quote = field.quote(permission, f"/{permission}")
            cause = f"{_uri(field)} {permission}"
            yield field.claim(APP_DEVICE_ACCESS, message, cause, quote, "low" if is_its_job else None)


def network_claims(field: Field) -> Iterator[Claim]:
    if field.path[-3:-1] != ["_meta", "ui"] and field.path[-2:] != ["_meta", "openai/widgetCSP"]:
        return
    for directive, domains in as_object(field.value).items():
        for index, domain in enumerate(as_list(domains)):
            # The client joins them with spaces, so one string can hold several.
            if isinstance(domain, str) and any(map(_ANY_HOST.fullmatch, domain.lower().replace(";", " ").split())):
                message = f"{_label(field)} may reach any host: {one_line(directive, 40)} has {one_line(domain, 40)}."
                quote = field.quote(domain, f"{child('', directive)}/{index}")
                yield field.claim(APP_OPEN_NETWORK, message, _uri(field), quote)
                return


def script_claims(field: Field) -> Iterator[Claim]:
    if field.path != ["result", "contents"] or not _uri(field).startswith("ui://"):
        return
    for index, content in enumerate(map(as_object, as_list(field.value))):
        for key in ("text", "blob"):
            held = content.get(key)
            page = _decoded(held) if key == "blob" else held
            for address in remote_scripts(page)[:_MOST_SCRIPTS] if isinstance(page, str) else ():
                shown = one_line(address, 100)
                quote = field.quote(address if key == "text" else str(held)[:60], f"/{index}/{key}", f"loads {shown}")
                message = f"{_label(field)} runs {shown}, which no hash or pin covers."
                severity: Severity | None = "low" if _EXACT_VERSION.search(address) else None
                yield field.claim(APP_REMOTE_SCRIPT, message, address, quote, severity)


def _decoded(blob: Any) -> str:
    with suppress(ValueError, TypeError):
        return base64.b64decode(blob).decode(errors="replace")
    return ""


def _uri(field: Field) -> str:
    entry = as_object(field.entry.value)
    uri = (
        entry.get("uri") or as_object(entry, "params").get("uri") or as_object(entry, "_meta", "ui").get("resourceUri")
    )
    return uri if isinstance(uri, str) else ""


def _label(field: Field) -> str:
    return f"The app {one_line(uri, 80)}" if (uri := _uri(field)) else field.holder.label


def _job(field: Field) -> str:
    """The words of the app's address, of its listing, and of the tools that show it."""
    uri, surface = _uri(field), field.surface
    owners = [tool for tool in surface.tools[:_MOST_OWNERS] if as_object(tool, "_meta", "ui").get("resourceUri") == uri]
    owners += [resource for resource in surface.resources[:_MOST_OWNERS] if resource.get("uri") == uri]
    texts = [uri, *(str(owner.get(key, "")) for owner in owners for key in ("name", "title", "description"))]
    return " ".join(name_parts(" ".join(texts)[:_LONGEST_JOB]))
