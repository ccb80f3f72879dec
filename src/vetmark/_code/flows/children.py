"""What a caller decides for a started program, apart from its arguments: its environment, and lines of its input."""

import re
from collections.abc import Iterator

from vetmark._code.solver.values import HOLE, Data, Record, Taint, Value, options_of, taints_of

_SENTENCE = re.compile(r"(?m)(?:\b[A-Za-z]{1,20},? ){8}|^##+ ")
INPUT = "input"
"""The dialect of a program that is not known, and that reads commands line by line."""
VARIABLES = "variables"
TERMINAL = "terminal"
"""What is typed may go to a shell, or to a program that asks for a password."""
QUOTED_FOR_WINDOWS = "quoted for Windows"
"""A shell is used on some platforms only, and the value's quotes are doubled, as `cmd` wants them."""
MODULE = "module"
WORKING_FOLDER = "working folder"
"""Where a program starts matters only where the server tries to limit that."""


def choosing_names(environment: Value) -> Iterator[Taint]:
    """The values that choose the whole names in a mapping, and not only what is stored under them."""
    for option in options_of(environment):
        if isinstance(option, Record):
            for each in (*option.includes, *filter(None, [option.slots.get("%keys")])):
                yield from choosing_names(each)
        else:
            yield from (taint for taint in taints_of(option, 0) if not taint.before.strip(HOLE))


def within_lines(text: Value) -> Iterator[Taint]:
    """The values that stand after a word of the server's, in text that is made of lines and is no prose."""
    if isinstance(text, Data) and "\n" in text.text and not _SENTENCE.search(text.text[:4000]):
        for taint in text.taints:
            start = taint.before.rpartition("\n")[2].lstrip()
            if start[:1].isalpha() and ":" not in start and "=" not in start.partition(" ")[0].partition(HOLE)[0]:
                yield taint
