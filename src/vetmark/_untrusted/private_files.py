"""The one definition of a user's private file, which no copy of a folder holds: sandbox, cache, case or worker."""

import re
from pathlib import Path

import re2

from vetmark._clients.registry import clients
from vetmark._untrusted.files import MAX_DOCUMENT_BYTES, decode_lossily, read_head
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME

_CLIENT_FILES = tuple(name for each in clients() for name in (*each.project, each.file_name) if name)
_CONFIGS = re.compile("(?:^|/)(?:{})$".format("|".join(map(re.escape, _CLIENT_FILES)).replace(r"\*", "[^/]*").lower()))
_STORES = re.compile(
    r"(?:^|/)(?:\.env(?:[._-][^/]*)?|[^/]+\.env|\.envrc|\.flaskenv|\.dev\.vars(?:\.[^/]*)?|\.secrets(?:/.*)?"
    r"|\.npmrc|\.yarnrc(?:\.yml)?|\.?bunfig\.toml|\.pypirc|pip\.(?:conf|ini)|[._]netrc|\.git-credentials"
    r"|\.pgpass|\.my\.cnf|\.vault-token|\.docker/config\.json|\.kube/config|\.(?:aws|ssh|gnupg)/.*"
    r"|\.cargo/credentials(?:\.toml)?|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|[^/]+\.(?:tfstate|tfvars|p12|pfx)"
    r"|\.?(?:secrets?|credentials|token|client_secret[^/]*)\.(?:json|toml|ya?ml)"
    rf"|\.claude/settings(?:\.local)?\.json|{re.escape(LOCK_NAME)}|\.vetmark-[0-9a-f]+\.tmp)$"
)
_SAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|dist)(?:\.env)?$")
# What editors, people and Vetmark add to the name of a copy.
_COPY = re.compile(r"(?:[._-](?:vetmark-backup|backup|bak|orig|old|save|copy|tmp|sw[a-p])[\w.-]*|[._-][\d_-]+|~|#)$")
_COPY_BEFORE_ENDING = re.compile(r"(?: - copy| copy(?: \d+)?| \(\d+\)|[._-](?:backup|bak|old|orig))(?=\.\w+$)")
# An agent's file can list servers in its front matter.
_DATA = re.compile(r"\.(?:jsonc?|json5|toml|ya?ml|code-workspace|pem|key)$|/\.\w+/agents/.+\.md$")
_MANIFESTS = ("package.json", "pyproject.toml", "manifest.json", "package-lock.json")
_HOLDS_SECRETS = re2.compile(
    rb"""(?ms)(?:^|[^\\\w])(?:mcpServers|mcp[_-]servers|context_servers|modelContextProtocolServers)(?:["']?\s*:|[.\]])"""
    rb"""|"(?:mcp\.)?(?:servers|mcp)"\s*:\s*\{.*(?:"(?:command|env|headers)"\s*:|"url":\s*"[^"]*(?:[?@]|/mcp|/sse))"""
    rb"|^extensions:.*\b(?:cmd|envs|uri):"
    rb'|"secretKeyMultibase"'
    rb"|PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])*[A-Za-z0-9+/:-]{9}"
)


def is_private_file(root: Path, path: str) -> bool:
    """By its name, as a copy of such a file, as a link to one, or as data that lists MCP servers or holds a key."""
    return is_private_by_name(root, path) or (any(map(_is_data, _names(root, path))) and _holds_secrets(root / path))


def is_private_by_name(root: Path, path: str) -> bool:
    return any(map(has_private_name, _names(root, path)))


def has_private_name(path: str) -> bool:
    path = path.lower()
    return not _SAMPLE.search(path.rpartition("/")[2]) and bool(_STORES.search(path) or _CONFIGS.search(path))


def _names(root: Path, path: str) -> list[str]:
    file = root / path
    names = [f"{root.name}/{path}", *([file.resolve().as_posix()] if file.is_symlink() else [])]
    return [*names, *map(_original, names)]


def _holds_secrets(file: Path) -> bool:
    try:
        data = read_head(file, MAX_DOCUMENT_BYTES)
    except InputError:
        return False
    return bool(_HOLDS_SECRETS.search(decode_lossily(data).encode("ascii", "replace")))


def _original(path: str) -> str:
    folder, _, name = path.lower().rpartition("/")
    # Vim and Emacs also put a mark in front.
    name = re.sub(r"^#|^\.(?=.+\.sw[a-p]$)(?!env)", "", name)
    return f"{folder}/{_COPY.sub('', _COPY_BEFORE_ENDING.sub('', name))}"


def _is_data(path: str) -> bool:
    return bool(_DATA.search(path)) and path.rpartition("/")[2] not in _MANIFESTS
