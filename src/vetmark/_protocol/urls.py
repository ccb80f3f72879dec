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


def same_site(one: str, other: str) -> bool:
    """The same origin, with every name for loopback counted as one."""
    first, second = origin_of(one), origin_of(other)
    if first and second and is_loopback(first.host) and is_loopback(second.host):
        return first._replace(host=second.host) == second
    return first is not None and first == second


def is_on_host_of(url: str, server: str) -> bool:
    there, here = origin_of(url), origin_of(server)
    return bool(there and here and (there.host == here.host or (is_loopback(there.host) and is_loopback(here.host))))


def travels_in_clear(url: str, loopback_url: str = "") -> bool:
    """Plain HTTP that leaves the machine. The host of `loopback_url` is known not to."""
    origin, known = origin_of(url), origin_of(loopback_url)
    if not origin or origin.scheme == "https":
        return False
    return not is_loopback(origin.host) and not (known and known.host == origin.host)


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
