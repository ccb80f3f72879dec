"""Finds the server entries of any client's config, and reads them into one form."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vetmark._targets.approvals import approvals_of
from vetmark._targets.discovery import ConfigFile
from vetmark._targets.entry import Entry, Transport, Word
from vetmark._targets.shell_words import split_words
from vetmark._targets.values import as_list, is_off, is_on, lookup, text_values, word_at
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document

MAX_SERVERS = 1000

# Where servers are listed, and the one client that does so there.
_SECTIONS = {
    "/mcpServers": "",
    "/servers": "VS Code",
    "/mcp/servers": "VS Code",
    "/mcp.servers": "VS Code",
    "/settings/mcp/servers": "VS Code",
    "/customizations/vscode/mcp/servers": "VS Code",
    "/context_servers": "Zed",
    "/mcp_servers": "Codex",
    "/extensions": "Goose",
    "/mcp": "OpenCode",
    "/experimental/modelContextProtocolServers": "Continue",
}
_MAY_BE_LISTS = ("/mcpServers", "/mcp_servers", "/experimental/modelContextProtocolServers")
_COMMAND_KEYS = ("command", "cmd")
_URL_KEYS = ("httpUrl", "url", "serverUrl", "uri")
_ENV_KEYS = ("env", "envs", "environment")
_HEADER_KEYS = ("headers", "http_headers", "requestOptions/headers")
_HELPER_KEYS = ("headersHelper", "http_headers_helper")
_GOOSE_SERVERS = ("stdio", "sse", "streamable_http")


def read_entries(document: Document, config: ConfigFile) -> list[Entry]:
    found = list(_find(document, config.workspace))
    if len(found) > MAX_SERVERS:
        raise document.error(found[MAX_SERVERS].pointer, f"more servers than the limit of {MAX_SERVERS}")
    return [_entry(document, each, config.client or each.client or "MCP client") for each in found]


def has_section(document: Document) -> bool:
    """Whether it is a client's config, even one with no servers."""
    return any(lookup(document, section) in ({}, []) for section in _SECTIONS)


@dataclass(frozen=True)
class _Found:
    name: str
    pointer: str
    client: str
    workspace: Path
    scope: str = ""
    """The pointer of the object whose lists can switch it off."""


def _find(document: Document, workspace: Path) -> Iterator[_Found]:
    for section, client in _SECTIONS.items():
        for name, at in _members(document, section):
            if _is_server(section, name, lookup(document, at)):
                yield _Found(name, at, client, workspace)
    projects = lookup(document, "/projects")
    for path in projects if isinstance(projects, dict) else ():
        scope = pointer.child("/projects", path)
        for name, at in _members(document, f"{scope}/mcpServers"):
            yield _Found(name, at, "Claude Code", Path(path), scope)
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
                name = word_at(document, f"{at}/name") or word_at(document, f"{at}/uses")
                yield name.text if name else f"server {index + 1}", at


def _is_server(section: str, name: str, value: Any) -> bool:
    """Keys such as `mcp` and `extensions` hold other things too."""
    if section == "/extensions":
        return isinstance(value, dict) and value.get("type") in _GOOSE_SERVERS
    if section == "/mcp":
        return _can_start(value) or (isinstance(value, dict) and isinstance(value.get("enabled"), bool))
    return True


def _unwrapped(document: Document, workspace: Path) -> Iterator[_Found]:
    """A project file may leave out the wrapper key, and one of Continue's may be a single entry."""
    root, path = document.value, Path(document.name)
    if not isinstance(root, dict):
        return
    if path.parent.name == "mcpServers" and _can_start(root) and "mcpServers" not in root:
        yield _Found(path.stem, "", "Continue", workspace)
        return
    if any(isinstance(root.get(key), dict) and not _can_start(root[key]) for key in ("mcpServers", "servers")):
        return
    members = {name: value for name, value in root.items() if not name.startswith(("$", "//")) and name != "inputs"}
    members = {name: value for name, value in members.items() if not _is_section(name, value)}
    # In other files, `author` and `repository` have a `url` too.
    if "mcp" in path.name.lower():
        is_map = any(map(_can_start, members.values()))
    else:
        is_map = all(isinstance(value, dict) for value in members.values()) and (
            2 * sum(map(_can_start, members.values())) > len(members)
        )
    for name, value in members.items() if is_map else ():
        if isinstance(value, dict):
            yield _Found(name, pointer.child("", name), "", workspace)


def _is_section(name: str, value: Any) -> bool:
    return f"/{name}" in _SECTIONS and not _can_start(value)


def _can_start(value: Any) -> bool:
    return isinstance(value, dict) and any(
        isinstance(value.get(key), str | list) for key in (*_COMMAND_KEYS, *_URL_KEYS)
    )


def _entry(document: Document, found: _Found, client: str) -> Entry:
    at, value = found.pointer, lookup(document, found.pointer)
    common: dict[str, Any] = {"name": found.name, "client": client, "document": document, "pointer": at}
    if not isinstance(value, dict):
        return Entry(**common, workspace=found.workspace, problem="the entry is not an object")

    body = f"{at}/transport" if _can_start(value.get("transport")) else at
    # Zed used to nest the whole launch under `command`.
    nested = isinstance(lookup(document, f"{body}/command"), dict)
    launch = f"{body}/command" if nested else body
    command = _command(document, launch, ("path",) if nested else _COMMAND_KEYS)
    url = next(filter(None, (word_at(document, f"{body}/{key}") for key in _URL_KEYS)), None)
    kind = str(lookup(document, f"{body}/type") or value.get("transportType") or value.get("transport") or "").lower()
    if command and url and kind and kind not in ("stdio", "local"):
        command = ()
    env = _mapping(document, launch, _ENV_KEYS, "=")
    headers = _mapping(document, body, _HEADER_KEYS, ":")
    read = {word.pointer for word in (*command, *env.values(), *headers.values(), *filter(None, [url]))}
    return Entry(
        **common,
        workspace=found.workspace,
        command=command,
        env=env,
        inherited=tuple(_inherited(value)),
        cwd=word_at(document, f"{body}/cwd"),
        url=None if command else url,
        transport=_transport(kind, url),
        headers=headers,
        helpers=tuple(filter(None, (word_at(document, f"{at}/{key}") for key in _HELPER_KEYS))),
        approvals=tuple(approvals_of(document, at, found.name, found.scope)),
        others=tuple((key, word) for key, word in text_values(value, at) if word.pointer not in read),
        disabled=_is_disabled(document, found, value),
        problem="" if command or url else _why_nothing_starts(value, client),
    )


def _command(document: Document, at: str, keys: tuple[str, ...]) -> tuple[Word, ...]:
    command = next(filter(None, (_words(document, f"{at}/{key}") for key in keys)), [])
    if not command or not command[0].text.strip():
        return ()
    arguments = _words(document, f"{at}/args")
    if isinstance(lookup(document, f"{at}/args"), str):
        arguments = split_words(arguments[0])
    return (*command, *arguments)


def _words(document: Document, at: str) -> list[Word]:
    value = lookup(document, at)
    places = [pointer.child(at, index) for index in range(len(value))] if isinstance(value, list) else [at]
    return list(filter(None, (word_at(document, place) for place in places)))


def _mapping(document: Document, at: str, keys: tuple[str, ...], separator: str) -> dict[str, Word]:
    mapping: dict[str, Word] = {}
    for place in (f"{at}/{key}" for key in keys):
        value = lookup(document, place)
        if isinstance(value, dict):
            mapping |= {name: word for name in value if (word := word_at(document, pointer.child(place, name)))}
        else:
            pairs = ((word, *word.text.partition(separator)) for word in _words(document, place))
            mapping |= {name.strip(): word.saying(text.strip()) for word, name, found, text in pairs if found}
    return mapping


def _inherited(entry: dict[str, Any]) -> Iterator[str]:
    named = [*as_list(entry.get("env_vars")), *as_list(entry.get("env_keys")), entry.get("bearer_token_env_var")]
    if isinstance(entry.get("env_http_headers"), dict):
        named += entry["env_http_headers"].values()
    for each in named:
        if isinstance(name := each.get("name") if isinstance(each, dict) else each, str):
            yield name


def _transport(kind: str, url: Word | None) -> Transport:
    if kind == "sse":
        return "sse"
    return "http" if kind.startswith("streamable") or (url and url.pointer.endswith("/httpUrl")) else "auto"


def _is_disabled(document: Document, found: _Found, entry: dict[str, Any]) -> bool:
    lists = (f"{found.scope}/disabledMcpServers", f"{found.scope}/disabledMcpjsonServers", "/mcp/excluded")
    allowed = lookup(document, "/mcp/allowed")
    return (
        is_on(entry.get("disabled"))
        or is_off(entry.get("enabled"))
        or any(found.name in as_list(lookup(document, at)) for at in lists)
        or (isinstance(allowed, list) and bool(allowed) and found.name not in allowed)
    )


def _why_nothing_starts(entry: dict[str, Any], client: str) -> str:
    if any(entry.get(key) for key in (*_COMMAND_KEYS, *_URL_KEYS)):
        return "its command or URL is not text"
    if "uses" in entry:
        return "it names a block that the client fetches, not a command"
    if client == "Zed":
        return "an editor extension starts it, so the config does not say what runs"
    if set(entry) == {"enabled"}:
        return "the entry only switches a server that another file defines"
    return "the entry has neither a command nor a URL"
