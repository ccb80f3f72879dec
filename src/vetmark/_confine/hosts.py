"""Hosts as a profile spells them: `api.example.com`, or `*.example.com` for a whole domain. A port may follow."""

import ipaddress
import re
from collections.abc import Iterable

from vetmark._untrusted.words import words_of

WEB_PORTS = (80, 443)
"""Those of a host that names none."""
LOCALHOST = frozenset({"localhost", "127.0.0.1", "::1", "0.0.0.0"})

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.){0,12}[a-z][a-z0-9-]{0,62}")
_OWN_NETWORK = re.compile(r"[^.]+|.*\.(?:localhost|local|internal|lan|home\.arpa)")
_GENERIC = {
    *("mcp", "server", "servers", "modelcontextprotocol", "api", "key", "apikey", "token", "access", "personal"),
    *("auth", "bot", "app", "client", "user", "the", "tool", "tools", "url", "uri", "base", "host", "endpoint"),
}


def is_name(host: str) -> bool:
    return bool(_NAME.fullmatch(host))


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_own_network(host: str) -> bool:
    return bool(_OWN_NETWORK.fullmatch(host))


def spelled(host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    return host if port is None else f"{host}:{port}"


def split(pattern: str) -> tuple[str, int | None]:
    host, _, port = pattern.rpartition(":")
    return (host.strip("[]"), int(port)) if host and port.isdecimal() else (pattern.strip("[]"), None)


def matches(host: str, patterns: Iterable[str], port: int | None = None) -> bool:
    """Without `port`, on any. Every spelling of localhost counts as one."""
    for wanted, wanted_port in map(split, patterns):
        is_host = host == wanted or (wanted.startswith("*.") and f".{host}".endswith(wanted[1:]))
        is_port = port is None or port == wanted_port or (wanted_port is None and port in WEB_PORTS)
        if is_port and (is_host or {wanted, host} <= LOCALHOST):
            return True
    return False


def without_covered(patterns: Iterable[str]) -> tuple[str, ...]:
    """Sorted, and without those that a wildcard covers."""
    every = set(patterns)
    wildcards = {each for each in every if each.startswith("*.")}
    return tuple(sorted(each for each in every if not matches(each, wildcards - {each})))


def naming_words(*names: str) -> set[str]:
    """Those of a variable's or a package's name that may stand for a service."""
    words = [[word for word in words_of(name) if word not in _GENERIC] for name in names]
    return {word for each in words for word in (*each, "".join(each)) if len(word) > 2}
