"""Works out which versions of which packages a release would run with, installing none of them."""

import re
import time
from collections.abc import Callable, Iterator, Sequence

from packaging.utils import canonicalize_name

from vetmark._releases import npm
from vetmark._releases.install import FRESH_FOR_SECONDS
from vetmark._releases.install_node import installed_from_elsewhere, installed_in, own_node_modules
from vetmark._releases.interpreters import python_for
from vetmark._releases.lockfiles import Locked, go_and_rust_locked, in_order
from vetmark._releases.manifests import Manifests
from vetmark._releases.node_locks import npm_lock, npm_locked, other_node_locked
from vetmark._releases.node_resolver import NodeResolver
from vetmark._releases.pip import exact_version
from vetmark._releases.programs import registry_mark
from vetmark._releases.python_project import PythonProject
from vetmark._releases.python_resolver import PythonResolver
from vetmark._releases.request import Request
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError
from vetmark.model._artifact import Dependency
from vetmark.model._base import Record
from vetmark.model._options import Progress
from vetmark.model._release import Release

_VENDORED_WHEEL = re.compile(r".+/([^/-]+)-([^/-]+)\.dist-info/METADATA")


class Resolved(Record, frozen=True):
    dependencies: tuple[Dependency, ...]
    left_out: tuple[str, ...] = ()
    """Declared, but not from a registry."""
    failure: str = ""
    """Why they could not be resolved. `dependencies` then holds only those whose exact version is written down."""
    fresh_until: float | None = None
    """When a registry would be asked again, in seconds since the epoch. None where no registry was."""


class _Kept(Record, frozen=True):
    registry: str
    made: float
    dependencies: tuple[Dependency, ...]


def resolve_dependencies(request: Request, progress: Progress) -> Resolved:
    release = request.release
    manifests = Manifests(release.root, release.files)
    compiled = Locked() if release.from_registry else go_and_rust_locked(manifests)
    shipped = [*_shipped(request), *compiled.dependencies]
    if damage := manifests.damage():
        return Resolved(in_order(shipped), failure=damage[0])
    resolve: Callable[[], tuple[Dependency, ...]]
    if release.ecosystem == "npm":
        node = NodeResolver(request)
        wanted, left_out = dict(node.wanted), node.left_out
        pinned = [Dependency("npm", name, at) for name, at in wanted.items() if npm.EXACT_VERSION.fullmatch(at)]
        locked = _node_locked(release, manifests)

        def resolve() -> tuple[Dependency, ...]:
            with cache.scratch() as folder:
                return node.resolve(folder, install=False).dependencies

    elif release.ecosystem == "pypi":
        project = PythonProject(release)
        if project.computes_requirements():
            return Resolved(in_order(shipped), failure="its setup.py computes them, and is never run")
        python = PythonResolver(request, project, python_for(project.requires_python()))
        wanted, left_out = {each.name: str(each.specifier) for each in python.requirements}, python.left_out
        exact = {name: exact_version(at) for name, at in wanted.items() if at.startswith("==")}
        pinned = [Dependency("pypi", name, version) for name, version in exact.items() if version]
        locked = python.locked()

        def resolve() -> tuple[Dependency, ...]:
            return python.resolve().dependencies

    else:
        is_listed = shipped or "go.mod" in manifests.files or manifests.toml("Cargo.lock")
        return Resolved(
            in_order(shipped), compiled.elsewhere, "" if is_listed else "it has no lock file that can be read"
        )

    # A lock file that lacks a declared dependency is out of date, or is hiding it.
    if locked.names.issuperset(map(_real_name, wanted.items())):
        left_out = list(dict.fromkeys([*left_out, *locked.elsewhere, *compiled.elsewhere]))
        return Resolved(in_order([*shipped, *locked.dependencies]), tuple(left_out))
    try:
        kept = _kept_or(resolve, request, progress)
    except InputError as error:
        return Resolved(in_order([*shipped, *locked.dependencies, *pinned]), tuple(left_out), str(error))
    fresh_until = kept.made + FRESH_FOR_SECONDS
    return Resolved(in_order([*shipped, *kept.dependencies]), tuple(left_out), fresh_until=fresh_until)


def not_from_a_registry(request: Request) -> list[str]:
    """What an installation lacks, or holds under a name that says nothing."""
    release = request.release
    if release.ecosystem == "npm":
        own_modules = own_node_modules(release)
        return sorted(
            {*NodeResolver(request).left_out, *(installed_from_elsewhere(own_modules) if own_modules else ())}
        )
    if release.ecosystem == "pypi":
        project = PythonProject(release)
        return PythonResolver(request, project, python_for(project.requires_python())).left_out
    return []


def _node_locked(release: Release, manifests: Manifests) -> Locked:
    if (locked := npm_locked(npm_lock(manifests, release.from_registry))).names:
        return locked
    if not release.from_registry and (locked := other_node_locked(manifests)).names:
        return locked
    modules = own_node_modules(release)
    return Locked(in_order(installed_in(modules)), tuple(installed_from_elsewhere(modules))) if modules else Locked()


def _real_name(requirement: Sequence[str]) -> str:
    name, spec = requirement
    return spec[4] + spec[5:].partition("@")[0] if spec.startswith("npm:") else name


def _shipped(request: Request) -> Iterator[Dependency]:
    release = request.release
    if release.archive:
        tops = {path.partition("node_modules/")[0] for path in release.files if "node_modules/" in path}
        yield from (each for top in tops for each in installed_in(release.root / top / "node_modules"))
    for found in filter(None, map(_VENDORED_WHEEL.fullmatch, release.files)):
        yield Dependency("pypi", canonicalize_name(found[1]), found[2])


def _kept_or(resolve: Callable[[], tuple[Dependency, ...]], request: Request, progress: Progress) -> _Kept:
    release = request.release
    key = digest([release.artifact.sha256, release.from_registry, release.entry, request.also_install, request.extras])
    record, registry = cache.section("resolved") / f"{key}.json", registry_mark(release.ecosystem or "")
    with cache.locked(record):
        kept = cache.load(record, _Kept)
        if kept and (request.offline or (kept.registry == registry and time.time() - kept.made < FRESH_FOR_SECONDS)):
            return kept
        if request.offline:
            raise InputError("they are not in the cache; run once without --offline")
        progress(f"Resolving the dependencies of {release.artifact.name or release.root.name}")
        dependencies = resolve()
        cache.save(record, kept := _Kept(registry, time.time(), dependencies))
        return kept
