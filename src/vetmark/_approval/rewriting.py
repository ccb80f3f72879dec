"""Changes a file that a person keeps, in the encoding that it has."""

import glob
from itertools import count
from pathlib import Path

import platformdirs

from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import encode_like
from vetmark._untrusted.storage import write_atomically
from vetmark.errors import InputError

_BACKUP = ".vetmark-backup"


def encoded_like(original: bytes, text: str, path: Path) -> bytes:
    try:
        return encode_like(text, original)
    except UnicodeEncodeError as error:
        raise InputError(f"{path}: left as it is, as the new text is not valid Unicode") from error


def back_up(path: Path, data: bytes) -> Path:
    """In the user's state folder, where nothing commits or copies its secrets, and never over an earlier backup."""
    folder = _backup_folder(path)
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot hold a backup, so {path} stays as it is: {error.strerror}") from error
    names = (folder / f"{path.resolve().name}{_BACKUP}{f'-{number}' if number > 1 else ''}" for number in count(1))
    backup = next(name for name in names if not name.exists() and not name.is_symlink())
    write_atomically(backup, data, 0o600)
    return backup


def backups_of(path: Path) -> list[Path]:
    """Those in the state folder, and those that the first release left beside the file."""
    beside = path.parent.glob(f"{glob.escape(path.name)}{_BACKUP}*")
    return [*sorted(_backup_folder(path).glob(f"*{_BACKUP}*")), *sorted(beside)]


def _backup_folder(path: Path) -> Path:
    return platformdirs.user_state_path("vetmark") / "backups" / digest(str(path.resolve()))[:24]
