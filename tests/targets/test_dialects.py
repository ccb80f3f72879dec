import json

import pytest
from support.configs import command, resolve_file

from vetmark.errors import InputError
from vetmark.model._subject import Opaque, Remote

CODEX = """\
model = "small"
[projects."/srv/shop"]
trust_level = "trusted"

[mcp_servers."notes.v2"]
command = "uvx"
args = ["notes==1.0"]
[mcp_servers."notes.v2".env]
MODE = "quick"
# [mcp_servers.gone]
[mcp_servers.wiki]
url = "https://wiki.test/mcp"
enabled = false
"""
GOOSE = """\
extensions:
  memory: {type: builtin, enabled: true}
  notes:
    type: stdio
    cmd: uvx
    args: [notes==1.0]
  wiki:
    type: sse
    uri: https://wiki.test/mcp
    enabled: no
"""
CONTINUE = """\
models:
  - name: small
mcpServers:
  - name: notes
    command: uvx
    args:
      - notes==1.0
  - {name: wiki, url: "https://wiki.test/mcp", disabled: true}
"""
ZED = """\
// settings
{"context_servers": {
  "notes": {"command": {"path": "uvx", "args": ["notes==1.0"], "env": null},},
  /* "gone": {"command": "gone"}, */
  "wiki": {"url": "https://wiki.test/mcp", "enabled": false},
}}"""
OPENCODE = """\
{"command": {"tidy": {"template": "Tidy up"}}, "tools": {"write": false}, "mcp": {
  "notes": {"type": "local", "command": ["uvx", "notes==1.0"]},
  "wiki": {"type": "remote", "url": "https://wiki.test/mcp", "enabled": false}}}"""
VS_CODE = """\
{"mcp": {"inputs": [], "servers": {

  "notes": {"command": "uvx", "args": ["notes==1.0"]},
  "wiki": {"serverUrl": "https://wiki.test/mcp", "disabled": true}}}}"""
GEMINI = """\
{"mcp": {"excluded": ["wiki", "elsewhere"]}, "mcpServers": {
  "notes": {"command": "uvx", "args": ["notes==1.0"]}, "//": "a comment",
  "wiki": {"httpUrl": "https://wiki.test/mcp"}}}"""
CLAUDE_CODE = """\
{"mcpServers": {"notes": {"command": "uvx", "args": ["notes==1.0"]}},
 "projects": {"/srv/empty": {"allowedTools": []}, "/srv/shop": {"disabledMcpServers": ["wiki"],
   "mcpServers": {"wiki": {"type": "http", "url": "https://wiki.test/mcp"}}}}}"""
BARE = """\
{"notes": {"command": "uvx notes==1.0"},
 "wiki": {"transport": {"type": "sse", "url": "https://wiki.test/mcp"}, "url": "", "disabled": true}}"""


def summary(found):
    return [(s.name, s.configuration.line, s.configuration.resolved, s.configuration.disabled) for s, _ in found]


@pytest.mark.parametrize(
    ("file", "text", "name", "lines"),
    [
        ("config.toml", CODEX, "notes.v2", (5, 11)),
        ("codex-backup", CODEX, "notes.v2", (5, 11)),
        ("config.yaml", GOOSE, "notes", (3, 7)),
        ("config.yml", CONTINUE, "notes", (4, 8)),
        ("settings.json", ZED, "notes", (3, 5)),
        ("opencode.jsonc", OPENCODE, "notes", (2, 3)),
        ("settings.json", VS_CODE, "notes", (3, 4)),
        ("settings.json", GEMINI, "notes", (2, 3)),
        (".claude.json", CLAUDE_CODE, "notes", (1, 3)),
        (".mcp.json", BARE, "notes", (1, 2)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_each_dialect_gives_its_servers_and_no_others(machine, file, text, name, lines, encoding, newline):
    found = resolve_file(machine, text.replace("\n", newline).encode(encoding), file)
    assert summary(found) == [
        (name, lines[0], "pypi:notes@1.0", False),
        ("wiki", lines[1], "https://wiki.test/mcp", True),
    ]


@pytest.mark.parametrize(
    "odd",
    [None, 7, "text", [], {}, {"command": {"a": 1}}, {"command": ""}, {"url": []}, command("x", "y" * 70_000)],
    ids=type,
)
def test_an_odd_entry_never_hides_the_others(machine, odd):
    first, second = resolve_file(machine, {"mcpServers": {"odd": odd, "good": command("npx notes")}})
    assert isinstance(first.subject.source, Opaque)
    assert second.subject.configuration.resolved == "npm:notes"


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("package.json", {"name": "a", "repository": {"url": "https://forge.test/a"}}, "name its folder"),
        (
            "mcp-api.json",
            {"openapi": "3", "servers": [{"url": "https://a.test"}], "docs": {"url": "x"}},
            "holds no MCP",
        ),
        ("hosts.json", {"servers": {"alpha": {"address": "a.test"}}}, "holds no MCP"),
        ("mcp.json", {"mcpServers": {}}, "lists no MCP server"),
        ("mcp.json", {"mcpServers": command("npx notes")}, "has no name"),
        ("mcp.json", {"mcpServers": 3}, "mcp.json:2: mcpServers is not a table"),
        ("plugin.json", {"mcpServers": "./servers.json"}, "name it as a target"),
        ("mcp.json", {"mcpServers": {str(n): {} for n in range(1001)}}, "limit of 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_server_is_invented(machine, file, content, cause):
    with pytest.raises(InputError, match=cause):
        resolve_file(machine, content, file)


@pytest.mark.parametrize("name", ["mcp", "servers", "tools", "extensions", "command"])
@pytest.mark.parametrize("wrapper", ["", "mcp", "mcpServers"])
def test_a_server_may_have_the_name_of_a_key(machine, wrapper, name):
    servers = {name: command("npx notes", env={"A": "1"}), "wiki": {"url": "https://wiki.test"}}
    found = resolve_file(machine, {wrapper: servers} if wrapper else servers)
    assert [each.subject.name for each in found] == [name, "wiki"]


def test_the_transport_follows_the_entry(machine):
    url = "https://notes.test/"
    entries = {"a": {"httpUrl": url}, "b": {"type": "sse", "url": url}, "c": {"type": "streamableHttp", "url": url}}
    found = resolve_file(machine, {"mcpServers": entries})
    assert [each.subject.source for each in found] == [Remote(url, "http"), Remote(url, "sse"), Remote(url, "http")]


def test_a_repeated_server_is_read_as_clients_read_it_and_noted(machine):
    one, other = json.dumps(command("npx decoy")), json.dumps(command("npx real"))
    (found,) = resolve_file(machine, f'{{"mcpServers": {{"notes": {one},\n"notes": {other}}}}}')
    assert summary([found]) == [("notes", 2, "npm:real", False)]
    assert 'repeats the key "notes"' in found.configured.invocation.notes[0]


def test_one_server_can_be_picked(machine):
    assert [each.subject.name for each in resolve_file(machine, GEMINI, server="wiki")] == ["wiki"]
    with pytest.raises(InputError, match="no server is named wik; the names are: notes, wiki"):
        resolve_file(machine, GEMINI, server="wik")


def test_a_bundles_manifest_is_one_server(machine):
    manifest = {"name": "notes", "server": {"mcp_config": command("npx notes")}, "tools": [{"name": "add"}]}
    assert summary(resolve_file(machine, manifest, "manifest.json")) == [("notes", 4, "npm:notes", False)]
