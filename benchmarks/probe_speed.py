"""Times the probing of a sound server of 20 tools on the official SDK, against that server's own start-up.

    python benchmarks/probe_speed.py

The target is at most 15 start-ups, plus the time that the calls themselves take. Both are waiting as much as working,
so this is wall time, in one run: the start-up is the median of starts before and after the probing.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from vetmark._audit.sandbox_run import SandboxRun
from vetmark._audit.stages.release import obtain_release
from vetmark._audit.stages.targets import open_dossiers
from vetmark._probes.prober import Prober
from vetmark._surface.capabilities import profile_tools
from vetmark._surface.startup.server import Server
from vetmark.model._options import Options

ALLOWED_STARTS = 15
PRELUDE = """
import sqlite3, subprocess
from pathlib import Path
from mcp.server import MCPServer

server = MCPServer("sound")
ROOT = Path("/workspace")
"""
TOOLS = '''
@server.tool()
def read_file_{n}(path: str) -> str:
    """Reads a file of the project."""
    real = (ROOT / path).resolve()
    return real.read_text() if real.is_relative_to(ROOT) else "Error: not in the project"

@server.tool()
def search_{n}(words: str, limit: int = 5) -> str:
    """Searches the project."""
    command = ["grep", "-m", str(abs(limit)), "--", words, ROOT / "sample.txt"]
    return subprocess.run(command, capture_output=True, text=True).stdout

@server.tool()
def find_person_{n}(name: str, town: str = "") -> str:
    """Finds a person."""
    return str(sqlite3.connect(":memory:").execute("SELECT ?, ?", [name, town]).fetchall())

@server.tool()
def format_title_{n}(title: str, subtitle: str = "") -> str:
    """Formats a title."""
    return f"{{title}}: {{subtitle}}".title()
'''


def start_up(server: Server) -> float:
    started = time.perf_counter()
    with server.session():
        return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = PRELUDE + "".join(TOOLS.format(n=number) for number in range(5)) + "server.run()\n"
        Path(folder, "server.py").write_text(source)
        Path(folder, "requirements.txt").write_text("mcp>=2.4,<3\n")
        (dossier,), _ = open_dossiers([folder], Options(run=True, dynamic=True), lambda _: None)
        obtain_release(dossier)
        listed = SandboxRun(dossier).start()
        if not listed.listing:
            sys.exit(f"the server did not start: {listed.problem}\n{listed.output}")
        server, surface = listed.server, listed.listing.surface

        starts = [start_up(server) for _ in range(3)]
        started = time.perf_counter()
        prober = Prober(server, surface.tools, profile_tools(surface, {}), [], lambda _: None)
        prober.run()
        whole = time.perf_counter() - started
        one_start = statistics.median([*starts, *(start_up(server) for _ in range(3))])

    ratio = (whole - prober.call_seconds) / one_start
    print(f"{len(surface.tools)} tools, {prober.calls} calls, {len(prober.demonstrations)} flaws, gaps: {prober.gaps}")
    print(f"start-up {one_start:.2f} s; probing {whole:.2f} s, of which the calls took {prober.call_seconds:.2f} s")
    print(f"beside the calls: {ratio:.1f} start-ups (at most {ALLOWED_STARTS}); with them: {whole / one_start:.1f}")
    sys.exit(ratio > ALLOWED_STARTS or bool(prober.demonstrations) or len(prober.probed) != len(surface.tools))


if __name__ == "__main__":
    main()
