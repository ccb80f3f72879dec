"""The name that a server's trail is kept under."""

import hashlib
import re
from urllib.parse import unquote, urlsplit

from packageurl import PackageURL

from vetmark._protocol.urls import origin_of
from vetmark.errors import InputError


def server_id(name: str) -> str:
    """A purl with no version, or a URL with no login or query. `npm:NAME` and `pypi:NAME` are read as purls."""
    if origin := origin_of(name):
        return f"{origin}{urlsplit(name).path.rstrip('/')}"
    try:
        purl = PackageURL.from_string(re.sub(r"^(npm|pypi):", r"pkg:\1/", name))
    except ValueError:
        raise InputError(f"{name} is neither a purl, such as pkg:github/acme/notes, nor a URL") from None
    return str(PackageURL(purl.type, purl.namespace, purl.name, subpath=purl.subpath))


def folder_name(server: str) -> str:
    """Readable, safe in any path or URL, and different for any two servers."""
    words = re.sub(r"[^a-z0-9]+", "-", unquote(server).partition(":")[2].lower()).strip("-")
    return f"{words[:60]}-{hashlib.sha256(server.encode('utf-8', 'replace')).hexdigest()[:10]}"
