"""A container image on disk. Internal: none of this appears in a report."""

from pathlib import Path

from vetmark.model._artifact import Dependency
from vetmark.model._base import Record


class UnpackedImage(Record, frozen=True, kw_only=True):
    root: Path
    """Its file system. Every link in it is relative, and leads to a place within it."""
    digest: str
    """The SHA-256 that a registry names it by, or else that of its configuration."""
    name: str = ""
    architecture: str = ""
    entrypoint: tuple[str, ...] = ()
    default_arguments: tuple[str, ...] = ()
    environment: dict[str, str] = {}
    directory: str = "/"
    home: str = "/root"
    collisions: tuple[str, ...] = ()
    """Paths that this machine's file system could not hold beside the others."""
    engine_id: str | None = None
    """Where this machine's container engine holds it."""
    dependencies: tuple[Dependency, ...] = ()
    """The packages that its server can load."""
    python_path: tuple[str, ...] = ()
    """The folders of the image in which its server's Python finds them."""

    def command(self, entrypoint: str | None, arguments: tuple[str, ...]) -> tuple[str, ...]:
        """What `docker run --entrypoint ENTRYPOINT IMAGE ARGUMENTS` starts."""
        if entrypoint:
            return (entrypoint, *arguments)
        return (*self.entrypoint, *(arguments or self.default_arguments))
