"""Carries a local folder or archive to a worker, which may have no folder in common with the driver.

A private file arrives empty, so that the worker lists the same files.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from vetmark._approval.local_code import file_digests, folder_digest, without_private
from vetmark._approval.pinning import files_of_review
from vetmark._fleet.tasks import Audit, PackedFile, Parcel
from vetmark._releases.local import folder_release
from vetmark._releases.placing import is_private
from vetmark._targets.local_code import SOURCE_ENDINGS
from vetmark._untrusted import cache
from vetmark._untrusted.files import read_bytes
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME
from vetmark.model._release import Release
from vetmark.model._subject import Archive, Folder, Subject

MAX_PARCEL_BYTES = 128 * 2**20


def packed(audit: Audit) -> Audit:
    source = audit.subject.source
    if isinstance(source, Archive):
        parcel = Parcel(_read(source.path.parent, (source.path.name,)))
    elif isinstance(source, Folder):
        release = folder_release(source)
        private = {path for path in release.files if is_private(release, path)}
        unread = (
            f"{path} is private, and was not sent to the worker"
            for path in sorted(private)
            if Path(path).suffix in SOURCE_ENDINGS
        )
        files = _read(release.root, tuple(path for path in release.files if path not in private))
        blanks = tuple(PackedFile(path, b"") for path in sorted(private))
        sent = msgspec.structs.replace(release, gaps=(*release.gaps, *unread))
        parcel = Parcel(files + blanks, sent, digests_as_pinned(release))
    else:
        return audit
    return msgspec.structs.replace(audit, parcel=parcel)


def digests_as_pinned(release: Release) -> tuple[str, str]:
    """Of a folder without its private files, and with them."""
    files = file_digests(release, files_of_review(release.root / LOCK_NAME))
    return folder_digest(without_private(files, release)), folder_digest(files)


@contextmanager
def unpacked(audit: Audit) -> Iterator[tuple[Subject, Release | None]]:
    subject, source, parcel = audit.subject, audit.subject.source, audit.parcel
    if not parcel:
        yield subject, None
        return
    with cache.scratch() as root:
        for path, content, is_link, is_executable in parcel.files:
            (file := root / path).parent.mkdir(parents=True, exist_ok=True)
            if is_link:
                file.symlink_to(os.path.relpath(root / os.fsdecode(content), file.parent))
            else:
                file.write_bytes(content)
                file.chmod(0o755 if is_executable else 0o644)
        if isinstance(source, Folder) and parcel.release:
            entry = root / parcel.release.entry if parcel.release.entry else None
            here = msgspec.structs.replace(subject, source=Folder(root, entry, source.entry_only))
            yield here, msgspec.structs.replace(parcel.release, root=root)
        else:
            yield msgspec.structs.replace(subject, source=Archive(root / parcel.files[0].path)), None


def _read(root: Path, paths: tuple[str, ...]) -> tuple[PackedFile, ...]:
    files, listed, left = [], set(paths), MAX_PARCEL_BYTES
    for path in paths:
        file = root / path
        leads_to = Path(os.path.relpath(file.resolve(), root.resolve())).as_posix()
        if file.is_symlink() and leads_to != path and leads_to in listed:
            files.append(PackedFile(path, os.fsencode(leads_to), is_link=True))
            continue
        content = read_bytes(file, MAX_PARCEL_BYTES)
        if (left := left - len(content)) < 0:
            raise InputError(f"{root}: more than the {MAX_PARCEL_BYTES // 2**20} MiB that are sent to a worker")
        files.append(PackedFile(path, content, is_executable=os.access(file, os.X_OK)))
    return tuple(files)
