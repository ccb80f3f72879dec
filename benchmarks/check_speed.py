"""Times `vetmark check` of 20 unchanged servers against a bare Python start, in CPU time.

    python benchmarks/check_speed.py [CONFIG]

With no CONFIG, the servers are 20 made-up local ones of 25 tools each. Advisories are looked up as in any run, so
set VETMARK_ADVISORIES to leave the network out.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

SERVERS, TOOLS, ROUNDS = 20, 25, 7

HEAD = """import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
const server = new McpServer({ name: "records", version: "1.0.0" });
"""
TOOL = """server.tool("find_{name}", "Finds the {name} records that hold a word, and returns their titles and dates.",
  {{ word: z.string().describe("The word to look for.") }}, async ({{ word }}) => ({{ content: [] }}));
"""


def made_up_config(project: Path) -> Path:
    needs = {"@modelcontextprotocol/sdk": "1.32.3", "zod": "4.1.0"}
    locked = {f"node_modules/{name}": {"version": version} for name, version in needs.items()}
    entries = {}
    for number in range(SERVERS):
        folder = project / f"server-{number}"
        folder.mkdir()
        (folder / "package.json").write_text(json.dumps({"name": folder.name, "dependencies": needs}))
        (folder / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": locked}))
        (folder / "index.js").write_text(HEAD + "".join(TOOL.format(name=f"k{number}x{n}") for n in range(TOOLS)))
        entries[folder.name] = {"command": "node", "args": [str(folder / "index.js")]}
    config = project / "mcp.json"
    config.write_text(json.dumps({"mcpServers": entries}))
    return config


def cpu_seconds(*arguments: str | Path, allowed: tuple[int, ...] = (0,)) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode not in allowed:
        sys.exit(done.stdout + done.stderr)
    return used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", type=lambda text: Path(text).absolute())
    given = parser.parse_args().config
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # An installed package has its bytecode, whatever this shell or checkout does.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        config = given or made_up_config(Path(folder))
        cpu_seconds("-m", "vetmark", "pin", config, allowed=(0, 3))
        first = cpu_seconds("-m", "vetmark", "check", config)
        pairs = [(cpu_seconds("-c", "pass"), cpu_seconds("-m", "vetmark", "check", config)) for _ in range(ROUNDS)]
    bare, check = map(median, zip(*pairs, strict=True))
    print(f"bare Python start: {bare * 1000:.0f} ms")
    print(f"first check:       {first * 1000:.0f} ms, {first / bare:.0f} times")
    print(f"unchanged check:   {check * 1000:.0f} ms, {check / bare:.0f} times")


if __name__ == "__main__":
    main()
