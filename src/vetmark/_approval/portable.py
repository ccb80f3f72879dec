"""Spells this machine's paths so that they read the same on a colleague's."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

LOCK_FOLDER = "${lockFolder}"
HOME = "${userHome}"


class Paths:
    def __init__(self, lock: Path, *, spells_home: bool = True) -> None:
        self.folder = lock.absolute().parent.resolve()
        self._home = Path.home().resolve()
        roots = {
            str(lock.absolute().parent): LOCK_FOLDER,
            str(self.folder): LOCK_FOLDER,
        }
        roots |= {str(Path.home()): HOME, str(self._home): HOME} if spells_home else {}
        self._roots = {root: mark for root, mark in roots.items() if Path(root) != Path(root).parent}

    def of_file(self, path: str | Path) -> str:
        """From the lock's folder; or from the home folder, where the two share nothing below it."""
        path = Path(os.path.abspath(path))
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if self.is_the_users(path):
            return f"~/{path.relative_to(self._home).as_posix()}"
        try:
            relative = Path(os.path.relpath(path, self.folder)).as_posix()
        except ValueError:
            return path.as_posix()
        return relative if relative.split("/")[0] in (".", "..") else f"./{relative}"

    def is_the_users(self, path: Path) -> bool:
        if not path.is_relative_to(self._home) or self._home == self._home.parent:
            return False
        if path.is_relative_to(self.folder):
            return self._home != self.folder and self._home.is_relative_to(self.folder)
        top = self._home.joinpath(*path.relative_to(self._home).parts[:1])
        return top == self._home or not self.folder.is_relative_to(top)

    def to_file(self, target: str) -> Path | None:
        """The path that `of_file` spelled. None for a package or a URL."""
        if target.startswith("~/"):
            return self._home / target[2:]
        if target.split("/")[0] in (".", "..") or Path(target).is_absolute():
            return Path(os.path.normpath(self.folder / target))
        return None

    def in_text(self, text: str) -> str:
        return replace_paths(text, self._roots)

    def out_of_text(self, text: str) -> str:
        return text.replace(LOCK_FOLDER, str(self.folder)).replace(HOME, str(self._home))

    def named_in(self, texts: Iterable[str]) -> dict[str, str]:
        """The local paths in a server's arguments and settings, which it may repeat in what it lists."""
        words = (word for text in texts for word in re.split(r"[=,;]|:(?![\\/](?!\w))", text))
        return {word: spelled for word in words if (spelled := self.in_text(word)) != word}


def replace_paths(text: str, spellings: dict[str, str]) -> str:
    for path in sorted(spellings, key=len, reverse=True):
        if path in text:
            whole = rf"(?<![\w.}}-]){re.escape(path)}(?![\w-]|\.\w)"
            text = re.sub(whole, spellings[path].replace("\\", "\\\\"), text)
    return text


def without_lock(*, spells_home: bool = True) -> Paths:
    """Spells the home folder alone."""
    return Paths(Path("/"), spells_home=spells_home)
