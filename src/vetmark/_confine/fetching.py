"""Gets a server's code once, so that at a start it needs neither a registry nor the user's package caches."""

import dataclasses
import os
import re
import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from vetmark._audit.dossier import Dossier
from vetmark._audit.known_malware import known_malware
from vetmark._confine.data_beside_code import adopt, carry_over, data_folders, has_later_data
from vetmark._confine.egress.reach import Reach
from vetmark._confine.egress.stand_ins import made_up_like
from vetmark._confine.launcher_cache import cached_code
from vetmark._confine.named import Setting, hosts_in
from vetmark._confine.permits import CODE_PREFIX, Code, Local
from vetmark._confine.plan import Plan, environment_of, swapped, view_of_code
from vetmark._confine.runtime import code_paths
from vetmark._confine.sealed import seal
from vetmark._confine.start import Start
from vetmark._releases import install as installing
from vetmark._releases.programs import find_program, run, without_logins
from vetmark._releases.uv_settings import indexes_for_pip
from vetmark._startup.install_scripts import find_install_scripts
from vetmark._targets.shell_words import program_name
from vetmark._targets.specs import pinning_of
from vetmark._untrusted import cache
from vetmark.errors import InputError
from vetmark.model._release import Installation
from vetmark.model._subject import Folder, GitRepository, Package

_LAUNCHERS = frozenset({"npx", "npm", "pnpx", "pnpm", "yarn", "uvx", "uv", "pipx"})
_PLAIN_FLAGS = {"-y", "--yes", "-q", "--quiet", "--silent", "-p", "--package", "--from", "--spec", "-w", "--with", "--"}
_BUILDERS = frozenset({"uv", "npx", "go", "cargo", "deno"})
"""They fetch what a local project needs."""
_BUILDS = re.compile(r"gyp|prebuil|cmake|download|playwright|install[\w-]*\.[cm]?js")
_SHORTFALL = re.compile(r"Left out|this machine lacks")
_OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off"}
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "npm_config_cache", "PNPM_HOME", "BUN_INSTALL_CACHE_DIR", "DENO_DIR", "PIPX_HOME"),
    *("UV_CACHE_DIR", "UV_PYTHON_INSTALL_DIR", "UV_PROJECT_ENVIRONMENT", "GOPATH", "CARGO_HOME", "CARGO_TARGET_DIR"),
    "PUPPETEER_CACHE_DIR",
)
_LAUNCHERS_VARIABLE = re.compile(r"(?i)(?:npm_config|uv|pip|bun|deno|cargo)_\w+|PATH")


def code_of(dossier: Dossier, start: Start, state: Path) -> Code:
    """Runs none of it. Raises InputError for a package that has known malware among its dependencies."""
    invocation = start.server.invocation
    if (package := _plain_package(start)) and (code := _of_package(package, dossier, start, state)):
        return code
    paths = (*code_paths(invocation, start.folder, start.machine), *start.launchers_paths())
    shown = tuple(dict.fromkeys(map(os.path.abspath, paths)))
    if isinstance(invocation.source, Folder) and (invocation.source.path / ".venv").is_dir():
        return Code(paths=shown, environment={"UV_NO_SYNC": "1"})
    if not invocation.downloads and _BUILDERS.isdisjoint(program_name(each[0]) for each in invocation.commands):
        return Code(paths=shown)
    own = _new_folder(state)
    caches = {name: f"{own}/{name.lower()}" for name in _CACHE_VARIABLES}
    return Code(paths=shown, cache=own, environment=caches | _registries() | _OFFLINE)


def fetching_plan(start: Start, local: Local, secrets: list[str]) -> Plan | None:
    """For a launcher that has to run. It may reach its registry, and has none of the user's secrets or files."""
    if not local.code or not local.code.cache:
        return None
    invocation, swaps = start.server.invocation, {each: made_up_like(each) for each in secrets if each}
    left_out = {*_OFFLINE, *(name for name in start.variables if not _LAUNCHERS_VARIABLE.fullmatch(name))}
    environment = {name: value for name, value in environment_of(start, local.code).items() if name not in left_out}
    addresses = [
        *(environment.get(name, "") for name in environment if _LAUNCHERS_VARIABLE.fullmatch(name)),
        *(each.text for each in invocation.registries),
        *(each.source.url for each in invocation.downloads if isinstance(each.source, GitRepository)),
    ]
    mirrors = [host for each in addresses for host in hosts_in(Setting("", each), ())]
    words = start.command[: len(start.command) - len(start.arguments)] if start.ends_in_arguments else start.command
    seal(view := view_of_code(start, local), map(Path, local.sealed))
    return Plan(
        command=tuple(swapped(word, swaps) for word in words),
        environment={name: swapped(value, swaps) for name, value in environment.items()},
        folder=start.folder,
        # Not its usual home, which holds what it has kept of the user's data.
        state=Path(_new_folder(Path(local.code.cache).parent)),
        view=view,
        reach=Reach(named=mirrors, any_public_host=True),
    )


def without_launcher(code: Code, start: Start) -> Code:
    """Once that has fetched it. Where the package can be found in its cache, it is started from there, read-only."""
    machine = dataclasses.replace(start.machine, home=Path(code.cache), environment=code.environment)
    package = _plain_package(start)
    if package and (found := cached_code(package, None, start.server.invocation.program, machine)):
        return replace(found, cache=code.cache, environment=code.environment, paths=(*code.paths, *found.paths))
    return code


def keep_data(old: Code | None, new: Code, start: Start, state: Path) -> list[Path]:
    """Brings over what the server has stored beside its code. Returns where that lies which has no place in `new`."""
    try:
        if old and old.data_folders:
            return list(carry_over(old, new, state))
        package = _plain_package(start)
        if package and (cached := cached_code(package, None, start.server.invocation.program, start.machine)):
            adopt(cached, package, new)
    except OSError as error:
        raise InputError(f"what it has stored beside its code cannot be copied: {error}") from error
    return []


def remove_unused_code(state: Path, code: Code | None) -> list[Path]:
    """Returns each earlier copy that is kept, as the running server stored more in it while this one was made."""
    kept = []
    for folder in state.resolve().glob(f"{CODE_PREFIX}*"):
        if code and str(folder) in (*code.paths, code.cache):
            continue
        if code and has_later_data(folder, code):
            kept.append(folder.rename(folder.with_name(f"kept-{folder.name}")))
        else:
            shutil.rmtree(folder, ignore_errors=True)
    return kept


def _plain_package(start: Start) -> Package | None:
    """Where nothing but its launcher stands before it."""
    invocation = start.server.invocation
    launchers = [program_name(each[0]) for each in invocation.commands]
    is_plain = len(launchers) == 1 and launchers[0] in _LAUNCHERS and start.ends_in_arguments and invocation.downloads
    return invocation.source if is_plain and isinstance(invocation.source, Package) else None


def _of_package(package: Package, dossier: Dossier, start: Start, state: Path) -> Code | None:
    """At best the release that was audited, installed by us. That cannot be had where it must be built."""
    installation = _installed(package, dossier)
    if installation and _is_whole(installation, package, start):
        return _own_copy(installation, package, dossier, state)
    asked_for = package.version if pinning_of(package) == "exact" else None
    if code := cached_code(
        package,
        dossier.release.artifact.version if dossier.release else asked_for,
        start.server.invocation.program,
        start.machine,
    ):
        return code
    return _own_copy(installation, package, dossier, state) if installation and dossier.options.offline else None


def _installed(package: Package, dossier: Dossier) -> Installation | None:
    if not dossier.release:
        return None
    try:
        installation = installing.install(
            dossier.release,
            offline=dossier.options.offline,
            progress=dossier.progress,
            also_install=dossier.subject.launch.also_install,
            extras=package.extras,
        )
    except InputError:
        return None
    if malware := known_malware(dossier, installation.dependencies):
        raise InputError(malware)
    return installation if installation.programs else None


def _is_whole(installation: Installation, package: Package, start: Start) -> bool:
    """Whether it is what the launcher would have made."""
    invocation = start.server.invocation
    words = {each.text.partition("=")[0] for each in invocation.commands[0] if each not in invocation.arguments}
    is_steered = any(each.startswith("-") for each in words - _PLAIN_FLAGS)
    needs_build = any(_BUILDS.search(each.shell) for each in find_install_scripts(installation, package.name))
    return not (is_steered or needs_build or any(map(_SHORTFALL.search, installation.notes)))


def _own_copy(installation: Installation, package: Package, dossier: Dossier, state: Path) -> Code:
    """The cache is pruned, and renewed by other audits."""
    old, new = str(installation.root), _new_folder(state)
    shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
    for file in (*Path(new).glob("bin/*"), *Path(new).glob("lib/python3*/site-packages/*.pth")):
        if file.is_file() and not file.is_symlink() and b"\0" not in (text := file.read_bytes()):
            file.write_bytes(text.replace(os.fsencode(old), os.fsencode(new)))
    launch, programs = dossier.subject.launch, installation.programs
    command = programs.get(launch.program or "") or next(iter(programs.values()))
    command = (str(installation.interpreter), "-m", launch.module) if launch.module else command
    environment = {name: value.replace(old, new) for name, value in installation.environment.items()}
    code = Code(
        command=tuple(word.replace(old, new) for word in command),
        programs=tuple(each for each in environment.pop("PATH").split(os.pathsep) if each not in os.defpath),
        environment=environment,
        paths=(new, *map(str, installation.runtime_paths)),
    )
    return replace(code, data_folders=data_folders(package, code))


def _new_folder(state: Path) -> str:
    return tempfile.mkdtemp(prefix=CODE_PREFIX, dir=state.resolve())


def _registries() -> dict[str, str]:
    """The user's mirrors, without their logins."""
    index = os.environ.get("PIP_INDEX_URL") or indexes_for_pip().get("PIP_INDEX_URL", "")
    try:
        registry = run([find_program("npm", ""), "config", "get", "registry"], cache.section("scratch")).stdout.strip()
    except InputError:
        registry = ""
    named = {"npm_config_registry": registry, "PIP_INDEX_URL": index, "UV_DEFAULT_INDEX": index}
    return {name: without_logins(url) for name, url in named.items() if url}
