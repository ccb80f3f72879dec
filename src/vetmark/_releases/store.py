"""Keeps archives and their unpacked files by digest, and checks both each time that they are used."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from vetmark._releases.folders import file_digest, list_files, tree_digest
from vetmark._releases.leases import take_lease
from vetmark._releases.pruning import keep_to_size
from vetmark._untrusted import cache
from vetmark.errors import InputError
from vetmark.model._base import Record


class Download(Record, frozen=True, kw_only=True):
    """An archive, and what its registry says of it."""

    archive: Path
    name: str
    version: str
    verified: bool
    """The registry lists a digest, and it matches."""
    published: str | None = None
    publisher: str | None = None
    provenance: str | None = None
    commit: str | None = None
    withdrawn: str | None = None
    """Why it is deprecated or yanked."""


class Tree(NamedTuple):
    root: Path
    files: tuple[str, ...]
    digest: str
    gaps: tuple[str, ...]


class _Seal(Record, frozen=True):
    digest: str
    gaps: tuple[str, ...]


def keep_archive(archive: Path) -> Path:
    """Moves it into the cache, named by its SHA-256."""
    kept = cache.section("archives") / (file_digest(archive) + archive.suffix)
    with cache.locked(kept):
        cache.mark_used(archive)
        archive.replace(kept)
    keep_to_size(kept)
    return kept


def is_intact(archive: Path) -> bool:
    with cache.locked(archive):
        cache.mark_used(archive)
    return archive.is_file() and file_digest(archive) == archive.stem


def kept_tree(key: str) -> Tree | None:
    """None where the files are missing, or have changed since they were unpacked."""
    with cache.locked(root := cache.section("files") / key):
        return _checked(root)


def _checked(root: Path) -> Tree | None:
    if not (seal := cache.load(root.with_name(f"{root.name}.json"), _Seal)):
        return None
    cache.mark_used(root)
    try:
        listing = list_files(root, working_copy=False)
        if not listing.gaps and tree_digest(root, listing.files) == seal.digest:
            take_lease(root)
            return Tree(root, listing.files, seal.digest, seal.gaps)
    except InputError:
        pass
    return None


def tree(key: str, unpack_into: Callable[[Path], tuple[str, ...]]) -> Tree:
    root = cache.section("files") / key
    with cache.locked(root):
        if kept := _checked(root):
            return kept
        with cache.scratch() as folder:
            gaps = unpack_into(folder / "files")
            files = list_files(folder / "files", working_copy=False).files
            seal = _Seal(tree_digest(folder / "files", files), gaps)
            shutil.rmtree(root, ignore_errors=True)
            (folder / "files").rename(root)
        cache.save(root.with_name(f"{key}.json"), seal)
        take_lease(root)
    keep_to_size(root)
    return Tree(root, files, seal.digest, gaps)


def inside(whole: Tree, folder: str) -> Tree:
    files = tuple(path.removeprefix(f"{folder}/") for path in whole.files if path.startswith(f"{folder}/"))
    return whole._replace(root=whole.root / folder, files=files)


def without_wrapper(whole: Tree) -> Tree:
    """The inside of the one folder that holds everything, if there is one."""
    tops = {path.partition("/")[:2] for path in whole.files if not path.startswith(("__MACOSX/", "._"))}
    if len(tops) == 1 and (top := tops.pop())[1]:
        return inside(whole, top[0])
    return whole
