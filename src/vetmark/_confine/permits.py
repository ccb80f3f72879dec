"""What the user of this machine has added to a server's profile, and what is known here of its installation."""

from pathlib import Path
from typing import Literal

import msgspec

from vetmark._untrusted.cache import load
from vetmark._untrusted.storage import write_atomically
from vetmark.errors import InputError
from vetmark.model._base import Record
from vetmark.model._profile import Profile

LOCAL_NAME = "local.json"
CODE_PREFIX = "code-"

BackendName = Literal["bubblewrap", "srt"]


class Permits(Record, frozen=True, kw_only=True, omit_defaults=True):
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    """At any address, as if its entry named them."""
    any_public_host: bool = False
    secrets: tuple[str, ...] = ()
    """The names of those whose real value it gets."""
    variables: tuple[str, ...] = ()
    """Passed on from the client's environment."""

    def plus(self, other: "Permits") -> "Permits":
        lists = (name for name in self.__struct_fields__ if name != "any_public_host")
        joined = {name: tuple(dict.fromkeys(getattr(self, name) + getattr(other, name))) for name in lists}
        return Permits(**joined, any_public_host=self.any_public_host or other.any_public_host)

    def as_options(self) -> list[str]:
        """Those of `vetmark guard permit`."""
        flags = {"--read": self.read, "--write": self.write, "--host": self.hosts}
        flags |= {"--secret": self.secrets, "--variable": self.variables}
        words = [word for flag, values in flags.items() for value in values for word in (flag, value)]
        return words + ["--any-public-host"] * self.any_public_host


class DataFolder(Record, frozen=True):
    """A folder of the server's own copy of its package, to which it may add files."""

    name: str
    """The same in every version."""
    path: str
    shipped: tuple[str, ...]


class Code(Record, frozen=True, kw_only=True):
    """Where a server's code lay when it was installed. A launcher such as `npx` then fetches nothing at a start."""

    command: tuple[str, ...] = ()
    """Takes the place of the launcher's words. Empty where the entry's own command runs."""
    environment: dict[str, str] = {}
    paths: tuple[str, ...] = ()
    cache: str = ""
    """Where the launcher itself has to run, a folder of its own for it to write in."""
    programs: tuple[str, ...] = ()
    """Folders to put first on the PATH."""
    data_folders: tuple[DataFolder, ...] = ()


class Local(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Not in the lock, which is shared with other machines."""

    unconfined: bool = False
    permits: Permits = Permits()
    backend: BackendName | None = None
    """Where the user chose one."""
    profile: Profile | None = None
    """For a pin that has none, such as an old one in a company's lock."""
    code: Code | None = None
    fetched_for: str = ""
    """A digest of the entry and the release that `code` is of."""
    links: dict[str, str] = {}
    """Where each link on the way to its paths led at the time. A server could put another in its place."""
    sealed: tuple[str, ...] = ()
    """Its config, then its locks, policy and file of variables. No server may reach them."""


def read_local(folder: Path) -> Local:
    path = folder / LOCAL_NAME
    if (local := load(path, Local) if path.exists() else Local()) is None:
        raise InputError(f"{path} is damaged; delete it, and run `vetmark guard install` again")
    return local


def write_local(folder: Path, local: Local) -> None:
    write_atomically(folder / LOCAL_NAME, msgspec.json.encode(local), 0o600)
