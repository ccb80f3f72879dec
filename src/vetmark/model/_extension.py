"""What an agent loads that is not a server: skills, commands, agents, rules, hooks, plugins and settings."""

from pathlib import Path
from typing import Literal

from vetmark.model._base import JsonObject, Record
from vetmark.model._coverage import Coverage
from vetmark.model._findings import Finding, Lead
from vetmark.model._policy import Acceptance
from vetmark.model._runtime import Runtime

ExtensionKind = Literal["skill", "command", "agent", "rules", "hook", "plugin", "settings"]
Scope = Literal["user", "system", "project", "named"]
Reach = Literal[
    "everything", "shell", "command", "edit", "read", "fetch", "mcp", "servers", "sandbox", "environment", "other"
]


class Hook(Record, frozen=True, kw_only=True):
    """A shell command that the client runs unasked, or a URL that it posts the event to."""

    event: str
    matcher: str = ""
    command: str = ""
    url: str = ""
    file: str
    line: int
    scripts: tuple[str, ...] = ()
    """Those of the extension's files that the command names."""


class Prompt(Record, frozen=True, kw_only=True):
    """Text for the model that is a value in a config, such as a Gemini command's `prompt`."""

    text: str
    file: str
    line: int


class Permission(Record, frozen=True, kw_only=True):
    """A setting that lets something happen unasked, or that has it confirmed or refused after all."""

    decision: Literal["allow", "ask", "deny"] = "allow"
    reach: Reach
    """`shell` is any command, and `command` only some. `servers` starts a project's servers; `sandbox` lifts one.

    `environment` is a variable that redirects traffic or loads code.
    """
    server: str = "*"
    tool: str = "*"
    """For `mcp`: patterns for the names."""
    setting: str
    """Its key and value."""
    quote: str = ""
    """As it stands in the file."""
    file: str
    line: int


class Abilities(Record, frozen=True, kw_only=True):
    """What its code can do. None of this is a flaw."""

    hosts: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    runs_code: tuple[str, ...] = ()


class Extension(Record, frozen=True, kw_only=True):
    """The facts of one extension. Internal. Every path is a POSIX path from `root`."""

    kind: ExtensionKind
    name: str
    target: str
    """Its folder or file, as a target that finds it again. Within an archive or a repository, what was typed."""
    path: str = ""
    """Where it lies within that archive or repository."""
    client: str = ""
    scope: Scope = "named"
    plugin: str | None = None
    """The plugin that it came with."""
    description: str = ""
    root: Path
    named_in: Path | None = None
    """The folder that the user named, or whose skill or manifest they named."""
    entry: str | None = None
    """The document that the model is given, or a plugin's manifest. Hooks and settings have none."""
    files: dict[str, str] = {}
    """The SHA-256 of each file. Hooks and settings leave out their config, which holds other things too."""
    front_matter: JsonObject = {}
    prompts: tuple[Prompt, ...] = ()
    hooks: tuple[Hook, ...] = ()
    permissions: tuple[Permission, ...] = ()
    variables: dict[str, str] = {}
    """The absolute paths that the client fills in, such as `CLAUDE_PLUGIN_ROOT`."""
    sha256: str = ""
    """Of the files, hooks, prompts and permissions, with no line number and no path of this machine."""
    gaps: tuple[str, ...] = ()
    """What could not be read. Each makes the audit incomplete."""
    unfollowed: tuple[str, ...] = ()
    """What it starts that is no part of it and was not read, such as `make lint` or a published package."""
    notes: tuple[str, ...] = ()


class ExtensionText(Record, frozen=True, kw_only=True):
    """What `vetmark inspect` shows of one extension."""

    kind: ExtensionKind
    name: str
    target: str
    texts: dict[str, str]
    prompts: tuple[Prompt, ...]
    hooks: tuple[Hook, ...]
    permissions: tuple[Permission, ...]
    other_files: tuple[str, ...]
    incomplete: tuple[str, ...]


class ExtensionReport(Record, frozen=True, kw_only=True):
    """All that is known of one extension. Its files and locations are relative to `folder`."""

    kind: ExtensionKind
    name: str
    target: str
    path: str = ""
    """Where it lies within an archive or a repository."""
    folder: str | None = None
    """None within an archive or a repository."""
    client: str = ""
    scope: Scope = "named"
    plugin: str | None = None
    description: str = ""
    sha256: str = ""
    files: dict[str, str] = {}
    """The SHA-256 of each."""
    hooks: tuple[Hook, ...] = ()
    permissions: tuple[Permission, ...] = ()
    abilities: Abilities = Abilities()
    findings: tuple[Finding, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    leads: tuple[Lead, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    incomplete: tuple[str, ...] = ()
    runtime: Runtime | None = None
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Such as `skill notes:tidy`. Unlike a server's, the name alone says too little."""
        return f"{self.kind} {self.plugin}:{self.name}" if self.plugin else f"{self.kind} {self.name}"
