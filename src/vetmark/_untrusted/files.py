"""Reads a file of unknown size and kind, and its text in UTF-8, UTF-16 or UTF-32."""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vetmark._platform.files import AS_BYTES, WITHOUT_WAITING
from vetmark._untrusted.wording import in_units
from vetmark.errors import InputError

MAX_DOCUMENT_BYTES = 32 * 2**20

_SHELL_PIPE = re.compile(r"/dev/stdin|/(?:dev|proc/self)/fd/\d+")


def read_bytes(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    with _regular_file(path) as (file, size):
        _check_size(size, path, limit)
        return file.read(size + 1)


def read_named(path: Path) -> bytes:
    """As `read_bytes`, for a path that the user typed. It can be a shell's pipe: `/dev/stdin` or `<(command)`."""
    if not (_SHELL_PIPE.fullmatch(str(path)) and path.is_fifo()):
        return read_bytes(path)
    try:
        with path.open("rb") as pipe:
            data = pipe.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    _check_size(len(data), path, MAX_DOCUMENT_BYTES)
    return data


def read_head(path: Path, most: int) -> bytes:
    with _regular_file(path) as (file, size):
        return file.read(min(most, size + 1))


def _check_size(size: int, path: Path, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path}: larger than the limit of {in_units(limit)}")


@contextmanager
def _regular_file(path: Path) -> Iterator[tuple[BinaryIO, int]]:
    try:
        # Opening a named pipe would otherwise wait for a writer.
        descriptor = os.open(path, os.O_RDONLY | WITHOUT_WAITING | AS_BYTES)
        try:
            if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                raise InputError(f"{path}: not a regular file")
            with open(descriptor, "rb", closefd=False) as file:
                yield file, status.st_size
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode(data: bytes, name: str) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = decode_lossily(error.object[: error.start]).count("\n") + 1
        raise InputError(
            f"{name}:{line}: not valid {error.encoding.upper()} at byte {error.start}: it is damaged, or in an older "
            "encoding such as Windows-1252. Save it as UTF-8"
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}:{line}: holds a zero byte, so it is not a text file")
    return text


def decode_lossily(data: bytes) -> str:
    """For a target's own files, which a bad byte must not keep from being read. Node reads them so too."""
    return data.decode(json.detect_encoding(data), "replace")


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    return decode(read_bytes(path, limit), str(path))


def encode_like(text: str, original: bytes) -> bytes:
    return text.encode(json.detect_encoding(original))
