"""Backslash escapes in string literals, which C's descendants spell much alike."""

import re
import unicodedata

_ESCAPE = re.compile(
    r"\\(u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|x[0-9a-fA-F]{2}|"
    r"N\{[^}\n]{1,90}\}|[0-7]{1,3}|\r\n|.)",
    re.S,
)
_SIMPLE = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": ""}


def unescape(text: str, *, keep_unknown: bool = False) -> str:
    """With `keep_unknown`, as in Python, a backslash that starts no escape stays."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "\\" not in text:
        return text

    def meaning(match: re.Match[str]) -> str:
        escape = match[1]
        if escape in _SIMPLE:
            return _SIMPLE[escape]
        if escape[0] in "01234567":
            return chr(int(escape, 8))
        if len(escape) == 1:
            return match[0] if keep_unknown and escape not in "\\'\"" else escape
        try:
            return unicodedata.lookup(escape[2:-1]) if escape[0] == "N" else chr(int(escape[1:].strip("{}"), 16))
        except (KeyError, ValueError):
            return match[0]

    # The round trip joins surrogate pairs and replaces lone halves.
    return _ESCAPE.sub(meaning, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
