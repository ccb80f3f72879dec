"""A look at the start of a file, to tell what it is. Whoever reads it whole says why it cannot be read."""

from pathlib import Path

from vetmark._untrusted.files import decode_lossily, read_head
from vetmark.errors import InputError

_HEAD_BYTES = 2**20


def head_of(path: Path) -> bytes:
    try:
        return read_head(path, _HEAD_BYTES)
    except InputError:
        return b""


def text_of(path: Path) -> str:
    return decode_lossily(head_of(path))
