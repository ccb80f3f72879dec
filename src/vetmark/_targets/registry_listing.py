"""Reads a registry's `server.json` into the entries that a client would write for it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from vetmark._targets.dialects import MAX_ENTRY_CHARACTERS, MAX_SERVERS
from vetmark._targets.entry import Entry, Word
from vetmark._targets.launchers import containers
from vetmark._targets.launchers.javascript import MANAGER_VALUED
from vetmark._targets.launchers.python import UV_VALUED
from vetmark._targets.values import lookup, word_at
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document
from vetmark._untrusted.json_values import as_list
from vetmark._untrusted.secret_names import is_secret_name

CLIENT = "server.json"

_RUNTIMES: dict[str, tuple[str, Callable[[str], bool]]] = {
    "npm": ("npx", lambda flag: flag in MANAGER_VALUED),
    "pypi": ("uvx", lambda flag: flag in UV_VALUED),
    "oci": ("docker", containers.takes_value),
    "docker": ("docker", containers.takes_value),
}
"""By the type of registry: its usual launcher, and whether a flag of that takes a value."""
_REGISTRY_VARIABLES = {"npm": "npm_config_registry", "pypi": "UV_DEFAULT_INDEX"}


def read_listings(document: Document, workspace: Path) -> list[Entry]:
    """An entry for each package and remote: of one server, or of each in a reply of the registry's API."""
    places = ["", *(f"/servers/{index}" for index in range(len(as_list(lookup(document, "/servers")))))]
    entries: list[Entry] = []
    for place in places:
        for at in (place, f"{place}/server"):
            if _is_listing(lookup(document, at)):
                entries += _entries(document, at, workspace)
        if len(entries) > MAX_SERVERS:
            raise document.error(place, f"more servers than the limit of {MAX_SERVERS}")
    return entries


def _is_listing(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        return False
    ways = [*as_list(value.get("packages")), *as_list(value.get("remotes"))]
    return any(isinstance(way, dict) for way in ways) or str(value.get("$schema")).endswith("server.schema.json")


class _Node:
    """An object whose keys are in camelCase or, before the schema of 2025-09-16, in snake_case."""

    def __init__(self, document: Document, at: str) -> None:
        self.document = document
        self.at = at

    def word(self, *keys: str) -> Word | None:
        words = (word_at(self.document, place) for key in keys for place in self._places(key))
        return next((word for word in words if word and word.text), None)

    def text(self, *keys: str) -> str:
        return word.text if (word := self.word(*keys)) else ""

    def items(self, key: str) -> Iterator["_Node"]:
        for place in self._places(key):
            for index in range(len(as_list(lookup(self.document, place)))):
                yield _Node(self.document, f"{place}/{index}")

    def with_variables(self, word: Word) -> Word:
        """`{name}` as its default, or else as a reference."""

        def value(variable: re.Match[str]) -> str:
            declared = _Node(self.document, pointer.child(f"{self.at}/variables", variable[1]))
            return declared.text("value", "default") or f"${{input:{variable[1]}}}"

        return word.saying(re.sub(r"(?<!\$)\{([\w.-]+)\}", value, word.text))

    def value(self) -> Word | None:
        """What an argument, variable or header is given. None for an optional one that the user may leave out."""
        if word := self.word("value", "default"):
            return self.with_variables(word)
        if "true" in (self.text("isRequired"), self.text("isSecret")):
            return Word(f"${{input:{self.text('valueHint', 'name').lstrip('-') or 'value'}}}", self.at)
        return None

    def values(self, key: str) -> dict[str, Word]:
        return {name: value for item in self.items(key) if (name := item.text("name")) and (value := item.value())}

    def arguments(self, key: str, takes_value: Callable[["_Node"], bool]) -> Iterator[Word]:
        """`takes_value` decides for a flag that is only described, which the schema does not tell from a switch."""
        for argument in self.items(key):
            is_named = argument.text("type") == "named" or (not argument.text("type") and argument.text("name"))
            name = argument.word("name") if is_named else None
            if name and not argument.word("value", "default") and not argument.asks_for_value(takes_value):
                yield name
            elif value := argument.value():
                yield from (name, value) if name else (value,)

    def asks_for_value(self, takes_value: Callable[["_Node"], bool]) -> bool:
        if self.text("format") == "boolean":
            return False
        has_choices = lookup(self.document, f"{self.at}/choices")
        if has_choices or self.word("valueHint", "placeholder") or self.text("isSecret") == "true":
            return True
        return self.text("format") in ("number", "filepath") or bool(self.word("description") and takes_value(self))

    def _places(self, key: str) -> list[str]:
        snake_case = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key)
        return [f"{self.at}/{spelling}" for spelling in dict.fromkeys([key, snake_case])]


def _entries(document: Document, at: str, workspace: Path) -> list[Entry]:
    server = _Node(document, at)
    name = server.text("name")
    blank = Entry(name=name, client=CLIENT, document=document, pointer=at, workspace=workspace)
    if len(json.dumps(lookup(document, at))) > 4 * MAX_ENTRY_CHARACTERS:
        return [replace(blank, problem=f"it is larger than the limit of {4 * MAX_ENTRY_CHARACTERS // 2**10} KiB")]
    ways = [_package(package, blank) for package in server.items("packages")]
    ways += [_remote(remote, blank) for remote in server.items("remotes")]
    if not ways:
        return [replace(blank, problem="it lists no package and no remote; name its repository as a git+URL target")]
    if len(ways) == 1:
        return [ways[0][1]]
    labels = [label for label, _ in ways]
    return [
        replace(entry, name=f"{name} ({label} {number})" if labels.count(label) > 1 else f"{name} ({label})")
        for number, (label, entry) in enumerate(ways[: MAX_SERVERS + 1], 1)
    ]


def _package(package: _Node, blank: Entry) -> tuple[str, Entry]:
    kind, version = package.text("registryType", "registryName"), package.text("version")
    entry = replace(blank, pointer=package.at, env=package.values("environmentVariables"))
    identifier = package.word("identifier", "name")
    if not identifier or identifier.text.startswith("-"):
        return kind or "package", replace(entry, problem="its package has no valid identifier")
    spec, registry = identifier.text, package.word("registryBaseUrl")
    if kind not in _RUNTIMES:
        problem = f"its {kind or 'unnamed'} package {spec} is not fetched; download it, and name the copy as a target"
        return kind or "package", replace(entry, problem=problem)
    usual, valued = _RUNTIMES[kind]
    options = list(package.arguments("runtimeArguments", lambda flag: valued(flag.text("name"))))
    # With no arguments for it, a hint such as `node` says only what the package is written in.
    runtime = (options and package.word("runtimeHint")) or identifier.saying(usual)
    if usual == "docker":
        options = [identifier.saying("run"), *(word for word in options if word.text != "run")]
        options += [word.saying(f"--env={name}") for name, word in entry.env.items()]
        spec = _in_registry(spec, registry.text) if registry else spec
        spec += f":{version}" if version and ":" not in spec.rpartition("/")[2] else ""
    else:
        if registry and not _is_default_registry(kind, registry.text):
            entry = replace(entry, env=entry.env | {_REGISTRY_VARIABLES[kind]: registry})
        spec += f"@{version}" if version else ""
    arguments = package.arguments("packageArguments", _needs_value)
    return kind, replace(entry, command=(runtime, *options, identifier.saying(spec), *arguments))


def _needs_value(flag: _Node) -> bool:
    return flag.text("isRequired") == "true" or flag.text("format") == "string" or is_secret_name(flag.text("name"))


def _in_registry(image: str, registry: str) -> str:
    first, slash, _ = image.partition("/")
    names_its_host = slash and ("." in first or ":" in first or first == "localhost")
    return image if names_its_host else f"{registry.split('://')[-1].rstrip('/')}/{image}"


def _is_default_registry(kind: str, url: str) -> bool:
    """The one that a purl with no `repository_url` stands for."""
    from packageurl.contrib.purl2url import get_download_url, get_repo_url

    default = (get_download_url if kind == "npm" else get_repo_url)(f"pkg:{kind}/a@1")  # type: ignore[no-untyped-call]
    host = re.escape(urlsplit(default).netloc)
    return bool(re.fullmatch(rf"(?:https://)?{host}(?::443)?(?:/simple)?/*", url.strip(), re.IGNORECASE))


def _remote(remote: _Node, blank: Entry) -> tuple[str, Entry]:
    kind, url = remote.text("type", "transportType"), remote.word("url")
    return kind or "remote", replace(
        blank,
        pointer=remote.at,
        url=remote.with_variables(url) if url else None,
        transport="sse" if kind == "sse" else "auto",
        headers=remote.values("headers"),
    )
