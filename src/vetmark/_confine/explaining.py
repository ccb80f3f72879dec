"""Tells from a call and its answer which file or variable a server was kept from. The kernel reports neither."""

import os
import re
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from vetmark._confine.permits import Permits
from vetmark._confine.plan import Plan
from vetmark._confine.refusal import Refusal, stand_in_failed
from vetmark._confine.sealed import can_be_shown

_MOST_TEXT = 2000
_MOST_VALUES = 50
_CANNOT_WRITE = re.compile(r"(?i)EROFS|EBUSY|read-?only|resource busy")
_CANNOT_OPEN = re.compile(
    r"ENOENT|EACCES|EPERM|No such file|(?:Permission|Access) denied|not permitted|does not exist|nable to open"
)
_LOGIN_FAILED = re.compile(r"(?i)\b401\b|unauthori[sz]ed|authenticat|(?:invalid|bad) (?:api.?key|token|credentials)")
_PATH = re.compile(r"""(?<![\w:/.])(?:file://)?(~?/[^\s'"`,;:()<>]+)|['"`](~?/[^'"`\n]+)['"`]""")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b")


def has_failed(text: str) -> bool:
    """Many servers report an error as an ordinary result."""
    return len(text) < _MOST_TEXT and bool(_CANNOT_OPEN.search(text) or _CANNOT_WRITE.search(text))


def refusals_behind(error: str, arguments: Mapping[str, Any], plan: Plan, delivered: Set[str]) -> Iterator[Refusal]:
    error = error[-_MOST_TEXT:]
    is_writing = bool(_CANNOT_WRITE.search(error))
    # Without quotes, it may be only the start of a path that has a space in it.
    found = _PATH.findall(error)[:_MOST_VALUES]
    mentioned = (quoted or bare for bare, quoted in found if quoted or os.path.exists(bare))
    for path in dict.fromkeys(_real(each, plan) for each in (*_paths_among(arguments), *mentioned)):
        if refusal := _refusal_of(path, is_writing, plan):
            yield refusal
    for name in sorted(plan.withheld.intersection(_VARIABLE.findall(error))):
        yield Refusal(f"does not get the variable {name}", Permits(variables=(name,)))
    if _LOGIN_FAILED.search(error):
        unused = (each.name for each in plan.stand_ins if each.name not in delivered)
        yield from (stand_in_failed(name, "it was sent to none of that secret's own hosts") for name in unused)


def strayed(arguments: Mapping[str, Any], plan: Plan, private: Mapping[Path, Path]) -> Iterator[Refusal]:
    """A file that it has put in a folder of its own is not where the user will look for it."""
    for path in (_real(each, plan) for each in _paths_among(arguments)):
        folder = next((each for each in path.parents if each in private), None)
        if (
            folder
            and plan.view.access_to(path) == "hidden"
            and (kept := private[folder] / path.relative_to(folder)).is_file()
        ):
            permit = _permit(next(filter(os.path.isdir, path.parents)), path, "write", plan)
            yield Refusal(f"has its own {path}, which really lies at {kept}", permit)


def _refusal_of(path: Path, is_writing: bool, plan: Plan) -> Refusal | None:
    """Where a file is missing for the user too, confinement is not the cause."""
    exists, access = os.path.exists(path), plan.view.access_to(path)
    if access == "write" or (access == "read" and not is_writing) or path.is_relative_to("/proc"):
        return None
    if not exists and not (os.path.isdir(path.parent) and len(path.parts) > 2):
        return None
    wanted = "write" if is_writing or not exists else "read"
    is_folder = os.path.isdir(path)
    return Refusal(
        f"may not {wanted} {path}", _permit(path if is_folder or wanted == "read" else path.parent, path, wanted, plan)
    )


def _permit(place: Path, path: Path, access: str, plan: Plan) -> Permits | None:
    """None for what is sealed. A permit for the home folder would not cover a file that lies right in it."""
    view = plan.view
    if not can_be_shown(path, view.machine) or {path, view.holder_of(path)} & view.sealed:
        return None
    place = path if view.machine.home.resolve().is_relative_to(place) else place
    return Permits(write=(str(place),)) if access == "write" else Permits(read=(str(place),))


def _real(text: str, plan: Plan) -> Path:
    return Path(os.path.realpath(plan.folder / os.path.expanduser(text.removeprefix("file://"))))


def _paths_among(arguments: Mapping[str, Any]) -> Iterator[str]:
    for name, given in list(arguments.items())[:_MOST_VALUES]:
        for value in given[:_MOST_VALUES] if isinstance(given, list) else [given]:
            if isinstance(value, str) and 0 < len(value) < 1000 and value.isprintable():
                is_named_so = name.lower().endswith(("path", "paths", "file", "filename", "dir", "directory"))
                if value.startswith(("/", "~/", "file://")) or is_named_so:
                    yield value
