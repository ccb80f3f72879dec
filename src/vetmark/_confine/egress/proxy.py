"""Makes a confined server's connections for it, each to an address that was judged."""

import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property

from vetmark._confine.egress.opening import Opening, peek_at_opening
from vetmark._confine.egress.reach import Reach
from vetmark._confine.egress.stand_ins import StandIn
from vetmark._confine.hosts import LOCALHOST, WEB_PORTS, is_address, is_name, matches
from vetmark._confine.refusal import Refusal, host_refused, stand_in_failed
from vetmark._protocol import network
from vetmark._sandbox.http_proxy import splice

_CONNECT_SECONDS = 20
_FIRST_WORD_SECONDS = 0.25


class Proxy:
    def __init__(
        self, reach: Reach, stand_ins: Sequence[StandIn], authorities: Sequence[str], refuse: Callable[[Refusal], None]
    ) -> None:
        """`authorities` are files of certificates that the server would trust beside the system's."""
        self.reach, self.refuse = reach, refuse
        self._stand_ins, self._authorities = stand_ins, authorities
        self.delivered: set[str] = set()
        """The names of the secrets to whose hosts it has connected."""
        self._open = threading.BoundedSemaphore(256)

    def in_background(self, work: Callable[[], None]) -> bool:
        """False where the server has too much under way."""

        def run() -> None:
            try:
                with suppress(OSError):
                    work()
            finally:
                self._open.release()

        if has_room := self._open.acquire(blocking=False):
            threading.Thread(target=run, daemon=True).start()
        return has_room

    def addresses_of(self, host: str, port: int | None = None) -> list[str] | None:
        """Those at which it may be reached. None where it may not; empty where only the machine's proxy knows them."""
        if not (is_address(host) or is_name(host)):
            return None
        if not (is_address(host) or host in LOCALHOST or self.reach.may_look_up(host)):
            self.refuse(host_refused(host, port))
            return None
        try:
            found = ["127.0.0.1", "::1"] if host in LOCALHOST else _look_up(host)
        except OSError:
            is_listed = matches(host, (*self.reach.own, *self.reach.named), port)
            return [] if is_listed and network.proxy_for(host, port or 443) else None
        if allowed := [each for each in found if self.reach.allows(host, port, each)]:
            return allowed
        is_inward = not any(Reach(any_public_host=True).allows(host, port, each) for each in found)
        self.refuse(host_refused(host, port, found[0] if is_inward and host not in LOCALHOST else ""))
        return None

    def records_of(self, name: str, kind: str) -> str:
        """As in a zone file, and only under a host that the user named. A cluster's driver finds its nodes so."""
        from dns import exception, resolver

        if not is_name(name) or not matches(name, self.reach.named):
            return ""
        try:
            return str(resolver.resolve(name, kind).rrset)
        except exception.DNSException:
            return ""

    def carry(self, inner: socket.socket, host: str, port: int) -> None:
        """Many sites share an address, so the one that the connection itself asks for is what counts."""
        with ExitStack() as stack:
            stack.enter_context(inner)
            opening = peek_at_opening(inner, _CONNECT_SECONDS if port in WEB_PORTS else _FIRST_WORD_SECONDS)
            is_as_named = is_address(host) and self.reach.names(host, port)
            if opening.site and not (is_as_named and not self.reach.may_look_up(opening.site)):
                host = opening.site
            if (addresses := self.addresses_of(host, port)) is None:
                return
            outer = stack.enter_context(_connect(host, port, addresses))
            stand_ins = [each for each in self._stand_ins if self._gets(each, host, port, opening)]
            if not stand_ins:
                splice(inner, outer)
                return
            self.delivered.update(each.name for each in stand_ins)
            if opening.protocol == "tls":
                outer = stack.enter_context(self._verified(outer, host, stand_ins[0]))
                inner = stack.enter_context(self._answered(inner, host, stand_ins[0]))
            from vetmark._confine.egress.requests import carry_requests

            carry_requests(inner, outer, host, stand_ins, self.refuse)

    def _gets(self, stand_in: StandIn, host: str, port: int, opening: Opening) -> bool:
        """In the clear only where the user named the host and its port, as in an `http://` URL."""
        with_ports = [each for each in stand_in.hosts if ":" in each]
        hosts = {"tls": stand_in.hosts, "http": with_ports if port != 443 else (), "other": ()}[opening.protocol]
        return matches(host, hosts, port)

    def _verified(self, outer: socket.socket, host: str, stand_in: StandIn) -> socket.socket:
        try:
            return self._client_context.wrap_socket(outer, server_hostname=host)
        except ssl.SSLCertVerificationError:
            self.refuse(stand_in_failed(stand_in.name, f"the certificate of {host} is not trusted"))
            raise

    def _answered(self, inner: socket.socket, host: str, stand_in: StandIn) -> socket.socket:
        from vetmark._sandbox.watch.authority import server_context

        try:
            return server_context(host).wrap_socket(inner, server_side=True)
        except ssl.SSLError:
            self.refuse(stand_in_failed(stand_in.name, f"it does not trust the guard's certificate for {host}"))
            raise

    @cached_property
    def _client_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for file in self._authorities:
            with suppress(OSError):
                context.load_verify_locations(file)
        return context


def _look_up(host: str) -> list[str]:
    return list(dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


def _connect(host: str, port: int, addresses: Sequence[str]) -> socket.socket:
    failure = OSError()
    for address in addresses[:4] or [""]:
        try:
            outer = network.dial(host, port, _CONNECT_SECONDS, address or None)
        except OSError as error:
            failure = error
        else:
            outer.settimeout(None)
            outer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return outer
    raise failure
