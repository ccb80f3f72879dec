"""A synchronous MCP client that keeps what a server sends as it was sent."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from vetmark._protocol.answers import safe_answer
from vetmark._protocol.connection import Connection
from vetmark._protocol.endpoint import Endpoint
from vetmark._protocol.handshake import ConnectFailed, Greeting, Handshake, Identity, discovered
from vetmark._protocol.mirroring import parameter_headers
from vetmark._protocol.revisions import STATELESS, STATELESS_ERRORS, WITH_HANDSHAKE
from vetmark._protocol.stdio import Pipes, Start, StdioTransport
from vetmark._protocol.transcript import Exchange, Incoming, Transcript
from vetmark._protocol.transport import Deliver, Transport
from vetmark._untrusted.digest import canonical
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.model._base import JsonObject

__all__ = ["Client", "ConnectFailed", "Endpoint", "Exchange", "Identity", "Pipes", "Start", "Transcript"]

MAX_INPUT_ROUNDS = 4

_OTHER_ERA_SECONDS = 10.0
_FIRST_WITH_STURDY_SDKS = "2025-06-18"
_TRY_LATER = (429, 502, 503, 504)


class Client:
    """Use as a context manager: entering connects, or raises ConnectFailed. After that, failures are values."""

    greeting: Greeting

    def __init__(
        self,
        server: Start | Endpoint,
        *,
        timeout: float = 30.0,
        identity: Identity | None = None,
        revision: str | None = None,
        roots: Sequence[str] = (),
    ) -> None:
        self.timeout = timeout
        self.transcript = Transcript()
        self.uses_legacy_sse = isinstance(server, Endpoint) and server.transport == "sse"
        self._server = server
        self._identity = identity or Identity()
        self._revision = revision
        self._roots = roots
        self._connection: Connection | None = None
        self._stuck = False

    def __enter__(self) -> Self:
        self.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def healthy(self) -> bool:
        """False once the server has exited, or may still be busy with a request that was given up."""
        return self._connection is not None and not self._connection.closed and not self._stuck

    def connect(self) -> None:
        """Connects, or starts afresh on the revision that was agreed before. Raises ConnectFailed."""
        try:
            self.greeting = self._greet()
        except BaseException:
            self.close()
            raise
        self._revision, self._stuck = self.greeting.revision, False

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def request(
        self,
        method: str,
        params: JsonObject | None = None,
        timeout: float | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Exchange:
        """The last exchange, after any `input_required` rounds. All of them are in the transcript."""
        params = self._enveloped(params or {})
        inputs: JsonObject = {}
        for _ in range(MAX_INPUT_ROUNDS):
            exchange = self._open().request(method, params | inputs, timeout or self.timeout, headers)
            if exchange.failure in ("timeout", "flood"):
                self._open().notify("notifications/cancelled", {"requestId": exchange.id})
            self._stuck |= exchange.failure in ("timeout", "flood", "unreadable")
            if exchange.result is None or exchange.result.get("resultType") != "input_required":
                break
            inputs = self._inputs_for(exchange, exchange.result)
        return exchange

    def call_tool(self, tool: JsonObject, arguments: JsonObject, timeout: float | None = None) -> Exchange:
        """`tool` is its entry in the list, whose schema may ask for arguments to be repeated in headers."""
        headers = parameter_headers(tool.get("inputSchema"), arguments) if self.greeting.stateless else None
        return self.request("tools/call", {"name": tool["name"], "arguments": arguments}, timeout, headers)

    @contextmanager
    def other_era(self, tools: Sequence[JsonObject]) -> Iterator[bool]:
        """Speaks the era that was not agreed, and says whether the server serves it. Only `close` may follow.

        `tools` are those of the agreed era. Raises ConnectFailed where the server may serve it, but did not say.
        """
        agreed = self.greeting
        try:
            yield self._enter_handshake_era() if agreed.stateless else self._enter_stateless_era(tools)
        finally:
            self.greeting = agreed

    def hand_over(self, deliver: Deliver) -> Transport:
        """For a proxy, which carries the greeted connection on by itself. Only `close` may follow."""
        return self._open().hand_over(deliver)

    def _enter_handshake_era(self) -> bool:
        self._revision = WITH_HANDSHAKE[0]
        try:
            self.connect()
        except ConnectFailed as failed:
            if failed.exchange.failure == "timeout" or failed.exchange.status in _TRY_LATER:
                raise
            return False
        return not self.greeting.stateless

    def _enter_stateless_era(self, tools: Sequence[JsonObject]) -> bool:
        """A stateless client need not ask `server/discover`, which can also take an old server down."""
        if not self.healthy or self.uses_legacy_sse:
            return False
        agreed = self.greeting.revision
        self.greeting = replace(self.greeting, revision=STATELESS, stateless=True)
        answer = self.request("tools/list", timeout=min(self.timeout, _OTHER_ERA_SECONDS)).result or {}
        if "resultType" not in answer:
            if greeting := self._discover_carefully(agreed):
                self.greeting, self._revision, self._stuck = greeting, STATELESS, False
                return True
            # An old server overlooks the envelope, and repeats its first page.
            known = set(map(canonical, tools))
            named = (each for each in map(as_object, as_list(answer.get("tools"))) if isinstance(each.get("name"), str))
            return any(canonical(each) not in known for each in named)
        self.greeting = discovered(self.request("server/discover")) or self.greeting
        self._revision, self._stuck = STATELESS, False
        return True

    def _discover_carefully(self, agreed: str) -> Greeting | None:
        """The SDKs that an unknown method takes down first turn away, unread, a request that accepts no stream."""
        if not isinstance(self._server, Endpoint) or agreed >= WITH_HANDSHAKE[0]:
            return None  # The handshake has asked.
        headers = {"Accept": "application/json"} if agreed < _FIRST_WITH_STURDY_SDKS else None
        stuck, patience = self._stuck, min(self.timeout, _OTHER_ERA_SECONDS)
        greeting = discovered(self.request("server/discover", timeout=patience, headers=headers))
        self._stuck = stuck
        return greeting

    def _open(self) -> Connection:
        if self._connection is None:
            raise RuntimeError("the client was never connected")
        return self._connection

    def _enveloped(self, params: JsonObject) -> JsonObject:
        if not self.greeting.stateless:
            return params
        return params | {"_meta": as_object(params.get("_meta")) | self._identity.envelope()}

    def _inputs_for(self, exchange: Exchange, result: JsonObject) -> JsonObject:
        responses = {}
        for key, asked in as_object(result.get("inputRequests")).items():
            method, params = str(as_object(asked).get("method")), as_object(as_object(asked).get("params"))
            incoming = Incoming(method, params, time.time(), exchange)
            self.transcript.keep(self.transcript.requests, incoming, len(str(params)))
            responses[key] = safe_answer(method, self._roots) or {}
        state = {"requestState": result["requestState"]} if "requestState" in result else {}
        return state | ({"inputResponses": responses} if responses else {})

    def _greet(self) -> Greeting:
        try:
            return self._negotiate()
        except ConnectFailed as failed:
            may_guess = isinstance(self._server, Endpoint) and self._server.transport == "auto"
            if not may_guess or self.uses_legacy_sse or not _suggests_legacy_sse(failed.exchange):
                raise
            self.uses_legacy_sse = True
            try:
                return self._negotiate()
            except ConnectFailed as failed_again:
                self.uses_legacy_sse = False
                says_more = failed.exchange.error is None and failed_again.exchange.status in (None, 401)
                raise (failed_again if says_more else failed) from None

    def _negotiate(self) -> Greeting:
        revision = self._revision or (WITH_HANDSHAKE[0] if self.uses_legacy_sse else None)
        return Handshake(self._fresh, self._identity, self.timeout).negotiate(
            revision, isinstance(self._server, Endpoint)
        )

    def _fresh(self) -> Connection:
        self.close()
        self._connection = Connection(self._transport, self.transcript, self._roots)
        return self._connection

    def _transport(self, deliver: Deliver) -> Transport:
        if not isinstance(self._server, Endpoint):
            return StdioTransport(self._server, deliver)
        # Imported late: http.client and ssl cost more than all the rest.
        from vetmark._protocol.legacy_sse import LegacySseTransport
        from vetmark._protocol.streamable import StreamableTransport

        return (LegacySseTransport if self.uses_legacy_sse else StreamableTransport)(
            self._server, deliver, self.timeout
        )


def _suggests_legacy_sse(refusal: Exchange) -> bool:
    return refusal.status in (200, 400, 404, 405, 406) and refusal.error_code not in STATELESS_ERRORS
