"""Follows docs/extending.md in a copy of the package, and changes no file that was there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.configs import write

import vetmark

PAGE = Path(__file__).parents[2] / "docs/extending.md"
SERVER = """
import remoterun
from mcp.server.fastmcp import FastMCP

mcp = FastMCP("notes")

@mcp.tool()
def count_lines(name: str):
    return remoterun.run(f"wc -l {name}")

@mcp.tool()
def count_words(name: str):
    "Counts the words of a note."
    return remoterun.run("wc -w " + remoterun.quote(name))
"""


def test_a_newcomer_adds_a_model_a_rule_and_a_client_in_one_file_each(tmp_path):
    shutil.copytree(Path(vetmark.__file__).parent, tmp_path / "src/vetmark")
    files = dict(re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", PAGE.read_text("utf-8")))
    assert len(files) == 3
    for name, content in files.items():
        assert not (tmp_path / name).exists()
        write(tmp_path / name, content)
    server, home = write(tmp_path / "notes/server.py", SERVER), tmp_path / "home"
    write(home / ".quill/settings.json", {"toolServers": {"notes": {"command": "python", "args": [str(server)]}}})
    kept = {name: value for name, value in os.environ.items() if name.startswith(("VETMARK_", "SYSTEMROOT"))}

    done = subprocess.run(
        [sys.executable, "-m", "vetmark", "audit", "--offline", "--models", "models", "--format", "json"],
        cwd=tmp_path,
        env=kept | {"PYTHONPATH": str(tmp_path / "src"), "HOME": str(home), "USERPROFILE": str(home)},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 1, done.stderr
    (audited,) = (each for each in json.loads(done.stdout)["servers"] if each["name"] == "notes")
    assert audited["configuration"]["client"] == "Quill"
    tools = {each["rule"]: each["tools"] for each in audited["findings"]}
    assert (tools["command-injection"], tools["blank-description"]) == (["count_lines"], ["count_lines"])
