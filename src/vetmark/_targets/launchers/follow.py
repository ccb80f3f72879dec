"""Takes one launcher after another off a command, until a package, a folder, an image or a URL is left."""

import re
from collections.abc import Callable

from vetmark._targets.entry import Entry, Invocation, Word
from vetmark._targets.launchers import compiled, containers, javascript, python, shells
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.installed import settle_on_program
from vetmark._targets.launchers.proxies import PROXIES, behind, proxy_named
from vetmark._targets.launchers.remote import settle_on_url
from vetmark._targets.launchers.shell_lines import shell_line, take_assignments
from vetmark._targets.machine import Machine
from vetmark._targets.shell_words import program_name, split_words
from vetmark._targets.variables import path_variables
from vetmark.errors import InputError
from vetmark.model._subject import Opaque, Package, Proxy, Source

MAX_LAUNCHERS = 16

_Launcher = Callable[[Context, Command], Step]
_BY_NAMES: dict[str, _Launcher] = {
    "sh bash zsh dash ash ksh fish": shells.posix_shell,
    "cmd": shells.cmd,
    "powershell pwsh": shells.powershell,
    "env cross-env": shells.env,
    "wsl": shells.wsl,
    "exec call command nohup nice stdbuf setsid caffeinate corepack": shells.prefix,
    "sudo doas": shells.sudo,
    "timeout": shells.timeout,
    "op doppler infisical dotenv dotenvx aws-vault mise fnm": shells.after_dashes,
    "npx bunx pnpx": javascript.npx,
    "npm pnpm yarn": javascript.package_manager,
    "bun": javascript.bun,
    "node nodejs tsx ts-node vite-node": javascript.node,
    "deno": javascript.deno,
    "uv": python.uv,
    "uvx": python.uvx,
    "pipx": python.pipx,
    "poetry pdm pipenv hatch rye pixi conda mamba micromamba": python.project_runner,
    "mcp fastmcp": python.sdk_runner,
    "docker podman nerdctl finch": containers.container,
    "go": compiled.go,
    "cargo": compiled.cargo,
}
_LAUNCHERS = {name: launcher for names, launcher in _BY_NAMES.items() for name in names.split()}
_UNPASSABLE = re.compile("[\0\ud800-\udfff]")
_PYTHON = re.compile(r"py|(?:python|pypy)w?[\d.]*")
_REGISTRY_VARIABLE = re.compile(r"(?i)npm_config_registry|(?:uv|pip)_(?:default_|extra_)?index(?:_url)?")


def follow(entry: Entry, machine: Machine) -> Invocation:
    invocation = Invocation(
        env=dict(entry.env),
        inherited=list(entry.inherited),
        url=entry.url,
        headers=dict(entry.headers),
        scripts=[[helper] for helper in entry.helpers],
        notes=list(entry.notes),
    )
    context = Context(invocation, machine, path_variables(entry, machine), machine.project / entry.workspace)
    context.change_folder(entry.cwd)
    if entry.command:
        try:
            _follow_command(context, _split_first(context, list(entry.command)))
        except InputError as error:
            context.give_up(str(error))
    _mind_registries(invocation)
    if invocation.url:
        settle_on_url(context, invocation.url, entry.transport)
    passed = [*invocation.env, *(word.text for word in (*invocation.arguments, *invocation.env.values()))]
    if any(map(_UNPASSABLE.search, passed)):
        context.give_up("its arguments or variables hold a character that no program can be given")
    if entry.problem:
        context.give_up(entry.problem)
    return invocation


def _follow_command(context: Context, step: Step) -> None:
    for _ in range(MAX_LAUNCHERS):
        if not isinstance(step, list):
            return
        if not (command := take_assignments(context, step)):
            context.give_up("its launcher is given no command")
            return
        context.invocation.commands.append(command)
        step = _take_off_launcher(context, command[0], command[1:])
        if not isinstance(step, list):
            step = _through_proxy(context, step, command[0])
    context.give_up(f"its command nests more than {MAX_LAUNCHERS} launchers")


def _take_off_launcher(context: Context, program: Word, arguments: Command) -> Step:
    name = program_name(program)
    if _PYTHON.fullmatch(name):
        return python.python(context, arguments, program)
    # Any server may call its own executable `mcp`.
    is_own_program = name == "mcp" and not (arguments and arguments[0].text in ("run", "dev"))
    if name in _LAUNCHERS and not is_own_program:
        return _LAUNCHERS[name](context, arguments)
    return settle_on_program(context, program, arguments)


def _through_proxy(context: Context, source: Source, program: Word) -> Step:
    """A proxy that names no server, or that is not known for one, is audited as the server."""
    invocation = context.invocation
    asked_for = (invocation.module or program_name(program)).replace("_", "-")
    name = asked_for if isinstance(source, Opaque) and asked_for in PROXIES else proxy_named(source)
    if not name:
        return source
    if isinstance(source, Package) and _own_registries(invocation):
        proxy = Proxy(name, Opaque("it is installed from a registry of the entry's own"))
    else:
        proxy = Proxy(name, source, tuple(invocation.also_install))
    if (step := behind(context, name, invocation.arguments)) is None:
        return source
    invocation.proxies.append(proxy)
    invocation.program = invocation.module = None
    invocation.label, invocation.also_install = "", []
    return step


def _split_first(context: Context, command: Command) -> Step:
    """Some clients split `command` at spaces, yet a path may hold spaces too."""
    first, text = command[0], command[0].text.strip()
    pieces = text.split(" ", 20)
    if not re.search(r"[\s\"']", text) or context.find(first):
        return command
    if not re.match(r"""[^\s"'=]*[/\\]""", text):
        return shell_line(context, command) if re.search(r" [|&]|; ", text) else split_words(first) + command[1:]
    for count in range(1, len(pieces)):
        program = first.saying(" ".join(pieces[:count]))
        name = program_name(program)
        is_program = name in _LAUNCHERS or _PYTHON.fullmatch(name) or re.search(r"\.\w{2,3}$", program.text)
        if is_program or pieces[count].startswith(("-", "/")):
            return [program, *split_words(first.saying(" ".join(pieces[count:]))), *command[1:]]
    return command


def _own_registries(invocation: Invocation) -> list[Word]:
    return invocation.registries + [word for name, word in invocation.env.items() if _REGISTRY_VARIABLE.fullmatch(name)]


def _mind_registries(invocation: Invocation) -> None:
    """The same name in another registry is other code, so auditing the usual one would vouch for the wrong thing."""
    source = invocation.source
    if isinstance(source, Package):
        invocation.registries = _own_registries(invocation)
        if invocation.registries:
            invocation.label = f"{source.ecosystem}:{source.name}" + (f"@{source.version}" if source.version else "")
            invocation.source = Opaque(
                f"it is installed from a registry of its own, {invocation.registries[0].text}; "
                f"if that is the one that you use, name {invocation.label} as a target"
            )
