"""A server's text as HTML: escaped, with flagged words, hidden characters and padding marked."""

import re
from collections.abc import Iterable

from markupsafe import Markup, escape

from vetmark._untrusted.escape import is_hidden, visible

_PADDING = r"(?P<wide>[^\S\n]{40,})|(?P<tall>\n(?:[^\S\n]{0,39}\n){4,})"
_CODE = re.compile(r"`([^`\n]+)`")
_CONTEXT = 10_000
_LONGEST_QUOTE = 20_000


def marked(text: str, quotes: Iterable[str] = (), context: int = _CONTEXT) -> Markup:
    """Of a long stretch with no quote in it, `context` characters are kept at each end."""
    pieces, done = [], 0
    for start, end in _spans(text, quotes):
        quote = _shortened(text[start:end], _LONGEST_QUOTE)
        pieces += [_shortened(text[done:start], context), Markup("<mark>{}</mark>").format(quote)]
        done = end
    return Markup().join([*pieces, _shortened(text[done:], context)])


def prose(text: str) -> Markup:
    """A sentence of the report's, in which backticks set code off."""
    parts = enumerate(map(marked, _CODE.split(text)))
    return Markup().join(Markup("<code>{}</code>").format(part) if number % 2 else part for number, part in parts)


def _spans(text: str, quotes: Iterable[str]) -> list[tuple[int, int]]:
    found = ((text.find(quote), len(quote)) for quote in quotes if quote)
    spans: list[tuple[int, int]] = []
    for start, end in sorted((start, start + length) for start, length in found if start >= 0):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _shortened(text: str, keep: int) -> Markup:
    if len(text) <= 3 * keep:
        return _revealed(text)
    gap = Markup('<span class="cut">{:,} characters left out</span>').format(len(text) - 2 * keep)
    return _revealed(text[:keep]) + gap + _revealed(text[-keep:])


def _revealed(text: str) -> Markup:
    """Only a real hidden character gets the badge: a server cannot earn one by writing its name."""
    text = text.replace("\r\n", "\n")
    hidden = re.escape("".join(sorted(filter(is_hidden, set(text)))))
    pieces, done = [], 0
    for match in re.finditer(f"[{hidden}]+|{_PADDING}" if hidden else _PADDING, text):
        if match["tall"]:
            badge = Markup("\n{}\n").format(_badge(f"<{match[0].count(chr(10)) - 1} blank lines>"))
        else:
            badge = _badge(f"<{len(match[0])} spaces>" if match["wide"] else visible(match[0]))
        pieces += [escape(text[done : match.start()]), badge]
        done = match.end()
    return Markup().join([*pieces, escape(text[done:])])


def _badge(name: str) -> Markup:
    return Markup('<span class="unseen">{}</span>').format(name)
