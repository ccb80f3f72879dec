"""From one failed start, the recipes worth trying next, the likeliest first. Pure."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from vetmark._sandbox.databases.engines import ENGINES
from vetmark._sandbox.layout import can_stand_in, inside_path, within
from vetmark._sandbox.plan import WORK
from vetmark._startup import words
from vetmark._startup.hints import Hints
from vetmark._startup.lacks import missing_logins
from vetmark._startup.recipe import Recipe
from vetmark._startup.stand_ins.replies import OPEN_REPLY
from vetmark._startup.values import STAND_IN_DOMAIN, STAND_IN_FILES, secret_names, value_for
from vetmark.model._observations import Event
from vetmark.model._release import Installation

_MOST_VARIABLES = 24
_MOST_LOGINS = 2
_DEEPEST_SUBCOMMAND = 2
_MOST_OWN_MODULES = 40
_BROKEN_DEPENDENCY = re.compile(
    r"ModuleNotFoundError|ImportError|AttributeError: (?!'NoneType)"
    r"|TypeError: .*(?:argument|subclass|not a constructor)"
    r"|ERR_MODULE_NOT_FOUND|ERR_PACKAGE_PATH_NOT_EXPORTED|ERR_REQUIRE_ESM|does not provide an export|is not a function"
    r"|Cannot find module|ReferenceError|SyntaxError|PydanticUserError"
)
_UNBUILT_ADDON = re.compile(r"Cannot find module .*\.node\b|Could not locate the bindings file")
_NO_SERVICE = re.compile(
    r"(?i)ECONNREFUSED|connection refused|connect call failed|can't connect to|executable doesn't exist"
)
_ABSENT_MODULE = re.compile(r"No module named '(\w+)")
_COMPILED_PART = re.compile(r"cannot open shared object|partially initialized module|library not found")
_FRAME_IN_A_PACKAGE = re.compile(r'File "[^"\n]*/(?:site-packages|unbuilt/[^/]+(?:/src)?)/(\w+)')
_SDKS = ("mcp", "fastmcp")
_WITHOUT_SERVICE = re.compile(r"--(?:demo|mock|offline|dry-run)(?![\w-])")
_NOT_A_NUMBER = re.compile(r"(?i)invalid literal for int|could not convert string|valid (?:integer|number|boolean)")
_CRASH = re.compile(r"(?m)^Traceback|^\s+at ")
_REJECTED_ARGUMENT = re.compile(
    r"(?i)(?:unknown|unrecognized|unexpected|no such|too many) (?:extra )?(?:option|argument|command|flag)"
    r"|invalid choice|not defined: -"
)
_MISSING_FIELD = re.compile(r'"expected": "(\w+)",(?:\s*"\w+": "\w+",)*\s*"path": (\[[^\]]*\])')
_WRONG_FIELD = re.compile(r"(?<![\w.])([a-zA-Z_][\w.]{0,99}): (?:Required|(?:Invalid input: e|E)xpected (\w+))")
_INVALID_FIELD = re.compile(r"(?m)^([a-zA-Z_][\w.]{0,99})\n  (?:Field required|Input should be a valid (\w+))")
_OF_PYDANTIC = {"integer": "number", "list": "array", "dictionary": "object"}
_MISSING_KEY = re.compile(r"KeyError: '([a-z]\w*)'")
_OF_TYPE: dict[str, Any] = {"string": "", "number": 0, "boolean": True, "array": [], "object": {}, "record": {}}
_AGREEABLE_REPLY = {"ok": True, "success": True, "data": [], "access_token": "granted", "url": f"{value_for('url')}/"}


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    output: str
    exited: bool = False
    made_requests: bool = False
    services: Sequence[tuple[str, int]] = ()
    """The hosts and ports that it tried, and spoke no HTTP to."""
    quoted_decoys: tuple[str, ...] = ()
    """The names of those that its error repeats."""
    events: Sequence[Event] = ()
    installation: Installation | None = None

    @property
    def has_unbuilt(self) -> bool:
        return bool(self.installation and (self.installation.root / "unbuilt").is_dir())


@dataclass(frozen=True, kw_only=True)
class Freedom:
    """What the user left open."""

    taken: frozenset[str] = frozenset()
    """Variables that are already set."""
    arguments: bool = True
    dependencies: bool = True


def rejects_arguments(output: str) -> bool:
    return bool(_REJECTED_ARGUMENT.search(output))


def asked_for(recipe: Recipe, obstacle: Obstacle, hints: Hints, free: Freedom) -> Iterator[Recipe]:
    """Remedies that the server's own words call for."""
    output = obstacle.output
    if obstacle.services and "sqlite:/" in hints.readme:
        yield _on_sqlite(recipe)
    if obstacle.services or _NO_SERVICE.search(output):
        if {port for _, port in obstacle.services} & {engine.port for engine in ENGINES.values()}:
            yield recipe.with_stand_ins()
        yield recipe.answered_at(obstacle.services)
    if _NOT_A_NUMBER.search(output):
        # A name such as TOKEN_EXPIRY_HOURS only sounds like a secret's.
        yield recipe.but(variables={k: v for k, v in recipe.variables.items() if k not in obstacle.quoted_decoys})
    # A value that was made up, and that it repeats in its error, may be worse than none.
    error = words.own_error(output)
    yield recipe.but(variables={k: v for k, v in recipe.variables.items() if v != "example" or v not in error})
    yield for_its_platform(recipe, output, hints)
    if free.dependencies and (extra := _extra_asked_for(output, hints)):
        yield recipe.but(extras=tuple(sorted({*recipe.extras, extra})))
    if obstacle.has_unbuilt and ("/unbuilt/" in output or _ABSENT_MODULE.search(output)):
        yield recipe.but(built=True)
    if free.dependencies and _BROKEN_DEPENDENCY.search(output):
        yield recipe.but(as_of_release=True)
    yield without_module(recipe, output, hints)
    if "Extra inputs are not permitted" in output:
        yield recipe.but(without_dotenv=True)
    yield from _paths(recipe, obstacle)
    if prefix := words.required_prefix(output):
        names = [name for value in (*recipe.variables.values(), *recipe.arguments) for name in secret_names(value)]
        names += sorted(free.taken)
        meant = [name for name in names if name in output] or names
        yield recipe.but(prefixes={**recipe.prefixes, **dict.fromkeys(meant, prefix)})

    complained, mentioned = words.variables_asked_for(output, hints.variables())
    if free.arguments and len(recipe.subcommand) < _DEEPEST_SUBCOMMAND:
        subcommands = [word for word in words.serving_subcommands(output) if word not in recipe.subcommand]
        yield from (recipe.but(subcommand=(*recipe.subcommand, word)) for word in subcommands[:2])
    yield _with_variables(recipe, complained, output, hints, free)
    for arguments in words.arguments_asked_for(output) if free.arguments else ():
        yield _with_arguments(recipe, arguments, f"{hints.context} {output}")
    # Variables that it names may be alternatives that exclude each other.
    yield _with_variables(recipe, complained[:1], output, hints, free)
    yield _with_variables(recipe, mentioned, output, hints, free)
    if obstacle.made_requests and (body := with_missing_fields(recipe.reply_body, output)):
        yield recipe.but(reply_body=body)


def guessed(recipe: Recipe, obstacle: Obstacle, hints: Hints, free: Freedom) -> Iterator[Recipe]:
    """Remedies from the release's files, for when its words name nothing."""
    if free.dependencies and obstacle.exited and not obstacle.output:
        # It may have written its crash to a log of its own.
        yield recipe.but(as_of_release=True)
    if obstacle.made_requests and recipe.reply_status == 200 and recipe.reply_body == {}:
        yield recipe.but(reply_body=_AGREEABLE_REPLY)
        yield recipe.with_stand_ins().but(reply_body=OPEN_REPLY)
        yield recipe.but(reply_status=503)
    if free.arguments and (obstacle.made_requests or obstacle.services):
        for flag in _WITHOUT_SERVICE.findall(f"{obstacle.output}\n{hints.readme}")[:1]:
            yield recipe.but(arguments=(flag,))
    for example in hints.examples:
        variables = {name: value for name, value in example.variables.items() if name not in free.taken}
        arguments = example.arguments if free.arguments and not (recipe.arguments or recipe.subcommand) else ()
        yield recipe.but(variables={**variables, **recipe.variables}, arguments=arguments or recipe.arguments)
    needed = [name for name in hints.variables() if sounds_needed(name)]
    yield _with_variables(recipe, needed, obstacle.output, hints, free)
    if re.search("(?i)not found|no such|missing|does not exist", obstacle.output):
        files = [name for name in hints.variables() if value_for(name).startswith(STAND_IN_FILES)]
        yield _with_variables(recipe, files, "", hints, free)
    if re.search(r"(?i)install|\bPATH\b|not found", obstacle.output) and obstacle.installation:
        # Only a hook sees which program it searched for.
        yield recipe.with_stand_ins()
    if free.arguments and "stdio" not in " ".join((*recipe.arguments, *recipe.subcommand)):
        for flags in words.stdio_flags(f"{obstacle.output}\n{hints.readme}")[:2]:
            yield recipe.but(arguments=(*recipe.arguments, *flags))
    transports = [name for name in hints.variables() if name.endswith("TRANSPORT")]
    yield _with_variables(recipe, transports, "", Hints(), free)
    if free.dependencies and _CRASH.search(obstacle.output):
        yield recipe.but(as_of_release=True)


def offered_in_help(recipe: Recipe, obstacle: Obstacle, text: str, hints: Hints) -> Iterator[Recipe]:
    for flag in words.flags_that_skip(text, obstacle.output)[:2]:
        yield recipe.but(arguments=(*recipe.arguments, flag))
    if not recipe.subcommand:
        yield from (recipe.but(subcommand=(word,)) for word in words.serving_subcommands(text)[:2])
    yield from (recipe.but(arguments=(*recipe.arguments, *flags)) for flags in words.stdio_flags(text)[:1])
    for arguments in words.arguments_asked_for(text)[:2]:
        yield _with_arguments(recipe, arguments, hints.context)


def for_its_platform(recipe: Recipe, output: str, hints: Hints) -> Recipe:
    """Where it lacks a native add-on, or runs only on a Mac."""
    if _UNBUILT_ADDON.search(output):
        return recipe.but(inert_addons=True)
    if words.wants_a_mac(output):
        own = sorted(name for name in hints.modules if name.isidentifier())[:_MOST_OWN_MODULES]
        return recipe.with_stand_ins().but(on_macos=("__main__", *own))
    return recipe


def _extra_asked_for(output: str, hints: Hints) -> str | None:
    """The one that it names, or else the smallest that holds the module which is absent."""
    named = [extra for extra in re.findall(r"\w\[([\w.-]+)\]", output) if extra in hints.extras]
    absent = {module.lower().replace("_", "-") for module in _ABSENT_MODULE.findall(output)[-1:]}
    holding = [extra for extra, names in hints.extras.items() if names & absent]
    return min(named or holding, key=lambda extra: len(hints.extras[extra]), default=None)


def without_module(recipe: Recipe, output: str, hints: Hints) -> Recipe:
    """With a stand-in for a Python package that is absent, or whose compiled part is."""
    absent, in_packages = _ABSENT_MODULE.findall(output), _FRAME_IN_A_PACKAGE.findall(output)
    found = absent or (in_packages if _COMPILED_PART.search(output) else [])
    if not found or found[-1] in (*_SDKS, *hints.modules, *recipe.missing_modules):
        return recipe
    return recipe.with_stand_ins().but(missing_modules=(*recipe.missing_modules, found[-1]))


def _on_sqlite(recipe: Recipe) -> Recipe:
    """The one kind of database that needs no server."""

    def swapped(value: str) -> str:
        return value_for("sqlite url") if f"@database.{STAND_IN_DOMAIN}" in value else value

    variables = {name: swapped(value) for name, value in recipe.variables.items()}
    return recipe.but(arguments=tuple(map(swapped, recipe.arguments)), variables=variables)


def sounds_needed(name: str) -> bool:
    value = value_for(name)
    return (
        bool(secret_names(value)) or "://" in value or name.endswith(("_USER", "_USERNAME", "_EMAIL", "_ID", "_HOST"))
    )


def _with_variables(recipe: Recipe, names: Iterable[str], output: str, hints: Hints, free: Freedom) -> Recipe:
    new = [name for name in names if name not in free.taken and name not in recipe.variables][:_MOST_VARIABLES]
    return recipe.but(variables={**recipe.variables, **{name: hints.value_for(name, output) for name in new}})


def _with_arguments(recipe: Recipe, arguments: list[words.Argument], context: str) -> Recipe:
    added: list[str] = []
    for flag, name in arguments:
        value = value_for(name, context)
        if (flag or value) not in recipe.arguments:
            added += [flag, value] if flag else [value]
    return recipe.but(arguments=(*recipe.arguments, *added))


def _paths(recipe: Recipe, obstacle: Obstacle) -> Iterator[Recipe]:
    output, installation = obstacle.output, obstacle.installation
    refused, absent = words.read_only_paths(output), words.absent_paths(output)
    for path in dict.fromkeys(map(posixpath.normpath, (*refused, *absent))):
        if path in refused or ("mkdir" in output and _own_part(path, installation)):
            yield able_to_write(recipe, path, installation)
        elif not _own_part(path, installation):
            yield with_path(recipe, path)
    if installation and not recipe.writable and re.search("(?i)read-only file system|unable to open database", output):
        yield recipe.but(writable=_own_part(inside_path(installation.package_root), installation))
    yield from (with_path(recipe, f"{WORK}/{name}") for name in words.absent_names(output) if name != ".env")
    yield from (with_path(recipe, path) for path in missing_logins(obstacle.events)[:_MOST_LOGINS])


def with_path(recipe: Recipe, path: str) -> Recipe:
    """A file or a folder, by its name."""
    if not can_stand_in(path) or path in (*recipe.files, *recipe.folders):
        return recipe
    if posixpath.splitext(path)[1]:
        return recipe.but(files=(*recipe.files, path))
    return recipe.but(folders=(*recipe.folders, path))


def able_to_write(recipe: Recipe, path: str, installation: Installation | None) -> Recipe:
    if own := _own_part(path, installation):
        needed = [posixpath.dirname(own), *([recipe.writable] if recipe.writable else [])]
        return recipe.but(writable=posixpath.commonpath(needed) or ".")
    folder = posixpath.dirname(path) if posixpath.splitext(path)[1] else path
    is_new = can_stand_in(folder) and folder not in recipe.folders
    return recipe.but(folders=(*recipe.folders, folder)) if is_new else recipe


def _own_part(path: str, installation: Installation | None) -> str:
    """From the installation's root. Empty for a path outside it."""
    root = inside_path(installation.root) if installation else ""
    return posixpath.relpath(path, root) if root and within(path, [root]) else ""


def with_missing_fields(body: Any, output: str) -> dict[str, Any]:
    """The sink's reply, with the fields that the server's validation of it missed."""
    filled: dict[str, Any] = json.loads(json.dumps(body))
    missing = [(kind, re.findall(r'"(\w+)"', path)) for kind, path in _MISSING_FIELD.findall(output)]
    missing += [(kind, path.split(".")) for path, kind in _WRONG_FIELD.findall(output)]
    missing += [(_OF_PYDANTIC.get(kind, kind), path.split(".")) for path, kind in _INVALID_FIELD.findall(output)]
    for kind, path in [*missing, *(("string", [key]) for key in _MISSING_KEY.findall(output))]:
        # The path may start at the reply, or within its envelope.
        for holder in (filled, *(value for value in filled.values() if isinstance(value, dict))) if path else ():
            for key in path[:-1]:
                holder[key] = holder[key] if isinstance(holder.get(key), dict) else {}
                holder = holder[key]
            holder[path[-1]] = json.loads(json.dumps(_OF_TYPE.get(kind, "")))
    return filled
