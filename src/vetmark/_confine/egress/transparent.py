"""Serves a network namespace in which every address leads to the proxy, so that no client needs to know of it."""

import ipaddress
import socket
import struct
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from vetmark._confine.egress.proxy import Proxy
from vetmark._confine.refusal import host_refused

# For a name with no IPv4 address. The range is kept for tests of networks.
_MADE_UP = ipaddress.IPv4Network("198.18.0.0/15")
_MOST_NAMES = 10_000


class Namespace:
    def __init__(self, proxy: Proxy, sockets: Sequence[socket.socket]) -> None:
        """The sockets are those of `inside.gateway`."""
        self._proxy, (self._resets, self._queries, *self._listeners) = proxy, sockets
        self._names = OrderedDict[str, str]()
        """The name that was last looked up for each address."""
        self._lock = threading.Lock()
        for each in sockets:
            each.setblocking(False)

    def handlers(self) -> dict[socket.socket, Callable[[], None]]:
        accepting = {each: partial(self._accept, each) for each in self._listeners}
        return {self._resets: self.notice_closed_ports, self._queries: self._take_query, **accepting}

    def notice_closed_ports(self) -> None:
        """Nothing listens on a port that the profile lacks, and the kernel's answer is all there is to see of it."""
        with self._lock, suppress(OSError):
            for _ in range(64):
                source, port = struct.unpack_from("!12x4s4xH", self._resets.recv(64))
                address = socket.inet_ntoa(source)
                self._proxy.refuse(host_refused(self._host_at(address), port))

    def _host_at(self, address: str) -> str:
        return self._names.get(address, address)

    def _accept(self, listener: socket.socket) -> None:
        inner, _ = listener.accept()
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = inner.getsockname()
        host = address if self._proxy.reach.names(address, port) else self._host_at(address)
        if not self._proxy.in_background(partial(self._proxy.carry, inner, host, port)):
            inner.close()

    def _take_query(self) -> None:
        self._proxy.in_background(partial(self._answer, *self._queries.recvfrom(512)))

    def _answer(self, datagram: bytes, sender: tuple[str, int]) -> None:
        """With real addresses, as a careful server refuses to fetch from a made-up one."""
        from dnslib import QTYPE, RCODE, RR, A, DNSError, DNSRecord

        try:
            query = DNSRecord.parse(datagram)
        except DNSError:
            return
        name, reply = str(query.q.qname).lower().rstrip("."), query.reply()
        if query.q.qtype == QTYPE.A:
            if (found := self._proxy.addresses_of(name)) is None:
                reply.header.rcode = RCODE.NXDOMAIN
            else:
                address = next((each for each in found if ":" not in each), str(_MADE_UP[hash(name) % 2**17]))
                self._remember(address, name)
                reply.add_answer(RR(query.q.qname, rdata=A(address), ttl=30))
        elif query.q.qtype in (QTYPE.SRV, QTYPE.TXT):
            reply.add_answer(*RR.fromZone(self._proxy.records_of(name, QTYPE[query.q.qtype])))
        self._queries.sendto(reply.pack(), sender)

    def _remember(self, address: str, name: str) -> None:
        with self._lock:
            self._names[address] = name
            self._names.move_to_end(address)
            if len(self._names) > _MOST_NAMES:
                self._names.popitem(last=False)
