import json
from dataclasses import replace

import pytest
from click.testing import CliRunner
from support.configs import command, scratch_machine, write

from vetmark._cli import main
from vetmark._targets.machine import Machine
from vetmark._targets.resolve import resolve_targets
from vetmark.errors import InputError

APP = {"linux": "home/.config", "macos": "home/Library/Application Support", "windows": "home/AppData/Roaming"}
EVERYWHERE = [
    ("Claude Desktop", "APP/Claude/claude_desktop_config.json"),
    ("Claude Code", "home/.claude.json"),
    ("Claude Code", "home/.claude/plugins/cache/market/notes/1.0/.mcp.json"),
    ("Claude Code", "home/.claude/plugins/cache/market/wiki/1.0/.claude-plugin/plugin.json"),
    ("Claude Code", "project/.mcp.json"),
    ("Cursor", "home/.cursor/mcp.json"),
    ("Cursor", "project/.cursor/mcp.json"),
    ("VS Code", "APP/Code/User/mcp.json"),
    ("VS Code", "APP/Code/User/settings.json"),
    ("VS Code", "APP/Code/User/profiles/4f2/mcp.json"),
    ("VS Code", "project/.vscode/mcp.json"),
    ("Windsurf", "home/.codeium/windsurf/mcp_config.json"),
    ("Devin", "home/.config/devin/mcp_config.json"),
    ("Devin", "project/.devin/mcp_config.json"),
    ("Cline", "home/.cline/data/settings/cline_mcp_settings.json"),
    ("Cline", "APP/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
    ("Roo Code", "APP/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
    ("Roo Code", "project/.roo/mcp.json"),
    ("Zed", "project/.zed/settings.json"),
    ("Gemini CLI", "home/.gemini/settings.json"),
    ("Gemini CLI", "project/.gemini/settings.json"),
    ("Codex", "home/.codex/config.toml"),
    ("Codex", "home/.codex/work.config.toml"),
    ("Codex", "project/.codex/config.toml"),
    ("Continue", "home/.continue/config.yaml"),
    ("Continue", "project/.continue/mcpServers/notes.yaml"),
    ("OpenCode", "home/.config/opencode/opencode.jsonc"),
    ("OpenCode", "project/opencode.json"),
    ("Kiro", "home/.kiro/settings/mcp.json"),
    ("Kiro", "project/.kiro/settings/mcp.json"),
    ("Amazon Q", "home/.aws/amazonq/mcp.json"),
    ("Amazon Q", "home/.aws/amazonq/agents/default.json"),
    ("Amazon Q", "project/.amazonq/mcp.json"),
    ("Copilot CLI", "home/.copilot/mcp-config.json"),
    ("Copilot CLI", "project/.github/mcp.json"),
]
UNIX = [
    ("Zed", "home/.config/zed/settings.json"),
    ("Goose", "home/.config/goose/config.yaml"),
    ("Codex", "root/etc/codex/config.toml"),
]
ONLY_ON = {
    "linux": [*UNIX, ("Claude Code", "root/etc/claude-code/managed-mcp.json")],
    "macos": [*UNIX, ("Claude Code", "root/Library/Application Support/ClaudeCode/managed-mcp.json")],
    "windows": [
        (
            "Claude Desktop",
            "home/AppData/Local/Packages/Claude_abc123/LocalCache/Roaming/Claude/claude_desktop_config.json",
        ),
        ("Claude Code", "root/Program Files/ClaudeCode/managed-mcp.json"),
        ("Zed", "APP/Zed/settings.json"),
        ("Goose", "APP/Block/goose/config/config.yaml"),
    ],
}


def put_config(path, name):
    toml = f"[mcp_servers.{json.dumps(name)}]\ncommand = 'npx'\nargs = ['notes']\n"
    write(path, toml if path.suffix == ".toml" else {"mcpServers": {name: command("npx notes")}})


def names(machine):
    return sorted(each.subject.name for each in resolve_targets([], machine)[0])


@pytest.mark.parametrize("platform", APP)
def test_every_client_is_found_once_and_grouped(tmp_path, platform):
    machine = scratch_machine(tmp_path, platform)
    expected = EVERYWHERE + ONLY_ON[platform]
    for _, file in expected:
        put_config(tmp_path / file.replace("APP", APP[platform]), file)
    put_config(machine.home / ".claude/plugins/cache/market/notes/1.0/node_modules/other/.mcp.json", "a dependency's")

    found, unreadable = resolve_targets([], machine)
    assert sorted((subject.group, subject.name) for subject, _ in found) == sorted(expected)
    assert all(subject.configuration.client == subject.group for subject, _ in found)
    assert unreadable == []


@pytest.mark.parametrize(
    ("variable", "file"),
    [
        ("CLAUDE_CONFIG_DIR", "moved/.claude.json"),
        ("CODEX_HOME", "moved/config.toml"),
        ("COPILOT_HOME", "moved/mcp-config.json"),
        ("CLINE_DATA_DIR", "moved/settings/cline_mcp_settings.json"),
        ("XDG_CONFIG_HOME", "moved/zed/settings.json"),
        ("APPDATA", "moved/Claude/claude_desktop_config.json"),
        ("OPENCODE_CONFIG", "moved"),
    ],
)
def test_a_variable_relocates_a_config(tmp_path, variable, file):
    put_config(tmp_path / file, "notes")
    assert names(scratch_machine(tmp_path, "windows", **{variable: str(tmp_path / "moved")})) == ["notes"]


def test_project_files_are_found_up_to_the_repositorys_root(machine):
    put_config(machine.project.parent / ".mcp.json", "outside")
    put_config(machine.project / ".mcp.json", "inside")
    write(machine.project / ".git/HEAD")
    assert names(replace(machine, project=write(machine.project / "src/a.py").parent)) == ["inside"]


def test_a_config_is_read_once_when_the_project_is_the_home(machine):
    put_config(machine.home / ".cursor/mcp.json", "notes")
    assert names(replace(machine, project=machine.home)) == ["notes"]


def test_an_unreadable_config_is_named_and_hides_no_other(machine):
    broken = write(machine.home / ".claude.json", '{\n"mcpServers": {')
    write(machine.home / ".config/zed/settings.json", "// nothing yet\n")
    write(machine.home / ".gemini/settings.json", {"theme": "dark"})
    put_config(machine.home / ".cursor/mcp.json", "notes")
    found, unreadable = resolve_targets([], machine)
    assert [each.subject.name for each in found] == ["notes"]
    assert unreadable == [f"{broken}:2:16: the file ends before the JSON does; it may be cut short"]


def test_finding_nothing_is_no_clean_verdict(machine):
    with pytest.raises(InputError, match="found no client config"):
        resolve_targets([], machine)


def test_a_named_config_is_known_by_its_place(machine):
    put_config(config := machine.home / ".config/Code/User/profiles/4f2/mcp.json", "notes")
    ((subject, server),), _ = resolve_targets([str(config)], machine)
    assert (subject.configuration.client, server.entry.workspace) == ("VS Code", machine.project)


def test_the_command_discovers_with_no_target(machine, monkeypatch):
    write(machine.home / ".cursor/mcp.json", {"mcpServers": {"wiki": {"url": "http://wiki.test/mcp"}}})
    monkeypatch.setattr(Machine, "current", lambda: machine)
    done = CliRunner().invoke(main, ["audit", "--offline", "--format", "json"])
    (server,) = json.loads(done.stdout)["servers"]
    assert (done.exit_code, server["configuration"]["client"]) == (3, "Cursor")
    assert [(finding["rule"], finding["location"]["line"]) for finding in server["findings"]] == [("plain-http", 4)]
