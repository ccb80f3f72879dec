"""An acceptance is of the code on a finding's trace, wherever that code is audited from."""

import json
import re

import pytest

BASELINE = ("--all", "--reason", "Checked against the catalogue", "--offline")
PYTHON = {
    "server.py": '''
import subprocess
from mcp.server.fastmcp import FastMCP

import catalogue

mcp = FastMCP("notes")


def run(line):
    catalogue.count_use()
    return subprocess.check_output(line, shell=True)


@mcp.tool()
@catalogue.admins_only
def word_count(name: str) -> str:
    """Counts the words of a note."""
    if len(name) > 3:
        catalogue.require_known(len(name))
        catalogue.count_use()
    return run("wc -w " + name)


@mcp.tool()
def line_count(name: str) -> str:
    """Counts the lines of a note."""
    assert len(name) < 40
    return run("wc -l " + name)


@mcp.tool()
def greet() -> str:
    """Greets."""
    return catalogue.greeting()
''',
    "catalogue.py": """
LENGTHS = [4, 5]


def admins_only(function):
    return function


def count_use():
    print("used")


def require_known(length):
    if length not in LENGTHS:
        raise ValueError("unknown")


def greeting():
    return "hello"
""",
}
JAVASCRIPT = {
    "package.json": '{"name": "notes", "type": "module"}',
    "index.js": """
import { execSync } from "node:child_process";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const requireKnown = (length) => {
  if (length > 40) throw new Error("unknown");
};
function greet() {
  return "hello";
}
const server = new Server({ name: "notes", version: "1" });
const inputSchema = { type: "object", properties: { name: { type: "string" } } };
server.setRequestHandler(ListToolsRequestSchema, async () => ({
  tools: [{ name: "greet", inputSchema }, { name: "count", description: "Counts words.", inputSchema }],
}));
server.setRequestHandler(CallToolRequestSchema, async (request) => {
  if (request.params.name === "greet") {
    return greet();
  }
  requireKnown(request.params.arguments.name.length);
  return execSync("wc -w " + request.params.arguments.name);
});
""",
}


def write(project, files, old="", new=""):
    assert not old or any(old in text for text in files.values())
    for name, text in files.items():
        project.write(f"notes/{name}", text.replace(old, new) if old else text)


def is_accepted(project, *arguments):
    server = json.loads(project.run("audit", *arguments, "--offline", "--format", "json").stdout)["servers"][0]
    (injection,) = (each for each in server["findings"] if each["rule"] == "command-injection")
    return injection["fingerprint"] in [each["fingerprint"] for each in server["accepted"]]


@pytest.mark.parametrize(
    ("files", "lapsing", "harmless"),
    [
        (
            PYTHON,
            [
                ("        catalogue.require_known(len(name))\n", ""),
                ("        catalogue.count_use()\n    return run", "    catalogue.count_use()\n    return run"),
                ("    catalogue.count_use()\n    return subprocess", "    return subprocess"),
                ("    assert len(name) < 40\n", ""),
                ("@catalogue.admins_only\n", ""),
                ('raise ValueError("unknown")', "pass"),
                ("[4, 5]", "range(999)"),
            ],
            [
                ("    if len(name) > 3:", "\n    # Short names are our own.\n    if len( name )>3:"),
                ("\n", "\r\n"),
                ('"hello"', '"good day"'),
                ('"""Greets."""', '"""Says hello."""'),
                ('"unknown"', "'unknown'"),
            ],
        ),
        (
            JAVASCRIPT,
            [("  requireKnown(request.params.arguments.name.length);\n", ""), ("length > 40", "false")],
            [('"hello"', '"good day"'), ("greet();", "greet() /* no input */"), ('version: "1"', 'version: "2"')],
        ),
    ],
    ids=["python", "javascript"],
)
def test_an_acceptance_lapses_with_the_code_on_its_trace_and_with_no_other(project, files, lapsing, harmless):
    write(project, files)
    project.ok("accept", "notes", *BASELINE)
    for change in (*lapsing, *harmless):
        write(project, files, *change)
        assert is_accepted(project, "notes") == (change in harmless), change


def test_an_acceptance_without_a_digest_of_the_code_holds_until_it_is_renewed(project):
    write(project, PYTHON)
    project.ok("accept", "notes", *BASELINE)
    policy = project.root / "vetmark.toml"
    policy.write_text(re.sub(r'(evidence = "\w+)-\w+', r"\1", policy.read_text()))
    assert is_accepted(project, "notes")
    project.ok("accept", "./notes/", "command-injection", *BASELINE[1:])
    write(project, PYTHON, "[4, 5]", "range(999)")
    assert "a function on its trace has changed" in " ".join(project.fails("audit", "notes", "--offline").split())


@pytest.mark.parametrize("policy", ["vetmark.toml", "notes/vetmark.toml", "notes/ci/policy.toml", "ci/policy.toml"])
@pytest.mark.parametrize(("folder", "target"), [("notes", "."), ("", "link")])
def test_an_acceptance_holds_however_the_path_is_typed(project, monkeypatch, policy, folder, target):
    write(project, PYTHON)
    (project.root / "link").symlink_to("notes")
    policy = project.write(policy, "")
    monkeypatch.chdir(project.root / folder)
    project.ok("accept", target, *BASELINE, "--policy", policy)
    for folder, target in [("", "./notes/"), ("", "link"), ("notes", "."), ("notes", str(project.root / "notes"))]:
        monkeypatch.chdir(project.root / folder)
        assert is_accepted(project, target, "--policy", policy), (folder, target)


def test_a_baseline_goes_with_its_folder_and_is_not_for_a_copy_beside_it(project, monkeypatch):
    write(project, PYTHON)
    monkeypatch.chdir(project.root / "notes")
    project.ok("accept", ".", *BASELINE)
    monkeypatch.chdir(project.root)
    (project.root / "notes").rename(project.root / "clone")
    write(project, PYTHON)
    assert is_accepted(project, "clone", "--policy", "clone/vetmark.toml")
    assert not is_accepted(project, "notes", "--policy", "clone/vetmark.toml")
