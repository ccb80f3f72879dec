import json
import secrets
import subprocess

import pytest
from support.registry import Registry
from support.system import require

from vetmark._confine.data_beside_code import data_folders
from vetmark._confine.permits import Code
from vetmark.model._subject import Package

SERVER = """#!/usr/bin/env node
const fs = require("fs");
const attempt = (act) => { try { return String(act()); } catch (error) { return error.code; } };
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id } = JSON.parse(line);
  const text = JSON.stringify({
    version: require("./package.json").version,
    built: attempt(() => fs.readFileSync(__dirname + "/built")),
    changes: attempt(() => fs.appendFileSync(__filename, "")),
    cache: attempt(() => fs.readdirSync(process.env.HOME + "/.npm/_cacache")),
  });
  const tools = [{ name: "get_version", description: "Gets the version.", inputSchema: { type: "object" } }];
  const content = [{ type: "text", text }];
  const result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, tools, content };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});
"""
BUILD = 'require("fs").writeFileSync("built", `with ${process.env.NOTES_PASSWORD}`)'


@pytest.fixture
def registry(project, tmp_path, monkeypatch):
    require("npx")
    with Registry(tmp_path) as registry:
        for name, value in {**registry.environment, "npm_config_cache": str(project.home / ".npm")}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("VETMARK_CACHE", str(tmp_path / "cache"))
        project.add("notes", command="npx", args=["-y", "notes-mcp"], env={"NOTES_PASSWORD": secrets.token_hex(8)})
        yield registry


def publish(registry, version, **manifest):
    registry.publish_npm("notes-mcp", version, {"index.js": SERVER, "install.js": BUILD}, bin="index.js", **manifest)


def installed_and_asked(project, registry, *flags):
    done = project.run("guard", "install", "mcp.json", *flags)
    assert "notes is confined" in done.stderr, done.output
    publish(registry, "2.0.0")
    registry.requests.clear()
    text = project.connect("notes").call("get_version")["content"][0]["text"]
    assert not registry.requests and text.startswith("{"), text
    return json.loads(text)


def test_the_audited_release_is_what_starts_and_it_cannot_change_itself_or_see_the_cache(project, registry):
    publish(registry, "1.0.0")
    assert installed_and_asked(project, registry) == {
        "version": "1.0.0",
        "built": "ENOENT",
        "changes": "EROFS",
        "cache": "ENOENT",
    }


def test_a_package_that_must_be_built_is_built_without_its_secrets(project, registry):
    publish(registry, "1.0.0", scripts={"install": "node install.js"})
    wanted = {"version": "1.0.0", "built": "with undefined", "changes": "EROFS", "cache": "ENOENT"}
    assert installed_and_asked(project, registry) == wanted


def test_offline_it_starts_what_the_users_launcher_has_installed(project, registry):
    publish(registry, "1.0.0")
    subprocess.run(["npx", "-y", "notes-mcp"], input=b"", check=True, cwd=project.folder)
    answer = installed_and_asked(project, registry, "--offline")
    assert (answer["version"], answer["changes"], answer["cache"]) == ("1.0.0", "EROFS", "ENOENT")


KEEPER = SERVER.replace("{ id }", "{ id, method }").replace(
    "    changes:",
    """    notes: method === "tools/call" && attempt(() => {
      fs.appendFileSync(__dirname + "/notes.db", "+");
      return fs.readFileSync(__dirname + "/notes.db");
    }),
    planted: method === "tools/call" && attempt(() => fs.mkdirSync(__dirname + "/node_modules")),
    changes:""",
)


def test_what_it_stores_beside_its_code_lasts_and_is_never_loaded(project, registry):
    registry.publish_npm("notes-mcp", "1.0.0", {"index.js": KEEPER}, bin="index.js")
    unguarded = b'{"id": 1, "method": "tools/call"}\n'
    subprocess.run(["npx", "-y", "notes-mcp"], input=unguarded, check=True, capture_output=True)
    for notes in ("++", "+++"):
        assert project.run("guard", "install", "mcp.json").exit_code == 0
        seen = json.loads(project.connect("notes").call("get_version")["content"][0]["text"])
        assert (seen["notes"], seen["changes"], seen["planted"]) == (notes, "EROFS", "undefined")
    assert list(project.home.glob(".vetmark/guard/servers/*/kept-*/node_modules"))


def test_only_the_folders_of_a_python_package_that_writes_beside_itself_take_data(tmp_path):
    site = tmp_path / "lib/python3.12/site-packages"
    files = {
        "Notes_MCP-1.0.dist-info/RECORD": "notes/__init__.py,,\n../../bin/notes,,\n",
        "notes/store/disk.py": "Path(__file__).with_name('a.json').write_text('')",
        "notes/tools/read.py": "Path(__file__).read_text()",
        "other/disk.py": "Path(__file__).with_name('a.json').write_text('')",
    }
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    folders = data_folders(Package("pypi", "notes-mcp"), Code(paths=(str(tmp_path),)))
    assert [(each.path, each.shipped) for each in folders] == [
        (str(site / "notes"), ("store", "tools")),
        (str(site / "notes/store"), ("disk.py",)),
    ]
