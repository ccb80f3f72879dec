"""Splits a command line into words, expanding nothing.

The shell's grammar serves for cmd and PowerShell too, as a config does not say on which system it runs. The
backslashes of a Windows path are kept, and `$(...)` and `${...}` stay in one piece.
"""

import re
from collections.abc import Iterator, Sequence

from vetmark._targets.entry import Word
from vetmark._untrusted.syntax.shell import SIMPLE_COMMANDS, parse_shell, program_of, words_in

_NO_SYNTAX = re.compile(rb"""\\(?![ "'\n])|\\(?="[^"]*+\Z)|\(x86\)|\$\{[^{}]*+\}""")
"""A Windows path's backslashes and brackets, and a variable, which may be a client's and not the shell's."""
_OPERATORS = re.compile(rb"(\$\([^()]*+\)|<[A-Za-z][\w -]{0,60}>)|[;&|#()<>]")


def split_words(line: Word) -> list[Word]:
    """For a line that no shell reads, where `&` and `|` are only characters."""
    text = b": " + line.text.encode("utf-8", "replace").replace(b"\n", b" ")
    inert = _OPERATORS.sub(lambda found: found[1] or b"_", text)
    return [line.saying(word) for command in _commands(text, inert) for word in command][1:]


def split_commands(pieces: Sequence[Word]) -> list[list[Word]]:
    """The simple commands of a shell line, without their redirections.

    `cmd /c` takes its line in several pieces. Those are words already, unless one is an operator or the first a line.
    """
    if not pieces:
        return []
    text = pieces[0].text.encode("utf-8", "replace")
    commands = [list(map(pieces[0].saying, words)) for words in _commands(text, text)] or [[]]
    for piece in pieces[1:]:
        if re.fullmatch(r"[;&|]+", piece.text):
            commands.append([])
        elif not re.match(r"\d?>", piece.text):
            commands[-1].append(piece)
    return [command for command in commands if command]


def program_name(word: Word) -> str:
    return program_of(word.text)


def _commands(text: bytes, parsed: bytes) -> Iterator[list[str]]:
    """`parsed` is the text with whatever is to mean nothing replaced, at the same length."""
    parsed = _NO_SYNTAX.sub(lambda found: b"_" * len(found[0]), parsed)
    # People leave a quote open, and write brackets that only another shell takes.
    readings = (parsed, parsed + b'"', parsed + b"'", re.sub(rb"[(){}]", b"_", parsed))
    roots = (parse_shell(each).root_node for each in readings)
    waiting = [next((each for each in roots if not each.has_error), None) or parse_shell(parsed).root_node]
    while waiting:
        node = waiting.pop()
        if node.type in SIMPLE_COMMANDS:
            yield words_in(node, text)
        elif node.is_error and not any(each.type in SIMPLE_COMMANDS for each in node.children):
            yield text[node.start_byte : node.end_byte].decode("utf-8", "replace").strip(";&| ").split()
        elif not node.type.endswith("_redirect"):
            waiting += reversed(node.named_children)
