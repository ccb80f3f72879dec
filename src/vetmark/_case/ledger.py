"""The ledger's file: one hash-chained entry a line. Lines are only ever added."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from vetmark._signing.hash_chain import Position, check_position, next_position, time_stamp
from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import read_text
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.strict_json import parse_json
from vetmark.errors import InputError, RefusedError
from vetmark.model._ledger import LEDGER_SCHEMA, Event, LedgerEntry

LEDGER = "ledger.jsonl"
HEAD = "HEAD"
MAX_LEDGER_BYTES = 256 * 2**20


def read_ledger(folder: Path) -> list[LedgerEntry]:
    """Raises RefusedError where it was edited."""
    path = folder / LEDGER
    if not path.exists():
        raise InputError(f"{folder}: there is no case here; `vetmark case open TARGET --dir {folder}` starts one")
    # The head is written last, so read first it is never ahead of a ledger that another process is extending.
    head = read_text(folder / HEAD).strip() if (folder / HEAD).exists() else ""
    entries: list[LedgerEntry] = []
    for number, line in enumerate(read_text(path, MAX_LEDGER_BYTES).rstrip().split("\n"), 1):
        try:
            entries.append(_entry(parse_json(line), entries, path))
        except (ValueError, msgspec.ValidationError) as error:
            raise RefusedError(f"{path}:{number}: the ledger was edited or damaged: {error}") from error
    if not head:
        raise RefusedError(
            f"{path}: {HEAD} is empty or missing, so entries may have been removed from the ledger's end. "
            f"Restore it, or if you know that the ledger is whole, write its last entry's sha256 into it"
        )
    if head not in (entry.sha256 for entry in entries):
        raise RefusedError(f"{path}: entries were removed from its end, or {HEAD} was changed")
    return entries


def next_entry(before: Sequence[LedgerEntry], event: Event) -> LedgerEntry:
    number, previous = next_position(before)
    entry = LedgerEntry(
        schema=LEDGER_SCHEMA,
        number=number,
        previous=previous,
        at=time_stamp(datetime.now(UTC)),
        event=event,
        sha256="",
    )
    return msgspec.structs.replace(entry, sha256=_hash(msgspec.to_builtins(entry)))


def append(folder: Path, entries: Sequence[LedgerEntry]) -> None:
    """All of them or none. The file is replaced whole, so no crash or full disk can leave half a line."""
    path = folder / LEDGER
    head = f"{entries[-1].sha256}\n".encode()
    if not path.exists():
        # With no ledger there is no case yet, so here alone the head can go first.
        write_atomically(folder / HEAD, head)
    earlier = read_text(path, MAX_LEDGER_BYTES).rstrip() + "\n" if path.exists() else ""
    data = (earlier + "".join(json.dumps(msgspec.to_builtins(entry)) + "\n" for entry in entries)).encode()
    if len(data) > MAX_LEDGER_BYTES:
        raise InputError(f"{path}: it would be larger than the limit of {MAX_LEDGER_BYTES // 2**20} MiB")
    write_atomically(path, data)
    write_atomically(folder / HEAD, head)


def _hash(fields: dict[str, Any]) -> str:
    return digest({key: value for key, value in fields.items() if key != "sha256"})


def _entry(parsed: tuple[Any, list[Any]], before: Sequence[LedgerEntry], path: Path) -> LedgerEntry:
    fields, overwritten = parsed
    if not isinstance(fields, dict) or overwritten:
        raise ValueError("not an entry")
    if isinstance(schema := fields.get("schema"), int) and schema > LEDGER_SCHEMA:
        raise InputError(f"{path}: ledger schema {schema} is from a later Vetmark; this one reads {LEDGER_SCHEMA}")
    if fields.get("sha256") != _hash(fields):
        raise ValueError("the entry does not match its hash")
    entry = msgspec.convert(fields, LedgerEntry)
    check_position(Position(entry.number, entry.previous), before)
    return entry
