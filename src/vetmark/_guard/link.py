"""The connection to one real server. It has ids of its own, so a server can answer only what it was asked."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from vetmark._guard.admission import Guarded
from vetmark._guard.client_settings import start_seconds
from vetmark._guard.launch import Program, login_of
from vetmark._guard.processes import NotStarted, Starter, to_the_clients_log
from vetmark._guard.rpc import (
    Awaited,
    GuardError,
    Listener,
    LoginNeeded,
    RpcError,
    SessionEnded,
    error_of,
    in_thread,
    post,
    settle,
)
from vetmark._protocol.client import Client, ConnectFailed, Identity
from vetmark._protocol.connection import FLOOD_BYTES
from vetmark._protocol.endpoint import Endpoint
from vetmark._protocol.handshake import Greeting
from vetmark._protocol.messages import encode, is_reply, messages_in
from vetmark._protocol.replies import OpenRequests, error_in
from vetmark._protocol.revisions import WITH_HANDSHAKE
from vetmark._protocol.stdio import StdioTransport
from vetmark._protocol.transport import TOO_LARGE, Closed, Ended, Event, Frame, Oversized, Transport
from vetmark._untrusted.json_values import as_object
from vetmark.model._base import JsonObject

FLOOD_MESSAGES = 10_000
"""How far a server may get ahead of `_MESSAGES_A_SECOND` with what answers no request."""

_MESSAGES_A_SECOND = 200
_MESSAGES_AN_ANSWER = 100
_BYTES_A_MESSAGE = FLOOD_BYTES // FLOOD_MESSAGES
_MAX_WAITING_EVENTS = 8
_MAX_BLOCKS_LOGGED = 1000
# Above those of the handshake, whose answers may still come.
_FIRST_ID = 1000
_NEWEST = WITH_HANDSHAKE[0]


class Offer(NamedTuple):
    """How a server is greeted. Under its name the guard is always the client that an audit shows it."""

    revision: str | None = None
    """None for the newest that the server has."""
    capabilities: JsonObject | None = None
    """None for those of an audit."""


class Events(NamedTuple):
    receive: Listener
    """Gets the server's requests and notifications."""
    lost: Callable[[str], None]
    """Gets any detail of why the connection ended."""
    blocked: Callable[[str], None]
    """Gets each thing that confinement kept the server from, once."""


class Link:
    greeting: Greeting

    def __init__(self, server: Guarded, offer: Offer, events: Events) -> None:
        assert server.launch
        self._name, self._offer, self._events = server.name, offer, events
        self._login, self._loop = login_of(server.launch), asyncio.get_running_loop()
        self._blocked: set[str] = set()
        self._server: Starter | Endpoint
        if isinstance(server.launch, Program):
            self._server = server.started or Starter(server.launch, server.secrets, to_the_clients_log)
            self._server.tell_refusals(partial(post, self._loop, self._note_block))
        else:
            self._server = server.launch
        identity = Identity(capabilities=offer.capabilities)
        self._new_client = partial(Client, self._server, timeout=start_seconds(server.entry), identity=identity)
        self._client = self._new_client(revision=offer.revision)
        self._transport: Transport | None = None
        self._loop_thread = threading.get_ident()
        self._room = threading.Semaphore(_MAX_WAITING_EVENTS)
        self._pending = OpenRequests[Awaited](_FIRST_ID)
        self._envelope = identity.envelope()
        self._backlog, self._backlog_time = 0.0, time.monotonic()
        self._challenge: str | None = None
        self.problem = ""
        self.is_retired = False

    def suits(self, offer: Offer) -> bool:
        """A server with no stateless era has had the handshake that the client now asks for."""
        had = self._offer if self.greeting.stateless else self._offer._replace(revision=self._offer.revision or _NEWEST)
        return offer in (self._offer, had)

    async def connect(self) -> None:
        try:
            await in_thread(self._greet)
        except (ConnectFailed, NotStarted) as error:
            if isinstance(error, ConnectFailed) and error.exchange.status == 401:
                self._challenge = error.exchange.challenge
            # The model reads `problem`, and these words of the server's are in no pin.
            refused = isinstance(error, ConnectFailed) and error.exchange.failure != "closed"
            cause = "it did not greet the guard; the client's log says why" if refused else f"it did not start: {error}"
            self.drop(". ".join([cause, *self.explain({}, {"isError": True})]), str(error) if refused else "")
            return
        self.greeting = self._client.greeting
        await in_thread(self._take_over)

    async def request(
        self,
        method: str,
        params: JsonObject,
        headers: Mapping[str, str] | None = None,
        progress: Listener | None = None,
    ) -> JsonObject:
        """Raises RpcError. Cancelling the task cancels the request."""
        if self.problem:
            raise self.unavailable()
        asked = self._pending.add(lambda number: Awaited(number, self._loop.create_future(), progress))
        meta = as_object(params.get("_meta")) | ({"progressToken": asked.id} if progress else {})
        if meta := (self._envelope if self.greeting.stateless else {}) | meta:
            params = params | {"_meta": meta}
        self.send({"id": asked.id, "method": method, "params": params}, headers)
        try:
            return await asked.answer
        except asyncio.CancelledError:
            self.send({"method": "notifications/cancelled", "params": {"requestId": asked.id}})
            raise
        finally:
            self._pending.remove(asked.id)

    def explain(self, arguments: JsonObject, answer: JsonObject) -> list[str]:
        """What confinement kept the server from during a call."""
        lines = self._server.explain(arguments, answer) if isinstance(self._server, Starter) else []
        for line in lines:
            self._note_block(line)
        return lines

    def send(self, message: JsonObject, headers: Mapping[str, str] | None = None) -> None:
        if self._transport and not self.problem:
            self._transport.send(encode(message), headers)

    @property
    def unavailability(self) -> str:
        return str(self.unavailable()).removeprefix("Vetmark guard: ")

    def unavailable(self) -> GuardError:
        if self._login and self._challenge is not None:
            return LoginNeeded(self._name, self._login.advice, self._challenge)
        return GuardError(f"the server {self._name} is not available: {self.problem}.")

    def drop(self, problem: str, detail: str = "") -> None:
        if not self.problem:
            self._end(problem)
            threading.Thread(target=self.close, daemon=True).start()
            self._events.lost(detail)

    def retire(self) -> None:
        """For another to take its place. Only `close` may follow."""
        if not self.problem:
            self.is_retired = True
            self._end("it is being greeted anew")

    def close(self) -> None:
        """Blocks until the server's processes are gone."""
        self._client.close()
        if isinstance(self._server, Starter):
            self._server.stop()

    def _note_block(self, line: str) -> None:
        if line not in self._blocked and len(self._blocked) < _MAX_BLOCKS_LOGGED:
            self._blocked.add(line)
            self._events.blocked(line)

    def _end(self, problem: str) -> None:
        self.problem = problem
        for asked in self._pending.all():
            if not asked.answer.done():
                asked.answer.set_exception(self.unavailable())

    def _greet(self) -> None:
        """A server that has only the stateless era may refuse a handshake without saying so."""
        try:
            self._client.connect()
        except ConnectFailed as failed:
            if not self._offer.revision or failed.exchange.error is None or failed.exchange.status in (401, 403):
                raise
            self._client = self._new_client()
            self._client.connect()

    def _take_over(self) -> None:
        self._transport = self._client.hand_over(self._deliver)
        if isinstance(self._transport, StdioTransport) and os.name == "posix":
            self._transport.use_no_threads(partial(post, self._loop, self._read_in_loop))

    def _read_in_loop(self, descriptor: int, read: Callable[[], bool]) -> None:
        def on_readable() -> None:
            if not read():
                self._loop.remove_reader(descriptor)
                os.close(descriptor)

        self._loop.add_reader(descriptor, on_readable)

    def _deliver(self, event: Event) -> None:
        """Waiting here holds a fast server back, so that it cannot crowd the others out."""
        if threading.get_ident() == self._loop_thread:
            self._handle(event)
        else:
            self._room.acquire()
            post(self._loop, self._handle, event)
            post(self._loop, self._room.release)

    def _handle(self, event: Event) -> None:
        if self.problem:
            return
        match event:
            case Frame(data):
                self._read(data)
            case Oversized():
                self.drop(TOO_LARGE)
            case Ended():
                self._end_over_http(event)
            case Closed():
                if (asked := self._pending.get(event.unread)) and not asked.answer.done():
                    asked.answer.set_exception(SessionEnded(self._name))
                self.drop(event.problem)

    def _read(self, frame: bytes) -> None:
        try:
            messages = messages_in(frame)
        except ValueError:
            messages = [{}]
        for message in messages:
            if (asked := self._pending.answered_by(message)) and not asked.answer.done():
                self._backlog -= _MESSAGES_AN_ANSWER
                settle(asked.answer, message)
                continue
            self._count_unasked(len(frame) // len(messages))
            if self.problem:
                return
            if message.get("method") == "notifications/progress":
                params = as_object(message.get("params"))
                if (asked := self._pending.get(params.get("progressToken"))) and asked.progress:
                    asked.progress(params)
            elif not is_reply(message):
                self._events.receive(message)

    def _count_unasked(self, size: int) -> None:
        now = time.monotonic()
        drained = max(0.0, self._backlog - (now - self._backlog_time) * _MESSAGES_A_SECOND)
        self._backlog, self._backlog_time = drained + 1 + size // _BYTES_A_MESSAGE, now
        if self._backlog > FLOOD_MESSAGES:
            self.drop("it flooded the guard with messages, and was stopped")

    def _end_over_http(self, ended: Ended) -> None:
        if not (asked := self._pending.get(ended.request_id)) or asked.answer.done():
            return
        failure: RpcError = GuardError(f"the server {self._name} gave no answer: {ended.problem}.")
        if self._login and (ended.status == 401 or (ended.status == 403 and "insufficient_scope" in ended.challenge)):
            failure = LoginNeeded(self._name, self._login.advice, ended.challenge)
        elif (error := error_in(ended.body)) is not None:
            failure = error_of(error)
        asked.answer.set_exception(failure)
