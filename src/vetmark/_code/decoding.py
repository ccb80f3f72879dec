"""Decodes a file of code as its interpreter does. Whatever the two read differently could hide a statement."""

import codecs
import re
import tokenize
import unicodedata
from collections.abc import Callable, Iterator

from tree_sitter import Tree

from vetmark._untrusted.files import decode_lossily
from vetmark.errors import InputError

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_QUADRATIC = ("punycode", "idna")
_ANY_NEWLINE = re.compile(rb"\r\n?")
_ESCAPE = re.compile(rb"\\u(?:([\da-fA-F]{4})|\{0*([\da-fA-F]{1,5})\})")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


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


def with_plain_names(data: bytes, language: str, parse: Callable[[], Tree]) -> bytes:
    """Python takes a full-width `ｏｓ` for `os`, and JavaScript `\\u0065val` for `eval`. Strings stay as they are."""
    pieces, copied, seen, tree = [], 0, 0, None
    for start, end in _odd_spellings(data, language):
        if start >= seen:
            tree = tree or parse()
            node = tree.root_node.descendant_for_byte_range(start, end)
            seen = node.end_byte if node and not node.child_count else end
            if node and "identifier" in node.type:
                pieces += [data[copied : node.start_byte], _plain(data[node.start_byte : seen], language)]
                copied = seen
    return b"".join([*pieces, data[copied:]])


def _odd_spellings(data: bytes, language: str) -> Iterator[tuple[int, int]]:
    if language == "javascript":
        for each in _ESCAPE.finditer(data):
            if (letter := _unescaped(each)) in "$\u200c\u200d" or f"a{letter}".isidentifier():
                yield each.span()
    elif language == "python" and not data.isascii():
        for each in _NOT_ASCII.finditer(data):
            # With the letter before it, to which an accent may belong.
            text = data[max(0, each.start() - 1) : each.end()].decode()
            if not unicodedata.is_normalized("NFKC", text):
                yield each.span()


def _unescaped(escape: re.Match[bytes]) -> str:
    return chr(int(escape[1] or escape[2], 16))


def _plain(name: bytes, language: str) -> bytes:
    if language == "python":
        return unicodedata.normalize("NFKC", name.decode()).encode()
    return _ESCAPE.sub(lambda each: _unescaped(each).encode("utf-8", "replace"), name)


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
