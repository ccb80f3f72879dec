"""What a value means at its place in a program's argument vector."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vetmark._code.flows.records import Use
from vetmark._code.library import Command
from vetmark._code.solver.joins import text_of, usual_value
from vetmark._code.solver.values import HOLE, MANY, Taint, Value, options_of, string_of, taints_of


class Placed(NamedTuple):
    use: Use
    taint: Taint
    text: str
    program: str
    command: Command | None


def program_name(text: str) -> str:
    name = posixpath.basename(text.replace("\\", "/")).lower().removesuffix(".exe")
    return "" if HOLE in name else name


def place_arguments(vector: Sequence[Value], commands: Mapping[str, Command]) -> Iterator[Placed]:
    if not vector:
        return
    program = program_name(text_of(usual_value(vector[0])))
    for taint in taints_of(vector[0]):
        if not taint.before.strip(HOLE):
            yield Placed("program", taint, text_of(vector[0]), "", None)
    command = commands.get(program)
    if command and command.wraps and len(vector) > 1 and not text_of(vector[1]).startswith("-"):
        yield from place_arguments(vector[1:], commands)
        return

    options_ended, running = False, False
    for position, word in enumerate(vector[1:], 1):
        previous = string_of(usual_value(vector[position - 1])) or ""
        runs_next = previous.lower() in command.after if command else previous in ("-c", "/c") and not program
        # `ssh host ...` and `adb shell ...` hand all that follows to a shell.
        running = runs_next or (running and not (command and command.after and command.after[0].startswith("-")))
        if command and command.runs and not command.after and position > 1 and not previous.startswith("-"):
            running = text_of(word)[:1] != "-" and any(text_of(each)[:1] != "-" for each in vector[1:position])
        for taint in taints_of(word):
            if running and (command is None or command.runs):
                yield Placed(
                    command.runs if command and command.runs else "shell", taint, text_of(word), program, command
                )
            elif not options_ended and not taint.before and _may_be_option(taint, previous, command):
                yield Placed("argument", taint, text_of(word), program, command)
        options_ended = options_ended or any(string_of(each) in ("--", "--end-of-options") for each in options_of(word))


def _may_be_option(taint: Taint, previous: str, command: Command | None) -> bool:
    """After an option that takes a value, one word is that value whatever it starts with."""
    if MANY in taint.marks or not previous.startswith("-") or "=" in previous:
        return True
    return bool(command and previous in command.switches)
