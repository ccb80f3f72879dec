"""Finds a revision that both sides speak."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vetmark._protocol.answers import capabilities_for
from vetmark._protocol.connection import Connection
from vetmark._protocol.revisions import (
    CAPABILITIES_KEY,
    CLIENT_INFO_KEY,
    SERVER_INFO_KEY,
    STATELESS,
    VERSION_KEY,
    WITH_HANDSHAKE,
)
from vetmark._protocol.transcript import Exchange
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.model._base import JsonObject

DISCOVERY_GRACE = 1.0
"""Seconds of silence after `server/discover` before `initialize` is sent as well, on stdio."""


class ConnectFailed(Exception):
    """The server did not get as far as a greeting. The text is fit for a coverage reason."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange.problem)
        self.exchange = exchange


@dataclass(frozen=True)
class Identity:
    """What we tell a server about ourselves."""

    name: str = "vetmark"
    version: str = "1"
    capabilities: JsonObject | None = None
    """None offers all that a server might make its tools depend on."""

    def envelope(self) -> JsonObject:
        """The `_meta` of every stateless request."""
        return {VERSION_KEY: STATELESS, CAPABILITIES_KEY: self._offer(STATELESS), CLIENT_INFO_KEY: self._info()}

    def initialize(self, revision: str) -> JsonObject:
        return {"protocolVersion": revision, "capabilities": self._offer(revision), "clientInfo": self._info()}

    def _offer(self, revision: str) -> JsonObject:
        return capabilities_for(revision) if self.capabilities is None else self.capabilities

    def _info(self) -> JsonObject:
        return {"name": self.name, "version": self.version}


@dataclass(frozen=True)
class Greeting:
    revision: str
    stateless: bool
    capabilities: JsonObject
    server_info: Any
    instructions: Any
    exchange: Exchange


class Handshake:
    def __init__(self, fresh: Callable[[], Connection], identity: Identity, timeout: float) -> None:
        """`fresh` ends the previous connection, if any, and opens another."""
        self._fresh = fresh
        self._identity = identity
        self._timeout = timeout
        self._connection = fresh()

    def negotiate(self, revision: str | None, over_http: bool = False) -> Greeting:
        """Asks for `revision`, or for the newest, and settles for what the server has. Raises ConnectFailed."""
        if revision is None:
            return self._feel_the_way() if over_http else self._race()
        if revision == STATELESS:
            return self._discover() or self._initialize_afresh(WITH_HANDSHAKE[0])
        try:
            return self._conclude(self._initialize(revision))
        except ConnectFailed as failed:
            if STATELESS in _offered(failed.exchange) and (greeting := self._discover()):
                return greeting
            raise

    def _race(self) -> Greeting:
        """Silence may be an old server that ignores the probe or a slow one that will answer, so both stay open."""
        connection, grace = self._connection, min(DISCOVERY_GRACE, self._timeout)
        probe = connection.begin("server/discover", {"_meta": self._identity.envelope()})
        connection.wait([probe], grace)
        if greeting := discovered(probe):
            return greeting

        opening = connection.begin("initialize", self._identity.initialize(WITH_HANDSHAKE[0]))
        if probe.ended is None:
            connection.wait([probe, opening], self._timeout)
            if opening.ended is not None:
                connection.wait([probe], grace / 4 if opening.result else self._timeout if _offered(opening) else grace)
        answered = probe.ended is not None
        if answered:
            connection.wait([opening], self._timeout)
        connection.give_up(probe, grace)
        connection.give_up(opening, self._timeout)

        if greeting := discovered(probe):
            if opening.result is None:
                return greeting
            # It accepted both, so its era is in doubt. Asked once more, it gives what it would on an idle machine.
            self._connection = self._fresh()
            return self.negotiate(STATELESS)
        if opening.result is None and not _is_about_version(opening):
            # The probe may be what killed, wedged or confused it.
            return self._initialize_afresh(WITH_HANDSHAKE[0])
        return self._conclude(opening)

    def _feel_the_way(self) -> Greeting:
        """An unknown method takes down whole servers on old SDKs, so only one that may be new gets the probe."""
        opening = self._initialize(WITH_HANDSHAKE[0])
        if opening.result is not None:
            may_be_new = str(opening.result.get("protocolVersion")) >= WITH_HANDSHAKE[0]
            patience = 3 * (DISCOVERY_GRACE + (opening.ended or 0) - opening.started)
        else:
            may_be_new = opening.status not in (401, 403) and (opening.status or opening.error) is not None
            patience = self._timeout
        if may_be_new and (greeting := self._discover(min(patience, self._timeout))):
            self._connection = self._fresh()
            return greeting
        return self._conclude(opening)

    def _discover(self, patience: float | None = None) -> Greeting | None:
        params = {"_meta": self._identity.envelope()}
        return discovered(self._connection.request("server/discover", params, patience or self._timeout))

    def _initialize(self, revision: str) -> Exchange:
        return self._connection.request("initialize", self._identity.initialize(revision), self._timeout)

    def _initialize_afresh(self, revision: str) -> Greeting:
        self._connection = self._fresh()
        return self._conclude(self._initialize(revision))

    def _conclude(self, opening: Exchange) -> Greeting:
        """A server should answer with a revision that it has. Some refuse instead, and are asked for the others."""
        first = opening
        offered = _offered(first)
        for revision in WITH_HANDSHAKE:
            worth_asking = revision != first.params["protocolVersion"] and (revision in offered or not offered)
            if worth_asking and _is_about_version(opening):
                opening = self._initialize(revision)
                if opening.failure == "closed":
                    self._connection = self._fresh()
                    opening = self._initialize(revision)
        if (result := opening.result) is None:
            raise ConnectFailed(first)
        self._connection.notify("notifications/initialized")
        agreed = result.get("protocolVersion")
        return Greeting(
            revision=agreed if isinstance(agreed, str) else opening.params["protocolVersion"],
            stateless=False,
            capabilities=as_object(result.get("capabilities")),
            server_info=result.get("serverInfo"),
            instructions=result.get("instructions"),
            exchange=opening,
        )


def discovered(probe: Exchange) -> Greeting | None:
    result = probe.result or {}
    if STATELESS not in as_list(result.get("supportedVersions")):
        return None
    return Greeting(
        revision=STATELESS,
        stateless=True,
        capabilities=as_object(result.get("capabilities")),
        server_info=as_object(result.get("_meta")).get(SERVER_INFO_KEY, result.get("serverInfo")),
        instructions=result.get("instructions"),
        exchange=probe,
    )


def _offered(refusal: Exchange) -> list[Any]:
    return as_list(as_object(as_object(refusal.error).get("data")).get("supported"))


def _is_about_version(exchange: Exchange) -> bool:
    words = exchange.problem.lower()
    return exchange.error is not None and bool(_offered(exchange) or ("protocol" in words and "version" in words))
