"""What is known of each service's credentials: one file in `services/` each. Patterns ignore case."""

import re
from functools import cache
from pathlib import Path

import msgspec
import tomli

from vetmark.model import ServerReport


class _Data(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Kind(_Data, frozen=True):
    """A kind of credential that its look gives away."""

    pattern: str
    name: str
    excess: str = ""
    """What it reaches that no server needs."""
    personal: bool = False


class Need(_Data, frozen=True):
    """What a tool with one of `words` in its name needs. The first that fits counts; no words fit every tool."""

    read: tuple[str, ...]
    write: tuple[str, ...]
    words: tuple[str, ...] = ()
    writing: tuple[str, ...] = ()
    """Words that make it a write, whatever its effect was judged to be."""


class Switch(_Data, frozen=True):
    """A way to narrow the servers that `server` matches, unless their set-up already matches `unless`."""

    server: str
    unless: str
    change: str
    effect: str
    arguments: tuple[str, ...] = ()
    settings: dict[str, str] = {}


class Service(_Data, frozen=True):
    name: str
    variables: str = "(?!)"
    servers: str = "(?!)"
    """Matches the package, image or URL of a server that uses the service even with no variable."""
    form: str = ""
    """The narrowest kind of credential, as the words before its rights."""
    kinds: tuple[Kind, ...] = ()
    needs: tuple[Need, ...] = ()
    scopes: dict[str, tuple[str, ...]] = {}
    """The scopes that a README may ask for, and the rights that each grants."""
    includes: dict[str, tuple[str, ...]] = {}
    """Rights that come with a right, besides `X: read` with `X: write`."""
    switches: tuple[Switch, ...] = ()


@cache
def services() -> tuple[Service, ...]:
    files = sorted(Path(__file__).with_name("services").glob("*.toml"))
    return tuple(msgspec.convert(tomli.loads(file.read_text(encoding="utf-8")), Service) for file in files)


def matches(pattern: str, text: str) -> bool:
    return re.search(pattern, text[:2000], re.IGNORECASE) is not None


def identity_of(server: ServerReport) -> str:
    """Its package, image or address; for local code, its manifest's name."""
    if server.artifact:
        return server.artifact.name or ""
    if server.configuration:
        return server.configuration.resolved
    return server.target if server.target.startswith("http") else ""
