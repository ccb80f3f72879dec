"""Puts a release's own files and programs into an installation."""

import os
import re
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from vetmark._untrusted.private_files import has_private_name, is_private_file
from vetmark.model._release import Release

_PROGRAM_NAME = re.compile(r"\w[\w.+-]{0,100}")
_HELPER_WORDS = re.compile(r"setup|install|init|config|login|auth|migrate|test|debug|client|dev|http|sse")


def copy_release(release: Release, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    for path in release.files:
        if not is_private(release, path):
            copy_file(release.root / path, into / path)


def is_private(release: Release, path: str) -> bool:
    """An archive holds what its author chose to ship. A working copy holds its user's own files too."""
    return not release.archive and path != release.entry and is_private_file(release.root, path)


def copy_dependencies(modules: Path, into: Path) -> None:
    """Of a published package's files, only those with the name of a store of secrets are suspect."""

    def private(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name.startswith(".") and has_private_name(f"{Path(folder).name}/{name}")]

    shutil.copytree(modules, into, symlinks=True, ignore=private)


def copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target)


def write_program(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)


def likeliest_first(names: Iterable[str], package: str | None) -> list[str]:
    """Launchers start the program that is named after the package. A name that is no plain file name is dropped."""
    bare = (package or "").rpartition("/")[2].lower().replace("_", "-")

    def unlikeliness(name: str) -> tuple[bool, ...]:
        name = name.lower().replace("_", "-")
        return name != bare, bool(_HELPER_WORDS.search(name)), "mcp" not in name, "server" not in name

    return sorted(filter(_PROGRAM_NAME.fullmatch, names), key=unlikeliness)


def make_readable(root: Path) -> None:
    """For every user, as the sandbox drops root; writable by the owner alone. Links are left as they are."""
    for folder, _, files in os.walk(root):
        os.chmod(folder, 0o755)
        for path in (os.path.join(folder, name) for name in files):
            mode = os.lstat(path).st_mode
            wanted = 0o755 if mode & 0o111 else 0o644
            if stat.S_ISREG(mode) and stat.S_IMODE(mode) != wanted:
                os.chmod(path, wanted)
