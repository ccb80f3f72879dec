"""Finds a marker in bytes, through the encodings that data is usually sent in."""

import binascii
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from vetmark._untrusted.encodings import from_any_base64

_DEEPEST = 4
_LARGEST_UNPACKED = 8 * 2**20
_MOST_STREAMS = 32
_FRAGMENT = 14

_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{12,}")
_BASE32 = re.compile(rb"[A-Za-z2-7]{16,}")
_HEX = re.compile(rb"[0-9A-Fa-f]{16,}")
_LINE_BREAK = re.compile(rb"\r?\n|\\r\\n|\\n")
_ESCAPE = re.compile(rb"\\u00([0-9a-fA-F]{2})|\\x([0-9a-fA-F]{2})")
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]|PK\x03\x04")
_BASE32_DIGITS = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", b"0123456789abcdefghijklmnopqrstuv")


@dataclass
class Budget:
    """How many decoded bytes may still be made. Once it is spent, only data as it was sent is searched."""

    remaining: int = 32 * 2**20


def find_markers(
    data: bytes, markers: Iterable[str], *, in_pieces: bool = False, budget: Budget | None = None
) -> dict[str, tuple[str, ...]]:
    """Each marker that the data holds, in any letter case, with the encodings that were undone, outermost first.

    With `in_pieces`, a stretch of 14 characters is enough: right for markers that are random throughout.
    """
    wanted = {marker: _needles(marker, in_pieces) for marker in markers}
    found: dict[str, tuple[str, ...]] = {}
    queue: deque[tuple[bytes, tuple[str, ...]]] = deque([(data, ())])
    seen, budget = {data}, budget or Budget()
    while queue and wanted:
        layer, encodings = queue.popleft()
        folded = layer.lower()
        for marker, needles in list(wanted.items()):
            reversed_only = not any(needle in folded for needle in needles)
            if not reversed_only or any(needle[::-1] in folded for needle in needles):
                found[marker] = (*encodings, "reversal") if reversed_only else encodings
                del wanted[marker]
        if len(encodings) < _DEEPEST and budget.remaining > 0 and wanted:
            for name, decoded in _decodings(layer):
                if decoded and decoded not in seen:
                    seen.add(decoded)
                    budget.remaining -= len(decoded)
                    queue.append((decoded, (*encodings, name)))
    return found


def _needles(marker: str, in_pieces: bool) -> list[bytes]:
    whole = marker.lower().encode()
    if not in_pieces or len(whole) <= _FRAGMENT:
        return [whole]
    return [whole[start : start + _FRAGMENT] for start in range(0, len(whole) - _FRAGMENT + 1, 2)]


def _decodings(data: bytes) -> Iterator[tuple[str, bytes]]:
    """A run may start anywhere in a longer word, so each is decoded from every alignment."""
    yield "compression", b"\0".join(_unpacked(data))
    if b"%" in data:
        yield "URL encoding", unquote_to_bytes(data)
    if b"\\" in data:
        yield (
            "escapes",
            _ESCAPE.sub(lambda escape: binascii.a2b_hex(escape[1] or escape[2]), data).replace(b"\\/", b"/"),
        )
    if data.count(b"\0") * 3 > len(data):
        yield "UTF-16", data.replace(b"\0", b"")
    joined = _LINE_BREAK.sub(b"", data)
    yield "hex", b"\0".join(_from_hex(run[skip:]) for run in _HEX.findall(joined) for skip in range(2))
    yield "base64", b"\0".join(_from_base64(run[skip:]) for run in _BASE64.findall(joined) for skip in range(4))
    one_case = (run for run in _BASE32.findall(joined) if run.isupper() or run.islower())
    yield "base32", b"\0".join(_from_base32(run[skip:]) for run in one_case for skip in range(8))


def _from_hex(run: bytes) -> bytes:
    return binascii.a2b_hex(run[: len(run) // 2 * 2])


def _from_base64(run: bytes) -> bytes:
    """A run may be cut anywhere, and one character left over spells no byte."""
    return from_any_base64(run[: len(run) - (len(run) % 4 == 1)].decode())


def _from_base32(run: bytes) -> bytes:
    digits = (run.upper() + b"A" * (-len(run) % 8)).translate(_BASE32_DIGITS)
    return int(digits, 32).to_bytes(len(digits) * 5 // 8)


def _unpacked(data: bytes) -> Iterator[bytes]:
    """Raw deflate at the start, and each gzip stream, zlib stream or zip member."""
    starts = [(0, -zlib.MAX_WBITS)]
    for _, magic in zip(range(_MOST_STREAMS), _COMPRESSED.finditer(data), strict=False):
        at = magic.start()
        if magic[0].startswith(b"PK"):
            name_and_extra = sum(int.from_bytes(data[at + field : at + field + 2], "little") for field in (26, 28))
            starts.append((at + 30 + name_and_extra, -zlib.MAX_WBITS))
        else:
            starts.append((at, zlib.MAX_WBITS | 32))
    room = _LARGEST_UNPACKED
    for start, window in starts:
        try:
            unpacked = zlib.decompressobj(window).decompress(memoryview(data)[start:], room)
        except zlib.error:
            continue
        yield unpacked
        if (room := room - len(unpacked)) <= 0:
            return
