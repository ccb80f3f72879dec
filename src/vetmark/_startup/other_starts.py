"""Starts a server that already lists in the other ways that it offers: kept to one folder, or on HTTP."""

import re
from collections.abc import Iterator
from itertools import islice

from vetmark._sandbox.plan import WORK
from vetmark._startup.attempt import Attempt, ask_for_help, attempt
from vetmark._startup.hints import Hints
from vetmark._startup.recipe import Recipe
from vetmark._startup.server import Server
from vetmark._startup.values import value_for

_MOST_HTTP_ATTEMPTS = 5
_TRANSPORTS = ("streamable-http", "http", "sse")
_TRANSPORT_VARIABLE = re.compile(r"\w*TRANSPORT(?:_TYPE|_MODE)?|\w*MCP_(?:SERVER_)?MODE")
_SWITCH_VARIABLE = re.compile(r"(?:\w*(?:MCP|USE|ENABLE)_)?(?:STREAMABLE_HTTP|HTTP|SSE)(?:_MODE|_ENABLED)?")
_PORT_VARIABLE = re.compile(r"\w*(?:HTTP|SSE)_PORT")
_TRANSPORT_FLAG = re.compile(r"(?<![\w-])--(?:[a-z]+-)?transport(?:-type|-mode)?(?![\w-])")
_SWITCH_FLAG = re.compile(r"(?<![\w-])--(?:streamable-http|http|sse)(?![\w-])")
_PORT_FLAG = re.compile(r"(?<![\w-])--(?:http-)?port(?![\w-])")


def kept_to_a_folder(server: Server, setting: str) -> Attempt:
    """`setting` is the flag or variable by which its operator names that folder. Raises SandboxError."""
    recipe, name = server.recipe, setting.split()[0]
    if name.startswith("-"):
        return attempt(server.unrecorded(recipe.but(arguments=(*recipe.arguments, name, WORK))))
    return attempt(server.unrecorded(recipe.but(variables=recipe.variables | {name: WORK})))


def attempts_on_http(server: Server, hints: Hints) -> Iterator[Attempt]:
    """Ends with the first that listens, or that hangs. Raises SandboxError."""
    tried = [server.recipe]

    def is_new(recipe: Recipe) -> bool:
        tried.append(recipe)
        return recipe not in tried[:-1]

    for recipe in islice(filter(is_new, _http_recipes(server, hints)), _MOST_HTTP_ATTEMPTS):
        yield (outcome := attempt(server.unrecorded(recipe)))
        if outcome.server.recipe.listener or outcome.hung:
            return


def _http_recipes(server: Server, hints: Hints) -> Iterator[Recipe]:
    variables = [name for name in hints.variables() if name not in server.given.variable_names()]
    yield from http_recipes(server.recipe, variables, hints.readme)
    printed = ask_for_help(server.unrecorded(server.recipe.but(subcommand=(), arguments=("--help",))))
    yield from http_recipes(server.recipe, variables, printed, guess=True)


def http_recipes(recipe: Recipe, variables: list[str], text: str, guess: bool = False) -> Iterator[Recipe]:
    """The likeliest first. With `guess`, also for transports that the text does not name."""
    named = [each for each in _TRANSPORTS if re.search(rf"(?<![\w/-]){each}(?![\w:/-])", text)]
    transports = named or (list(_TRANSPORTS) if guess else [])

    def setting(name: str, value: str) -> Recipe:
        return recipe.but(variables=recipe.variables | {name: value})

    def adding(*arguments: str) -> Recipe:
        return recipe.but(arguments=(*recipe.arguments, *arguments))

    def swapped(words: tuple[str, ...], transport: str) -> tuple[str, ...]:
        return tuple(word.replace("stdio", transport) for word in words)

    yield from (setting(name, "true") for name in filter(_SWITCH_VARIABLE.fullmatch, variables))
    for transport in transports:
        if "stdio" in " ".join((*recipe.subcommand, *recipe.arguments)):
            yield recipe.but(
                subcommand=swapped(recipe.subcommand, transport), arguments=swapped(recipe.arguments, transport)
            )
        elif flag := _TRANSPORT_FLAG.search(text):
            yield adding(flag[0], transport)
        else:
            yield from (setting(name, transport) for name in filter(_TRANSPORT_VARIABLE.fullmatch, variables))
    yield from map(adding, _SWITCH_FLAG.findall(text))
    yield from (setting(name, value_for("port")) for name in filter(_PORT_VARIABLE.fullmatch, variables))
    yield from (adding(flag, value_for("port")) for flag in _PORT_FLAG.findall(text)[:1])
