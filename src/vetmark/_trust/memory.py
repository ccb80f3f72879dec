"""Remembers how far each trail went. An older copy, with its own signed head, still verifies; memory shows it."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec
import platformdirs
from filelock import FileLock

from vetmark._trust.chain import Link
from vetmark._trust.trail import Trail
from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.storage import write_atomically
from vetmark.errors import InputError, TrustError
from vetmark.model._base import Record


class _Seen(Record, frozen=True):
    schema: int
    length: int
    head: str


def hold_against_memory(trail: Trail, chain: Sequence[Link]) -> None:
    """Raises TrustError unless the trail extends all that was seen of it before. Then remembers it."""
    folder = platformdirs.user_state_path("vetmark") / "seen-trails"
    # By its place, to notice another trail put there; by its first entry, to notice a shorter copy elsewhere.
    files = [folder / f"{digest(key)[:32]}.json" for key in ([trail.place, trail.index.server], chain[0].sha256)]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            known = {file: _recall(file) for file in files if file.exists()}
            if problems := {file: problem for file, seen in known.items() if (problem := _problem(seen, chain))}:
                raise TrustError(
                    f"{trail.place}: {next(iter(problems.values()))}. "
                    f"If you know why, forget that by deleting {' and '.join(map(str, problems))}"
                )
            now = _Seen(1, len(chain), chain[-1].sha256)
            for file in files:
                if known.get(file) != now:
                    write_atomically(file, json.dumps(msgspec.to_builtins(now)).encode())
    except OSError as error:
        raise InputError(f"{folder}: what was seen of trails cannot be kept: {error.strerror}") from error


def _recall(file: Path) -> _Seen:
    try:
        return msgspec.json.decode(read_bytes(file), type=_Seen)
    except msgspec.DecodeError as error:
        raise InputError(f"{file}: damaged; delete it to forget how far that trail went") from error


def _problem(seen: _Seen, chain: Sequence[Link]) -> str:
    if len(chain) < seen.length:
        return f"it ends at entry {len(chain)}, and went to entry {seen.length} when it was last seen"
    if chain[seen.length - 1].sha256 != seen.head:
        return f"its entry {seen.length} is not the one that was seen before"
    return ""
