"""Lists and hashes a folder's files. Its ignore files have no say, and no link is followed out of it."""

import glob
import hashlib
import os
import posixpath
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vetmark._releases import limits
from vetmark._releases.manifests import NODE_ENDINGS
from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import decode_lossily, read_bytes
from vetmark.errors import InputError

SOURCE_ENDINGS = (".py", ".sh", *NODE_ENDINGS)
TRAILS_FOLDER = "vetmark-trust"
LEADS_OUT = " is a link that leads out of the folder"

_OF_A_TRAIL = re.compile(rf"(?:^|/){TRAILS_FOLDER}/[^/]+/(?:index|\d{{6}})\.json$")
_LITTER = frozenset({".git", ".hg", ".svn", ".DS_Store"})
_CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"})
_INSTALLED = frozenset({"node_modules", ".tox", ".nox"})
_QUOTED_PATH = re.compile(r"""(?<=["'`])[\w./@-]{1,200}(?=["'`])""")
_DOCUMENTS = (".yaml", ".yml", ".json", ".toml", ".md", ".txt")
_MAX_DOCUMENTS_IN_FOLDER = 1000
_HIDDEN = re.compile(r"(?:^|/)\.")
_PYTHON_FROM = re.compile(r"\bfrom[ \t]+([\w.]{1,200})[ \t]+import\b[ \t]*(\([^()]*|[^;\n]*)")
_PYTHON_IMPORT = re.compile(r"""(?:^|[;:])[ \t]*import[ \t]+([\w., \t]+)|import(?:_module|__)\(["']([\w.]+)""", re.M)
_SCRIPT_ENDINGS = tuple(f"{folder}{ending}" for folder in ("", "/index") for ending in NODE_ENDINGS)


class Listing(NamedTuple):
    files: tuple[str, ...]
    gaps: tuple[str, ...] = ()
    installed: tuple[str, ...] = ()
    """Folders of installed dependencies, which were passed over."""


def list_files(root: Path, *, working_copy: bool) -> Listing:
    """A working copy holds dependencies and caches beside its own files. An archive ships all that it holds."""
    files, gaps, installed, links = [], [], [], []
    pending, entries = [""], 0
    while pending:
        folder = pending.pop()
        in_cache = working_copy and not _CACHES.isdisjoint(folder.split("/"))
        try:
            with os.scandir(root / folder) as listed:
                found = list(islice(filter(_is_no_cache, listed) if in_cache else listed, limits.MAX_ENTRIES + 1))
        except OSError as error:
            if not folder:
                raise InputError(f"{root}: {error.strerror}") from error
            gaps.append(f"{folder} cannot be read: {error.strerror}")
            continue
        for each in found:
            path = folder + each.name
            entries += 1
            if entries > limits.MAX_ENTRIES:
                raise InputError(f"{root}: at {path}: more entries than the limit of {limits.MAX_ENTRIES:,}")
            if working_copy and each.name in _LITTER:
                continue
            if not _is_text(path):
                gaps.append(f"{os.fsencode(path).decode(errors='replace')} has a name that is not UTF-8")
            elif working_copy and _is_installed(each):
                installed.append(path)
            elif each.is_symlink():
                links.append(path)
            elif each.is_dir():
                if path.count("/") >= limits.MAX_PATH_DEPTH:
                    raise InputError(f"{root}: at {path}: deeper than the limit of {limits.MAX_PATH_DEPTH} folders")
                pending.append(path + "/")
            elif not each.is_file():
                gaps.append(f"{path} is not a regular file")
            elif os.access(each, os.R_OK):
                files.append(path)
            else:
                gaps.append(f"{path} cannot be read")
    for path in links:
        if not _stays_inside(root, path):
            gaps.append(path + LEADS_OUT)
        elif os.path.isfile(root / path):
            files.append(path)
    return Listing(tuple(sorted(files)), tuple(sorted(gaps)), tuple(sorted(installed)))


def script_with_imports(root: Path, script: str) -> Listing:
    """A loose script, and those of its neighbours that it imports."""
    files, pending = {script}, [script]
    while pending:
        path = pending.pop()
        for name in map(posixpath.normpath, _imported_paths(path, _text_of(root / path))):
            if name not in files and os.path.isfile(root / name) and _stays_inside(root, name):
                files.add(name)
                pending.append(name)
    return Listing(tuple(sorted(files)))


def documents_named(root: Path, scripts: Iterable[str]) -> tuple[str, ...]:
    """Those that the scripts name, and those in the folders that they name. Nothing hidden, and nothing above."""
    found: set[str] = set()
    for script in scripts:
        for name in set(_QUOTED_PATH.findall(_text_of(root / script))):
            named = posixpath.normpath(posixpath.join(posixpath.dirname(script), name.lstrip("/")))
            if _HIDDEN.search(named) or not _stays_inside(root, named):
                continue
            inside = islice(glob.iglob("*", root_dir=root / named), _MAX_DOCUMENTS_IN_FOLDER)
            paths = (path for path in (named, *(f"{named}/{each}" for each in inside)) if path.endswith(_DOCUMENTS))
            found.update(path for path in paths if os.path.isfile(root / path) and _stays_inside(root, path))
    return tuple(sorted(filter(_is_text, found)))


def is_of_a_trail(path: str) -> bool:
    """A trail signs its folder's digest, so it can be no part of it."""
    return bool(_OF_A_TRAIL.search(path))


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def tree_digest(root: Path, files: Iterable[str]) -> str:
    """Of each file's path and content alone, so that times, owners and modes do not change it."""
    hashes, size = {}, 0
    for path in files:
        try:
            size += (root / path).stat().st_size
            if size > limits.MAX_UNPACKED_BYTES:
                limit = limits.MAX_UNPACKED_BYTES // limits.MIB
                raise InputError(f"{root}: at {path}: its files are larger than the limit of {limit} MiB")
            hashes[path] = file_digest(root / path)
        except OSError as error:
            raise InputError(f"{root / path}: {error.strerror}") from error
    return digest(hashes)


def _imported_paths(path: str, text: str) -> Iterable[str]:
    """Also the scripts that it names by their file, which it may start or load."""
    folder = posixpath.dirname(path)
    for name in _QUOTED_PATH.findall(text):
        stem, ending = posixpath.splitext(named := posixpath.join(folder, name.lstrip("/")))
        if ending in SOURCE_ENDINGS:
            yield named
        if name.startswith(("./", "../")) and not path.endswith(".py"):
            yield from (named + each for each in _SCRIPT_ENDINGS)
            if ending in NODE_ENDINGS:
                # TypeScript imports `a.ts` as `a.js`.
                yield stem + ending.replace("j", "t")
    if path.endswith(".py"):
        for module in _python_modules(text.replace("\\\n", " ")):
            parts = module.lstrip(".").split(".")
            above = posixpath.join(folder, *[".."] * (len(module) - len(module.lstrip(".")) - 1))
            for length in range(1, min(len(parts), limits.MAX_PATH_DEPTH) + 1):
                for stem in (posixpath.join(base, *parts[:length]) for base in {"", above}):
                    yield from (f"{stem}.py", f"{stem}/__init__.py")


def _python_modules(text: str) -> Iterable[str]:
    for package, names in _PYTHON_FROM.findall(text):
        yield package
        yield from (f"{package.removesuffix('.')}.{name}" for name in re.findall(r"\w+", re.sub("#.*", "", names)))
    for names, loaded in _PYTHON_IMPORT.findall(text):
        yield from re.findall(r"[\w.]+", names or loaded)


def _text_of(path: Path) -> str:
    data = read_bytes(path)
    return re.sub(r"\r\n?", "\n", decode_lossily(data))


def _is_no_cache(entry: os.DirEntry[str]) -> bool:
    """No tool caches source, so source that lies in a cache was put there to be overlooked."""
    return entry.is_dir(follow_symlinks=False) or entry.name.endswith(SOURCE_ENDINGS)


def _is_installed(entry: os.DirEntry[str]) -> bool:
    if entry.name in _INSTALLED:
        return True
    if not os.path.isdir(entry):
        return False
    folder = Path(entry)
    if entry.name == "target":
        return os.path.isfile(folder / "CACHEDIR.TAG") and os.path.isfile(folder.parent / "Cargo.toml")
    return os.path.isfile(folder / "pyvenv.cfg") and any(
        os.path.lexists(folder / python) for python in ("bin/python", "Scripts/python.exe")
    )


def _stays_inside(root: Path, path: str) -> bool:
    return Path(os.path.realpath(root / path)).is_relative_to(os.path.realpath(root))


def _is_text(path: str) -> bool:
    return path.isascii() or not any("\ud800" <= character <= "\udfff" for character in path)
