"""Where configs and programs are looked for. A parameter everywhere, so that any layout can be read on any system."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Platform = Literal["linux", "macos", "windows"]

_CLIENT_HOMES = {
    "Claude Code": ("CLAUDE_CONFIG_DIR", ".claude"),
    "Codex": ("CODEX_HOME", ".codex"),
    "Copilot CLI": ("COPILOT_HOME", ".copilot"),
}
# On Linux, macOS and Windows.
_SYSTEM_FOLDERS = {
    "Amp": ("etc/ampcode", "Library/Application Support/ampcode", "ampcode"),
    "Claude Code": ("etc/claude-code", "Library/Application Support/ClaudeCode", "ClaudeCode"),
    "Codex": ("etc/codex", "etc/codex", "OpenAI/Codex"),
    "Cursor": ("etc/cursor", "Library/Application Support/Cursor", "Cursor"),
    "Factory": ("etc/factory", "Library/Application Support/Factory", "Factory"),
    "Gemini CLI": ("etc/gemini-cli", "Library/Application Support/GeminiCli", "gemini-cli"),
    "Qwen Code": ("etc/qwen-code", "Library/Application Support/QwenCode", "qwen-code"),
    "Windsurf": ("etc/windsurf", "Library/Application Support/Windsurf", "Windsurf"),
}
_VS_CODE_BUILDS = ("Code", "Code - Insiders", "VSCodium")


@dataclass(frozen=True, kw_only=True)
class Machine:
    platform: Platform
    home: Path
    project: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    """Consulted only for where files are. It never fills a variable of a config."""
    root: Path = Path("/")
    """Where system-wide folders such as /etc start."""
    elsewhere: bool = False
    """It is not the one that we run on, so no path or program that its configs name is looked for."""

    @classmethod
    def current(cls) -> "Machine":
        platforms: dict[str, Platform] = {"darwin": "macos", "win32": "windows"}
        return cls(
            platform=platforms.get(sys.platform, "linux"),
            home=Path(os.path.expanduser("~")),
            project=Path.cwd(),
            environment=os.environ,
        )

    def folder(self, variable: str, default: Path) -> Path:
        """The place that a variable names, else the default."""
        value = self.environment.get(variable)
        if not value:
            return default
        return self.home / value[2:] if value.startswith(("~/", "~\\")) else self.project / value

    def folders(self, start: str, client: str) -> list[Path]:
        """Those that the start of a path in a client's file stands for."""
        if start.startswith("${"):
            variable, default = start[2:-1].split(":-")
            return [self.folder(variable, self.home / default[2:])]
        named: dict[str, Callable[[], list[Path]]] = {
            "~": lambda: [self.home],
            "$CONFIG": lambda: [self.xdg_config, self.home / ".config"],
            "$APP_DATA": lambda: [self.application_data],
            "$VS_CODE": self.editor_folders,
            "$EDITORS": lambda: self.editor_folders("Cursor", "Windsurf"),
            "$CLIENT_HOME": lambda: [self.client_home(client)],
            "$SYSTEM": lambda: [self.system_folder(client)],
        }
        return named[start]()

    def client_home(self, client: str) -> Path:
        if client == "Gemini CLI":
            return self.folder("GEMINI_CLI_HOME", self.home) / ".gemini"
        variable, name = _CLIENT_HOMES[client]
        return self.folder(variable, self.home / name)

    def system_folder(self, client: str) -> Path:
        """Where an administrator sets the client up for every user."""
        linux, macos, windows = _SYSTEM_FOLDERS[client]
        if self.platform != "windows":
            return self.root / (macos if self.platform == "macos" else linux)
        if client in ("Claude Code", "Factory"):
            return self.folder("PROGRAMFILES", self.root / "Program Files") / windows
        return self.folder("PROGRAMDATA", self.root / "ProgramData") / windows

    def editor_folders(self, *forks: str) -> list[Path]:
        """The `User` folder of each build of VS Code, and of these forks of it."""
        builds = (self.application_data / name / "User" for name in (*_VS_CODE_BUILDS, *forks))
        return [*builds, self.home / ".vscode-server/data/User"]

    @property
    def xdg_config(self) -> Path:
        return self.folder("XDG_CONFIG_HOME", self.home / ".config")

    @property
    def application_data(self) -> Path:
        if self.platform == "windows":
            return self.folder("APPDATA", self.home / "AppData/Roaming")
        return self.home / "Library/Application Support" if self.platform == "macos" else self.xdg_config
