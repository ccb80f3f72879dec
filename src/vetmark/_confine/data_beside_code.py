"""For a server that keeps its data in its package's folders: it may add files there, and they outlast its code."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from packaging.utils import canonicalize_name

from vetmark._confine.permits import Code, DataFolder
from vetmark._confine.view import View
from vetmark._untrusted.files import MAX_DOCUMENT_BYTES, read_head
from vetmark.model._subject import Package

_SOURCE = (".js", ".mjs", ".cjs", ".py")
_LOADED = (*_SOURCE, ".ts", ".mts", ".cts", ".node", ".pyc", ".so", ".pth", "node_modules", "package.json")
_OWN_PLACE = rb"import\.meta\.(?:url|dirname)|__dirname|__file__"
_WRITES = rb"""(?:write|append)File|WriteStream|write_(?:text|bytes)|mkdir|makedirs|(?i:sqlite)|, ?["'][wa]b?["']"""
_NO_LINK = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_MOST_FILES, _MOST_FOLDERS, _MOST_SHIPPED = 2000, 8, 64


def data_folders(package: Package, code: Code) -> tuple[DataFolder, ...]:
    """From each file that both looks up its own place and writes, up to the package's folder."""
    found: dict[Path, str] = {}
    for top in _package_folders(package, code):
        for file in filter(_writes_beside_itself, islice(_source_files(top), _MOST_FILES)):
            inside = (each for each in file.parents if each.is_relative_to(top))
            found |= {each: f"{package.name}/{each.relative_to(top.parent)}" for each in inside}
    held: dict[Path, DataFolder] = {}
    for path, name in sorted(found.items()):
        folder = DataFolder(name, str(path), tuple(sorted(os.listdir(path))))
        # srt cannot keep a folder read-only that lies between two writable ones.
        if _can_be_held(folder) and (path.parent in held or held.keys().isdisjoint(path.parents)):
            held[path] = folder
    return tuple(islice(held.values(), _MOST_FOLDERS))


def show_data_folders(view: View, code: Code) -> None:
    """What was shipped stays read-only."""
    folders = [each for each in code.data_folders if view.access_to(Path(each.path)) == "read"]
    shipped = (Path(each.path, name) for each in folders for name in each.shipped)
    view.access |= dict.fromkeys(filter(Path.exists, shipped), "read")
    view.access |= dict.fromkeys((Path(each.path) for each in folders), "write")


def set_code_aside(code: Code, state: Path) -> list[Path]:
    """What it has added must not be loaded at its next start. Returns where each went, other than bytecode."""
    kept = []
    for folder in code.data_folders:
        for added in _additions(folder):
            # The guard of another window may have been quicker.
            with suppress(FileNotFoundError):
                if added.name.lower() == "__pycache__":
                    shutil.rmtree(added.rename(_new_store(state) / added.name).parent, ignore_errors=True)
                elif _could_be_loaded(added, folder):
                    kept.append(added.rename(_new_store(state) / added.name))
    return kept


def carry_over(old: Code, new: Code, state: Path) -> Iterator[Path]:
    """Copies what the server has added. Yields where each went that has no place in the new code."""
    places = {each.name: each for each in new.data_folders}
    for folder in old.data_folders:
        for added in (each for each in _additions(folder) if each.name != "__pycache__"):
            place = places.get(folder.name)
            if place and added.name not in place.shipped:
                _copy(added, Path(place.path, added.name))
            else:
                _copy(added, kept := _new_store(state) / added.name)
                yield kept


def has_later_data(earlier: Path, new: Code) -> bool:
    """Whether a file in an earlier copy of the code was written after the new copy was made."""
    if not new.data_folders or (made := os.stat(new.paths[0]).st_ctime_ns) < earlier.stat().st_ctime_ns:
        return False
    files = (Path(folder, name) for folder, _, names in os.walk(earlier) for name in names if name[-4:] != ".pyc")
    return any(file.lstat().st_mtime_ns >= made for file in files)


def adopt(launchers: Code, package: Package, new: Code) -> None:
    """Copies what the server had stored in its launcher's cache, before it was guarded."""
    for site in {top.parent for top in _package_folders(package, launchers)}:
        for place in new.data_folders:
            there = DataFolder(place.name, str(site / place.name.removeprefix(f"{package.name}/")), place.shipped)
            for added in _additions(there):
                if added.name != "__pycache__" and not _could_be_loaded(added, place):
                    _copy(added, Path(place.path, added.name))


def _can_be_held(folder: DataFolder) -> bool:
    """Each thing in it takes a mount, and a link cannot have one."""
    has_links = any(Path(folder.path, name).is_symlink() for name in folder.shipped)
    return len(folder.shipped) <= _MOST_SHIPPED and not has_links


def _package_folders(package: Package, code: Code) -> Iterator[Path]:
    root = Path(code.paths[0]).resolve()
    folders = {root / "node_modules" / package.name}
    for record in root.glob("lib/python3*/site-packages/*.dist-info/RECORD"):
        if canonicalize_name(record.parent.name.partition("-")[0]) == canonicalize_name(package.name):
            tops = re.findall(rb"(?m)^(\w{1,100})/", read_head(record, MAX_DOCUMENT_BYTES))
            folders |= {record.parents[1] / top.decode() for top in tops}
    return (each for each in sorted(folders) if each.is_dir() and not each.is_symlink())


def _source_files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = sorted(set(below) - {"node_modules"})
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(_SOURCE))


def _writes_beside_itself(file: Path) -> bool:
    source = read_head(file, MAX_DOCUMENT_BYTES) if file.is_file() else b""
    return bool(re.search(_OWN_PLACE, source) and re.search(_WRITES, source))


def _additions(folder: DataFolder) -> list[Path]:
    path = Path(folder.path)
    return [each for each in sorted(path.iterdir()) if each.name not in folder.shipped] if path.is_dir() else []


def _could_be_loaded(added: Path, folder: DataFolder) -> bool:
    """Node takes a file `a` before `a.js`, and `a.json` before `a/index.js`. macOS ignores the case of a name."""
    name = added.name.lower()
    if added.is_symlink() or name.endswith(_LOADED):
        return True
    if added.is_dir():
        return any(each.lower().startswith("__init__.") for each in os.listdir(added))
    hides_a_folder = Path(folder.path, added.stem, "index.js").is_file() and name.endswith(".json")
    return hides_a_folder or f"{name}.js" in map(str.lower, folder.shipped)


def _new_store(state: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix="kept-", dir=state))


def _copy(source: Path, target: Path, folder: int | None = None) -> None:
    """By descriptors: the server may be running, and swap what was just looked at for a link to the user's files."""
    status = os.lstat(source, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        target.symlink_to(os.readlink(source, dir_fd=folder))
    elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
        with ExitStack() as stack:
            stack.callback(os.close, opened := os.open(source, _NO_LINK, dir_fd=folder))
            if stat.S_ISDIR(status.st_mode):
                target.mkdir()
                for name in os.listdir(opened):
                    _copy(Path(name), target / name, opened)
            else:
                with open(opened, "rb", closefd=False) as old, target.open("xb") as new:
                    shutil.copyfileobj(old, new)
        target.chmod(status.st_mode & 0o777)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
