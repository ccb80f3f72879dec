"""Puts a release's own files and programs into an installation."""

import os
import re
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from vetmark.model._release import Release

# A working copy's own secrets, which the server must not be handed.
_PRIVATE = re.compile(
    r"(^|/)(\.env(\.(?!example$|sample$|template$)[^/]*)?|\.envrc|\.npmrc|\.pypirc|\.netrc|\.git-credentials"
    r"|\.dev\.vars|\.mcp\.json|\.(cursor|vscode)/mcp\.json|\.claude/settings\.local\.json|\.aws/credentials"
    r"|id_(rsa|ecdsa|ed25519))$"
)
_PROGRAM_NAME = re.compile(r"\w[\w.+-]{0,100}")
_HELPER_WORDS = re.compile(r"setup|install|init|config|login|auth|migrate|test|debug|client|dev|http|sse")


def copy_release(release: Release, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    for path in release.files:
        if not is_private(release, path):
            copy_file(release.root / path, into / path)


def is_private(release: Release, path: str) -> bool:
    """Whether this is one of the user's own files of secrets, or a link to one."""
    file = release.root / path
    names = [path, file.resolve().as_posix()] if file.is_symlink() else [path]
    return not release.archive and any(map(_PRIVATE.search, names))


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
