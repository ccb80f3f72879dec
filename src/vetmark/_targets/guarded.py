"""Reads an entry that `vetmark guard install` rewrote as the server that it still starts.

    command: VETMARK guard CONFIG --server NAME --lock FILE [--policy FILE] -- COMMAND ARGUMENTS
    URL:     VETMARK guard CONFIG --server NAME --lock FILE [--policy FILE] --was KEY[=TYPE] -- URL

A remote server's headers become variables, so that the client still fills them in and no process list shows them.
So does a URL that may hold a secret: the name of its variable then stands in its place.
"""

import os
import re
import shutil
import sysconfig
from dataclasses import replace

from vetmark._targets.entry import Entry, Transport, Word
from vetmark._targets.shell_words import program_name

HEADER_PREFIX = "VETMARK_HEADER_"
URL_VARIABLE = "VETMARK_URL"

_OPTIONS = ("--server", "--lock", "--policy", "--was")


def own_program() -> str | None:
    """The path of this installation's `vetmark` command."""
    found = shutil.which("vetmark", path=sysconfig.get_path("scripts")) or shutil.which("vetmark")
    return found and os.path.abspath(found)


def guard_words(entry: Entry) -> tuple[Word, ...]:
    """The wrapper at the start of an entry, whichever program of that name it starts."""
    if entry.guard:
        return entry.guard
    texts = [word.text for word in entry.command]
    if texts[1:2] != ["guard"] or program_name(entry.command[0]) != "vetmark" or "--" not in texts[3:-1]:
        return ()
    end = texts.index("--", 3)
    is_wrapper = end % 2 == 1 and all(flag in _OPTIONS for flag in texts[3:end:2])
    return entry.command[: end + 1] if is_wrapper else ()


def guard_options(words: tuple[Word, ...]) -> dict[str, str]:
    return {flag.text: value.text for flag, value in zip(words[3:-1:2], words[4::2], strict=True)}


def behind_guard(entry: Entry) -> Entry:
    """Any program can be named `vetmark`, so only this one is looked through."""
    words = guard_words(entry)
    return looked_through(entry) if words and _is_this_program(words[0].text) else entry


def looked_through(entry: Entry) -> Entry:
    words = guard_words(entry)
    if not words or entry.guard:
        return entry
    rest, was = entry.command[len(words) :], guard_options(words).get("--was")
    if was is None:
        return replace(entry, guard=words, command=rest)
    key, _, kind = was.lower().partition("=")
    transport: Transport = "sse" if kind == "sse" else "http" if key == "httpurl" or "streamable" in kind else "auto"
    return replace(
        entry,
        guard=words,
        command=(),
        url=entry.env.get(URL_VARIABLE, rest[0]) if rest[0].text == URL_VARIABLE else rest[0],
        transport=transport,
        env={
            name: word
            for name, word in entry.env.items()
            if not name.startswith(HEADER_PREFIX) and name != URL_VARIABLE
        },
        headers={header_name(name): word for name, word in entry.env.items() if name.startswith(HEADER_PREFIX)},
    )


def header_variable(header: str) -> str:
    return HEADER_PREFIX + header.replace("_", "__").replace("-", "_")


def header_name(variable: str) -> str:
    return re.sub("__?", lambda marks: "_" if marks[0] == "__" else "-", variable.removeprefix(HEADER_PREFIX))


def _is_this_program(program: str) -> bool:
    if program == "vetmark":
        return True
    own = own_program()
    return bool(own and os.path.isabs(program) and os.path.realpath(program) == os.path.realpath(own))
