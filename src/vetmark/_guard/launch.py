"""What a config's entry starts or reaches on this machine, with the user's real credentials."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vetmark._protocol.endpoint import Endpoint
from vetmark._targets.entry import Entry
from vetmark._targets.guarded import header_variable
from vetmark._targets.machine import Machine
from vetmark._targets.shell_words import split_words
from vetmark._targets.values import lookup
from vetmark._targets.variables import REFERENCE, name_of, path_variables
from vetmark._untrusted.secret_names import is_secret_name, without_scheme


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    environment: Mapping[str, str] = field(repr=False)
    folder: str | None = None


def launch_of(entry: Entry, from_client: Sequence[str] = ()) -> Program | Endpoint:
    """`from_client` is what stood after `--`. The client has then filled in the variables, as only it can."""
    known = _known(entry)

    def filled(text: str) -> str:
        return _fill(text, known, entry.client)

    if entry.url:
        headers = {name: filled(word.text) for name, word in entry.headers.items()} | _named_headers(entry)
        if from_client:
            headers = {name: os.environ.get(header_variable(name), value) for name, value in headers.items()}
        return Endpoint(from_client[0] if from_client else filled(entry.url.text), headers, entry.transport)
    if from_client:
        return Program(_runnable(from_client, entry, os.environ), os.environ)
    environment = {**os.environ, **{name: filled(word.text) for name, word in entry.env.items()}}
    folder = os.path.join(entry.workspace, os.path.expanduser(filled(entry.cwd.text)) if entry.cwd else "")
    return Program(_runnable([filled(word.text) for word in entry.command], entry, environment), environment, folder)


def is_entry_filled_in(entry: Entry, from_client: Sequence[str]) -> bool:
    """Whether the words are the entry's own, but for what its variables stand for."""
    written = [entry.url] if entry.url else entry.command
    return len(written) == len(from_client) and all(
        _could_become(word.text, given) for word, given in zip(written, from_client, strict=True)
    )


def secrets_in_use(entry: Entry, launch: Program | Endpoint) -> list[str]:
    """The real values behind the entry's references, which the config's reader never sees."""
    if isinstance(launch, Endpoint):
        values = [value for name, value in launch.headers.items() if is_secret_name(name)]
    else:
        values = [launch.environment.get(name, "") for name in (*entry.env, *entry.inherited) if is_secret_name(name)]
    names = map(name_of, _references(entry))
    values += [os.environ.get(name, "") for name in names if is_secret_name(name)]
    return [without_scheme(value) for value in values if len(value) >= 8]


def secrets_of(program: Program, known: Iterable[str]) -> list[str]:
    """All that a program could print line by line: it inherits the user's other secrets too."""
    inherited = (without_scheme(value) for name, value in program.environment.items() if is_secret_name(name))
    values = [*known, *(value for value in inherited if len(value) >= 8)]
    return [*values, *(line for value in values if "\n" in value for line in value.splitlines() if len(line) >= 8)]


def unfilled_variables(entry: Entry) -> list[str]:
    """Those that only the client can fill in, such as `${input:token}`."""
    known = _known(entry)
    braced = (each for each in _references(entry) if "{" in each[0] and each["default"] is None)
    return list(dict.fromkeys(each[0] for each in braced if name_of(each) not in known))


def _known(entry: Entry) -> dict[str, str]:
    return {**os.environ, **path_variables(entry, Machine.current())}


def _references(entry: Entry) -> list[re.Match[str]]:
    words = (*entry.command, *entry.env.values(), *entry.headers.values(), *filter(None, [entry.url]))
    return [reference for word in words for reference in REFERENCE.finditer(word.text)]


def _fill(text: str, known: Mapping[str, str], client: str) -> str:
    def value(reference: re.Match[str]) -> str:
        # To other clients `$NAME` is plain text, which may be meant for a shell.
        is_expanded = reference[0].startswith(("${", "{")) or (client.startswith("Gemini") and not reference["command"])
        fallback = reference[0] if reference["default"] is None else reference["default"]
        return known.get(name_of(reference), fallback) if is_expanded else reference[0]

    return REFERENCE.sub(value, text)


def _could_become(written: str, given: str) -> bool:
    """Found piece by piece: a pattern with many wildcards could take for ever."""
    first, *pieces = REFERENCE.sub("\0", "\0" + written[1:] if written.startswith("~") else written).split("\0")
    if not pieces or not given.startswith(first):
        return written == given
    rest = given[len(first) :]
    for piece in pieces[:-1]:
        if piece not in rest:
            return False
        rest = rest[rest.index(piece) + len(piece) :]
    return rest.endswith(pieces[-1])


def _named_headers(entry: Entry) -> dict[str, str]:
    """Codex names the variables that hold its headers."""
    named = lookup(entry.document, f"{entry.pointer}/env_http_headers")
    variables = named if isinstance(named, dict) else {}
    headers = {name: os.environ[each] for name, each in variables.items() if str(each) in os.environ}
    token = os.environ.get(str(lookup(entry.document, f"{entry.pointer}/bearer_token_env_var")))
    return headers | ({"Authorization": f"Bearer {token}"} if token else {})


def _runnable(words: Sequence[str], entry: Entry, environment: Mapping[str, str]) -> tuple[str, ...]:
    """The first word may be a whole command line. On Windows, `npx` is `npx.cmd`."""
    program, *arguments = words
    if " " in program and not os.path.exists(program):
        program, *leading = (word.text for word in split_words(entry.command[0].saying(program)))
        arguments = [*leading, *arguments]
    program = os.path.expanduser(program)
    found = None if os.path.dirname(program) else shutil.which(program, path=environment.get("PATH"))
    return (found or program, *arguments)
