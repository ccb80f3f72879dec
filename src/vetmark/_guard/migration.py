"""Brings a config that an earlier release guarded up to date."""

from contextlib import suppress
from pathlib import Path

from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.windows_1252 import as_utf_8
from vetmark.errors import InputError


def migrate(config: Path) -> None:
    """One in Windows-1252 is saved as UTF-8. What cannot be read is left for its reader to report."""
    with suppress(InputError):
        original = read_bytes(config)
        if (migrated := as_utf_8(original)) == original:
            return
        from vetmark._approval.rewriting import back_up
        from vetmark._guard.wrapping import entries_of
        from vetmark._untrusted.documents import parse_document
        from vetmark._untrusted.storage import write_atomically
        from vetmark._untrusted.writing import sole_writer

        with sole_writer(config):
            is_guarded = any(each.guard for each in entries_of(parse_document(migrated, str(config))))
            if is_guarded and read_bytes(config) == original:
                # It may have been in another older encoding, which reads as Windows-1252 too.
                back_up(config, original)
                write_atomically(config, migrated)
