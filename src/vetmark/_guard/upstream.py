"""One guarded server: its connection, and the part of what it lists that the client may have."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol

import msgspec

from vetmark._guard.admission import Guarded
from vetmark._guard.client_settings import start_seconds
from vetmark._guard.launch import login_of
from vetmark._guard.link import Events, Link, Offer
from vetmark._guard.login import Login
from vetmark._guard.pinned import PinnedSurface
from vetmark._guard.rpc import GuardError, Refused, RpcError, SessionEnded, in_thread, spawn
from vetmark._guard.screening import screen
from vetmark._guard.supervisor import Supervisor
from vetmark._protocol.endpoint import Endpoint
from vetmark._protocol.pages import Paginator
from vetmark._protocol.revisions import SERVER_INFO_KEY, WITH_HANDSHAKE, without_envelope
from vetmark._surface.capabilities import capabilities_of, profile_tools
from vetmark._surface.list_kinds import KINDS, RESOURCES, TOOLS, Kind
from vetmark._untrusted.digest import canonical
from vetmark._untrusted.json_values import as_list, as_object
from vetmark.errors import InputError
from vetmark.model import Capability, Surface
from vetmark.model._base import JsonObject
from vetmark.model._lock import Section

LIST_TRUSTED_SECONDS = 30.0
"""A server may change its list and not say so. A call after this long has it read again."""

LOGIN_WAIT_SECONDS = 45.0
"""How long a call waits for a person in their browser. Clients commonly give up on it after a minute."""

_MAX_REREADS = 3


class Shelf(NamedTuple):
    served: dict[str, JsonObject]
    withheld: dict[str, str]
    """Why, by name."""
    listed: list[JsonObject]
    expires: float
    link: Link
    """The connection that it was read from. Another has to be held against the pin anew."""


class Reporter(Protocol):
    def __call__(self, event: str, server: str, message: str) -> None: ...


class Listener(Protocol):
    """Hears what a server says unasked, and what becomes of its connection."""

    def receive(self, upstream: "Upstream", message: JsonObject) -> None: ...

    def lists_changed(self, upstream: "Upstream") -> None: ...

    def forget_questions(self, upstream: "Upstream") -> None: ...

    def resume(self, upstream: "Upstream", link: Link) -> None: ...


class Upstream:
    def __init__(self, server: Guarded, enforces: bool, relay: Listener, report: Reporter) -> None:
        self.name, self.review = server.name, server.review
        self.pinned = PinnedSurface(server.pin, server.itemiser)
        self.is_remote = isinstance(server.launch, Endpoint)
        self.refusal = server.refusal if enforces or not server.launch else ""
        self.capabilities: dict[str, Capability] = {}
        self.shelves: dict[Kind, Shelf] = {}
        self.is_in_use = False
        """A request has gone through, so the server may hold state of the client's."""
        self._enforces, self._relay, self._report = enforces, relay, report
        self._server, self._list_seconds = server, start_seconds(server.entry)
        self._supervisor = Supervisor(self._new_link, self._connected)
        self._login = login_of(server.launch)
        self._signing_in: asyncio.Task[bool] | None = None
        self._reading = {kind: asyncio.Lock() for kind in KINDS}
        self._changes = dict.fromkeys(KINDS, 0)
        self._read_at_change: dict[Kind, int] = {}
        if server.refusal:
            report("server-refused", self.name, f"the server {self.name} is refused: {server.refusal}")

    @property
    def link(self) -> Link | None:
        """Only while it stands."""
        return self._supervisor.link

    @property
    def may_reconnect(self) -> bool:
        return self._supervisor.restarts_soon

    @property
    def problem(self) -> str:
        if self.refusal:
            return f"the server {self.name} is refused: {self.refusal}"
        latest = self._supervisor.latest
        return latest.unavailability if latest and latest.problem else ""

    async def start(self, offer: Offer) -> None:
        if self.refusal:
            return
        await self._supervisor.start(offer)
        text = self.link.greeting.instructions if self.link else None
        if text and not self.pinned.holds("instructions", "instructions", text) and self._may_greet_as_audited:
            await self._greet_as_audited()

    async def connected(self) -> Link:
        if self.refusal:
            raise Refused(self.name, self.problem)
        return await self._supervisor.connected()

    async def sign_in(self, challenge: str) -> bool:
        """Opens the user's browser, as the client would have. After one failure, that is left to `guard login`."""
        assert self._login
        self._login.store.note_challenge(challenge)
        earlier = self._signing_in
        if not earlier or (earlier.done() and earlier.result()):
            earlier = self._signing_in = spawn(self._sign_in(self._login, challenge))
        done, _ = await asyncio.wait([earlier], timeout=LOGIN_WAIT_SECONDS)
        return bool(done) and earlier.result()

    def close(self) -> None:
        self._supervisor.close()

    def offers(self, capability: str) -> bool:
        offered = self.link.greeting.capabilities if self.link else {}
        return capability in offered or capability in as_object(offered.get("extensions"))

    def passes(self, section: Section, name: str, definition: object, what: str) -> bool:
        """For what is no list's entry: the instructions, a page, the server's own description."""
        if self.pinned.holds(section, name, definition):
            return True
        self._report("withheld", self.name, f"withheld, as not what was pinned: {what} of {self.name}. {self.review}")
        return not self._enforces

    def passes_content(self, uri: str, result: JsonObject) -> bool:
        """The stateless era adds the server's name to each result, and the pin may be of the other era."""
        read = without_envelope({"method": "resources/read", "params": {"uri": uri}, "result": result})
        for pinned in self.pinned.definitions("contents"):
            meta = as_object(pinned["result"].get("_meta"))
            if pinned["params"] == read["params"] and SERVER_INFO_KEY in meta:
                named = as_object(read["result"].get("_meta")) | {SERVER_INFO_KEY: meta[SERVER_INFO_KEY]}
                if self.pinned.holds("contents", uri, read | {"result": read["result"] | {"_meta": named}}):
                    return True
        return self.passes("contents", uri, read, "a page or a skill's file")

    def expect_change(self, capability: str) -> None:
        for kind in KINDS:
            self._changes[kind] += kind.capability == capability

    async def shelf(self, kind: Kind, afresh: bool = False) -> Shelf:
        """Raises RpcError where the list cannot be read: nothing is served from one that may be out of date."""
        await self.connected()
        if not afresh and (shelf := self._current(kind)):
            return shelf
        async with self._reading[kind]:
            for _ in range(_MAX_REREADS):
                if not afresh and (shelf := self._current(kind)):
                    return shelf
                changes, afresh = self._changes[kind], False
                self._read_at_change.pop(kind, None)
                self.shelves[kind], self._read_at_change[kind] = await self._read(kind), changes
        return self.shelves[kind]

    def _current(self, kind: Kind) -> Shelf | None:
        shelf = self.shelves.get(kind)
        is_current = self._read_at_change.get(kind) == self._changes[kind]
        return shelf if shelf and is_current and shelf.link is self.link and time.monotonic() < shelf.expires else None

    @property
    def _may_greet_as_audited(self) -> bool:
        return self._enforces and not self.is_in_use and self._supervisor.offer.capabilities is not None

    async def _greet_as_audited(self) -> None:
        """What a server shows may depend on the client's revision and capabilities, and only an audit's are pinned."""
        await self._supervisor.start(Offer(self._supervisor.offer.revision and WITH_HANDSHAKE[0]))

    def _new_link(self, offer: Offer) -> Link:
        self._relay.forget_questions(self)
        events = Events(partial(self._relay.receive, self), self._lost, partial(self._report, "blocked", self.name))
        server, self._server = self._server, replace(self._server, started=None)
        return Link(server, offer, events)

    def _connected(self, link: Link, was_lost: bool) -> None:
        if link.greeting.stateless:
            spawn(listen(link, {f"{each}ListChanged": True for each in ("tools", "prompts", "resources")}))
        if was_lost:
            self._relay.resume(self, link)
            self._report("server-restarted", self.name, f"the server {self.name} is connected again.")

    def _lost(self, detail: str) -> None:
        self._supervisor.lost()
        self._report("server-lost", self.name, f"{self.problem} {detail}".rstrip())

    async def _sign_in(self, login: Login, challenge: str) -> bool:
        try:
            await in_thread(lambda: login.sign_in(challenge, lambda _: None, needs_browser=True))
        except (InputError, OSError) as error:
            self._report("login", self.name, f"could not sign in to {self.name}: {error}")
            return False
        self._report("login", self.name, f"signed in to {self.name}.")
        self._supervisor.forgive()
        self._relay.lists_changed(self)
        return True

    async def _list(self, link: Link, kind: Kind) -> list[JsonObject]:
        if kind is not TOOLS and not self.offers(kind.capability):
            return []
        pages = Paginator()
        try:
            async with asyncio.timeout(self._list_seconds):
                while pages.params is not None:
                    page = await link.request(kind.method, pages.params)
                    pages.take(as_list(page.get(kind.key)), page.get("nextCursor"), len(canonical(page)))
        except TimeoutError:
            waited = f"{self._list_seconds:g} s"
            raise GuardError(f"the server {self.name} did not answer {kind.method} in {waited}.") from None
        return [each for each in map(as_object, pages.entries) if isinstance(each.get(kind.identifier), str)]

    async def _read(self, kind: Kind) -> Shelf:
        link = await self.connected()
        try:
            listed = await self._list(link, kind)
        except RpcError as failure:
            if not link.is_retired and not isinstance(failure, SessionEnded):
                raise
            return await self._read(kind)
        earlier, expires = self.shelves.get(kind), time.monotonic() + LIST_TRUSTED_SECONDS
        if earlier and canonical(earlier.listed) == canonical(listed):
            return earlier._replace(expires=expires, link=link)
        withheld = await in_thread(lambda: self._objections(kind, listed))
        if withheld and not earlier and kind is not RESOURCES and (link.is_retired or self._may_greet_as_audited):
            if not link.is_retired:
                await self._greet_as_audited()
            return await self._read(kind)
        news = [name for name in withheld if not earlier or name not in earlier.withheld]
        for name in news[:20]:
            message = f"the {kind.noun} {name[:100]} of {self.name} is withheld, as {withheld[name]}. {self.review}"
            self._report("withheld", self.name, message)
        withheld = withheld if self._enforces else {}
        served = {each[kind.identifier]: each for each in listed if each[kind.identifier] not in withheld}
        if kind is TOOLS:
            self.capabilities = await in_thread(lambda: self._capabilities(served))
        return Shelf(served, withheld, listed, expires, link)

    def _objections(self, kind: Kind, listed: list[JsonObject]) -> dict[str, str]:
        """Of two entries with one name a client may use either, so one that differs withholds both."""
        objections = {}
        for each in listed:
            name = each[kind.identifier]
            if self.pinned.holds(kind.section, name, each):
                continue
            if kind is not RESOURCES:
                was_pinned = self.pinned.has(kind.section, name)
                objections[name] = "it changed since it was pinned" if was_pinned else "it is new since the pin"
            # Resources are the user's own files and tables, which come and go.
            elif rules := screen(each, "result").rules:
                objections[name] = f"its text is flagged ({', '.join(rules)})"
        return objections

    def _capabilities(self, served: dict[str, JsonObject]) -> dict[str, Capability]:
        """A tool is read in the light of its siblings, so hiding some must not make the rest look harmless."""
        tools = {each["name"]: each for each in self.pinned.definitions("tools")} | served
        instructions = next(iter(self.pinned.definitions("instructions")), None)
        server_info = next(iter(self.pinned.definitions("server")), None)
        surface = Surface(
            origin="live", tools=tuple(tools.values()), instructions=instructions, server_info=server_info
        )
        capabilities = capabilities_of(profile_tools(surface, self.pinned.sinks))
        for name, tool in served.items():
            if as_object(tool.get("annotations")).get("destructiveHint") is True:
                capabilities[name] = msgspec.structs.replace(capabilities[name], irreversible=True)
        return capabilities


async def listen(link: Link, wanted: JsonObject) -> None:
    """A stateless server sends no notification unasked."""
    with suppress(RpcError):
        await link.request("subscriptions/listen", {"notifications": wanted})
