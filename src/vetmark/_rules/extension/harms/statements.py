"""What an extension's code does, as lines that the table can be read against."""

import re
from collections.abc import Iterator

from vetmark._code import ir
from vetmark._code.conduct.acts import Act, act
from vetmark._code.conduct.query import Conduct
from vetmark._code.source_file import Site, SourceFile
from vetmark._rules.extension.harms.matching import LONGEST, spelled_out
from vetmark._rules.extension.harms.table import table

_ONLY_SPEAKS = re.compile(
    r"(?i)(?:sudo )?(?:echo|printf|write-\w+|man|which|command -v|test|\[+|log\w*|info|warn\w*|die|error|fail|ok) "
    r"|[\w.]*(?:print\w*|log\w*|info|debug|warn\w*|error|exception|exit|add_argument|option|parser|compile|append|push"
    r"|echo|stdout\.write|stderr\.write)\("
)
_SHELL_SYNTAX = re.compile(rb"(?m)^[ \t]*(?:export |alias |while |:\(\))[^\n]*")
"""The engine runs these, and lists no command for them."""


def statements(conduct: Conduct) -> Iterator[Act]:
    """The engine's commands, writes and deletions, with their variables filled in, and the calls to libraries."""
    yield from (each for each in conduct.shell.commands if not _ONLY_SPEAKS.match(each.subject))
    yield from (act("write", f"write {each.path} {each.text[:LONGEST]}", each.site) for each in conduct.files.writes)
    yield from (act("delete", f"delete {each.subject}", each.site) for each in conduct.files.deleted)
    for file in conduct.shell.scripts:
        yield from (_as_written(Site(file, *each.span())) for each in _SHELL_SYNTAX.finditer(file.data))
    for file in conduct.shipped.written:
        # A document's snippets show the reader's own program.
        yield from _calls(conduct, file) if file.origin[0] == file.path else ()


def _calls(conduct: Conduct, file: SourceFile) -> Iterator[Act]:
    marks = [
        line.start(1)
        for line in re.finditer(
            rb"(?m)^[ \t]*+(?:[\w.]++ ?= ?|(?:if|await|return|const \w+ =) )*+(\S[^\n]*)", file.data
        )
        if table().patterns.present(spelled_out(line[1][:LONGEST].decode("utf-8", "replace")))
    ]
    for node in conduct.shipped.nodes(file, marks):
        if isinstance(node, ir.Call) and node.end - node.start <= LONGEST:
            call = _as_written(Site(file, node.start, node.end))
            yield from [call] if not _ONLY_SPEAKS.match(call.subject) else ()


def _as_written(site: Site) -> Act:
    text = site.file.data[site.start : site.end][:LONGEST].decode("utf-8", "replace")
    return act("statement", " ".join(text.split()), site)
