"""Installs a release with its dependencies, running none of their code, and keeps the result."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from vetmark._releases.install_node import install_node, installed_in, own_node_modules
from vetmark._releases.install_python import install_python
from vetmark._releases.leases import is_free, take_lease
from vetmark._releases.placing import copy_release, is_private, make_readable
from vetmark._releases.programs import registry_mark
from vetmark._releases.pruning import keep_to_size
from vetmark._releases.request import Request
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError
from vetmark.model._base import Record
from vetmark.model._options import Progress
from vetmark.model._release import Installation, Release

# Ranges resolve to newer versions as time passes, and an audit should run what the user would get.
FRESH_FOR_SECONDS = 24 * 3600


class _Installed(Record, frozen=True):
    registry: str
    made: float
    installation: Installation


def install(
    release: Release,
    *,
    offline: bool,
    progress: Progress,
    as_of_release: bool = False,
    also_install: Sequence[str] = (),
    extras: Sequence[str] = (),
) -> Installation:
    """Raises InputError, with the cause, where it cannot be installed."""
    request = Request(
        release=release,
        offline=offline,
        as_of_release=as_of_release,
        also_install=tuple(also_install),
        extras=tuple(extras),
    )
    key, spare = _key(request), 0
    while True:
        root = cache.section("installs") / (f"{key}-{spare}" if spare else key)
        with cache.locked(root):
            # One that is out of date is not replaced under a server that another process runs from it.
            installation = _kept(request, root) or (_install_anew(request, root, progress) if is_free(root) else None)
            if installation:
                cache.mark_used(root)
                take_lease(root)
                return installation
        spare += 1


def _kept(request: Request, root: Path) -> Installation | None:
    kept = cache.load(root.with_suffix(".json"), _Installed)
    if not kept or not _is_usable(kept.installation, root):
        return None
    is_fresh = request.as_of_release or time.time() - kept.made < FRESH_FOR_SECONDS
    is_current = is_fresh and kept.registry == registry_mark(request.release.ecosystem or "")
    return kept.installation if request.offline or is_current else None


def _install_anew(request: Request, root: Path, progress: Progress) -> Installation:
    """An environment holds its own path, so it is built in place; it counts only once its record is saved."""
    release, record = request.release, root.with_suffix(".json")
    record.unlink(missing_ok=True)
    shutil.rmtree(root, ignore_errors=True)
    dated = " as of its release date" if request.as_of_release else ""
    progress(f"Installing the dependencies of {release.artifact.name or release.root.name}{dated}")
    try:
        root.mkdir()
        installation = _build(request, root)
        make_readable(root)
    except (InputError, OSError) as error:
        shutil.rmtree(root, ignore_errors=True)
        cause = "they are not in the cache; run once without --offline" if request.offline else error
        raise InputError(f"its dependencies could not be installed: {cause}") from error
    cache.save(record, _Installed(registry_mark(release.ecosystem or ""), time.time(), installation))
    keep_to_size(root)
    return installation


def _key(request: Request) -> str:
    release = request.release
    own_modules = own_node_modules(release)
    versions = sorted(f"{each.name}@{each.version}" for each in installed_in(own_modules)) if own_modules else None
    asked = [request.as_of_release, request.also_install, request.extras]
    copied = [path for path in release.files if not is_private(release, path)]
    return digest([release.artifact.sha256, copied, release.from_registry, release.entry, versions, asked])[:24]


def _is_usable(installation: Installation, root: Path) -> bool:
    needed = (installation.package_root, installation.interpreter or root)
    return installation.root == root and all(path.exists() for path in needed)


def _build(request: Request, root: Path) -> Installation:
    release = request.release
    if release.ecosystem:
        return (install_node if release.ecosystem == "npm" else install_python)(request, root)
    package_root = root / "package"
    copy_release(release, package_root)
    programs: dict[str, tuple[str, ...]] = {}
    if release.entry and (package_root / release.entry).is_file():
        (package_root / release.entry).chmod(0o755)
        programs[release.entry] = (str(package_root / release.entry),)
    notes = () if programs else ("Only JavaScript, TypeScript and Python source can be started without a build.",)
    return Installation(root=root, package_root=package_root, programs=programs, notes=notes)
