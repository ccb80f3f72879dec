"""Runs a container image from its unpacked layers, in place of the host's system."""

import os
import platform
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from vetmark._sandbox.plan import PROGRAMS, Plan

_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def why_not_runnable(plan: Plan) -> str:
    if not plan.image:
        return ""
    if not (image := plan.unpacked):
        return "it cannot run a container image whose layers were not obtained"
    if _MACHINES.get(image.architecture, platform.machine()) != platform.machine():
        return f"it cannot run an image for {image.architecture} on this machine"
    return "" if image.command(plan.entrypoint, plan.command) else "the image names no command to start"


def as_process(plan: Plan) -> Plan:
    """The plan with the command, folder and variables that an engine would take from the image."""
    if not (image := plan.unpacked):
        return plan
    # The home folder is the decoys', and what `pip install --user` put in the image's own must still be found.
    own = {"PYTHONUSERBASE": f"{image.home}/.local", **image.environment}
    return msgspec.structs.replace(
        plan,
        command=image.command(plan.entrypoint, plan.command),
        directory=image.directory if os.path.isdir(image.root / image.directory.lstrip("/")) else plan.directory,
        environment=own | plan.environment | {"PATH": f"{PROGRAMS}:{own['PATH']}"},
    )


def holds(root: Path, path: str) -> str:
    """`file`, `folder`, or nothing where the path is missing or passes through a link."""
    wanted = Path(os.path.realpath(root), path.lstrip("/"))
    if Path(os.path.realpath(wanted)) != wanted:
        return ""
    return "folder" if os.path.isdir(wanted) else "file" if os.path.isfile(wanted) else ""


def around(root: Path, added: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """The largest parts of the image that can be bound read-only and leave room for the `added` paths.

    Each comes with its target, if it is a link.
    """
    taken = set(added)
    opened = {str(folder) for path in taken for folder in Path(path).parents}
    pending = ["/"]
    for folder in pending:
        for entry in sorted(os.scandir(root / folder.lstrip("/")), key=lambda each: each.name):
            path = posixpath.join(folder, entry.name)
            if path in opened:
                pending += [path] if entry.is_dir(follow_symlinks=False) else []
            elif path not in taken:
                yield path, os.readlink(entry) if entry.is_symlink() else None
