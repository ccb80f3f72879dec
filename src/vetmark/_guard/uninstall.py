"""Takes the guard out of a config again."""

import re
from contextlib import suppress
from pathlib import Path

from vetmark._approval.rewriting import backups_of, encoded_like
from vetmark._guard.migration import migrate
from vetmark._guard.wrapping import entries_in, entries_of, hides_url, prefix_of, unwrap, wrap
from vetmark._targets.entry import Entry
from vetmark._untrusted.documents import Document, parse_document
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.writing import sole_writer
from vetmark.errors import InputError

_SPELLING = re.compile(r"""["'\s]""")


def uninstall(config: Path, server: str | None) -> tuple[list[str], Path | None]:
    """The servers that were guarded, and the backup that was used up, if the config had not changed since."""
    migrate(config)
    if not any(each.guard for each in entries_in(config)):
        return [], None
    with sole_writer(config):
        original = read_bytes(config)
        guarded = parse_document(original, str(config))
        entries = {each.pointer: each for each in entries_of(guarded) if each.guard and server in (None, each.name)}
        if not entries:
            return [], None
        names = [each.name for each in entries.values()]
        document, refused = unwrap(guarded, entries)
        for at, why in refused.items():
            raise guarded.error(at, f"{entries[at].name}: {why}. The file was left as it is")
        backups = backups_of(config) if server is None else []
        if backup := next((each for each in backups if _led_to(each, document, entries)), None):
            write_atomically(config, read_bytes(backup))
            backup.unlink()
            return names, backup
        write_atomically(config, encoded_like(original, document.text, config))
    return names, None


def _led_to(backup: Path, unwrapped: Document, guarded: dict[str, Entry]) -> bool:
    """Putting the guard in and taking it out may respell an entry, so the backup goes the same way first."""
    with suppress(InputError):
        document = parse_document(read_bytes(backup), unwrapped.name, unwrapped.syntax)
        if not any(each.guard for each in entries_of(document)):
            prefixes = {at: prefix_of(each) for at, each in guarded.items()}
            wrapped = wrap(document, prefixes, {at for at, each in guarded.items() if hides_url(each)}).document
            return _is_same(unwrap(wrapped, guarded).document, unwrapped)
    return False


def _is_same(one: Document, other: Document) -> bool:
    """But for quotes and spaces, which an edit does not always keep."""
    return bool(one.value == other.value) and _SPELLING.sub("", one.text) == _SPELLING.sub("", other.text)
