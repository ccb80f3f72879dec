"""Where each MCP client keeps its configs."""

import glob
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from vetmark._targets.machine import Machine
from vetmark._untrusted.client_files import BY_FILE_NAME, PROJECT_FILES

_GEMINI_EXTENSIONS = "extensions/*/gemini-extension.json"
_CLAUDE_DESKTOP = ("claude_desktop_config.json", "Claude Extensions/*/manifest.json")
_VS_CODE_BUILDS = ("Code", "Code - Insiders", "VSCodium")
_EDITORS_WITH_EXTENSIONS = (*_VS_CODE_BUILDS, "Cursor", "Windsurf")
# marketplace/plugin/version is three deep. A bound keeps the search out of each plugin's node_modules.
_PLUGIN_FOLDERS = tuple("plugins/cache/" + "*/" * depth for depth in range(1, 5))


class ConfigFile(NamedTuple):
    client: str
    path: Path
    workspace: Path
    """What relative paths and `${workspaceFolder}` start from."""


def discover(machine: Machine) -> list[ConfigFile]:
    """Every config that exists, once each: the user's and the system's, then the project's."""
    found = [
        ConfigFile(client, path, machine.project)
        for client, folder, *patterns in _places(machine)
        for path in _matching(folder, *patterns)
    ]
    found += [
        ConfigFile(client, path, folder)
        for folder in _project_folders(machine)
        for client, patterns in PROJECT_FILES.items()
        for path in _matching(folder, *patterns)
    ]
    unique: dict[str, ConfigFile] = {}
    for config in found:
        unique.setdefault(os.path.realpath(config.path), config)
    return list(unique.values())


def identify(path: Path, machine: Machine) -> ConfigFile:
    """The client and workspace of a config that the user named, as far as its path tells."""
    absolute = Path(os.path.abspath(machine.project / path))
    for client, folder, *names in _places(machine):
        if any(fnmatchcase(absolute.as_posix(), f"{glob.escape(folder.as_posix())}/{name}") for name in names):
            return ConfigFile(client, path, machine.project)
    for client, patterns in PROJECT_FILES.items():
        for pattern in patterns:
            if absolute.match(pattern):
                return ConfigFile(client, path, absolute.parents[pattern.count("/")])
    return ConfigFile(BY_FILE_NAME.get(absolute.name, ""), path, absolute.parent)


def _project_folders(machine: Machine) -> list[Path]:
    """The working folder, and those above it within its git repository."""
    upward = [machine.project, *machine.project.parents]
    for depth, folder in enumerate(upward):
        if folder == machine.home:
            break
        if os.path.exists(folder / ".git"):
            return upward[: depth + 1]
    return upward[:1]


_Place = tuple[str, Path, *tuple[str, ...]]


def _places(machine: Machine) -> Iterator[_Place]:
    """A client, a folder, and patterns of files within it."""
    yield from chain(_user_places(machine), _editor_places(machine), _system_places(machine))
    for client, variable in (("OpenCode", "OPENCODE_CONFIG"), ("Gemini CLI", "GEMINI_CLI_SYSTEM_SETTINGS_PATH")):
        if machine.environment.get(variable):
            path = machine.folder(variable, machine.home)
            yield client, path.parent, glob.escape(path.name)


def _user_places(machine: Machine) -> Iterator[_Place]:
    home, application_data, windows = machine.home, machine.application_data, machine.platform == "windows"
    for name in _CLAUDE_DESKTOP:
        yield "Claude Desktop", application_data, f"Claude/{name}"
        if windows:
            local = machine.folder("LOCALAPPDATA", home / "AppData/Local")
            yield "Claude Desktop", local, f"Packages/*Claude*_*/LocalCache/Roaming/Claude/{name}"
    yield "Claude Code", machine.folder("CLAUDE_CONFIG_DIR", home), ".claude.json"
    for plugin in _PLUGIN_FOLDERS:
        for name in (".mcp.json", "plugin.json", ".claude-plugin/plugin.json"):
            yield "Claude Code", machine.folder("CLAUDE_CONFIG_DIR", home / ".claude"), plugin + name
    yield "Cursor", home, ".cursor/mcp.json"
    yield "Windsurf", home, ".codeium/windsurf/mcp_config.json", ".codeium/windsurf-next/mcp_config.json"
    yield "Cline", machine.folder("CLINE_DATA_DIR", home / ".cline/data"), "settings/cline_mcp_settings.json"
    yield "Gemini CLI", machine.folder("GEMINI_CLI_HOME", home) / ".gemini", "settings.json", _GEMINI_EXTENSIONS
    yield "Codex", machine.folder("CODEX_HOME", home / ".codex"), "config.toml", "*.config.toml"
    yield "Continue", home, ".continue/config.yaml", ".continue/config.json"
    for pattern in PROJECT_FILES["Continue"]:
        yield "Continue", home, pattern
    yield "Kiro", home, ".kiro/settings/mcp.json"
    yield "Amazon Q", home / ".aws/amazonq", "mcp.json", "default.json", "agents/*.json", "cli-agents/*.json"
    yield "Copilot CLI", machine.folder("COPILOT_HOME", home / ".copilot"), "mcp-config.json"
    for config in (machine.xdg_config, home / ".config"):
        yield "Devin", config, "devin/mcp_config.json"
        yield "Zed", config, "zed/settings.json"
        yield "Goose", config, "goose/config.yaml"
        yield "OpenCode", config, "opencode/opencode.json", "opencode/opencode.jsonc"
    if windows:
        yield "Devin", application_data, "devin/mcp_config.json"
        yield "Zed", application_data, "Zed/settings.json"
        yield "Goose", application_data, "Block/goose/config/config.yaml"


def _editor_places(machine: Machine) -> Iterator[_Place]:
    remote = machine.home / ".vscode-server/data/User"
    for user in (*(machine.application_data / build / "User" for build in _VS_CODE_BUILDS), remote):
        yield "VS Code", user, "mcp.json", "settings.json", "profiles/*/mcp.json", "profiles/*/settings.json"
    for user in (*(machine.application_data / editor / "User" for editor in _EDITORS_WITH_EXTENSIONS), remote):
        storage = user / "globalStorage"
        yield "Cline", storage, "saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
        yield "Roo Code", storage, "rooveterinaryinc.roo-cline/settings/mcp_settings.json"


def _system_places(machine: Machine) -> Iterator[_Place]:
    if machine.platform == "windows":
        programs = machine.folder("PROGRAMFILES", machine.root / "Program Files")
        yield "Claude Code", programs, "ClaudeCode/managed-mcp.json"
        yield "Gemini CLI", machine.folder("PROGRAMDATA", machine.root / "ProgramData"), "gemini-cli/settings.json"
        return
    yield "Codex", machine.root, "etc/codex/*.toml"
    if machine.platform == "macos":
        yield "Claude Code", machine.root, "Library/Application Support/ClaudeCode/managed-mcp.json"
        yield "Gemini CLI", machine.root, "Library/Application Support/GeminiCli/settings.json"
    else:
        yield "Claude Code", machine.root, "etc/claude-code/managed-mcp.json"
        yield "Gemini CLI", machine.root, "etc/gemini-cli/settings.json"


def _matching(folder: Path, *patterns: str) -> list[Path]:
    return [folder / name for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=folder))]
