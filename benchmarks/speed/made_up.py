"""Servers and tools to measure on, for those who have no corpus."""

import json
import random
from pathlib import Path
from typing import Any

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


def python_server(folder: Path, lines: int) -> int:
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


def checking_server(folder: Path, checks: int) -> Path:
    """One tool, which tests its argument again and again and still has a flaw."""
    folder.mkdir(parents=True)
    head = 'import os\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP("records")\n@mcp.tool()\n'
    tests = "".join(f'    if "word{n}" in name:\n        raise ValueError(name)\n' for n in range(checks))
    (folder / "server.py").write_text(f'{head}def count(name: str):\n{tests}    os.system("wc " + name)\n')
    return folder


FLAWED_TOOL = '''

@mcp.tool()
def count_{n}(name: str) -> str:
    """Counts the words of a record of kind {n}."""
    return subprocess.check_output("wc -w kind-{n}/" + name, shell=True, text=True)
'''


def flawed_server(folder: Path, flaws: int) -> Path:
    """All in one file, which each claim then cites."""
    folder.mkdir(parents=True)
    head = 'import subprocess\nfrom mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("records")\n'
    (folder / "server.py").write_text(head + "".join(FLAWED_TOOL.format(n=n) for n in range(flaws)))
    return folder


NODE_HEAD = """import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
const server = new McpServer({ name: "records", version: "1.0.0" });
"""
NODE_TOOL = """server.tool("find_{name}", "Finds the {name} records that hold a word, and returns their titles.",
  {{ word: z.string().describe("The word to look for.") }}, async ({{ word }}) => ({{ content: [] }}));
"""


def node_servers(project: Path, servers: int) -> Path:
    """Gives their config."""
    needs = {"@modelcontextprotocol/sdk": "1.32.3", "zod": "4.1.0"}
    locked = {f"node_modules/{name}": {"version": version} for name, version in needs.items()}
    entries = {}
    for number in range(servers):
        folder = project / f"server-{number}"
        folder.mkdir(parents=True)
        (folder / "package.json").write_text(json.dumps({"name": folder.name, "dependencies": needs}))
        (folder / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": locked}))
        (folder / "index.js").write_text(
            NODE_HEAD + "".join(NODE_TOOL.format(name=f"k{number}x{n}") for n in range(25))
        )
        entries[folder.name] = {"command": "node", "args": [str(folder / "index.js")]}
    config = project / "mcp.json"
    config.write_text(json.dumps({"mcpServers": entries}))
    return config


_VERBS = ("list", "find", "create", "update", "delete", "export", "count", "archive")
_NOUNS = ("note", "invoice", "ticket", "branch", "contact", "page", "table", "event", "alert", "order")
_SENTENCES = (
    "Returns at most {number} results, the newest first.",
    "Use this when the user asks about a {noun} by name or id.",
    "The {noun} must exist in the current workspace, and the token needs read access to it.",
    "Pass `cursor` from the last answer to get the next page.",
    "Dates are in ISO 8601, and a range may span {number} days.",
    "This cannot be undone, so ask the user to confirm first.",
)


def tools(count: int) -> list[dict[str, Any]]:
    chance = random.Random(0)

    def tool() -> dict[str, Any]:
        verb, noun = chance.choice(_VERBS), chance.choice(_NOUNS)
        more = " ".join(chance.sample(_SENTENCES, 3)).format(noun=noun, number=chance.randrange(10_000))
        properties = {name: {"type": "string", "description": f"The {name} of the {noun}."} for name in ("id", "title")}
        schema = {"type": "object", "properties": properties}
        return {"name": f"{verb}_{noun}", "description": f"{verb.title()} a {noun}. {more}", "inputSchema": schema}

    return [tool() for _ in range(count)]
