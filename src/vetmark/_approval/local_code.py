"""The digest of a folder's code, the same in every checkout of it."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from vetmark._releases.folders import SOURCE_ENDINGS, is_of_a_trail
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import MAX_DOCUMENT_BYTES, decode_lossily, read_head
from vetmark._untrusted.private_files import is_private_by_name, is_private_file
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError
from vetmark.model._release import Release

MAX_NAMED_FILES = 500

# A machine's own files.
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


def without_private(files: dict[str, str], release: Release) -> dict[str, str]:
    """A digest of a private file would allow guessing its secrets, and other checkouts lack it. Trails go too."""
    kept = {}
    for name, sha256 in files.items():
        if name == release.entry or name.endswith(SOURCE_ENDINGS):
            kept[name] = sha256
        elif not is_of_a_trail(name) and not is_private_by_name(release.root, name):
            # Any data can make itself look private, so all else in it must still count.
            kept[name] = _concealed_digest(release.root / name) if is_private_file(release.root, name) else sha256
    return kept


def folder_digest(files: dict[str, str]) -> str:
    return digest(files)


def named_files(files: dict[str, str]) -> dict[str, str]:
    return {redact(name): sha256[:12] for name, sha256 in files.items()} if len(files) <= MAX_NAMED_FILES else {}


def _concealed_digest(path: Path) -> str:
    data = read_head(path, MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        return _file_digest(path)
    return digest(concealed(decode_lossily(data).replace("\r\n", "\n")))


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
