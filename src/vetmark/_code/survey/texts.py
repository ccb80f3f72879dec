"""Works out the text that joins, formatting and decoding give."""

import base64
import re
from collections.abc import Sequence
from itertools import islice, product

from vetmark._code.survey.things import HOLE, Known, Things, text_of

MAX_OPTIONS = 16
_MAX_TEXT = 4000
_PLACEHOLDER = re.compile(r"\{\w*\}|%[sdv]")


def joined(parts: Sequence[Things], separator: str = "") -> Things:
    found = []
    for choice in islice(product(*(_distinct_texts(part) for part in parts[:200])), MAX_OPTIONS):
        text = separator.join(each.value for each in choice if isinstance(each.value, str))[:_MAX_TEXT]
        found.append(Known(re.sub("\0+", HOLE, text), any(each.decoded for each in choice)))
    return tuple(found)


def _distinct_texts(things: Things) -> list[Known]:
    texts = (Known(text_of(each), isinstance(each, Known) and each.decoded) for each in things or (None,))
    return sorted(dict.fromkeys(texts), key=lambda each: each.value == HOLE)


def formatted(template: str, values: Sequence[Things]) -> Things:
    parts: list[Things] = []
    for position, piece in enumerate(_PLACEHOLDER.split(template)):
        if position:
            parts.append(values[position - 1] if position <= len(values) else (None,))
        parts.append((Known(piece),))
    return joined(parts)


def decoded(things: Things, encoding: str) -> Things:
    return tuple(_decoded(text_of(each), encoding) for each in things)


def _decoded(text: str, encoding: str) -> Known | None:
    if HOLE in text:
        return None
    try:
        encoded = text[:_MAX_TEXT].replace("-", "+").replace("_", "/")
        data = bytes.fromhex(encoded) if encoding == "hex" else base64.b64decode(encoded + "==")
        return Known(data.decode(), True)
    except ValueError:
        return None


def from_codes(codes: Sequence[Things]) -> Things:
    numbers = [each[0].value if len(each) == 1 and isinstance(each[0], Known) else None for each in codes]
    letters = [chr(each) for each in numbers if isinstance(each, int) and 0 < each < 0xD800]
    return (Known("".join(letters), True),) if letters and len(letters) == len(numbers) else (None,)
