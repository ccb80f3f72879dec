"""Which dependencies may hold a server's tools. The analysis opens them and runs the set-up again."""

import re
from collections.abc import Iterator

from vetmark._code.library import library_of
from vetmark._code.registration.records import Registration, Registry
from vetmark._code.schemas import UNREAD, Text, parts_of
from vetmark._code.schemas.plain import prose
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.values import NONE, Closure, External, Items, Record, Value, options_of
from vetmark._code.source_file import Site

GIVEN_THE_SERVER = "is given the server"
ADDED_TO_THE_SERVER = "is added to the server"
HOLDS_THE_SERVER = "holds the server on which its tools are registered"
_TAKES_TOOLS = ("mount", "import_server", "add_provider", "add_transform", "add_middleware")
_OPTIONS_WITH_TOOLS = ("tools", "providers", "transforms", "middleware")
_OWN_TABLE = re.compile(r"\._(?:tool_manager\._tools|registeredTools)(?:\.update|\[]=|\.\w+=)?$")
_SERVER = re.compile(r"(?i)(?:\.(?:fast|new)?mcp(?:server)?|mcp.*\.(?:new)?server|modelcontextprotocol.*server)\(\)$")
_WORD = re.compile(r"[a-z0-9]{3,}")
_COMMON_WORDS = frozenset({"mcp", "fastmcp", "modelcontextprotocol", "server", "cli", "core", "api", "sdk", "node"})
_UNREAD_CODE = ("Function()", "eval()", "value.default")
"""A function that was made of text, and what a module that was not found exports."""


class ToolLibraries:
    def __init__(self, machine: Machine, registry: Registry) -> None:
        self._machine, self._registry = machine, registry
        self._callers: dict[Site, External] = {}
        """By function of the server's, the library that it was handed to."""

    def on_call(self, invocation: Invocation) -> None:
        given = (*invocation.arguments, *invocation.keywords.values())
        if invocation.name in _UNREAD_CODE and any(map(is_server, given)):
            gap = f"the server is given to code that was not read ({invocation.site.file.path}:{invocation.site.line})"
            self._registry.gaps.append(gap)
        elif invocation.callee and any(map(is_server, given)):
            self._note(invocation.callee, invocation.site.file.language, GIVEN_THE_SERVER)
        site, receiver = invocation.site, invocation.receiver or NONE
        if invocation.callee:
            self._callers |= {each.site: invocation.callee for each in given if isinstance(each, Closure)}
        for value in _parts_added(invocation):
            if isinstance(value, External):
                self._note(value, site.file.language, ADDED_TO_THE_SERVER)
        if _writes_the_table(invocation):
            self._registry.gaps.append(f"it writes into the SDK's own table of tools ({site.file.path}:{site.line})")
        elif invocation.name.endswith("[]") and is_server(receiver):
            self._registry.gaps.append(f"it calls the server by a computed name ({site.file.path}:{site.line})")

    def conclude(self) -> None:
        tools = [each for each in self._registry.registrations if each.kind == "tool"]
        is_wanting = not tools
        for tool in tools:
            parts = [*parts_of(tool.schema), prose(tool.fields.get("description", NONE))]
            unread = [part[UNREAD] for part in parts if isinstance(part, dict) and UNREAD in part]
            is_wanting |= bool(unread) or not tool.name or not all(getattr(each, "is_whole", True) for each in parts)
            unread += [part.stands_for for part in parts if isinstance(part, Text)]
            if isinstance(tool.server, External):
                self._note(tool.server, tool.site.file.language, "makes the server")
            elif not is_server(tool.server or NONE):
                for library in self._calling(tool):
                    self._note(library, tool.site.file.language, HOLDS_THE_SERVER)
            for value in filter(None, (tool.stands_in, tool.handler, tool.fields.get("description"), *unread)):
                for option in options_of(value):
                    if isinstance(option, External):
                        self._note(option, tool.site.file.language, "defines tools")
        if is_wanting:
            for key in self._related(has_tools=any(each.name for each in tools)):
                self._registry.libraries.setdefault(key, "is imported")

    def _calling(self, tool: Registration) -> Iterator[External]:
        """The libraries that were handed the function which registers the tool."""
        site, caller = tool.site, tool.caller
        while caller:
            site, caller = caller.site, caller.outer
        if function := self._callers.get(site):
            yield function

    def _note(self, value: External, language: str, sign: str) -> None:
        if package := unmodelled_package(self._machine, value, language):
            self._registry.libraries.setdefault((language, package), sign)

    def _related(self, has_tools: bool) -> Iterator[tuple[str, str]]:
        """Those whose name says MCP. For a server that shows no tool, also those that share a word of its name."""
        program = self._machine.program
        named = re.search(r'"name"\s*:\s*"([^"]*)"', program.read_text("package.json"))
        wheel = next((path.partition("-")[0] for path in program.paths if ".dist-info/" in path), "")
        own = set() if has_tools else set(_WORD.findall((named[1] if named else wheel).lower())) - _COMMON_WORDS
        for (language, package), (importer, specifier) in imported_packages(self._machine).items():
            says_mcp = "mcp" in specifier.lower() and not is_modelled(language, package)
            if says_mcp or (program.is_own(importer) and own & set(_WORD.findall(package.lower()))):
                yield language, package


def _parts_added(call: Invocation) -> Iterator[Value]:
    """Other servers, providers and middleware, any of which may bring tools or rewrite them."""
    given: list[Value] = []
    if call.name.rpartition(".")[2] in _TAKES_TOOLS and is_server(call.receiver or NONE):
        given = [*call.arguments, *call.keywords.values()]
    elif call.keywords and _SERVER.search(call.name + "()"):
        given = [value for key, value in call.keywords.items() if key in _OPTIONS_WITH_TOOLS]
    for option in (option for value in given for option in options_of(value)):
        yield from option.items if isinstance(option, Items) else [option]


def _writes_the_table(call: Invocation) -> bool:
    """With a library's value. What a server takes out of the table and puts back is no new tool."""
    table, given = call.name, call.arguments[-1:]
    if call.name == "Object.assign" and call.arguments and isinstance(call.arguments[0], External):
        table = call.arguments[0].name
    foreign = (each for each in given if isinstance(each, External) and not any(map(is_server, each.chain())))
    return "._" in table and bool(_OWN_TABLE.search(table)) and any(foreign)


def imported_packages(machine: Machine) -> dict[tuple[str, str], tuple[str, str]]:
    """Those that set-up took as libraries, by language and name, each with an importer and its specifier."""
    return {
        (front_end.language, package): (importer, specifier)
        for (importer, specifier), path in machine.imports.items()
        if not path
        and (front_end := machine.program.front_end(importer))
        and (package := front_end.package_of(specifier))
    }


def import_behind(machine: Machine, value: External, language: str) -> tuple[str, str] | None:
    """The importer and the specifier of the library that the value came from. None for a built-in."""
    *_, root = value.chain()
    name_of = machine.program.front_ends[language].library_name
    return next((key for key, path in machine.imports.items() if not path and name_of(key[1]) == root.name), None)


def unmodelled_package(machine: Machine, value: External, language: str) -> str | None:
    """The package that the value came from, if it was imported and no model speaks of it."""
    *_, root = value.chain()
    package = machine.program.front_ends[language].package_of(root.name)
    return (
        package if package and not is_modelled(language, package) and import_behind(machine, value, language) else None
    )


def is_modelled(language: str, package: str) -> bool:
    return library_of(language).covers(package)


def is_server(value: Value) -> bool:
    for option in options_of(value):
        base = option.slots.get("%base") if isinstance(option, Record) else option
        if isinstance(base, External) and _SERVER.search(base.name):
            return True
    return False
