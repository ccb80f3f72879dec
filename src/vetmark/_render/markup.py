"""Puts a server's text into Markdown as text: never a link, image, tag, mention, heading or table break."""

import re

from vetmark._untrusted.escape import one_line, visible

_MARKUP = re.compile(r"[\\*\[\]<>|~&$!{}]")
# A tracker turns these into links, pictures or notifications, whatever is escaped.
_LIVE_WORD = re.compile(r"(?i)[@`_]|//|\w:[\w/]|:[\w+-]+:|[^\s.]\.[^\W\d]|\d\.\d+\.\d|#\d|gh-\d|\b[0-9a-f]{7,40}\b")
_WORD = re.compile(r"([(\"“']*)(?:`([^`]+)`|(\S+?))((?<!\()[.,;:)\"”']*|'s|)(?: |$)")
_BLOCK_START = re.compile(r"^(\d*)([-+=#]|(?<=\d)[.)])")
_LONGEST_WORD = 200


def text(raw: str, limit: int | None = None) -> str:
    """One line. What stands in backticks stays code, and so becomes any word that a tracker would act on."""
    line = one_line(raw, limit)
    if any(len(word) > _LONGEST_WORD for word in line.split()):
        return code(line)
    return _BLOCK_START.sub(r"\1\\\2", " ".join(map(_word, _WORD.finditer(line))))


def code(raw: str, limit: int | None = None) -> str:
    line = one_line(raw, limit)
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def fenced(raw: str) -> str:
    """A block that keeps its lines. It belongs at the top level, outside any list or quote."""
    shown = visible(raw).strip("\n")
    fence = _fence(shown, 3)
    return f"{fence}text\n{shown}\n{fence}"


def table(headings: list[str], rows: list[list[str]]) -> str:
    """Takes cells that `text` or `code` made. Renderers disagree on an escaped bar in code, so it gets a stand-in."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', '¦') for cell in cells)} |" for cells in lines)


def _word(match: re.Match[str]) -> str:
    before, quoted, word, after = match.groups()
    if quoted or _LIVE_WORD.search(word):
        return before + code(quoted or word) + after
    if _LIVE_WORD.search(word + after):
        return before + code(word + after)
    return before + _MARKUP.sub(r"\\\g<0>", word) + after


def _fence(content: str, least: int) -> str:
    return "`" * max(least, max(map(len, re.findall("`+", content)), default=0) + 1)
