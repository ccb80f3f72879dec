"""Where in a config its servers are listed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vetmark._clients.registry import clients
from vetmark._targets.plugins import BARE_MANIFEST, declared_paths, is_server_file, plugin_around
from vetmark._targets.values import lookup, word_at
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document
from vetmark._untrusted.json_values import as_list, as_object

COMMAND_KEYS = ("command", "cmd")
URL_KEYS = ("httpUrl", "url", "serverUrl", "uri")
SERVER_COMMAND = "/mcp/serverCommand"
BUNDLE = "/server/mcp_config"

# Where servers are listed, and the one client that does so there.
_SECTIONS = {"/mcpServers": "", **{section: each.name for each in clients() for section in each.sections}}
_MAY_BE_LISTS = ("/mcpServers", "/mcp_servers", "/experimental/modelContextProtocolServers")
_NO_SERVERS = ("inputs", "statusLine", "subagentStatusLine", "fileSuggestion", "then")
_MAX_PATH = 4096
_GOOSE_SERVERS = ("stdio", "sse", "streamable_http")
_MCP_FILE = re.compile(r"(?i)mcp(?:[_-]?(?:config|servers|settings))?\.jsonc?$")


@dataclass(frozen=True)
class Found:
    name: str
    pointer: str
    client: str
    workspace: Path
    scope: str = ""
    """The pointer of the object whose lists can switch it off."""


def find_entries(document: Document, workspace: Path) -> Iterator[Found]:
    for section, client in _SECTIONS.items():
        is_doubtful = _is_doubtful(document, section)
        for name, at in _members(document, section):
            value = lookup(document, at)
            if can_start(value) if is_doubtful else _is_server(section, value):
                yield Found(name, at, client, workspace)
    projects = lookup(document, "/projects")
    for path in projects if isinstance(projects, dict) else ():
        scope = pointer.child("/projects", path)
        if len(scope) > _MAX_PATH:
            raise document.error(scope, f"a project's path is longer than the limit of {_MAX_PATH} characters")
        for name, at in _members(document, f"{scope}/mcpServers"):
            yield Found(name, at, "Claude Code", Path(path), scope)
    for index in range(len(as_list(lookup(document, "/plugins")))):
        # A marketplace can give a plugin's servers in place of its manifest.
        yield from (Found(name, at, "", workspace) for name, at in _members(document, f"/plugins/{index}/mcpServers"))
    if can_start(lookup(document, BUNDLE)) and (bundle := word_at(document, "/name")):
        yield Found(bundle.text, BUNDLE, "MCP bundle", workspace)
    if word_at(document, SERVER_COMMAND):
        yield Found("mcp", "/mcp", "Gemini CLI", workspace)
    yield from _unwrapped(document, workspace)


def _members(document: Document, section: str) -> Iterator[tuple[str, str]]:
    members = lookup(document, section)
    if isinstance(members, dict):
        for name, value in members.items():
            if isinstance(value, dict) or not name.startswith(("//", "_", "$", "#")):
                yield name, pointer.child(section, name)
    elif isinstance(members, list) and section in _MAY_BE_LISTS:
        for index, value in enumerate(members):
            # A plugin's manifest may list the paths of further configs here.
            if not isinstance(value, str):
                at = pointer.child(section, index)
                # An agent's front matter lists `- NAME: {...}`.
                if len(named := as_object(value)) == 1 and can_start(*named.values()):
                    yield from _members(document, at)
                    continue
                name = word_at(document, f"{at}/name") or word_at(document, f"{at}/uses")
                yield name.text if name else f"server {index + 1}", at


def _is_server(section: str, value: Any) -> bool:
    """Keys such as `mcp` and `extensions` hold other things too."""
    if section == "/extensions":
        entry = as_object(value)
        # An entry with a misspelt type must not vanish.
        has_launch = can_start(entry) and ("type" not in entry or "cmd" in entry or "uri" in entry)
        return has_launch or entry.get("type") in _GOOSE_SERVERS
    if section == "/mcp":
        return can_start(value) or (isinstance(value, dict) and isinstance(value.get("enabled"), bool))
    return True


def _is_doubtful(document: Document, section: str) -> bool:
    """Whether a key is itself a server, say one named `mcp`, or is some other program's `servers`."""
    members = lookup(document, section)
    if section == "/servers" and isinstance(members, dict) and not _MCP_FILE.search(document.name):
        return can_start(members) or not any(map(can_start, members.values()))
    return can_start(members)


def _unwrapped(document: Document, workspace: Path) -> Iterator[Found]:
    """A project file may leave out the wrapper key, and one of Continue's may be a single entry."""
    root, path = document.value, Path(document.name)
    if not isinstance(root, dict) or "mcpServers" in root or document.syntax == "markdown":
        return
    if any(f"/{key}" in _SECTIONS and not can_start(root[key]) for key in root):
        return
    if path.parent.name == "mcpServers" and can_start(root):
        yield Found(path.stem, "", "Continue", workspace)
        return
    members = {
        name: value for name, value in root.items() if not name.startswith(("$", "//")) and name not in _NO_SERVERS
    }
    starting = sum(map(can_start, members.values()))
    # In other files, `author` and `repository` have a `url` too.
    mostly_servers = all(isinstance(value, dict) for value in members.values()) and 2 * starting >= len(members)
    if starting and (mostly_servers or _MCP_FILE.search(path.name)) and not isinstance(root.get("tools"), list):
        for name, value in members.items():
            if isinstance(value, dict):
                yield Found(name, pointer.child("", name), "", workspace)


def can_start(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(key), str | list) for key in (*COMMAND_KEYS, *URL_KEYS))


def has_section(document: Document) -> bool:
    """Whether it is a client's config, even one with no servers."""
    return any(lookup(document, section) in ({}, []) for section in _SECTIONS)


def _is_found_anyway(document: Document, name: str) -> bool:
    """An agent names servers that a config defines, and a plugin's manifest its own further configs."""
    if document.syntax == "markdown":
        return ":" not in name
    manifest = Path(document.name)
    root = plugin_around(manifest) or (manifest.parent if manifest.name == BARE_MANIFEST else None)
    (path,) = declared_paths({"": name}, "") or [""]
    return path == ".mcp.json" or bool(root and is_server_file(path) and os.path.isfile(root / path))


def check_sections(document: Document) -> None:
    """Servers that are out of reach must not pass for no servers."""
    for section in ("/mcpServers", "/mcp_servers", "/context_servers"):
        value = lookup(document, section)
        named = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
        if elsewhere := [each for each in named if not _is_found_anyway(document, each)]:
            cause = f"is not a table of servers; if {elsewhere[0][:80]} is a file of them, name it as a target"
            raise document.error(section, f"{section[1:]} {cause}")
        if can_start(value):
            raise document.error(section, f'the entry under {section[1:]} has no name; write "NAME": {{...}} around it')
        if isinstance(value, int | float):
            raise document.error(section, f"{section[1:]} is not a table of servers")
