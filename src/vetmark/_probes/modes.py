"""Other settings under which a traced tool is listed, or its sink is reached."""

import re
from collections.abc import Iterator, Sequence, Set

from vetmark._startup.hints import Hints
from vetmark._startup.recipe import Recipe
from vetmark._startup.server import Server
from vetmark._startup.words import is_setting
from vetmark.model._probing import Suspicion

_TURNS_ON = re.compile(r"(?:^|_)(?:ENABLE|ALLOW|USE|EXPERIMENTAL|ADVANCED)(?:_|$)|_ENABLED$")
_TURNS_OFF = re.compile(r"READ_?ONLY")
_CHOOSES_TOOLS = re.compile(r"TOOLS$|TOOLSETS?$|WORKFLOWS$|CAPS$|FEATURES$|GROUPS$|CATEGORIES$|MODULES$|PROFILE$")
_LIFTS_A_CHECK = re.compile(r"(?i)private|local|internal|unsafe|insecure|outside|any|disable|exclude|deny")
_HOW_IT_RUNS = re.compile(r"TRANSPORT|HTTP|SSE|LOG|DEBUG|VERBOSE|TEST|ENV$|^CI$|\*")
_FLAG = re.compile(r"(?<![\w-])--(?:allow|enable)-[a-z-]{1,40}\b")
_MOST_GUESSES = 12


def other_modes(server: Server, hints: Hints, suspicions: Sequence[Suspicion], listed: Set[str]) -> Iterator[Recipe]:
    """What the traces ask for, and then, for tools that are not listed, what the server's files suggest."""
    wanted = [each.path.settings for each in suspicions if each.is_sure or each.path.tool not in listed]
    for settings in dict.fromkeys(filter(None, wanted)):
        values = {name: value or hints.value_for(name).replace("example", "true") for name, value in settings}
        yield _with(server, values)
    if unlisted := [each.path for each in suspicions if each.path.tool not in listed]:
        names = [name for name in hints.variables() if not _LIFTS_A_CHECK.search(name)]
        switches = {name: "true" for name in names if _TURNS_ON.search(name) and not _CHOOSES_TOOLS.search(name)}
        switches |= {name: value for name, value in unlisted[0].other_settings if _may_list_tools(name)}
        switches |= dict.fromkeys(filter(_TURNS_OFF.search, names), "false")
        yield _with(server, dict(list(switches.items())[:_MOST_GUESSES]))
        yield _with(server, dict.fromkeys(filter(_CHOOSES_TOOLS.search, names), "all"))
        flags = [flag for flag in _FLAG.findall(hints.readme) if not _LIFTS_A_CHECK.search(flag)]
        yield _with(server, dict.fromkeys(flags[:_MOST_GUESSES], "true"))


def _may_list_tools(name: str) -> bool:
    return is_setting(name) and not (_LIFTS_A_CHECK.search(name) or _HOW_IT_RUNS.search(name))


def _with(server: Server, settings: dict[str, str]) -> Recipe:
    """What the user has set stays as it is."""
    recipe, given = server.recipe, server.given
    variables = {
        name: value for name, value in settings.items() if name[0] != "-" and name not in given.variable_names()
    }
    flags = {name.split()[0]: value for name, value in settings.items() if name[0] == "-" and not given.command}
    words = (
        word
        for flag, value in flags.items()
        if flag not in recipe.arguments
        for word in (flag, value)[: 1 + (value != "true")]
    )
    return recipe.but(variables=recipe.variables | variables, arguments=(*recipe.arguments, *words))
