"""Changes of configuration that would take reach away from a server."""

import re
from collections.abc import Iterator, Sequence

from vetmark._credentials.catalogue import identity_of, matches, services
from vetmark.model import ServerReport
from vetmark.model._credentials import Narrowing

_READ_ONLY = r"read.?only(?![=: ]*(?:false|0|no)\b)"
_READ_ONLY_VARIABLE = re.compile(r"(?!.*(?:DISABLE|NO_|ALLOW_(?!ONLY)))[A-Z0-9_]*READ_?ONLY(?:_MODE|_TOOLS)?")
_READ_ONLY_FLAG = re.compile(r"(?<![\w-])--read-?only(?![\w=-])")
_FEWER_TOOLS = "leaves only the tools that read"


def narrower(server: ServerReport, given: Sequence[str] = (), readme: str = "") -> tuple[Narrowing, ...]:
    """`given` holds arguments and `NAME=value` settings that the report does not. Nothing is started."""
    configuration = server.configuration
    settings = [f"{name}={value}" for name, value in configuration.settings.items()] if configuration else []
    entry = [*configuration.command, configuration.url or ""] if configuration else [server.target]
    started = server.runtime.command if server.runtime else ()
    setup, identity = " ".join([*entry, *settings, *given, *started]), identity_of(server)
    own = [switch for service in services() for switch in service.switches if matches(switch.server, identity)]
    known = tuple(
        Narrowing(change=each.change, effect=each.effect, arguments=each.arguments, settings=each.settings)
        for each in own
        if not matches(each.unless, setup)
    )
    can_write = any(capability.effect != "read" for capability in server.capabilities.values())
    if own or not can_write or matches(_READ_ONLY, setup):
        return known
    return tuple(_by_its_own_words(server, readme))[:1]


def _by_its_own_words(server: ServerReport, readme: str) -> Iterator[Narrowing]:
    for name in filter(_READ_ONLY_VARIABLE.fullmatch, server.variables):
        effect = f"its code reads this variable; by its name, that {_FEWER_TOOLS}"
        yield Narrowing(change=f"set {name}=true", effect=effect, settings={name: "true"})
    # Docker has a flag of that name too.
    lines = (line for line in readme.splitlines() if "docker" not in line.lower())
    for flag in (found[0] for line in lines if (found := _READ_ONLY_FLAG.search(line))):
        yield Narrowing(
            change=f"add {flag}",
            effect=f"its README names this flag; by its name, it {_FEWER_TOOLS}",
            arguments=(flag,),
        )
