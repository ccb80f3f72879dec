"""What to run in a sandbox, what it may see there, and how much it may use."""

from pathlib import Path
from typing import Literal

from vetmark.model._base import Record
from vetmark.model._image import UnpackedImage

HOME = "/home/user"
WORK = "/workspace"
PROGRAMS = "/opt/bin"
"""First on the PATH, for programs that stand in for real ones."""

_MIB = 2**20


class Limits(Record, frozen=True, kw_only=True):
    seconds: float = 900
    memory: int = 2048 * _MIB
    processes: int = 256
    """Threads count too."""
    disk: int = 512 * _MIB
    open_files: int = 4096


STRICT_LIMITS = Limits(seconds=300, memory=1024 * _MIB, processes=128, disk=128 * _MIB, open_files=1024)


class Placed(Record, frozen=True):
    """A file or a link that is put in the sandbox before it starts."""

    path: str
    content: bytes = b""
    executable: bool = False
    link_to: str | None = None


class Plan(Record, frozen=True, kw_only=True):
    command: tuple[str, ...]
    environment: dict[str, str] = {}
    directory: str = WORK
    shown: tuple[Path, ...] = ()
    """Host folders and files, read-only at their own paths."""
    copied: tuple[Path, ...] = ()
    """Folders among the shown ones that are replaced by a writable, throwaway copy."""
    folders: tuple[str, ...] = ()
    """Empty, writable folders, beside the home, work and temporary ones."""
    files: tuple[Placed, ...] = ()
    """Writable where they lie in a writable folder. They hide a shown file of the same path."""
    runtime: Literal["python", "node"] = "python"
    interpreter: Path | None = None
    """The host's program for that runtime, in whose place a container has its own."""
    image: str | None = None
    """A container image to run as it is. `command` then holds only the arguments."""
    unpacked: UnpackedImage | None = None
    """That image's files, from which it can run with no engine."""
    entrypoint: str | None = None
    """In place of the image's own."""
