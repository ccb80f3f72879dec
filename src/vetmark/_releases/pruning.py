"""Keeps the cache to its size. Only what can be fetched or built again is removed."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from vetmark._releases.leases import is_leased
from vetmark._untrusted import cache
from vetmark.errors import InputError
from vetmark.model._base import Record

SIZE_VARIABLE = "VETMARK_CACHE_SIZE"
MAX_CACHE_BYTES = 5 * 2**30
IN_USE_SECONDS = 600
"""What an audit has just fetched stays for this long, even where it holds no lease on it."""
ABANDONED_SECONDS = 6 * 3600

_SIZE = re.compile(r"(?i)\s*(\d+(?:\.\d+)?)\s*([KMGT]?)(?:i?B)?\s*")
_BLOCK_BYTES = 4096
_SECONDS_BETWEEN_MEASURES = 30


class _Tally(Record, frozen=True):
    size: int
    measured: float


def size_limit() -> int:
    if not (asked := os.environ.get(SIZE_VARIABLE)):
        return MAX_CACHE_BYTES
    if not (size := _SIZE.fullmatch(asked)):
        raise InputError(f"{SIZE_VARIABLE} must be a size such as 500M or 20G")
    return int(float(size[1]) * 1024 ** " KMGT".index(size[2].upper() or " "))


def keep_to_size(added: Path | None = None) -> None:
    """Measuring takes a while, so a tally of what was added says when. Small records are caught up with in time."""
    limit = size_limit()
    with suppress(OSError, InputError):
        record = cache.section("scratch").with_name("size.json")
        with cache.locked(record):
            tally = cache.load(record, _Tally) or _Tally(0, 0)
            size, age = tally.size + (_size(added) if added else 0), abs(time.time() - tally.measured)
            # Where all was in use at the last try, another at once would find the same.
            is_full = size > limit and (tally.size <= limit or age > _SECONDS_BETWEEN_MEASURES)
            if is_full or age > ABANDONED_SECONDS:
                cache.save(record, _Tally(_prune(limit), time.time()))
            elif added:
                cache.save(record, _Tally(size, tally.measured))


def _prune(limit: int) -> int:
    """The size that is left. It goes a tenth below the limit, so that the next addition does not start it again."""
    scratch = cache.section("scratch")
    for abandoned in (each for each in scratch.iterdir() if _idle_seconds(each) > ABANDONED_SECONDS):
        _remove(abandoned)
    sections = [each for each in scratch.parent.iterdir() if each.is_dir() and each != scratch]
    paths = {path for section in sections for path in section.iterdir()}
    sizes = {path: _size(path) for path in paths if path.suffix != ".lock"}
    size = sum(sizes.values())
    goal = limit * 0.9 if size > limit else limit
    for entry in sorted(filter(_can_go, sizes), key=_idle_seconds, reverse=True):
        if size <= goal:
            break
        with suppress(InputError, OSError), cache.locked(entry, wait=False):
            if _idle_seconds(entry) > IN_USE_SECONDS and not is_leased(entry):
                # The record goes first: without it, what a killed process leaves of the entry counts for nothing.
                (record := entry.with_name(f"{entry.name}.json")).unlink(missing_ok=True)
                _remove(entry)
                size -= sizes[entry] + sizes.get(record, 0)
    for lock in (path for path in paths if path.suffix == ".lock" and not os.path.lexists(path.with_suffix(""))):
        if _idle_seconds(lock) > ABANDONED_SECONDS:
            with suppress(InputError, OSError), cache.locked(lock.with_suffix(""), wait=False):
                lock.unlink()
    return size


def _can_go(path: Path) -> bool:
    """A folder's record goes with the folder. What is known of malware must hold offline, and stays."""
    return not path.name.startswith("malware-") and not (path.suffix == ".json" and path.with_suffix("").is_dir())


def _idle_seconds(path: Path) -> float:
    try:
        return time.time() - path.lstat().st_mtime
    except FileNotFoundError:
        return 0


def _size(entry: Path) -> int:
    """In whole blocks, as an installation is mostly small files."""
    size = 0
    inside = (os.path.join(folder, name) for folder, folders, files in os.walk(entry) for name in (*folders, *files))
    for path in (str(entry), *inside):
        with suppress(OSError):
            size += -(-os.lstat(path).st_size // _BLOCK_BYTES) * _BLOCK_BYTES
    return size


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
