"""Looks paths up as a process inside an unpacked image would."""

import os
import posixpath
from pathlib import Path

from vetmark._untrusted.files import read_head

_MAX_TEXT_BYTES = 2**20
_MAX_PATH = 4096


class FileSystem:
    """Its methods take and give absolute paths of the image's own."""

    def __init__(self, root: Path) -> None:
        self._root = Path(os.path.realpath(root))

    def on_host(self, path: str) -> Path:
        found = self._root
        for part in path[:_MAX_PATH].replace("\0", "").split("/"):
            step = found.parent if part == ".." else found / part
            step = Path(os.path.realpath(step)) if os.path.islink(step) else step
            found = step if step.is_relative_to(self._root) and "\\" not in part else self._root
        return found

    def real(self, path: str) -> str:
        return self.inside(self.on_host(path))

    def inside(self, on_host: Path) -> str:
        return posixpath.normpath("/" + on_host.relative_to(self._root).as_posix())

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.on_host(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.on_host(path))

    def names_in(self, folder: str) -> list[str]:
        return sorted(os.listdir(self.on_host(folder))) if self.is_folder(folder) else []

    def head(self, path: str, size: int) -> bytes:
        return read_head(self.on_host(path), size) if self.is_file(path) else b""

    def text(self, path: str) -> str:
        return self.head(path, _MAX_TEXT_BYTES).decode(errors="replace")

    def is_read_whole(self, path: str) -> bool:
        return self.on_host(path).stat().st_size <= _MAX_TEXT_BYTES


def folders_above(path: str) -> list[str]:
    """The nearest first, and `/` last."""
    parts = path.split("/")
    return ["/".join(parts[:end]) or "/" for end in range(len(parts) - 1, 0, -1)]
