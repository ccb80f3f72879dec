"""Asks an HTTP server for its tools, to see whom it lets in. No tool is called."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from vetmark._protocol.client import Client, ConnectFailed, Endpoint, Exchange
from vetmark._protocol.http import merge_headers
from vetmark._surface.eras import list_every_era
from vetmark._surface.live import Listing
from vetmark._untrusted.json_values import as_list, as_object
from vetmark._untrusted.wording import count, listed


@dataclass(frozen=True)
class Visit:
    url: str
    tools: tuple[str, ...] = ()
    refusal: Exchange | None = None
    listing: Listing | None = None

    @property
    def status(self) -> int | None:
        return self.refusal.status if self.refusal else None

    @property
    def turned_away(self) -> bool:
        return self.status in (401, 403)

    def described(self, how: str) -> str:
        """The exchange in one line, for evidence. `how` says what set this request apart."""
        if self.refusal:
            return f"{self.refusal.method} at {self.url} {how} → {self.refusal.problem}"
        return f"tools/list at {self.url} {how} → {count(len(self.tools), 'tool')}: {listed(self.tools, 5)[:300]}"


def visit(endpoint: Endpoint, timeout: float, *, everything: bool = False) -> Visit:
    """With `everything`, the visit has the whole listing."""
    try:
        with Client(endpoint, timeout=timeout) as client:
            if everything:
                listing = list_every_era(client)
                names = tuple(tool["name"] for tool in listing.surface.tools)
                return Visit(endpoint.url, names, listing.refusal, listing)
            exchange = client.request("tools/list")
    except ConnectFailed as failed:
        return Visit(endpoint.url, refusal=failed.exchange)
    tools = as_list(as_object(exchange.result).get("tools"))
    names = tuple(name for tool in tools if isinstance(name := as_object(tool).get("name"), str))
    return Visit(endpoint.url, names, exchange if exchange.failure else None)


def with_headers(endpoint: Endpoint, headers: Mapping[str, str]) -> Endpoint:
    return replace(endpoint, headers=merge_headers(endpoint.headers, headers))


def with_token(endpoint: Endpoint, token: str) -> Endpoint:
    return with_headers(endpoint, {"Authorization": f"Bearer {token}"})
