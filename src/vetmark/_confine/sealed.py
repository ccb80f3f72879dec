"""What no server may reach, whatever its entry names: a change there would outlast the server or free it."""

import glob
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from vetmark._clients.registry import clients
from vetmark._confine.runtime import SYSTEM
from vetmark._confine.view import View, is_within
from vetmark._targets.discovery import discover
from vetmark._targets.machine import Machine
from vetmark._untrusted.cache import cache_folder
from vetmark._untrusted.files import read_head
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME
from vetmark.model._policy import POLICY_NAME

_CACHES = (
    *(".npm", ".bun", ".cargo", ".yarn", "go/pkg", ".local/pipx"),
    *(f"{folder}/{name}" for folder in (".cache", "Library/Caches") for name in ("pip", "uv", "yarn", "pnpm", "deno")),
    *(f".local/share/{name}" for name in ("uv", "pnpm", "pipx")),
)
_CACHE_VARIABLES = ("npm_config_cache", "NPM_CONFIG_CACHE", "UV_CACHE_DIR", "PIP_CACHE_DIR")
_SOCKET_FOLDERS = ("tmux-*", "screen*", "ssh-*", "gpg-*", ".*-unix", "dbus-*", "vscode-*", "com.apple.launchd.*")
_OWN_FILES = (LOCK_NAME, POLICY_NAME)
_LONGEST_INDEX = 2**24


def sealed_folders(machine: Machine) -> list[Path]:
    """Vetmark's own, and the package caches."""
    own = (cache_folder(), platformdirs.user_state_path("vetmark"), platformdirs.user_config_path("vetmark"))
    moved = filter(None, map(machine.environment.get, _CACHE_VARIABLES))
    return [each.resolve() for each in (*own, *map(machine.home.joinpath, (".vetmark", *_CACHES, *moved)))]


def can_be_shown(real: Path, machine: Machine) -> bool:
    return not is_within(real, sealed_folders(machine))


def seal(view: View, files: Iterable[Path]) -> None:
    """`files` are the configs, locks and policies of the guards of this machine."""
    for folder in sealed_folders(view.machine):
        view.limit(folder, "hidden")
    for code in (Path(__file__).parents[1], Path(sys.prefix), Path(sys.base_prefix)):
        view.limit(code, "read")
    for folder in (Path(each) for each in os.get_exec_path() if os.path.isabs(each)):
        if folder.resolve() not in view.access:
            view.limit(folder, "read")
    view.limit_steering()
    for path in _ways_out_of_temporary_folders(view):
        view.limit(path, "hidden")
    patterns = [*_OWN_FILES, *(name for each in clients() for name in each.project)]
    system = [*map(Path, SYSTEM), Path("/etc")]
    folders = [each for each in view.shown("read", "write") if each.is_dir() and not is_within(each, system)]
    found = (
        folder / each for folder in folders for pattern in patterns for each in glob.glob(pattern, root_dir=folder)
    )
    for file in {*files, *found, *(each.path for each in discover(view.machine))}:
        view.sealed.add(file.resolve())
        if view.access_to(file.resolve()) != "hidden":
            view.limit(file, "read" if _is_committed(file) else "hidden")


def _ways_out_of_temporary_folders(view: View) -> Iterator[Path]:
    """A socket can be connected to even where it may only be read, and tmux's runs any command."""
    for folder in {Path(each).resolve() for each in ("/tmp", "/var/tmp", tempfile.gettempdir())}:
        if view.access_to(folder) != "hidden":
            children = (each for each in folder.iterdir() if not each.is_symlink())
            yield from (each for each in children if each.is_socket() or any(map(each.match, _SOCKET_FOLDERS)))


def _is_committed(file: Path) -> bool:
    """Git would take a hidden file for a changed one, and its history shows the file anyway."""
    for folder in file.parents:
        with suppress(InputError):
            index = read_head(folder / ".git" / "index", _LONGEST_INDEX)
            return file.name in _OWN_FILES and bytes(file.relative_to(folder)) + b"\0" in index
    return False
