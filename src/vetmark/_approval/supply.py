"""What a server's code is today, and which packages come with it."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from vetmark._audit.advisory_source import malware_among
from vetmark._audit.collecting import with_release
from vetmark._audit.dossier import Dossier
from vetmark._audit.packages import first_to_ask_about, resolve
from vetmark._releases.programs import registry_mark
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.model._artifact import Artifact, Dependency
from vetmark.model._base import Record
from vetmark.model._subject import Archive, Folder, GitRepository, Package

if TYPE_CHECKING:
    from vetmark._releases.dependencies import Resolved


class Supply(Record, frozen=True):
    artifact: Artifact | None = None
    packages: tuple[Dependency, ...] = ()
    """All that an audit asks the advisories about."""
    gaps: tuple[str, ...] = ()


class _Kept(Record, frozen=True):
    build: str
    fresh_until: float | None
    supply: Supply


def current_supply(dossier: Dossier, build: str) -> Supply:
    """`build` stands for this installation of Vetmark.

    The cache gives an exact release the same bytes for ever, and the same dependencies for a day. For that long its
    supply is kept, which saves opening files that no analysis will read.
    """
    source, launch = dossier.subject.source, dossier.subject.launch
    if not isinstance(source, Package):
        is_code = isinstance(source, Folder | Archive | GitRepository)
        return supply_in(with_release(dossier)) if is_code else Supply()
    key = digest([repr(source), launch.also_install, registry_mark(source.ecosystem), dossier.options.offline])
    record = cache.section("supplies") / f"{key}.json"
    kept = cache.load(record, _Kept)
    if kept and kept.build == build and (kept.fresh_until is None or time.time() < kept.fresh_until):
        return kept.supply

    from vetmark._releases.published import exact_version

    supply, resolved = _described(with_release(dossier))
    if exact_version(source) and resolved and not resolved.failure:
        with suppress(OSError, ValueError):
            cache.save(record, _Kept(build, resolved.fresh_until, supply))
    return supply


def supply_in(dossier: Dossier) -> Supply:
    """Of a dossier that holds its release, if that could be obtained."""
    return _described(dossier)[0]


def _described(dossier: Dossier) -> "tuple[Supply, Resolved | None]":
    release, first = dossier.release, tuple(first_to_ask_about(dossier))
    if not release:
        return Supply(None, first), None
    # Nothing more is fetched for known malware.
    if release.from_registry and malware_among(dossier, first):
        return Supply(release.artifact, first), None
    resolved = resolve(dossier)
    gaps = (*release.gaps, *resolved.left_out, resolved.failure)
    return Supply(release.artifact, (*first, *resolved.dependencies), gaps), resolved
