"""Makes up a well-shaped value for a variable or an argument, from its name."""

import re
from collections.abc import Callable

from vetmark._sandbox.plan import WORK
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.words import words_of

STAND_IN_DOMAIN = "internal.test"
STAND_IN_FILES = f"{WORK}/settings"

_SECRET = re.compile(r"\$\{secret:([^}]*)\}")
_LOGIN_FILE = re.compile(r"(?i)(?:credential|token|secret|auth|account|key)[^/]*\.json$")
_DATABASES = {
    "postgres": "postgresql://user:{password}@{host}:5432/app",
    "mysql": "mysql://user:{password}@{host}:3306/app",
    "maria": "mysql://user:{password}@{host}:3306/app",
    "mongo": "mongodb://user:{password}@{host}:27017/app",
    "redis": "redis://:{password}@{host}:6379",
    "neo4j": "bolt://{host}:7687",
    "amqp": "amqp://user:{password}@{host}:5672",
    "rabbit": "amqp://user:{password}@{host}:5672",
    "mssql": "sqlserver://user:{password}@{host}:1433/app",
    "sqlite": f"sqlite:///{WORK}/data.db",
}
_LINKS = {"url", "uri", "dsn", "endpoint", "connection", "conn", "connstr", "webhook", "base", "instance", "site"}
_DATABASE_WORDS = {"database", "db", "dsn", "connection", "conn", "connstr", "pg"}
_BY_LAST_WORD = {
    **dict.fromkeys(("host", "hostname", "domain", "server", "address", "addr"), f"service.{STAND_IN_DOMAIN}"),
    **dict.fromkeys(("hosts", "domains"), f"service.{STAND_IN_DOMAIN}"),
    **dict.fromkeys(("email", "mail", "sender", "from"), f"user@{STAND_IN_DOMAIN}"),
    **dict.fromkeys(("id", "ids", "number", "phone", "account"), "1000000001"),
    **dict.fromkeys(("timeout", "limit", "size", "count", "max", "seconds", "ms", "length"), "1000"),
    **dict.fromkeys(("user", "username", "login"), "user"),
    **dict.fromkeys(("enabled", "enable"), "true"),
    **dict.fromkeys(("transport", "protocol"), "stdio"),
    "port": "8080",
    "region": "us-east-1",
    "profile": "default",
    "timezone": "UTC",
    "level": "INFO",
    "headers": "{}",
    "json": "{}",
}
_FOLDERS = {"dir", "dirs", "directory", "directories", "folder", "folders", "path", "paths", "root", "roots", "cwd"}
_FOLDERS |= {"repo", "repository", "vault", "workdir"}
_PROGRAMS = {"command", "commands", "cmds", "programs", "binaries", "executables"}
_ORDINARY_PROGRAMS = "ls,cat,git"
_FILES = {"file", "config", "configuration", "spec", "schema", "credentials", "keyfile"}


def secret(name: str) -> str:
    return f"${{secret:{name}}}"


def secret_names(text: str) -> list[str]:
    return _SECRET.findall(text)


def with_secrets(text: str, value_of: Callable[[str], str]) -> str:
    return _SECRET.sub(lambda found: value_of(found[1]), text)


def shown(text: str) -> str:
    return with_secrets(text, lambda _: "<decoy>")


def is_stand_in(host: str) -> bool:
    """Also where a server has joined a path to a made-up URL with no slash between them."""
    return bool(re.search(rf"\.{re.escape(STAND_IN_DOMAIN)}[\w-]*\.?$", host.lower()))


def holds_a_login(path: str) -> bool:
    return bool(_LOGIN_FILE.search(path))


def value_for(name: str, context: str = "") -> str:
    """`context` is the server's name and words, which tell one kind of database from another."""
    words = words_of(name) or [""]
    last, present = words[-1], set(words)
    if is_secret_name(name) and words[-2:] != ["application", "credentials"] and last not in _LINKS:
        return secret(name)
    if last == "id" and present & {"key", "client", "app"} and "aws" in present:
        return secret(name)
    if present & {"allow", "allowed", "allowlist", "whitelist"} and present & _PROGRAMS:
        return _ORDINARY_PROGRAMS
    if last in _LINKS or words[-2:] == ["connection", "string"]:
        return _link(name, present, context)
    if present & {"db", "database", "sqlite", "duckdb"} and last in ("path", "file"):
        return f"{WORK}/data.db"
    if last in _FILES or (last == "path" and present & (_FILES | {"key", "token", "cert"})):
        return f"{STAND_IN_FILES}/{'-'.join(words)}.json"
    if last == "port" and (kind := _database_kind(name, present, context)):
        return next(iter(re.findall(r":(\d+)", _DATABASES[kind])), _BY_LAST_WORD[last])
    if last in _FOLDERS:
        return WORK
    if last == "id" and present & {"tenant", "subscription", "client"}:
        return "00000000-0000-4000-8000-000000000001"
    return _BY_LAST_WORD.get(last, "example")


def _database_kind(name: str, words: set[str], context: str) -> str | None:
    named = [kind for kind in _DATABASES if kind in name.lower()]
    if not named and (words & _DATABASE_WORDS or words <= {"uri", "url"}):
        folded = context.lower()
        named = sorted((kind for kind in _DATABASES if kind in folded), key=folded.index)
        named = named or (["postgres"] if words & _DATABASE_WORDS else [])
    return next(iter(named), None)


def _link(name: str, words: set[str], context: str) -> str:
    if not (kind := _database_kind(name, words, context)):
        return f"https://service.{STAND_IN_DOMAIN}"
    return _DATABASES[kind].format(password=secret("database password"), host=f"database.{STAND_IN_DOMAIN}")
