"""Rules on the fields that a client acts on, where the model reads only text."""

from collections.abc import Callable, Iterator

from vetmark._rules.text.fields import apps, headers, icons, references
from vetmark._rules.text.fields.field import Field
from vetmark._rules.text.holder import Holder
from vetmark._surface.text.passages import Entry, Passage
from vetmark.model import Surface
from vetmark.model._claims import Claim

RULES = (
    icons.UNSAFE_ICON,
    references.REMOTE_SCHEMA,
    headers.SECRET_IN_HEADER,
    apps.APP_DEVICE_ACCESS,
    apps.APP_OPEN_NETWORK,
    apps.APP_REMOTE_SCRIPT,
)

_BY_KEY: dict[str, Callable[[Field], Iterator[Claim]]] = {
    "icons": icons.icon_claims,
    "$ref": references.reference_claims,
    "$dynamicRef": references.reference_claims,
    "x-mcp-header": headers.header_claims,
    "permissions": apps.device_claims,
    "csp": apps.network_claims,
    "openai/widgetCSP": apps.network_claims,
    "contents": apps.script_claims,
}


def field_claims(entry: Entry, found: list[Passage], surface: Surface) -> Iterator[Claim]:
    for key in [passage for passage in found if passage.is_key and passage.text in _BY_KEY]:
        yield from _BY_KEY[key.text](Field(key, entry, surface, Holder.of(entry, surface)))
