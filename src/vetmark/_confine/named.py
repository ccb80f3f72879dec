"""The paths and hosts that an entry names in its arguments and variables, once the client has filled them in."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vetmark._confine.hosts import is_address, is_name, spelled
from vetmark._untrusted.words import words_of

AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")

_PORTS = {
    **dict.fromkeys(("postgres", "postgresql", "pg", "pghost"), 5432),
    **dict.fromkeys(("mysql", "mariadb"), 3306),
    **dict.fromkeys(("mongo", "mongodb"), 27017),
    **dict.fromkeys(("redis", "rediss", "valkey"), 6379),
    **dict.fromkeys(("bolt", "neo4j"), 7687),
    **dict.fromkeys(("mssql", "sqlserver"), 1433),
    **dict.fromkeys(("ssh", "sftp"), 22),
    **dict.fromkeys(("http", "ws"), 80),
    **dict.fromkeys(("https", "wss"), 443),
    "amqp": 5672,
    "amqps": 5671,
    "imap": 993,
    "smtp": 587,
    "ldap": 389,
    "ldaps": 636,
    "mqtt": 1883,
}
_HOST = r"(\[[0-9a-f:.]{2,45}\]|[\w.-]{1,253})"
_NODE = rf"{_HOST}(?::(\d{{1,5}}))?"
_URL = re.compile(
    r"(?i)\b(?P<scheme>[a-z][a-z0-9]{0,20})(?P<variant>[a-z0-9+]{0,20})://(?:[^/\s]{0,500}@)?"
    rf"(?P<nodes>{_NODE}(?:,(?![\w+]{{1,40}}://){_NODE}){{0,50}})"
)
_HOST_AND_PORT = re.compile(rf"(?i){_NODE}(?:/.*)?")
_FILE_URL = re.compile(r"(?i)(?:file|unix)://(/[^?]*)|(?:sqlite|duckdb)[\w+]*:///?([^?]+)")
_HOST_WORDS = re.compile(r"\w*host(?:name)?s?|servers?|addr(?:ess)?|endpoint|domain|instance|site|url|brokers?")
_FOLDER_WORDS = {"dir", "dirs", "directory", "folder", "home", "root", "repo", "repository", "vault"}
_PATH_WORDS = {*_FOLDER_WORDS, "path", "paths", "file", "db", "config"}
# It listens there itself, or the guard's own connections take that way.
_NOT_REACHED = {"redirect", "callback", "listen", "bind", "proxy"}
_SETTINGS_FILES = {"config", "kubeconfig", "credentials", "key", "keyfile", "cert", "ca", "spec", "schema", "env"}
_SYSTEM_VARIABLES = ("PATH", "HOME", "SHELL", "TMPDIR", "PWD")
_CODE_VARIABLES = ("PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "LD_LIBRARY_PATH", "SSL_CERT_DIR", *AUTHORITY_VARIABLES)


class Setting(NamedTuple):
    name: str
    """A variable, or the flag before an argument. Empty for a bare argument."""
    value: str


def settings_of(arguments: Sequence[str], variables: Mapping[str, str]) -> list[Setting]:
    settings = [Setting(*each) for each in variables.items() if each[0] not in _SYSTEM_VARIABLES]
    for before, word in zip(("", *arguments), arguments, strict=False):
        if assigned := re.fullmatch(r"([\w.-]+)=(.*)", word, re.DOTALL):
            settings.append(Setting(assigned[1], assigned[2]))
        elif not word.startswith("-"):
            settings.append(Setting(before if before.startswith("-") and "=" not in before else "", word))
    return settings


def is_only_read(setting: Setting) -> bool:
    """Even by a server that writes: code, and files of settings and keys."""
    words = set(words_of(setting.name))
    return setting.name in _CODE_VARIABLES or (bool(words & _SETTINGS_FILES) and not words & _FOLDER_WORDS)


def paths_in(setting: Setting, folder: Path) -> Iterator[Path]:
    """A relative one starts from `folder`, and counts only where it looks like a path."""
    value, is_path_name = setting.value.strip(), not _PATH_WORDS.isdisjoint(words_of(setting.name)[-1:])
    if url := _FILE_URL.match(value):
        value, is_path_name = unquote(url[1] or url[2]), True
    if "://" in value or "\0" in value:
        return
    is_whole = os.path.lexists(folder / os.path.expanduser(value))
    for text in [value] if is_whole else re.split(r"\s*[,:;]\s*(?=[/~.])", value):
        path = Path(os.path.abspath(folder / os.path.expanduser(text)))
        is_explicit = text.startswith(("/", "~", "./", "../")) or text in (".", "..")
        is_file_name = bool(re.fullmatch(r"[\w./ -]+\.[A-Za-z]\w*", text))
        # A subcommand may share its name with a folder.
        is_there = bool(text) and os.path.lexists(path) and (is_path_name or is_file_name or "/" in text)
        if is_explicit or is_there or (is_path_name and is_file_name):
            yield path


def hosts_in(setting: Setting, settings: Sequence[Setting]) -> Iterator[str]:
    words = words_of(setting.name)
    if not _NOT_REACHED.isdisjoint(words):
        return
    found = [node for url in _URL.finditer(setting.value) for node in _nodes_of(url)]
    if not found and words and _HOST_WORDS.fullmatch(words[-1]):
        usual = _port_beside(setting, settings) or next((_PORTS[word] for word in words if word in _PORTS), None)
        bare = filter(None, map(_HOST_AND_PORT.fullmatch, setting.value.replace(",", " ").split()))
        found = [(each[1], each[2] or usual) for each in bare]
    for host, port in found:
        host = host.strip("[]").lower().rstrip(".")
        if (is_name(host.removeprefix("*.")) or is_address(host)) and 0 < int(port or 1) < 2**16:
            yield spelled(host, int(port) if port else None)


def _nodes_of(url: re.Match[str]) -> Iterator[tuple[str, str | int | None]]:
    """A database's URL may list a cluster. With `+srv`, DNS lists it, and a driver takes only hosts of that domain."""
    for host, port in re.findall(_NODE, url["nodes"].lower()):
        if url["variant"].lower() == "+srv":
            host = "*." + (host.partition(".")[2] if host.count(".") > 1 else host)
        yield host, port or _PORTS.get(url["scheme"].lower())


def _port_beside(host: Setting, settings: Sequence[Setting]) -> str | None:
    """`DB_PORT` for `DB_HOST`."""
    stem = re.sub(r"(?:host(?:name)?|server|addr(?:ess)?)$", "", host.name.lower())
    return next(
        (each.value for each in settings if each.name.lower() == f"{stem}port" and each.value.isdecimal()), None
    )
