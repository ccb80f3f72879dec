import base64
import binascii
import re
from collections.abc import Iterator
from urllib.parse import unquote

from vetmark._protocol.urls import travels_in_clear
from vetmark._rules.text.facts import Field
from vetmark._untrusted.digest import digest
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity

RULE = Rule(
    id="unsafe-icon",
    title="An icon is not a picture from HTTPS or a data: URI",
    severity="medium",
    why="A client that shows the icon opens its address. The specification allows only HTTPS and data: URIs, since "
    "others run script, read local files or start programs. High where it holds script; low for plain HTTP.",
    fix="Check that your client refuses it. If the server is yours, serve a PNG over HTTPS or as a data: URI.",
    owasp=("MCP03:2025",),
    cwe=(829, 79),
    flagged='"icons": [{"src": "javascript:steal()"}]',
    quiet='"icons": [{"src": "https://weather.test/icon.png"}]',
)
KEYS = ("icons",)

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{0,60}):")
# A browser drops these before it reads the scheme.
_IGNORED = re.compile(r"^[\x00-\x20]++|[\t\r\n]")
_SCRIPT = re.compile(r"<(?:\w{1,20}:)?(?:script|iframe)\b|[\s\"']on[a-z]{3,30}\s{0,9}=|javascript:", re.IGNORECASE)


def check(field: Field) -> Iterator[Claim]:
    if field.path != ["icons"]:
        return
    for index, icon in enumerate(as_list(field.value)):
        source = as_object(icon).get("src")
        if isinstance(source, str) and (fault := _fault(_IGNORED.sub("", source))):
            severity, what = fault
            message = f"{field.holder.label} has an icon that {what}."
            yield field.claim(RULE, message, digest(source), field.quote(source, f"/{index}/src"), severity)


def _fault(source: str) -> tuple[Severity, str] | None:
    if source.startswith("\\\\"):
        return "medium", "is on a Windows share, to which a client would send the user's login"
    scheme = found[1] if (found := _SCHEME.match(source[:70].lower())) else ""
    if scheme in ("javascript", "vbscript") or (scheme == "data" and _holds_script(source)):
        return "high", "runs script in a client that shows it"
    if scheme == "data":
        is_a_page = source[5:].lower().startswith(("text/html", "application/xhtml"))
        return ("medium", "is a web page") if is_a_page else None
    if scheme == "http":
        return ("low", "is fetched over plain HTTP") if travels_in_clear(source) else None
    return None if scheme in ("", "https") else ("medium", f"has the scheme {scheme}:, which clients must refuse")


def _holds_script(uri: str) -> bool:
    head, _, body = uri.partition(",")
    text = unquote(body)
    if head.rpartition(";")[2].strip().lower() == "base64":
        try:
            text = base64.b64decode(text + "==").decode(errors="replace")
        except (binascii.Error, ValueError):
            return False
    return text.lstrip("\ufeff \t\r\n").startswith("<") and bool(_SCRIPT.search(text))
