"""Recognises secrets by their name or shape, and takes them out of text."""

from collections.abc import Iterable

import re2

REDACTED = "[redacted]"

_NAME = re2.compile(r"(?i)token|secret|passw(or)?d|credential|authorization|(^|[_-]|api)key$")
_SHAPE = re2.compile(r"\b(gh[pours]_[A-Za-z0-9]{36,}|xox[abcdep]-[A-Za-z0-9-]{10,}|A[KS]IA[A-Z2-7]{16})")


def is_secret_name(name: str) -> bool:
    """Whether a variable, header or flag of this name usually holds a secret."""
    return bool(_NAME.search(name.encode("utf-8", "replace")))


def redact(text: str, known: Iterable[str] = ()) -> str:
    """The text without the `known` values or anything shaped like a token."""
    for secret in sorted(filter(None, known), key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    cleared: bytes = _SHAPE.sub(REDACTED.encode(), text.encode("utf-8", "surrogatepass"))
    return cleared.decode("utf-8", "surrogatepass")
