"""The audited files, kept in a case as one zip. It is read in memory, so no name in it can reach the disk."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache

from vetmark._case.clearing import cleared, names_alone
from vetmark._releases.placing import is_private
from vetmark._untrusted.files import decode_lossily, read_bytes
from vetmark._untrusted.secrets import REDACTED
from vetmark._untrusted.windows_1252 import as_utf_8
from vetmark.errors import InputError
from vetmark.model._release import Release

MAX_FILE_BYTES = 32 * 2**20
LONGEST_SHOWN_LINE = 400
PAGE_LINES = 400

_MAX_PACKED_FILE_BYTES = 2**29
_KEPT_FILES = 64


def pack(release: Release) -> bytes:
    """The same files give the same bytes. Bundled dependencies are kept, and a working copy's secrets are not."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in release.files:
            member = zipfile.ZipInfo(name.encode("utf-8", "replace").decode())
            member.create_system = 3
            member.external_attr = (0o100755 if (release.root / name).stat().st_mode & 0o100 else 0o100644) << 16
            data = read_bytes(release.root / name, _MAX_PACKED_FILE_BYTES)
            archive.writestr(member, names_alone(data) if is_private(release, name) else data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


class PinnedSource:
    def __init__(self, packed: bytes | None) -> None:
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(packed)) if packed else None
        except zipfile.BadZipFile as error:
            raise InputError(f"the pinned source is damaged: {error}") from error
        self.sizes = {each.filename: each.file_size for each in self._archive.infolist()} if self._archive else {}
        self.lines = lru_cache(_KEPT_FILES)(self._lines)

    def _lines(self, file: str) -> list[str]:
        """With secrets redacted: nothing that quotes them may hold one."""
        if not self._archive or file not in self.sizes:
            raise InputError(f"the pinned source has no file {file}")
        if self.sizes[file] > MAX_FILE_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        try:
            data = self._archive.read(file)
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise InputError(f"the pinned source is damaged: {error}") from error
        # A stored quote must go on holding.
        text = decode_lossily(as_utf_8(data)).replace("\r\n", "\n")
        return _redacted_lines(text)

    def excerpt(self, file: str, first: int, last: int) -> str:
        first = max(first, 1)
        numbered = enumerate(self.lines(file)[first - 1 : max(last, 0)], first)
        return "\n".join(f"{number:>4}| {line[:LONGEST_SHOWN_LINE]}" for number, line in numbered)

    def page(self, file: str, first: int) -> str:
        return self.excerpt(file, first, max(first, 1) + PAGE_LINES - 1)

    def search(self, text: str) -> Iterator[str]:
        for file, size in self.sizes.items():
            for number, line in enumerate(self.lines(file) if size <= MAX_FILE_BYTES else (), 1):
                if (at := line.find(text)) >= 0:
                    yield f"{file}:{number}: {line[max(0, at - 100) : at + 200].strip()}"


def _redacted_lines(text: str) -> list[str]:
    """A secret that spans lines, such as a private key, leaves blank ones, so that later lines keep their numbers."""
    lines, without = text.split("\n"), cleared(text).split("\n")
    if len(without) == len(lines):
        return without
    kept = set(without)
    return [safe if (safe := cleared(line)) in kept else REDACTED for line in lines]
