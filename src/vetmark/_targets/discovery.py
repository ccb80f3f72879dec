"""Where each MCP client keeps its configs."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from vetmark._clients.registry import clients
from vetmark._targets.machine import Machine
from vetmark._targets.plugins import installed_plugins, server_configs
from vetmark._untrusted.documents import with_line_feeds
from vetmark._untrusted.files import read_text
from vetmark._untrusted.syntax.markdown import has_front_matter
from vetmark.errors import InputError

_PROJECT_FILES = (*((each.name, each.project) for each in clients()), *((each.name, each.shared) for each in clients()))
_USERS_FILE = re.compile(r"(~|\$\w+|\$\{[^}]+\})/(.+)")
_SERVERS_KEY = re.compile(r"""(?m)^["']?mcp(?:Servers|[_-]servers)\b""")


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
    found += [config for folder in project_folders(machine) for config in project_configs(folder)]
    unique: dict[str, ConfigFile] = {}
    for config in found:
        unique.setdefault(os.path.realpath(config.path), config)
    return list(unique.values())


def project_configs(folder: Path) -> list[ConfigFile]:
    return [ConfigFile(client, path, folder) for client, names in _PROJECT_FILES for path in _matching(folder, *names)]


def identify(path: Path, machine: Machine) -> ConfigFile:
    """The client and workspace of a config that the user named, as far as its path tells."""
    absolute = Path(os.path.abspath(machine.project / path))
    for client, folder, *names in _places(machine):
        below = absolute.as_posix().removeprefix(f"{folder.as_posix()}/")
        if below != absolute.as_posix() and any(fnmatchcase(below, name) for name in names):
            return ConfigFile(client, path, machine.project)
    for client, patterns in _PROJECT_FILES:
        for pattern in patterns:
            if absolute.match(pattern):
                return ConfigFile(client, path, absolute.parents[pattern.count("/")])
    client = next((each.name for each in clients() if each.file_name and each.file_name == absolute.name), "")
    return ConfigFile(client, path, absolute.parent)


def project_folders(machine: Machine) -> list[Path]:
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
    for client in clients():
        for place in (*client.user, *(client.windows if machine.platform == "windows" else ())):
            _, start, pattern, _ = _USERS_FILE.split(place)
            yield from ((client.name, folder, pattern) for folder in machine.folders(start, client.name))
    yield from _plugin_places(machine)
    for client in clients():
        if machine.environment.get(client.variable):
            path = machine.folder(client.variable, machine.home)
            yield client.name, path.parent, glob.escape(path.name)


def _plugin_places(machine: Machine) -> Iterator[_Place]:
    for client, root in installed_plugins(machine):
        yield from ((client, path.parent, glob.escape(path.name)) for path in server_configs(root))
        yield client, root, "agents/*.md"


def lists_servers(path: Path) -> bool:
    """Most agents' files have nothing to do with servers."""
    if path.suffix != ".md":
        return True
    try:
        text = with_line_feeds(read_text(path))
    except InputError:
        # It is audited as an agent too, which reports the cause.
        return False
    return has_front_matter(text) and bool(_SERVERS_KEY.search(text.lstrip()[3:].partition("\n---")[0]))


def _matching(folder: Path, *patterns: str) -> list[Path]:
    names = (name for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=folder)))
    return [folder / name for name in names if lists_servers(folder / name)]
