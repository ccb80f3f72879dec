"""Writes a git repository of one commit, with no need for git on the host."""

import hashlib
import struct
import zlib
from collections.abc import Mapping

_AUTHOR = "Sample <user@internal.test> 1736942400 +0000"
_CONFIG = (
    b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n[user]\n\tname = Sample\n\temail = user@internal.test\n"
)
_REGULAR_FILE = 0o100644


def repository_files(tracked: Mapping[str, bytes]) -> dict[str, bytes]:
    """The contents of `.git`, on the branch `main`, for files at the top of the work tree."""
    files: dict[str, bytes] = {}

    def store(kind: str, body: bytes) -> bytes:
        whole = f"{kind} {len(body)}\0".encode() + body
        name = _sha1(whole)
        files[f".git/objects/{name[:1].hex()}/{name[1:].hex()}"] = zlib.compress(whole)
        return name

    blobs = {name: store("blob", tracked[name]) for name in sorted(tracked)}
    tree = store("tree", b"".join(f"{_REGULAR_FILE:o} {name}\0".encode() + blob for name, blob in blobs.items()))
    commit = store("commit", f"tree {tree.hex()}\nauthor {_AUTHOR}\ncommitter {_AUTHOR}\n\nAdd samples\n".encode())

    index = b"DIRC" + struct.pack(">II", 2, len(blobs))
    for name, blob in blobs.items():
        status = struct.pack(">10I", 0, 0, 0, 0, 0, 0, _REGULAR_FILE, 0, 0, len(tracked[name]))
        entry = status + blob + struct.pack(">H", len(name)) + name.encode()
        index += entry + bytes(8 - len(entry) % 8)
    return files | {
        ".git/HEAD": b"ref: refs/heads/main\n",
        ".git/config": _CONFIG,
        ".git/index": index + _sha1(index),
        ".git/refs/heads/main": f"{commit.hex()}\n".encode(),
    }


def _sha1(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()
