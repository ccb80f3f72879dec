"""Decodes a file of code as its interpreter does. Whatever the two read differently could hide a statement."""

import codecs
import re
import tokenize

from vetmark._untrusted.files import decode_lossily
from vetmark.errors import InputError

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_QUADRATIC = ("punycode", "idna")
_ANY_NEWLINE = re.compile(rb"\r\n?")


def decoded_text(data: bytes) -> str:
    return _with_newlines(decode_lossily(data))


def decoded_code(data: bytes, language: str) -> str:
    """Raises InputError where a file declares an encoding in which it cannot be read."""
    if language == "shell":
        # A shell drops zero bytes, and goes on past a byte-order mark.
        return _with_newlines(data.replace(b"\0", b"").lstrip(b"".join(_MARKS)).decode("utf-8", "replace"))
    if language == "python" and (declared := _as_declared(_ANY_NEWLINE.sub(b"\n", data))) is not None:
        return declared
    # No interpreter takes UTF-16 with no mark, and a zero byte may stand in a string at the start.
    text = _with_newlines(decode_lossily(data) if data.startswith(_MARKS) else data.decode("utf-8", "replace"))
    return text.replace("\r", "\n") if language in ("python", "javascript") else text


def _with_newlines(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text if "\n" in text else text.replace("\r", "\n")


def _as_declared(data: bytes) -> str | None:
    """None where it declares no encoding but UTF-8."""
    opening = (line.decode("ascii", "replace").encode() for line in data.split(b"\n", 2)[:2])
    try:
        encoding = tokenize.detect_encoding((line + b"\n" for line in opening).__next__)[0]
        if encoding == "utf-8":
            return None
        if codecs.lookup(encoding).name not in _QUADRATIC and "\r" not in (text := data.decode(encoding, "replace")):
            return text
    except (SyntaxError, LookupError, UnicodeError):
        pass
    raise InputError("it cannot be read in the encoding that it declares")
