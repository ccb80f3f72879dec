"""Code on disk. Internal: none of this appears in a report."""

from pathlib import Path

from vetmark.model._artifact import Artifact, Dependency, Ecosystem
from vetmark.model._base import Record
from vetmark.model._image import UnpackedImage
from vetmark.model._subject import Launch


class Release(Record, frozen=True, kw_only=True):
    """A server's files, ready to be read. Locations in a report are relative to `root`."""

    artifact: Artifact
    root: Path
    files: tuple[str, ...]
    """Every regular file that belongs to it, sorted, as POSIX paths from `root`."""
    beside: tuple[str, ...] = ()
    """Documents that a loose script names. They may define its tools or be private, so only the analysis opens them."""
    ecosystem: Ecosystem | None = None
    archive: Path | None = None
    gaps: tuple[str, ...] = ()
    """What was left out, such as a link that leads out of the folder."""
    from_registry: bool = False
    """The registry vouches for its name and version. Otherwise they are only what its own manifest says."""
    entry: str | None = None
    """The one of `files` that a config or a bundle's manifest starts."""
    launch: Launch | None = None
    """The arguments and variables that a bundle's manifest starts it with."""
    notes: tuple[str, ...] = ()
    image: UnpackedImage | None = None
    """The container image that it lies in. Where that holds no source, there are no `files`, and `gaps` says why."""


class Installation(Record, frozen=True, kw_only=True):
    """A release with its dependencies, installed without running any of their code."""

    root: Path
    """Holds all that was installed. The sandbox shows it read-only, at this same path."""
    package_root: Path
    """Where the release's own files lie."""
    programs: dict[str, tuple[str, ...]]
    """The command line of each executable that the release declares, the likeliest server first."""
    interpreter: Path | None = None
    """The `python` or `node` that runs it."""
    runtime_paths: tuple[Path, ...] = ()
    """Other folders that it needs, such as the interpreter's prefix."""
    environment: dict[str, str] = {}
    dependencies: tuple[Dependency, ...] = ()
    notes: tuple[str, ...] = ()
