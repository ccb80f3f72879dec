"""Reads the clients' files."""

from functools import cache
from pathlib import Path

import msgspec
import tomli


class McpClient(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where a client keeps its configs. Paths are patterns."""

    name: str
    user: tuple[str, ...] = ()
    """Each starts with `~`, `${VARIABLE:-~/default}` or a folder that `Machine.folders` names."""
    windows: tuple[str, ...] = ()
    """As `user`, for Windows alone."""
    variable: str = ""
    """One that names a further config."""
    project: tuple[str, ...] = ()
    """From a project's folder. These are private: no copy of a folder takes them along."""
    shared: tuple[str, ...] = ()
    """A project's files that may list servers, but are there for something else."""
    file_name: str = ""
    """One that tells the client wherever the file lies."""
    sections: tuple[str, ...] = ()
    """JSON pointers to where it lists servers, other than `/mcpServers`."""


@cache
def clients() -> tuple[McpClient, ...]:
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return tuple(msgspec.convert(tomli.loads(each.read_text("utf-8")), McpClient) for each in files)
