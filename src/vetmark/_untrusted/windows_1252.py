"""Migrates a policy, a guarded config or a case's source that release 1 read as Windows-1252."""


def as_utf_8(data: bytes) -> bytes:
    """Any other file comes back as it is, damaged UTF-8 included, for its reader to refuse."""
    if data.isascii() or b"\0" in data or not data.decode("utf-8", "ignore").isascii():
        return data
    try:
        return data.decode("cp1252").encode()
    except UnicodeDecodeError:
        return data
