"""Finds the code behind a path on this machine, and how much around it belongs to the server."""

import os
from pathlib import Path

from vetmark._targets.machine import Machine
from vetmark.model._subject import Folder

SOURCE_ENDINGS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".py", ".pyw", ".go", ".rs")

_MANIFESTS = (
    *("package.json", "deno.json", "deno.jsonc"),
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"),
    *("go.mod", "Cargo.toml"),
)
# These often hold a package.json that only sets the module type.
_BUILD_FOLDERS = ("dist", "build", "out", "lib", "esm", "cjs")
_SHARED_IN_HOME = (
    *("desktop", "documents", "downloads", "library", "appdata", "onedrive", "dropbox", "bin"),
    *("projects", "code", "src", "dev", "repos", "work"),
)
_SHARED_IN_ROOT = (
    *("home", "users", "root", "tmp", "var", "usr", "opt", "etc", "mnt", "media", "volumes", "private", "run"),
    *("proc", "sys", "dev", "bin", "sbin", "lib", "applications", "library", "windows", "program files"),
)


def real_path(path: Path) -> Path | None:
    """With links followed. None if nothing is there."""
    try:
        return Path(os.path.realpath(path, strict=True))
    except (OSError, ValueError):
        return None


def is_shared(folder: Path, machine: Machine) -> bool:
    """Whether a folder is a home, a disk or a general store, whose files cannot all be one server's."""
    home = real_path(machine.home) or machine.home
    if folder == home or folder in home.parents or len(folder.parts) == 1:
        return True
    if folder.parent == home:
        return folder.name.startswith(".") or folder.name.lower() in _SHARED_IN_HOME
    below_root = [part.lower() for part in folder.parts[1:]]
    if len(below_root) == 2:
        return below_root[0] in ("home", "users", "private", "volumes") or below_root in (
            ["usr", "local"],
            ["var", "tmp"],
        )
    return len(below_root) == 1 and below_root[0] in _SHARED_IN_ROOT


def has_manifest(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _MANIFESTS)


def project_of(folder: Path, machine: Machine) -> Path | None:
    """The nearest folder with a manifest, short of any shared folder or the edge of a repository."""
    built = None
    for candidate in (folder, *folder.parents):
        if is_shared(candidate, machine) or candidate.name in ("node_modules", "site-packages"):
            break
        if has_manifest(candidate):
            if candidate.name not in _BUILD_FOLDERS:
                return candidate
            built = built or candidate
        if os.path.exists(candidate / ".git"):
            break
    return built


def script_folder(script: Path, machine: Machine) -> Folder:
    project = project_of(script.parent, machine)
    return Folder(project, script) if project else Folder(script.parent, script, entry_only=True)
