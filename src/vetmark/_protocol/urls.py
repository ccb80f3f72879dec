"""Reads URLs that a server chose, so that we and a browser agree on where they lead."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_AMBIGUOUS = re.compile(r"[\x00-\x1f\x7f\\]")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def origin_of(url: str) -> Origin | None:
    """None for anything but a plain HTTP or HTTPS URL."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode("ascii")
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host) or _AMBIGUOUS.search(url):
        return None
    return Origin(parts.scheme, host, port or _DEFAULT_PORTS[parts.scheme])


def resolve(base: str, reference: str) -> str:
    """The reference as an absolute URL, or as it is where it cannot be read."""
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
