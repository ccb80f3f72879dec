"""Whether honest servers pass the guard whole: each is pinned by `guard install`, then listed through it twice.

    python benchmarks/guard_noise.py npm:NAME@VERSION pypi:NAME@VERSION ...

Each start is in a fresh sandbox with fresh decoys. The config's entry only joins the guard to that sandbox.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from anyio import run
from mcp import Client, StdioServerParameters

from vetmark._audit.collecting import with_release
from vetmark._audit.live import LiveDraft
from vetmark._audit.opening import open_dossiers
from vetmark._audit.sandbox_run import SandboxRun
from vetmark.errors import VetmarkError
from vetmark.model._options import Options

JOINER = """
import os, socket, sys, threading
link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
def down():
    while data := link.recv(65536):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    os._exit(0)
threading.Thread(target=down, daemon=True).start()
while data := os.read(0, 65536):
    link.sendall(data)
"""


def copy(source, target):
    with suppress(OSError):
        while data := os.read(source.fileno(), 65536):
            while data:
                data = data[os.write(target.fileno(), data) :]


def answer(server, link):
    def until_it_exits():
        copy(box.stdout, link)
        with suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)

    with link, server.open_box() as box:
        threading.Thread(target=until_it_exits, daemon=True).start()
        copy(link, box.stdin)


def accept(server, listener):
    with suppress(OSError):
        while True:
            threading.Thread(target=answer, args=(server, listener.accept()[0]), daemon=True).start()


async def tools_through_guard(home):
    guard = StdioServerParameters(
        command=sys.executable, args=["-m", "vetmark", "guard", "mcp.json"], cwd=home, env={"HOME": str(home)}
    )
    async with Client(guard) as client:
        return {tool.name for tool in (await client.list_tools()).tools}


def measure(target, home):
    (dossier,), _ = open_dossiers([target], Options(run=True), lambda _: None)
    dossier = with_release(dossier)
    attempt = SandboxRun(dossier, LiveDraft()).start()
    if not attempt.listed:
        return None
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(attempt.server, listener), daemon=True).start()
        entry = {"command": sys.executable, "args": ["-c", JOINER, str(listener.getsockname()[1])]}
        (home / "mcp.json").write_text(json.dumps({"mcpServers": {"server": entry}}))
        install = [sys.executable, "-m", "vetmark", "guard", "install", "mcp.json", "--offline"]
        subprocess.run(install, cwd=home, check=True, capture_output=True, env=os.environ | {"HOME": str(home)})
        passes = [run(tools_through_guard, home) for _ in range(2)]
    log = home / ".vetmark/guard/audit.jsonl"
    withheld = log.read_text().count('"event": "withheld"') if log.exists() else 0
    return {tool["name"] for tool in attempt.listing.surface.tools}, passes, withheld


def main(targets):
    listed = whole = 0
    for target in targets:
        outcome = None
        with tempfile.TemporaryDirectory() as home, suppress(VetmarkError):
            outcome = measure(target, Path(home))
        if outcome is None:
            print(f"{target}: not listed in the sandbox", flush=True)
            continue
        tools, passes, withheld = outcome
        listed, whole = listed + 1, whole + (passes == [tools, tools] and not withheld)
        print(
            f"{target}: {len(tools)} tools; served {len(passes[0])}, then {len(passes[1])}; {withheld} withheld",
            flush=True,
        )
    print(f"{whole} of {listed} listed servers passed whole")
    return whole == listed


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
