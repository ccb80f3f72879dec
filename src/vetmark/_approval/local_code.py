"""The digest of a folder's code, the same in every checkout of it."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from vetmark._untrusted.digest import digest
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError
from vetmark.model._release import Release

MAX_NAMED_FILES = 500

# A machine's own files. Those of `.env` hold secrets, of which a digest would allow guessing.
_LOCAL_NAMES = re.compile(r"Thumbs\.db|\.npmrc|\.env(?:\.(?:local|dev(?:elopment)?|test|staging|prod(?:uction)?))*")
_CHUNK = 2**20


def file_digests(release: Release, own: Iterable[Path]) -> dict[str, str]:
    """Leaves out `own`: the lock, the policy, the records and the config, which change as a review goes on."""
    root = release.root.resolve()
    skipped = {path.resolve().relative_to(root).as_posix() for path in own if path.resolve().is_relative_to(root)}
    return {
        name: _file_digest(root / name)
        for name in release.files
        if name == release.entry or (name not in skipped and not _LOCAL_NAMES.fullmatch(PurePosixPath(name).name))
    }


def folder_digest(files: dict[str, str]) -> str:
    return digest(files)


def named_files(files: dict[str, str]) -> dict[str, str]:
    return {redact(name): sha256[:12] for name, sha256 in files.items()} if len(files) <= MAX_NAMED_FILES else {}


def _file_digest(path: Path) -> str:
    """Git may check a text file out with either line end."""
    hashed = hashlib.sha256()
    try:
        with path.open("rb") as file:
            is_text = None
            while chunk := file.read(_CHUNK):
                if is_text is None:
                    is_text = b"\0" not in chunk
                if chunk.endswith(b"\r"):
                    chunk += file.read(1)
                hashed.update(chunk.replace(b"\r\n", b"\n") if is_text else chunk)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return hashed.hexdigest()
