"""Obtains a release from its registry, or from the cache."""

from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from vetmark._releases import npm, pip, store
from vetmark._releases.archives import unpack
from vetmark._releases.manifests import Manifests, purl
from vetmark._releases.programs import registry_mark, without_logins
from vetmark._releases.store import Download
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.errors import InputError
from vetmark.model._artifact import Artifact
from vetmark.model._base import Record
from vetmark.model._options import Progress
from vetmark.model._release import Release
from vetmark.model._subject import Package


class _Fetched(Record, frozen=True):
    registry: str
    download: Download


def published_release(package: Package, *, offline: bool, progress: Progress, wanted_bytes: int = 0) -> Release:
    label = f"{package.ecosystem}:{package.name}" + (f"@{package.version}" if package.version else "")
    try:
        download = _download(package, offline, lambda text: progress(f"{text} {label}"), wanted_bytes)
    except InputError as error:
        raise InputError(f"{without_logins(label)}: {error}") from error

    is_npm, sha256 = package.ecosystem == "npm", download.archive.stem
    tree = store.tree(
        f"{sha256}-npm" if is_npm else sha256, lambda into: unpack(download.archive, into, label, strip_top=is_npm)
    )
    if download.archive.suffix == ".sdist":
        tree = store.without_wrapper(tree)
    if not tree.files:
        raise InputError(f"{label}: the release holds no files")

    manifests, notes = Manifests(tree.root, tree.files), []
    if not download.verified:
        notes.append("The registry lists no digest for this release, so the download could not be verified.")
    if download.withdrawn:
        notes.append(f"The release is {'deprecated' if is_npm else 'yanked'}: {download.withdrawn[:200]}")
    if offline and not exact_version(package):
        notes.append(f"Offline: {download.version} is the version last fetched, and there may be a newer one.")
    artifact = Artifact(
        purl=purl(package.ecosystem, download.name, download.version),
        sha256=sha256,
        name=download.name,
        version=download.version,
        commit=download.commit,
        published=download.published,
        publisher=download.publisher,
        repository=manifests.identity(package.ecosystem).repository,
        provenance=download.provenance,
    )
    return Release(
        artifact=artifact,
        root=tree.root,
        files=tree.files,
        ecosystem=package.ecosystem,
        archive=download.archive,
        gaps=(*tree.gaps, *manifests.damage()),
        from_registry=True,
        notes=tuple(notes),
    )


def _download(package: Package, offline: bool, progress: Progress, wanted_bytes: int) -> Download:
    exact, registry = exact_version(package), registry_mark(package.ecosystem)
    record = _record_path(package, exact or package.version or "latest")
    with cache.locked(record):
        kept = cache.load(record, _Fetched)
        if kept and (offline or (exact and kept.registry == registry)):
            # The cache may have been moved, or restored on another machine.
            archive = cache.section("archives") / kept.download.archive.name
            if store.is_intact(archive):
                return msgspec.structs.replace(kept.download, archive=archive)
        if offline:
            raise InputError(f"{'damaged' if kept else 'not'} in the cache; run once without --offline")
        progress("Fetching")
        with cache.scratch() as folder:
            download = (
                npm.download(package, folder)
                if package.ecosystem == "npm"
                else pip.download(package, folder, wanted_bytes)
            )
            download = msgspec.structs.replace(download, archive=store.keep_archive(download.archive))
        for path in {record, _record_path(package, download.version)}:
            cache.save(path, _Fetched(registry, download))
        return download


def exact_version(package: Package) -> str | None:
    if package.ecosystem == "pypi":
        return pip.exact_version(package.version)
    return package.version if npm.EXACT_VERSION.fullmatch(package.version or "") else None


def _record_path(package: Package, version: str) -> Path:
    name = package.name if package.ecosystem == "npm" else canonicalize_name(package.name)
    return cache.section("versions") / f"{digest([package.ecosystem, name, version])}.json"
