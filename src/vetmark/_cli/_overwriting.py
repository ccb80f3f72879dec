"""Keeps an output from replacing a file that a user or Vetmark depends on."""

import os
import re
from contextlib import suppress
from pathlib import Path

from vetmark._targets.dialects import read_entries
from vetmark._targets.discovery import ConfigFile, discover
from vetmark._targets.machine import Machine
from vetmark._untrusted.documents import read_document
from vetmark._untrusted.files import decode_lossily, read_head
from vetmark._untrusted.private_files import is_private_file
from vetmark.errors import InputError

_A_REPORT = re.compile(r'\s*\{\s*(?:"schema": \d+,\s*"vetmark":|"\$schema": "[^"]*sarif)')
_BY_CONTENT = {
    "a lock": re.compile(r'\s*\{\s*"schema":\s*\d+,\s*"servers":|\s*\{\s*"servers":[\s\S]*?"listed":'),
    "part of a trust trail": re.compile(r'\s*\{[\s\S]*?"(?:VerifiableCredential"|entries":\s*\d+,\s*"anchors")'),
    "a scan's database": re.compile("SQLite format 3\0"),
}
# No output has one of these endings.
_SETTINGS = (".toml", ".yaml", ".yml", ".lock", ".jsonl", ".jsonc")


def refuse_to_overwrite(path: Path) -> None:
    if os.path.isfile(path) and path.stat().st_size and (what := _what_it_is(path)):
        raise InputError(f"{path} is {what}, and the output would replace it; name another file")


def _what_it_is(path: Path) -> str:
    real = path.resolve()
    data = read_head(real, 2**16)
    head = decode_lossily(data)
    if _A_REPORT.match(head):
        return ""
    if what := next((what for what, pattern in _BY_CONTENT.items() if pattern.match(head)), ""):
        return what
    if any(real == each.path.resolve() for each in discover(Machine.current())) or _lists_servers(real, head):
        return "a client's config"
    if real.suffix.lower() in _SETTINGS or is_private_file(
        Path(real.anchor), str(path.absolute().relative_to(real.anchor))
    ):
        return "a file of settings or secrets"
    return ""


def _lists_servers(path: Path, head: str) -> bool:
    with suppress(InputError):
        return head.lstrip().startswith(("{", "/")) and bool(
            read_entries(read_document(path), ConfigFile("", path, path.parent))
        )
    return False
