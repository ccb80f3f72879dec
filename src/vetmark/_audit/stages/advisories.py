"""Checks the supply chain: the names of a release and its dependencies, and the advisories on them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from vetmark._audit.dossier import Dossier
from vetmark._releases.declared import declared_names, is_private
from vetmark._releases.osv.database import Database, location_of
from vetmark._releases.osv.records import Answer, Unavailable
from vetmark._rules.supply.advisories import advisory_claims
from vetmark._rules.supply.imitation import imitation_claims
from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Dependency
from vetmark.model._options import Options
from vetmark.model._release import Release
from vetmark.model._subject import Package

if TYPE_CHECKING:
    from vetmark._releases.dependencies import Resolved

# Asked about where a release has no name to ask about, to learn whether resolving its dependencies is worth the wait.
_SDKS = {"npm": Dependency("npm", "@modelcontextprotocol/sdk", "1.0.0"), "pypi": Dependency("pypi", "mcp", "1.0.0")}

_latest_run: tuple[Options, Database] | None = None


def known_malware(dossier: Dossier, dependencies: Sequence[Dependency] | None = None) -> str | None:
    """Why the server must not be installed or started. Before an install, its dependencies are resolved to find out."""
    own = _own_package(dossier)
    advisories = _malware(dossier, [own] if own else [])
    if not advisories and dependencies is None and dossier.release:
        with suppress(Unavailable):
            _first_answer(dossier, own)
            dependencies = _resolve(dossier, dossier.release).dependencies
    advisories += _malware(dossier, dependencies or ())
    if not advisories:
        return None
    package, report = advisories[0].package, advisories[0].id
    return f"{package.name} {package.version} is reported as malware ({report}), so the server is never started"


def look_up_advisories(dossier: Dossier) -> None:
    release, source = dossier.release, dossier.subject.source
    if release and release.ecosystem:
        dossier.claims += imitation_claims(
            release.ecosystem, release.artifact.name, declared_names(release), from_registry=release.from_registry
        )
    elif isinstance(source, Package):
        dossier.claims += imitation_claims(source.ecosystem, source.name)
    ask_the_database(dossier)


def ask_the_database(dossier: Dossier) -> None:
    """The part whose answer can change while the release does not."""
    release, own, database = dossier.release, _own_package(dossier), _database(dossier)
    if not release and not own:
        return
    advisories: list[Advisory] = []
    try:
        _check(dossier, own, database, advisories)
    except Unavailable as error:
        unanswered = [*([own] if own and not advisories else []), *dossier.dependencies]
        advisories += database.remembered_malware(unanswered)
        dossier.cover("advisories", "skipped" if database.is_off else "failed", f"not checked: {error}")
    dossier.claims += advisory_claims(advisories, own, is_published=not release or bool(release.archive))


def _check(dossier: Dossier, own: Dependency | None, database: Database, advisories: list[Advisory]) -> None:
    answer = _first_answer(dossier, own)
    advisories += answer.advisories if own else []
    gaps = list(answer.gaps) if own else []

    failure = ""
    if not dossier.release:
        failure = "the release was not obtained"
    elif dossier.release.from_registry and any(each.malware for each in advisories):
        failure = "nothing more is fetched for known malware"
    elif not dossier.dependencies:
        resolved = _resolve(dossier, dossier.release)
        dossier.dependencies, failure = resolved.dependencies, resolved.failure
        gaps += (
            [f"not from a registry, so not checked: {', '.join(resolved.left_out[:5])}"] if resolved.left_out else []
        )

    answer = database.look_up([each for each in dossier.dependencies if each != own])
    advisories += answer.advisories
    gaps = list(dict.fromkeys([*gaps, *answer.gaps]))
    if failure:
        dossier.cover("advisories", "failed", f"its dependencies were not resolved: {failure}")
    else:
        dossier.cover("advisories", "partial" if gaps else "done", "; ".join(gaps[:3]))


def _first_answer(dossier: Dossier, own: Dependency | None) -> Answer:
    first = own or _SDKS.get(str(dossier.release.ecosystem if dossier.release else None))
    return _database(dossier).look_up([first] if first else [])


def _resolve(dossier: Dossier, release: Release) -> "Resolved":
    from vetmark._releases.dependencies import resolve_dependencies
    from vetmark._releases.request import Request

    source = dossier.subject.source
    request = Request(
        release=release,
        offline=dossier.options.offline,
        also_install=dossier.subject.launch.also_install,
        extras=source.extras if isinstance(source, Package) else (),
    )
    return resolve_dependencies(request, dossier.progress)


def _malware(dossier: Dossier, packages: Sequence[Dependency]) -> list[Advisory]:
    if not packages:
        return []
    database = _database(dossier)
    try:
        return [each for each in database.look_up(packages).advisories if each.malware]
    except Unavailable:
        return database.remembered_malware(packages)


def _own_package(dossier: Dossier) -> Dependency | None:
    release, source = dossier.release, dossier.subject.source
    if not release:
        from vetmark._releases.published import exact_version

        # Registries take malware down, so a config that names a release that is gone is worth looking up.
        if isinstance(source, Package) and (version := exact_version(source)):
            return Dependency(source.ecosystem, source.name, version)
        return None
    name, version = release.artifact.name, release.artifact.version
    if release.ecosystem and name and version and not is_private(release):
        return Dependency(release.ecosystem, name, version)
    return None


def _database(dossier: Dossier) -> Database:
    """The dossiers of one run share one Options, and so one Database, which remembers a failure for that run alone."""
    global _latest_run
    run, options = _latest_run, dossier.options
    if not run or run[0] is not options:
        run = options, Database(location_of(options.advisories), offline=options.offline, progress=dossier.progress)
        _latest_run = run
    return run[1]
