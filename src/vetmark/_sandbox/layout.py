"""Works out a sandbox's file system from its plan. Pure, and the same for every back end."""

import posixpath
from collections.abc import Iterable
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal, NamedTuple

from vetmark._sandbox.plan import HOME, WORK, Placed, Plan

ALWAYS_WRITABLE = (HOME, WORK, "/tmp", "/var/tmp", "/dev/shm")
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/proc", "/sbin", "/sys", "/usr")


class Mount(NamedTuple):
    path: str
    kind: Literal["shown", "empty", "copy"]
    source: Path | None = None


class Layout(NamedTuple):
    mounts: tuple[Mount, ...]
    """Parents come before what lies in them."""
    seeds: tuple[tuple[int, Placed], ...]
    """Files in a writable mount, each with that mount's index."""
    covers: tuple[Placed, ...]
    """Files that hide one in a shown folder."""
    loose: tuple[Placed, ...]
    """Files in no mount."""


def lay_out(plan: Plan) -> Layout:
    mounts = {path: Mount(path, "empty") for path in ALWAYS_WRITABLE}
    shown = [inside_path(path) for path in plan.shown]
    for folder in map(posixpath.normpath, plan.folders):
        if can_stand_in(folder) and not within(folder, shown):
            mounts[folder] = Mount(folder, "empty")
    for source, path in zip(plan.shown, shown, strict=True):
        if not within(path, set(shown) - {path}):
            mounts[path] = Mount(path, "shown", source)
    for source in plan.copied:
        mounts[inside_path(source)] = Mount(inside_path(source), "copy", source)
    ordered = tuple(mounts[path] for path in sorted(mounts))

    seeds, covers, loose = [], [], []
    for file in {file.path: file for file in plan.files}.values():
        holders = [index for index, mount in enumerate(ordered) if within(file.path, [mount.path])]
        if not holders:
            loose.append(file)
        elif ordered[holders[-1]].kind == "shown":
            covers.append(file)
        else:
            seeds.append((holders[-1], file))
    return Layout(ordered, tuple(seeds), tuple(covers), tuple(loose))


def file_order(root: str, relative: str, file: Placed) -> dict[str, object]:
    """A file as `inside.seeding` takes it."""
    details = {"content": file.content.hex(), "executable": file.executable, "link_to": file.link_to}
    return {"root": root, "path": relative, **details}


def can_stand_in(folder: str) -> bool:
    """Whether an empty folder can be put here without hiding the system."""
    plain = folder.startswith("/") and not folder.startswith("//") and folder.isprintable() and len(folder) < 250
    return plain and folder != "/" and not within(folder, _SYSTEM)


def within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def inside_path(path: PurePath) -> str:
    """Where a host path appears in a sandbox: at the same place, with a Windows drive as `/drive/c`."""
    if not path.drive:
        return path.as_posix()
    return str(PurePosixPath("/drive", "".join(filter(str.isalnum, path.drive)).lower(), *path.parts[1:]))
