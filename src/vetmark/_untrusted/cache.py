"""Where downloaded and installed code is kept. Several processes may share it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
    """A folder of the cache. It holds copies of the user's own code, so no other user may enter."""
    folder = cache_folder() / _LAYOUT / name
    with _writing(folder):
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o755)
        if folder.parent.stat().st_mode & 0o077:
            # A cache that is mounted read-only, or is another user's, is that user's to close.
            with suppress(OSError):
                folder.parent.chmod(0o700)
    return folder


@contextmanager
def locked(entry: Path, *, wait: bool = True) -> Iterator[None]:
    """The system lets go of it when a process dies. Without `wait`, raises InputError where another holds it."""
    from filelock import FileLock

    with ExitStack() as held:
        with _writing(entry.parent):
            held.enter_context(FileLock(entry.with_name(entry.name + ".lock"), blocking=wait))
        yield


def mark_used(entry: Path) -> None:
    """Puts off its pruning. Call it with the entry locked, before reading it."""
    with suppress(OSError):
        os.utime(entry)


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the cache's file system, so that what is made in it can be renamed into place."""
    with _writing(cache_folder()):
        folder = Path(tempfile.mkdtemp(dir=section("scratch")))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def save(path: Path, record: object) -> None:
    """Readers see the old record or the new one, never a part."""
    data = msgspec.json.encode(record, enc_hook=os.fspath)
    with _writing(path.parent):
        descriptor, draft = tempfile.mkstemp(dir=section("scratch"))
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(draft, path)


def load(path: Path, kind: type[_Stored]) -> _Stored | None:
    """None where the record is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind, dec_hook=lambda make, text: make(text))
    except (OSError, TypeError, ValueError):
        return None


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; set VETMARK_CACHE to a folder that can be written") from error
