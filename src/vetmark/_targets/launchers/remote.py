"""Remote servers."""

from urllib.parse import urlsplit

from vetmark._targets.boundaries import has_loose_password
from vetmark._targets.entry import Transport, Word
from vetmark._targets.launchers.context import Context
from vetmark._targets.variables import REFERENCE, fill
from vetmark.model._subject import Remote, Source


def why_unusable(url: str) -> str:
    """Empty for an address that can be connected to."""
    if has_loose_password(url):
        return "its password holds a /, ? or #, which must be percent-encoded"
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 (it raises for a bad port)
    except ValueError:
        return "its host or port is not valid"
    if parts.scheme not in ("http", "https"):
        return (
            f"the {parts.scheme}:// transport is not supported" if "://" in url else "it does not start with https://"
        )
    return "" if parts.hostname and url.isprintable() and " " not in parts.netloc else "it names no valid host"


def settle_on_url(context: Context, url: Word, transport: Transport) -> Source:
    """Only the entry's own `env` and written defaults fill a variable. What still needs one is not sent."""
    invocation = context.invocation
    own = {name: fill(word.text, {}) for name, word in invocation.env.items()}
    invocation.url = url.saying(fill(url.text, own).strip())
    invocation.label = invocation.url.text
    invocation.arguments = []
    address, mark, query = invocation.url.text.partition("?")
    if reference := REFERENCE.search(address):
        return context.give_up(f"its URL depends on {reference[0]}, which is not filled in; name the URL as a target")
    query = "&".join(part for part in query.split("&") if not REFERENCE.search(part))
    if reason := why_unusable(address + mark + query):
        return context.give_up(f"its URL cannot be used: {reason}")
    headers = {name: fill(word.text, own) for name, word in invocation.headers.items()}
    spelled_out = {name: value for name, value in headers.items() if not REFERENCE.search(value)}
    return context.settle(Remote(address + mark + query if query else address, transport, spelled_out))
