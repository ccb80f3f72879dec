"""Splits a command line into words, expanding nothing.

One splitter serves sh, cmd and PowerShell, as a config does not say on which system it runs. Unlike `shlex`, it
keeps the backslashes of a Windows path, and keeps `$(...)` and `${...}` in one piece.
"""

import re
from collections.abc import Iterator, Sequence

from vetmark._targets.entry import Word

_PIECE = re.compile(
    r"""(?P<gap>[^\S\n]+|\\\n)
      | (?P<redirect>(?:(?<!\S)\d|&)?(?:>>?|<(?![(A-Za-z]))&?[^\S\n]*+[^\s;&|]*+)
      | (?P<operator>[;&|\n]+)
      | "(?P<double>(?:[^"\\]++|\\"(?=[^"]*+")|\\)*+)"?
      | '(?P<single>[^']*+)'?
      | \\(?P<escaped>[ "'])
      | (?P<plain>[$<]\([^)]*+\)?|\$\{[^}]*+\}?|<[\w -]{1,60}>|`[^`]*+`?|[^\s;&|"'\\$<>`]++|.)""",
    re.VERBOSE | re.DOTALL,
)


def split_words(line: Word) -> list[Word]:
    """For a line that no shell reads, where `&` and `|` are only characters."""
    return next(_commands(line, shell=False))


def split_commands(pieces: Sequence[Word]) -> list[list[Word]]:
    """The simple commands of a shell line, without their redirections.

    `cmd /c` takes its line in several pieces. Those are words already, unless one is an operator or the first a line.
    """
    commands = list(_commands(pieces[0], shell=True)) if pieces else []
    for piece in pieces[1:]:
        if re.fullmatch(r"[;&|]+", piece.text):
            commands.append([])
        elif not re.match(r"\d?>", piece.text):
            commands[-1].append(piece)
    return [command for command in commands if command]


def program_name(word: Word) -> str:
    """`C:\\nodejs\\NPX.CMD` gives `npx`."""
    name = re.split(r"[/\\]", word.text.strip().strip("\"'"))[-1].lower()
    return re.sub(r"\.(?:exe|cmd|bat|ps1|com)$", "", name)


def _commands(line: Word, shell: bool) -> Iterator[list[Word]]:
    words: list[Word] = []
    parts: list[str] = []
    for piece in _PIECE.finditer(line.text):
        kind = piece.lastgroup or "plain"
        if kind == "gap" or piece[0] == "\n" or (shell and kind in ("redirect", "operator")):
            if parts:
                words.append(line.saying("".join(parts)))
                parts = []
            if shell and kind == "operator":
                yield words
                words = []
        else:
            parts.append(piece[kind].replace('\\"', '"') if kind == "double" else piece[kind])
    yield [*words, line.saying("".join(parts))] if parts else words
