"""Calls tools in a sandbox, one phase a call, and starts the server again when a call has ended it."""

import contextlib
import functools
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vetmark._probes.earlier_values import resolved, values_in
from vetmark._probes.scene.furnishing import Scene
from vetmark._protocol.client import Exchange
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.server import Server, Session
from vetmark._startup.stand_ins.replies import AS_AN_OBJECT, LOGINS
from vetmark._surface.text.passages import passages
from vetmark._untrusted.escape import one_line
from vetmark.model._base import JsonObject
from vetmark.model._observations import Event, Phase
from vetmark.model._reproduction import ToolCall

_EXIT_SECONDS = 0.5
_WAITS_FOR_A_TOOL = 1.5
_TOOL_BYTES = 16 * 2**20
_SANDBOX_BYTES = 128 * 2**20
_MOST_BREAKDOWNS = 3
_THROTTLED = re.compile(r"(?is).{0,100}(?:rate.?limit(?:ed| exceeded| reached)|too many requests)")
_THROTTLE_SECONDS = 1.1
MOST_CALLS = 6000


class Budget(NamedTuple):
    seconds: float = math.inf
    """For all calls in one sandbox, restarts included."""
    wait: float = math.inf
    """For one answer, where the time-out is longer."""


_NO_BUDGET = Budget()


@dataclass(frozen=True)
class Called:
    call: ToolCall
    exchange: Exchange
    phase: Phase
    box: Sandbox
    seconds: float
    breakdown: str
    """How the call ended the server, in words. Empty if it did not."""
    lacks_modules: bool = False
    """Some of the server's modules are stand-ins."""

    def events(self) -> tuple[Event, ...]:
        """Late ones too, until the next call."""
        return self.box.events(self.phase)

    @property
    def reply(self) -> JsonObject:
        return self.exchange.result or self.exchange.error or {}

    @property
    def failed(self) -> bool:
        return self.exchange.result is None or self.exchange.result.get("isError") is True

    @functools.cached_property
    def text(self) -> str:
        parts = [self.reply.get(key) for key in ("content", "structuredContent", "message", "data")]
        said = (each.text for each in passages(parts) if not each.is_key and not each.pointer.endswith("/type"))
        return "\n".join(dict.fromkeys(said))


@dataclass
class Cost:
    calls: int = 0
    seconds: float = 0.0
    received: int = 0
    breakdowns: int = 0
    last_breakdown: str = ""

    def add(self, called: Called) -> None:
        self.calls += 1
        self.seconds += called.seconds
        self.received += len(called.exchange.received)
        self.breakdowns += bool(called.breakdown)
        self.last_breakdown = called.breakdown or self.last_breakdown


class Caller:
    def __init__(self, server: Server, session: Session, tools: Sequence[JsonObject], budget: Budget) -> None:
        self._server, self.session = server, session
        self._tools = {tool["name"]: tool for tool in tools}
        self._budget, self._deadline = budget, time.monotonic() + budget.seconds
        self.cost = Cost()
        self._costs: dict[str, Cost] = defaultdict(Cost)
        self._setup: list[ToolCall] = []
        self._pauses_help = True
        self.earlier_values: dict[str, str] = {}
        self.numbers: dict[Phase, int] = {}
        """Of the calls, from 1."""

    def call(
        self, call: ToolCall, *, provoked: bool, replies: Sequence[Reply] = (), like: Called | None = None
    ) -> Called:
        """`replies` hold for this call only, and one that is `like` an earlier call is not waited for much longer.

        Raises ConnectFailed or SandboxError if the server will not restart.
        """
        called = self._call_once(call, provoked, replies, like)
        if self._pauses_help and _is_throttled(called):
            time.sleep(_THROTTLE_SECONDS)
            called = self._call_once(call, provoked, replies, like)
            self._pauses_help = not _is_throttled(called)
        return called

    def _call_once(self, call: ToolCall, provoked: bool, replies: Sequence[Reply], like: Called | None) -> Called:
        self.revive()
        box, server = self.session.box, self._server
        box.script((*replies, *server.replies, *((*LOGINS, AS_AN_OBJECT) if server.recipe.stand_ins else ())))
        phase = Phase(f"call {self.cost.calls + 1}: {one_line(call.tool, 60)}", call.tool, provoked)
        self.numbers[phase] = self.cost.calls + 1
        box.enter(phase)
        wait = min(self._budget.wait, 3 if like.breakdown else 5 + 3 * like.seconds) if like else self._budget.wait
        started, tool = time.monotonic(), self._tools.get(call.tool, {"name": call.tool})
        exchange = self.session.client.call_tool(
            tool, resolved(call.arguments, self.earlier_values), min(wait, server.timeout)
        )
        seconds = time.monotonic() - started
        called = Called(
            call, exchange, phase, box, seconds, self._breakdown(box, exchange), bool(server.recipe.missing_modules)
        )
        self.cost.add(called)
        self._costs[call.tool].add(called)
        return called

    def build_on(self, called: Called) -> None:
        """Later calls may refer to what this one handed out. It is made again if the server has to be restarted."""
        self.earlier_values |= values_in(called.text)
        self._setup.append(called.call)

    def why_spent(self, tool: str) -> str:
        """Why this tool should get no more calls, if so. One tool must not use up what the others need."""
        own, whole = self._costs[tool], self.cost
        if own.breakdowns >= _MOST_BREAKDOWNS:
            return own.last_breakdown
        if own.seconds > _WAITS_FOR_A_TOOL * self._budget.wait:
            return own.last_breakdown or "its answers took too long; raise --timeout"
        if time.monotonic() > self._deadline:
            return "the time for probes ran out; raise --timeout"
        if own.received > _TOOL_BYTES or whole.received > _SANDBOX_BYTES:
            return "its answers were too large"
        return f"the limit of {MOST_CALLS:,} calls was reached" if whole.calls >= MOST_CALLS else ""

    def revive(self) -> None:
        if not self._is_alive():
            self.session.restart()
            setup, self._setup = self._setup, []
            for call in setup:
                if not (called := self.call(call, provoked=True)).breakdown:
                    self.build_on(called)

    def _is_alive(self) -> bool:
        box = self.session.box
        return self.session.client.healthy and box.exit_code() is None and not box.broken_limit()

    def _breakdown(self, box: Sandbox, exchange: Exchange) -> str:
        if self._is_alive() and exchange.failure != "closed":
            return ""
        if exchange.failure == "closed":
            box.exit_code(_EXIT_SECONDS)
        limit = box.broken_limit()
        return f"stopped at {limit}" if limit else exchange.problem or "the server exited"


def _is_throttled(called: Called) -> bool:
    return bool(_THROTTLED.match(called.text))


@contextlib.contextmanager
def calling(server: Server, scene: Scene, tools: Sequence[JsonObject], budget: Budget = _NO_BUDGET) -> Iterator[Caller]:
    """A fresh sandbox. Raises ConnectFailed, SandboxError, or InputError for a scene that cannot be set."""
    # An image may have no shell that could run a stand-in.
    files = scene.placed(stand_ins=server.recipe.stand_ins and bool(server.installation))
    with server.session(files=files, folders=scene.mounts()) as session:
        yield Caller(server, session, tools, budget)
