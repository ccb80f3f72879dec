"""Fills a sandbox's folders before anything hostile runs."""

import os
import shutil
from typing import Any


def seed(copies: list[list[str]], files: list[dict[str, Any]]) -> None:
    for source, destination in copies:
        shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True, ignore=_special_files)
    for file in files:
        _place(file["root"], file["path"], bytes.fromhex(file["content"]), file["executable"], file["link_to"])


def _special_files(folder: str, names: list[str]) -> list[str]:
    paths = {name: os.path.join(folder, name) for name in names}
    return [name for name, at in paths.items() if not (os.path.islink(at) or os.path.isdir(at) or os.path.isfile(at))]


def _place(root: str, relative: str, content: bytes, executable: bool, link_to: str | None) -> None:
    path = os.path.join(root, relative)
    parent = os.path.dirname(path)
    # A copied folder may hold links, and here they would still lead to the host's files.
    if os.path.commonpath([os.path.realpath(parent), os.path.realpath(root)]) != os.path.realpath(root):
        return
    os.makedirs(parent, exist_ok=True)
    if os.path.isdir(path) and not os.path.islink(path):
        return
    if os.path.lexists(path):
        os.unlink(path)
    if link_to is not None:
        os.symlink(link_to, path)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if executable else 0o644), "wb") as file:
        file.write(content)
