"""Reads from what a server did and said which programs and files it lacked."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence

from vetmark._sandbox.layout import ALWAYS_WRITABLE, within
from vetmark._sandbox.plan import HOME, PROGRAMS
from vetmark._startup.stand_ins.programs import PROGRAM_NAME
from vetmark._startup.values import holds_a_login
from vetmark.model._observations import Event, Execution, FileAccess, LibraryCall

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ash", "ksh"})

_NAME = r"([a-z][\w.+-]{1,39})"
_SAID_MISSING = re.compile(
    rf"\b{_NAME}: (?:command )?not found|spawn(?:Sync)? {_NAME} ENOENT|exec: \W{{1,2}}{_NAME}\W{{1,2}}: executable"
    rf"|\b{_NAME}\W{{0,2}} (?:(?:CLI|command|binary|executable) (?:is |was )?not found|is not installed"
    r"|(?:is |was )?not (?:found |available )?[io]n (?:the |your )?PATH)"
)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_COMMAND = re.compile(rf"(?:^|[;&|]) *(?:\w+=\S* +)*(?:(?:which|command -v|type|hash|exec) +)?{_NAME}(?= |$|;)")
_SHELL_WORDS = frozenset(
    {"cd", "if", "then", "else", "elif", "fi", "for", "do", "done", "while", "case", "esac", "export", "set", "unset"}
    | {"source", "exit", "read", "eval", "wait", "trap", "ulimit", "umask", "command", "type", "where"}
)
_PROBES_WORD = re.compile("vm[0-9a-f]{10}")
_TEXT_READ = 4000


def missing_programs(events: Sequence[Event], said: str) -> set[str]:
    """Those that it tried to run in vain, or says that it lacks."""
    runs = [event for event in events if isinstance(event, Execution)]
    failed = {posixpath.basename(run.program) for run in runs if posixpath.dirname(run.program) == PROGRAMS}
    failed |= {name for found in _SAID_MISSING.findall(said[:_TEXT_READ]) for name in found}
    return _not_run(failed, events)


def sought_programs(events: Sequence[Event]) -> set[str]:
    """Those that it asked a shell or a `which` for and never ran. Such a search leaves no system call on record."""
    return _not_run({name for event in events for name in _sought_in(event)}, events)


def _sought_in(event: Event) -> Iterator[str]:
    if isinstance(event, LibraryCall) and event.name == "which":
        yield from (str(json.loads(each)) for each in event.arguments[:1])
    elif isinstance(event, Execution) and event.succeeded:
        program, words = posixpath.basename(event.program), event.arguments[1:]
        if program == "which":
            yield from words
        elif program in SHELLS and "-c" in words[:-1]:
            script = _QUOTED.sub("''", words[words.index("-c") + 1][:_TEXT_READ])
            yield from set(_COMMAND.findall(script)) - _SHELL_WORDS


def _not_run(names: set[str], events: Sequence[Event]) -> set[str]:
    ran = {posixpath.basename(each.program) for each in events if isinstance(each, Execution) and each.succeeded}
    return {name for name in names - ran if PROGRAM_NAME.fullmatch(name) and not _PROBES_WORD.search(name)}


def unwritable_paths(events: Sequence[Event]) -> list[str]:
    """Where it tried to write, outside the folders that every sandbox lets it."""
    paths = (each.path for each in _failed(events, "write") if "__pycache__" not in each.path)
    return list(dict.fromkeys(path for path in paths if not within(path, ALWAYS_WRITABLE)))


def missing_logins(events: Sequence[Event]) -> list[str]:
    """The files in its home in which it looked for a saved login."""
    paths = (each.path for each in _failed(events, "read"))
    return list(dict.fromkeys(path for path in paths if within(path, [HOME]) and holds_a_login(path)))


def _failed(events: Sequence[Event], action: str) -> Iterator[FileAccess]:
    return (each for each in events if isinstance(each, FileAccess) and each.action == action and not each.succeeded)
