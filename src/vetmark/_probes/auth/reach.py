"""Keeps a server's metadata from steering our requests into the network that we are in."""

import socket
from collections.abc import Callable, Sequence
from typing import Protocol

from vetmark._protocol import network
from vetmark._protocol.endpoint import Dial
from vetmark._protocol.urls import Origin, is_loopback
from vetmark._protocol.zones import zone_of
from vetmark.model._auth import Zone


def common_zone(addresses: Sequence[str]) -> Zone:
    """A public server could add a private address to its name, so a mixture counts as public."""
    zones = set(map(zone_of, addresses))
    return zones.pop() if len(zones) == 1 else "public"


def may_follow(target: Sequence[str], address: str) -> bool:
    """Whether metadata from a server at the `target` addresses may lead us to `address`."""
    zone = zone_of(address)
    return zone == "public" or (zone == common_zone(target) and (zone != "special" or address in target))


class Reach(Protocol):
    """The part of the network in which one server is examined."""

    @property
    def zone(self) -> Zone: ...

    def forbidden_address(self, host: str, port: int) -> str | None: ...

    def dial(self, host: str, port: int, timeout: float) -> socket.socket: ...


def _look_up(host: str) -> list[str]:
    return list(dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


class Network:
    """Looks each name up once, and connects only to the addresses that were judged. A later answer changes nothing."""

    def __init__(
        self,
        target: Origin,
        look_up: Callable[[str], list[str]] = _look_up,
        connect: Callable[[str, int, float, str | None], socket.socket] = network.dial,
        *,
        public_only: bool = False,
    ) -> None:
        self._public_only = public_only
        self._target = target
        self._look_up = look_up
        self._connect = connect
        self._known: dict[str, list[str]] = {}

    @property
    def zone(self) -> Zone:
        return common_zone(self._addresses(self._target.host))

    def forbidden_address(self, host: str, port: int) -> str | None:
        if self._public_only:
            return next((address for address in self._addresses(host) if zone_of(address) != "public"), None)
        if (host, port) == self._target[1:]:
            return None
        target = self._addresses(self._target.host)
        return next((address for address in self._addresses(host) if not may_follow(target, address)), None)

    def dial(self, host: str, port: int, timeout: float) -> socket.socket:
        if address := self.forbidden_address(host, port):
            raise OSError(f"{address} is an inward address")
        if (host, port) == self._target[1:] and self.zone == "public" and network.proxy_for(host, port):
            return self._connect(host, port, timeout, None)
        failure: OSError = socket.gaierror()
        for address in self._addresses(host)[:4]:
            try:
                return self._connect(host, port, timeout, address)
            except OSError as error:
                failure = error
        raise failure

    def _addresses(self, host: str) -> list[str]:
        if host not in self._known:
            try:
                found = self._look_up(host)
            except (OSError, UnicodeError):
                found = []
            self._known.setdefault(host, found)
        return self._known[host]


class Enclosure:
    """The sandbox's own loopback, and nothing beyond it."""

    zone: Zone = "loopback"

    def __init__(self, dial: Dial) -> None:
        self._dial = dial

    def forbidden_address(self, host: str, port: int) -> str | None:
        return None

    def dial(self, host: str, port: int, timeout: float) -> socket.socket:
        if not is_loopback(host):
            raise OSError("it lies outside the sandbox")
        return self._dial(host, port, timeout)
