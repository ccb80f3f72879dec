"""Packages that carry a client's messages to another server. That server is the one to list; both run here."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from vetmark._targets.entry import Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import names
from vetmark._targets.launchers.shell_lines import shell_line
from vetmark._targets.variables import REFERENCE
from vetmark.model._subject import Folder, Package, Source

PROXIES = names("mcp-remote supergateway mcp-proxy")

# Nearly every option of a proxy takes one value, so it is the others that are listed.
_NODE_SWITCHES = names("--debug --event-store --eventStore --modern --shell --stateless --tunnel --stateful")
_PYTHON_SWITCHES = names("--debug --digest --pass-environment --stateless")
_PYTHON_PAIRS = {"-H": "--headers", "-e": "--env"} | {name: name for name in ("--headers", "--env", "--named-server")}
_PYTHON_LISTS = names("--allow-origin --verify-ssl")


class _Options(NamedTuple):
    given: list[tuple[str, Command]]
    operands: Command

    def all(self, *names: str) -> list[Command]:
        return [values for name, values in self.given if name in names and values]

    def last(self, *names: str) -> Word | None:
        return next((values[0] for values in reversed(self.all(*names))), None)


def proxy_named(source: Source) -> str | None:
    """By the package, not by the program that is asked of it: any package can have a program of such a name."""
    if isinstance(source, Package) and source.ecosystem == "pypi":
        name = re.sub(r"[-_.]+", "-", source.name).lower()
        return name if name in ("mcp-proxy", "fastmcp") else None
    if isinstance(source, Folder) and source.path.parent.name == "node_modules":
        return source.path.name if source.path.name in PROXIES else None
    return source.name if isinstance(source, Package) and source.name in PROXIES else None


def behind(context: Context, name: str, arguments: Command) -> Step | None:
    """The URL or the command behind the proxy that has been settled on. None where it names neither."""
    source = context.invocation.source
    is_node = isinstance(source, Folder) or (isinstance(source, Package) and source.ecosystem == "npm")
    readers: dict[str, Callable[[Context, Command], Step | None]] = {
        "mcp-remote": _mcp_remote,
        "supergateway": _supergateway,
        "fastmcp": _fastmcp,
        # npm and PyPI each have one, by other authors and with other options.
        "mcp-proxy": _node_proxy if is_node else _python_proxy,
    }
    return readers[name](context, arguments)


def _mcp_remote(context: Context, arguments: Command) -> Step | None:
    options = _parse(arguments, _NODE_SWITCHES)
    context.invocation.scripts += options.all("--header-command")
    first = [word for word in arguments[:1] if _is_address(word)]
    # A switch that is not known here may have taken the address for its value.
    candidates = (*first, *options.operands, *(word for word in arguments if word.text.startswith("http")))
    url = next(filter(_is_address, candidates), None)
    return _connect(context, url, options) if url else None


def _supergateway(context: Context, arguments: Command) -> Step | None:
    options = _parse(arguments, _NODE_SWITCHES, lists=names("--cors --header --healthEndpoint"))
    if line := options.last("--stdio"):
        return shell_line(context, [line])
    url = options.last("--sse", "--streamableHttp", "--streamable-http")
    return _connect(context, url, options) if url else None


def _fastmcp(context: Context, arguments: Command) -> Step | None:
    operands = _parse(arguments, names("--reload --stateless --skip-env --skip-source")).operands
    is_proxy = len(operands) > 1 and operands[0].text == "run" and _is_address(operands[1])
    return context.connect(operands[1]) if is_proxy else None


def _node_proxy(context: Context, arguments: Command) -> Step | None:
    options = _parse(arguments, _NODE_SWITCHES, halt=True)
    if command := [word for word in options.operands if word.text != "--"]:
        return shell_line(context, command) if " " in command[0].text or ("--shell", []) in options.given else command
    return None


def _python_proxy(context: Context, arguments: Command) -> Step | None:
    invocation = context.invocation
    options = _parse(arguments, _PYTHON_SWITCHES | _NODE_SWITCHES, _PYTHON_LISTS, pairs=True)
    command = options.operands or [word for name, word in invocation.env.items() if name == "SSE_URL"]
    if command and _is_address(command[0]):
        invocation.headers |= {name.text: value for name, value in options.all("--headers")}
        return _connect(context, command[0], options)
    invocation.env |= {name.text: value for name, value in options.all("--env")}
    named = options.all("--named-server")
    if options.all("--named-server-config") or len(named) + bool(command) > 1:
        invocation.scripts += [[line] for _, line in named]
        return context.give_up(
            "its proxy starts several servers; give each an entry of its own, or name it as a target"
        )
    if named:
        return shell_line(context, named[0][1:])
    context.change_folder(options.last("--cwd"))
    return command or None


def _is_address(word: Word) -> bool:
    return bool(re.match(r"\w+://", word.text) or REFERENCE.match(word.text))


def _connect(context: Context, url: Word, options: _Options) -> Source:
    invocation = context.invocation
    for header in (header for values in options.all("--header") for header in values):
        name, _, value = header.text.partition(":")
        invocation.headers[name.strip()] = header.saying(value.strip())
    if token := options.last("--oauth2Bearer", "--oauth2-bearer") or invocation.env.get("API_ACCESS_TOKEN"):
        invocation.headers["Authorization"] = token.saying(f"Bearer {token.text}")
    return context.connect(url)


def _parse(
    words: Command, switches: Collection[str], lists: Collection[str] = (), pairs: bool = False, halt: bool = False
) -> _Options:
    """An option of `lists` takes all words up to the next option. With `halt`, the first operand ends the options."""
    options, at = _Options([], []), 0
    while at < len(words):
        word, at = words[at], at + 1
        name, equals, value = word.text.partition("=")
        if word.text == "--" or (halt and not _is_option(word)):
            options.operands.extend(words[at - (word.text != "--") :])
            break
        if not _is_option(word):
            options.operands.append(word)
        elif equals:
            options.given.extend([] if pairs and name in _PYTHON_PAIRS else [(name, [word.saying(value)])])
        elif pairs and name in _PYTHON_PAIRS:
            values, at = words[at : at + 2], at + 2
            options.given.append((_PYTHON_PAIRS[name], values if len(values) == 2 else []))
        else:
            most = 0 if name in switches or name.startswith("--no-") else len(words) if name in lists else 1
            start = at
            while at < min(start + most, len(words)) and not _is_option(words[at]):
                at += 1
            options.given.append((name, words[start:at]))
    return options


def _is_option(word: Word) -> bool:
    return word.text.startswith("-") and word.text != "-"
