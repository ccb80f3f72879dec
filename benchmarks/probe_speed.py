"""Times the verdict on a server's traced flaws against that server's own start-up.

    python benchmarks/probe_speed.py

The server is on the official SDK, with 20 sound tools and 3 flawed ones. The target is at most 5 start-ups, plus the
time that the calls themselves take. Both are waiting as much as working, so this is wall time, in one run: the
start-up is the median of starts before and after the probing.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from vetmark._audit.collecting import with_release, with_source
from vetmark._audit.live import LiveDraft
from vetmark._audit.opening import open_dossiers
from vetmark._audit.sandbox_run import SandboxRun
from vetmark._audit.stages.probing import prober_for
from vetmark._startup.server import Server
from vetmark.model._options import Options

ALLOWED_STARTS = 5
PRELUDE = """
import sqlite3, subprocess
from pathlib import Path
from mcp.server import MCPServer

server = MCPServer("sound")
ROOT = Path("/workspace")

@server.tool()
def count_words(name: str) -> str:
    "Counts the words of a note."
    return subprocess.run(f"wc -w {name}", shell=True, capture_output=True, text=True).stdout

@server.tool()
def read_note(title: str) -> str:
    "Reads a note."
    return (ROOT / title).read_text()

@server.tool()
def find_note(author: str) -> str:
    "Finds an author's notes."
    return str(sqlite3.connect(":memory:").execute(f"SELECT 1 WHERE 'ann' = '{author}'").fetchall())
"""
FLAWS = 3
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
        dossier = with_release(dossier)
        dossier = with_source(dossier)
        draft = LiveDraft(surface=dossier.surface, claims=list(dossier.claims))
        listed = (run := SandboxRun(dossier, draft, dossier.variables)).start()
        if not listed.listing:
            sys.exit(f"the server did not start: {listed.problem}\n{listed.output}")
        draft.take_listing(listed.listing)

        starts = [start_up(listed.server) for _ in range(2)]
        started = time.perf_counter()
        prober = prober_for(dossier, draft, listed.server, run.hints)
        prober.probe_traced()
        whole = time.perf_counter() - started
        one_start = statistics.median([*starts, *(start_up(listed.server) for _ in range(2))])

    tally, flaws = prober.tally, len(prober.demonstrations)
    ratio = (whole - tally.call_seconds) / one_start
    print(f"{flaws} of {FLAWS} flaws reproduced, with {tally.calls} calls that took {tally.call_seconds:.2f} s")
    print(f"start-up {one_start:.2f} s; the verdict took {whole:.2f} s")
    print(f"beside the calls: {ratio:.1f} start-ups (at most {ALLOWED_STARTS}), after the one that lists it")
    sys.exit(ratio > ALLOWED_STARTS or flaws != FLAWS)


if __name__ == "__main__":
    main()
