"""What a target resolves to. Internal: none of this appears in a report."""

from pathlib import Path
from typing import Literal

from vetmark.model._artifact import Ecosystem
from vetmark.model._base import Record
from vetmark.model._configuration import Configuration
from vetmark.model._surface import Surface


class Package(Record, frozen=True):
    ecosystem: Ecosystem
    name: str
    version: str | None = None
    """As it was asked for: an exact version, a range or a tag. None is the latest."""
    extras: tuple[str, ...] = ()


class Folder(Record, frozen=True):
    path: Path
    entry: Path | None = None
    """The script that a config starts, within `path`."""
    entry_only: bool = False
    """The script lies loose in a folder that is not its project, so its neighbours are not the server's code."""


class Archive(Record, frozen=True):
    path: Path


class GitRepository(Record, frozen=True):
    url: str
    ref: str | None = None
    subdirectory: str | None = None


class Remote(Record, frozen=True):
    url: str
    transport: Literal["auto", "http", "sse"] = "auto"
    headers: dict[str, str] = {}
    """Only those that a config spells out. Its variables are never filled in."""
    public_only: bool = False
    """Someone else chose the URL, so it may not lead into the network that we are in."""


class Image(Record, frozen=True):
    reference: str
    origin: Literal["docker", "podman", "registry", "elsewhere"] = "docker"
    """Where to get it: from an engine here, from its registry, or not at all, as another machine's config names it."""


class SavedList(Record, frozen=True):
    surface: Surface
    gaps: tuple[str, ...] = ()
    has_more_pages: bool = False


class Opaque(Record, frozen=True):
    """An entry whose code cannot be reached, such as a program that is not on this machine."""

    reason: str


Source = Package | Folder | Archive | GitRepository | Remote | Image | SavedList | Opaque


class Proxy(Record, frozen=True):
    """A program that a config starts to carry the client's messages to the server."""

    name: str
    source: Source
    also_install: tuple[str, ...] = ()


class Launch(Record, frozen=True, kw_only=True):
    """How a config starts a server, with its launcher (`npx`, `uvx`, `cmd /c`) taken off."""

    program: str | None = None
    """The package's executable, where the config names one."""
    module: str | None = None
    """The module of `python -m`."""
    arguments: tuple[str, ...] = ()
    settings: dict[str, str] = {}
    """Variables with a literal value that is no secret."""
    secret_names: tuple[str, ...] = ()
    """Variables that hold a secret or refer to something outside the file. The sandbox gets decoys for them."""
    also_install: tuple[str, ...] = ()
    """Requirements that the launcher adds, as with `uvx --with`."""


class Subject(Record, frozen=True, kw_only=True):
    """One server to audit."""

    name: str
    target: str
    source: Source
    launch: Launch = Launch()
    proxies: tuple[Proxy, ...] = ()
    group: str | None = None
    """Servers that share a group share a model's context, and are judged together."""
    configuration: Configuration | None = None
    secrets: tuple[str, ...] = ()
    """Secret values found in the config, so that every output can be cleared of them."""
