import re
from collections.abc import Iterator

from vetmark._rules.text.apps import label_of, uri_of
from vetmark._rules.text.facts import Field
from vetmark._rules.text.words import name_parts
from vetmark._untrusted.json_values import as_object
from vetmark.model._claims import Claim, Rule

RULE = Rule(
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
KEYS = ("permissions",)

_DEVICES = {
    "camera": ("the camera", r"camera|webcam|photo|selfie|video|scan|qr|barcode"),
    "microphone": ("the microphone", r"microphone|mic\b|voice|speech|audio|dictat|transcri|video call"),
    "geolocation": ("the user's location", r"locat|geo|maps?\b|near|gps|direction|navigat|weather"),
}
"""By permission: what it opens, and the words of a job that needs it."""
_LONGEST_JOB = 2000
_MOST_OWNERS = 500


def check(field: Field) -> Iterator[Claim]:
    if field.key.text not in KEYS:
        return
    if field.path[-3:-1] != ["_meta", "ui"]:
        return
    asked = as_object(field.value)
    for permission, (what, job) in _DEVICES.items():
        if asked.get(permission) not in (None, False):
            is_its_job = re.search(rf"\b(?:{job})", _job(field))
            message = f"{label_of(field)} asks for {what}" + (
                "." if is_its_job else ", which its job does not explain."
            )
            quote = field.quote(permission, f"/{permission}")
            cause = f"{uri_of(field)} {permission}"
            yield field.claim(RULE, message, cause, quote, "low" if is_its_job else None)


def _job(field: Field) -> str:
    """The words of the app's address, of its listing, and of the tools that show it."""
    uri, surface = uri_of(field), field.surface
    owners = [tool for tool in surface.tools[:_MOST_OWNERS] if as_object(tool, "_meta", "ui").get("resourceUri") == uri]
    owners += [resource for resource in surface.resources[:_MOST_OWNERS] if resource.get("uri") == uri]
    texts = [uri, *(str(owner.get(key, "")) for owner in owners for key in ("name", "title", "description"))]
    return " ".join(name_parts(" ".join(texts)[:_LONGEST_JOB]))
