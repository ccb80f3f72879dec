"""Times a whole audit of a Python server against Bandit on the same tree, and against parsing alone.

    python benchmarks/source_speed.py --bandit PATH_TO_BANDIT [--tree FOLDER]

With no tree it generates a server of about 40,000 lines, and one of ten times that. Bandit belongs in a virtual
environment of its own, and is run in a network namespace with only loopback.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

LINES = 40_000
AUDIT = (sys.executable, "-m", "vetmark", "audit", "--offline", "--format", "json")
PARSE_ONLY = """
import pathlib, sys, tree_sitter, tree_sitter_python
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    parser.parse(path.read_bytes())
"""
SHARED = """
import os
import re
import sqlite3
from pathlib import Path

from mcp.server.fastmcp import FastMCP

mcp = FastMCP("records")
ROOT = Path(os.environ.get("RECORDS", "/srv/records"))
database = sqlite3.connect("records.db")


def identifier(name):
    if not re.fullmatch(r"[a-z_]+", name):
        raise ValueError(f"not a name: {name}")
    return name


def confined(name):
    path = (ROOT / name).resolve()
    if not path.is_relative_to(ROOT):
        raise ValueError("outside the root")
    return path
"""
HEADER = '''
import json
import logging
import subprocess

from .shared import confined, database, identifier, mcp

logger = logging.getLogger(__name__)


class Store:
    """The records of one area."""

    def __init__(self, area):
        self.area = area
        self.cache = {}
'''
METHOD = '''
    def report_{n}(self, table, title, limit=20):
        """Summarises the rows that match a title."""
        query = f"SELECT id, title, size FROM {{identifier(table)}} WHERE title = ? LIMIT ?"
        try:
            rows = database.execute(query, (title, limit)).fetchall()
        except Exception as error:
            logger.warning("report {n} of %s failed: %s", self.area, error)
            return {{"error": str(error), "rows": []}}
        totals = {{"count": 0, "size": 0, "large": []}}
        for row in rows:
            totals["count"] += 1
            totals["size"] += row[2] or 0
            if row[2] and row[2] > {n} * 1024:
                totals["large"].append({{"id": row[0], "title": row[1]}})
        return self.render_{n}(totals)

    def render_{n}(self, totals):
        lines = [f"# Report {n}", f"Rows: {{totals['count']}}"]
        for entry in sorted(totals["large"], key=lambda entry: entry["id"]):
            lines.append(f"- {{entry['title']}} ({{entry['id']}})")
        if not totals["large"]:
            lines.append("Nothing large.")
        return "\\n".join(lines)
'''
TOOL = '''

store = Store("area_{area}")


@mcp.tool()
def summarise_{area}(table: str, title: str, output: str, kind: int = 0) -> str:
    """Writes a summary of area {area}."""
    reports = []
{calls}
    confined(output).write_text(json.dumps(reports))
    return subprocess.check_output({command}, text=True)
'''
METHODS = 8


def generate(folder: Path, lines: int) -> int:
    """Every function is reached from a tool, and every tenth tool has a flaw. Returns the number of flaws."""
    package = folder / "records"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("")
    (package / "shared.py").write_text(SHARED)
    methods = "".join(METHOD.format(n=n) for n in range(METHODS))
    calls = "\n".join(
        f"    if kind != {n}:\n        reports.append(store.report_{n}(table, title))" for n in range(METHODS)
    )
    areas = range(lines // (HEADER + methods + TOOL + calls).count("\n"))
    for area in areas:
        command = '["wc", "--", output]' if area % 10 else 'f"wc {output}", shell=True'
        (package / f"area_{area}.py").write_text(
            HEADER + methods + TOOL.format(area=area, calls=calls, command=command)
        )
    imports = "".join(f"from . import area_{area}\n" for area in areas)
    (package / "__main__.py").write_text(imports + "from .shared import mcp\n\nmcp.run()\n")
    return len(areas[::10])


def measure(*command: str | Path) -> tuple[float, float, bytes]:
    """CPU seconds, peak megabytes and standard output."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, _, usage = os.wait4(process.pid, 0)
        output.seek(0)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read()


def audit(tree: Path, flaws: int | None) -> tuple[float, float]:
    seconds, megabytes, output = measure(*AUDIT, tree)
    server = json.loads(output)["servers"][0]
    found = sum(finding["rule"] == "command-injection" for finding in server["findings"])
    if flaws is not None and found != flaws:
        sys.exit(f"the audit found {found} of {flaws} planted flaws, so its time means nothing")
    lines = sum(path.read_bytes().count(b"\n") for path in tree.rglob("*.py"))
    print(f"vetmark  {seconds:6.1f} s  {megabytes:5.0f} MB  {lines:,} lines, {len(server['surface']['tools'])} tools")
    return seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bandit", type=Path, required=True)
    parser.add_argument("--tree", type=Path, help="a real server, in place of the generated ones")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Both programs are timed with their bytecode cached, as they are once installed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        isolated = ("unshare", "--map-root-user", "--net", "env", f"HOME={scratch}")
        generate(warm := Path(scratch, "warm"), 500)
        measure(*AUDIT, warm)
        measure(*isolated, options.bandit, "-r", warm)

        tree = options.tree or Path(scratch, "one")
        seconds, megabytes = audit(tree, None if options.tree else generate(tree, LINES))
        bandit, _, report = measure(*isolated, options.bandit, "-q", "-r", "-f", "json", tree)
        if b'"results"' not in report:
            sys.exit("Bandit gave no report")
        parsing = measure(sys.executable, "-c", PARSE_ONLY, tree)[0]
        print(f"Bandit   {bandit:6.1f} s: {bandit / seconds:.1f} times as long (target 2)")
        print(f"parsing  {parsing:6.1f} s: the audit takes {seconds / parsing:.0f} times as long", flush=True)
        growth = 0.0
        if not options.tree:
            large = Path(scratch, "ten")
            growth = audit(large, generate(large, 10 * LINES))[0] / seconds
            print(f"ten times the size takes {growth:.1f} times as long (target 13 at most)")
    return 0 if bandit / seconds >= 2 and megabytes < 500 and growth <= 13 else 1


if __name__ == "__main__":
    sys.exit(main())
