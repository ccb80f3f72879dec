"""JSON pointers (RFC 6901)."""

from typing import Any

import msgspec


def child(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def parts(pointer: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def follow(document: Any, pointer: str) -> Any:
    """The value at a pointer. Raises LookupError where there is none."""
    for part in parts(pointer):
        if isinstance(document, dict):
            document = document[part]
        elif isinstance(document, list | tuple) and part.isascii() and part.isdigit():
            document = document[int(part)]
        elif isinstance(document, msgspec.Struct) and part in document.__struct_fields__:
            document = getattr(document, part)
        else:
            raise LookupError(pointer)
    return document
