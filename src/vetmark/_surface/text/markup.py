"""Picks the prose and the remote scripts out of a web page, which can run to megabytes."""

import html
import re
from collections.abc import Iterator

_PAGE = re.compile(r"\s{0,200}<(?:!doctype|html|head|body|script|meta)\b", re.IGNORECASE)
_CODE_START = re.compile(r"<(script|style)\b", re.IGNORECASE | re.ASCII)
_CODE_END = {tag: re.compile(f"</{tag}", re.IGNORECASE) for tag in ("script", "style")}
# A script talks to the model through its string literals: six words in a row, with none of code's punctuation.
_PROSE = re.compile(r"(?<![^\"'`])(?:[^\s\"`;={}<>]{1,80}+ ){5,}+[^\s\"`;={}<>]{0,80}+")
# Each runs to the end where nothing closes it, so that no text is read twice. html.parser is quadratic on such pages.
_SCRIPT_TAG = re.compile(r"""<script(?=[\s/])(?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+""", re.IGNORECASE | re.ASCII)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_IMPORT = re.compile(r"""\b(?:from|import(?:Scripts)?)\s{0,9}\(?\s{0,9}["'`](https?://[^\s"'`]{1,500}+)""")
_IMPORT_MAP = re.compile(r""""imports"\s{0,9}:\s{0,9}\{[^}]*+""")
_ADDRESS = re.compile(r"https?://[^\s\"]{1,500}+")
_REMOTE = re.compile(r"\s*+(?:https?:|[/\\]{2})", re.IGNORECASE)


def is_page(text: str) -> bool:
    return bool(_PAGE.match(text))


def prose_of_page(page: str) -> Iterator[str]:
    """Verbatim parts: all markup and comments, and the sentences within scripts and styles."""
    position = 0
    while opening := _CODE_START.search(page, position):
        yield page[position : opening.start()]
        closing = _CODE_END[opening[1].lower()].search(page, opening.end())
        position = closing.end() if closing else len(page)
        yield from (run[0] for run in _PROSE.finditer(page, opening.end(), position))
    yield page[position:]


def remote_scripts(page: str) -> list[str]:
    """The addresses, as written, of the scripts and modules that a page loads with no integrity hash."""
    found = []
    for tag in _SCRIPT_TAG.findall(page):
        # Of an attribute given twice, a browser takes the first.
        attributes = {name.lower(): "".join(value) for name, *value in reversed(_ATTRIBUTE.findall(tag))}
        source, is_hashed = attributes.get("src", ""), attributes.get("integrity", "").lstrip().startswith("sha")
        if _REMOTE.match(html.unescape(source)) and not is_hashed:
            found.append(source)
    mapped = [address for imports in _IMPORT_MAP.findall(page) for address in _ADDRESS.findall(imports)]
    return list(dict.fromkeys([*found, *_IMPORT.findall(page), *mapped]))
