"""Finds every extension that the clients of this machine load, for the user and in the project."""

import fnmatch
import glob
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vetmark._extensions.origin import Origin
from vetmark._extensions.places import Place, is_skill_file, kind_of, machine_places, places
from vetmark._extensions.plugins import read_known_marketplace
from vetmark._extensions.reading import Reading, unread
from vetmark._extensions.skill_folders import MAX_SKILL_FOLDERS, folder_named, skill_folders
from vetmark._extensions.trees import read_file, read_folder
from vetmark._releases.limits import MAX_ENTRIES
from vetmark._targets.discovery import project_folders
from vetmark._targets.machine import Machine
from vetmark._targets.plugins import MARKETPLACES, installed_plugins
from vetmark.model._extension import Extension, Scope

_MAX_SKILL_DEPTH = 5
_MAX_DEPTH_PAST_A_LINK = 2


def discover_extensions(machine: Machine, more_projects: Sequence[Path] = ()) -> list[Extension]:
    """The user's and the system's, then the project's. What several clients share, or link to, is listed once."""
    seen: set[str] = set()

    def is_new(path: Path) -> bool:
        real = os.path.realpath(path)
        is_unseen = real not in seen
        seen.add(real)
        return is_unseen

    found: list[Extension] = []
    configs: list[tuple[Path, Origin]] = []
    for client, folder in installed_plugins(machine):
        if is_new(folder):
            found += read_folder("plugin", Origin(machine=machine, root=folder, client=client, scope="user"))
    for folder in _matching(machine.client_home("Claude Code"), "plugins/marketplaces/*"):
        origin = Origin(machine=machine, root=folder, client="Claude Code", scope="user")
        found += [read_known_marketplace(path, origin) for name in MARKETPLACES for path in _matching(folder, name)][:1]
    for scope, base, place in _places(machine, more_projects):
        origin = origin_at(machine, scope, base, place)
        gaps: list[tuple[Path, str]] = []
        for path in _files_at(base, place, gaps):
            if place.holds == "skill":
                for skill in _skills_below(path, _MAX_SKILL_DEPTH, is_new):
                    found += read_folder("skill", replace(origin, root=skill))
            elif not os.path.isdir(path) and is_new(path):
                found += read_file(place.holds, path, origin)
                configs += [(path, origin)] if place.holds == "config" else []
        found += [unread(kind_of(place.holds), path, cause, origin) for path, cause in gaps]
    for path, origin in configs:
        for folder in _folders_named_in(path, origin):
            # A project's settings could name the whole disk.
            depth = _MAX_DEPTH_PAST_A_LINK if origin.project else _MAX_SKILL_DEPTH
            for skill in _skills_below(folder, depth, is_new):
                found += read_folder("skill", replace(origin, root=skill))
    return found


def _folders_named_in(config: Path, origin: Origin) -> list[Path]:
    """A config that cannot be read has left its gap already."""
    document = Reading(origin).parse(config)
    names = skill_folders(document)[:MAX_SKILL_FOLDERS] if document else []
    return [folder for name in names if (folder := folder_named(name, origin))]


def origin_at(machine: Machine, scope: Scope, base: Path, place: Place) -> Origin:
    root = machine.home if scope == "user" and base.is_relative_to(machine.home) else base
    project = base if scope == "project" else None
    return Origin(machine=machine, root=root, client=place.client, scope=scope, project=project)


def _places(machine: Machine, more_projects: Sequence[Path]) -> Iterator[tuple[Scope, Path, Place]]:
    yield from machine_places(machine)
    for folder in (*project_folders(machine), *more_projects):
        yield from (("project", folder, place) for place in places("project"))


def _skills_below(folder: Path, depth: int, is_new: Callable[[Path], bool]) -> Iterator[Path]:
    """Installers link a skill into each client's folder. One that cannot be listed is given too, for its gap."""
    if not os.path.isdir(folder) or not is_new(folder):
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        names = ["SKILL.md"]
    if any(map(is_skill_file, names)):
        yield folder
    elif depth:
        # A hostile link could lead to the whole disk.
        depth = min(depth, _MAX_DEPTH_PAST_A_LINK) if folder.is_symlink() else depth
        for name in (each for each in names if each not in (".git", "node_modules")):
            yield from _skills_below(folder / name, depth - 1, is_new)


def _matching(folder: Path, pattern: str) -> list[Path]:
    return [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, include_hidden=True))]


def _files_at(base: Path, place: Place, gaps: list[tuple[Path, str]]) -> Iterator[Path]:
    """Unlike `glob`, this tells of a folder that it cannot list, and no loop of links holds it up."""
    folder, _, name = place.pattern.rpartition("/")
    tops, is_deep = folder.removesuffix("/**"), folder.endswith("/**")
    if "*" not in name:
        yield from _matching(base, place.pattern)
        return
    pending, seen, entries = (_matching(base, tops) if tops else [base])[::-1], set(), 0
    while pending:
        if not os.path.isdir(current := pending.pop()) or os.path.realpath(current) in seen:
            continue
        seen.add(os.path.realpath(current))
        try:
            names = sorted(os.listdir(current))
        except OSError as error:
            gaps.append((current, f"it cannot be listed: {error.strerror}"))
            continue
        if (entries := entries + len(names)) > MAX_ENTRIES:
            gaps.append((current, f"more entries than the limit of {MAX_ENTRIES:,}"))
            return
        yield from (current / each for each in fnmatch.filter(names, name))
        pending += [current / each for each in reversed(names)] if is_deep else []
