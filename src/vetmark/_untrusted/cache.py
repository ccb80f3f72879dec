"""Where downloaded and installed code is kept. Several processes may share it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from vetmark.errors import InputError

_Stored = TypeVar("_Stored")
# A release of Vetmark that lays the cache out anew takes another number, and ignores the old entries.
_LAYOUT = "v1"


def cache_folder() -> Path:
    return Path(os.environ.get("VETMARK_CACHE") or platformdirs.user_cache_dir("vetmark")).absolute()


def section(name: str) -> Path:
    """A folder of the cache, which the sandbox's unprivileged user may pass through."""
    folder = cache_folder() / _LAYOUT / name
    try:
        for each in (cache_folder(), folder.parent, folder):
            if not each.is_dir():
                each.mkdir(parents=True, exist_ok=True)
                each.chmod(0o755)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; set VETMARK_CACHE to a folder that can be written") from error
    return folder


@contextmanager
def locked(entry: Path) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(entry.with_name(entry.name + ".lock")):
        yield


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the cache's file system, so that what is made in it can be renamed into place."""
    folder = Path(tempfile.mkdtemp(dir=section("scratch")))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def save(path: Path, record: object) -> None:
    """Readers see the old record or the new one, never a part."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".part")
    with open(descriptor, "wb") as file:
        file.write(msgspec.json.encode(record, enc_hook=os.fspath))
    os.replace(draft, path)


def load(path: Path, kind: type[_Stored]) -> _Stored | None:
    """None where the record is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind, dec_hook=lambda make, text: make(text))
    except (OSError, TypeError, ValueError):
        return None
