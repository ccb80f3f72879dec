"""Decides which connections a server may make. Pure: the addresses are looked up elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from vetmark._confine.hosts import WEB_PORTS, is_address, is_own_network, matches, split
from vetmark._protocol.zones import zone_of


@dataclass(frozen=True)
class Reach:
    own: Sequence[str] = ()
    """The hosts of its profile, which count only at a public address."""
    named: Sequence[str] = ()
    """Those that the user named, in its entry or by a permit."""
    any_public_host: bool = False

    @property
    def ports(self) -> list[int]:
        return sorted({*WEB_PORTS, *filter(None, (split(each)[1] for each in (*self.own, *self.named)))})

    def may_look_up(self, name: str) -> bool:
        """A look-up carries data to whoever owns the name."""
        return matches(name, (*self.own, *self.named)) or (self.any_public_host and not is_own_network(name))

    def names(self, host: str, port: int | None) -> bool:
        return matches(host, self.named, port)

    def allows(self, host: str, port: int | None, address: str) -> bool:
        """`address` is one that `host` resolved to. Without `port`, on any."""
        zone = zone_of(address)
        if self.names(address, port):
            return True
        if self.names(host, port):
            # A name never leads to a cloud's metadata service.
            return zone != "special"
        return zone == "public" and (self.any_public_host or (not is_address(host) and matches(host, self.own, port)))
