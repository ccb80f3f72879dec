"""Runs the guard on its own standard input and output, until the client goes."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from vetmark._guard.admission import Guarded
from vetmark._guard.audit_log import AuditLog
from vetmark._guard.consent import Consent
from vetmark._guard.files import Files
from vetmark._guard.gate import Gate
from vetmark._guard.launch import login_of
from vetmark._guard.proxy import Proxy
from vetmark._guard.rpc import post
from vetmark._guard.rules import Rules
from vetmark._guard.screening import Screen
from vetmark._guard.taint import Taint
from vetmark._protocol.framing import LineSplitter
from vetmark._protocol.transport import Frame, Oversized
from vetmark.model._options import Progress
from vetmark.model._policy import GuardPolicy

_INPUT, _OUTPUT = 0, 1
_LAST_REQUESTS_SECONDS = 5.0


def run_session(servers: Sequence[Guarded], policy: GuardPolicy, files: Files, note: Progress) -> None:
    asyncio.run(_run(servers, policy, files, note))


async def _run(servers: Sequence[Guarded], policy: GuardPolicy, files: Files, note: Progress) -> None:
    tokens = [login.secrets for each in servers if (login := login_of(each.launch))]
    loop, log = asyncio.get_running_loop(), AuditLog((secret for each in servers for secret in each.secrets), tokens)
    consent, taint = Consent(log), Taint(files.config)
    gate = Gate(policy, Rules(policy, files), taint, consent, log)
    proxy = Proxy(servers, gate, Screen(policy, taint, log), log, _OUTPUT, note)
    closed, stopped = asyncio.Event(), asyncio.Event()

    async def finish() -> None:
        await closed.wait()
        await proxy.client.finish(_LAST_REQUESTS_SECONDS)
        stopped.set()

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        with suppress(AttributeError, NotImplementedError):
            loop.add_signal_handler(getattr(signal, name), stopped.set)
    _read_input(proxy.client.receive, closed.set)
    finishing = loop.create_task(finish())
    try:
        await stopped.wait()
    finally:
        finishing.cancel()
        consent.close()
        await proxy.close()


def _read_input(receive: Callable[[Frame | Oversized], None], ended: Callable[[], None]) -> None:
    loop, lines = asyncio.get_running_loop(), LineSplitter()

    def take(chunk: bytes) -> None:
        for frame in lines.feed(chunk) if chunk else lines.finish():
            receive(frame)
        if not chunk:
            ended()

    def on_readable() -> None:
        if not (chunk := _next_chunk()):
            loop.remove_reader(_INPUT)
        take(chunk)

    def on_a_thread() -> None:
        while chunk := _next_chunk():
            post(loop, take, chunk)
        post(loop, take, b"")

    try:
        loop.add_reader(_INPUT, on_readable)
    except (OSError, NotImplementedError):
        # A loop can watch neither a plain file nor a Windows pipe.
        threading.Thread(target=on_a_thread, daemon=True).start()


def _next_chunk() -> bytes:
    try:
        return os.read(_INPUT, 2**16)
    except OSError:
        return b""
