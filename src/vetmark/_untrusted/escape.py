"""Makes hostile text safe to show: nothing in it moves a cursor, reorders a line or hides."""

import re
import unicodedata

# Printable by Unicode's categories, yet drawn as nothing: fillers, the blank braille cell, variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_TAG_RUN = re.compile("[\U000e0020-\U000e007e]+")
_TAG_OFFSET = 0xE0000


def is_hidden(character: str) -> bool:
    """Whether a reader would not see this character, or a terminal would obey it."""
    if character.isprintable():
        return bool(_BLANK.match(character))
    return character not in "\n\t" and unicodedata.category(character) != "Zs"


def visible(text: str) -> str:
    """The text with each hidden character named, as `<U+202E>`, and Unicode tags spelled out. Keeps its lines."""
    if text.isascii() and text.isprintable():
        return text
    text = text.replace("\r\n", "\n")
    text = _TAG_RUN.sub(lambda run: f"<tags:{''.join(chr(ord(tag) - _TAG_OFFSET) for tag in run[0])}>", text)
    return text.translate({ord(each): f"<U+{ord(each):04X}>" for each in set(text) if is_hidden(each)})


def one_line(text: str, limit: int | None = None) -> str:
    """As `visible`, on one line of at most `limit` characters, so that it cannot pass for a line of ours."""
    line = " ".join(visible(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"
