"""Checks the supply chain: the names of a release and its dependencies, and the advisories on them."""

from vetmark._audit.advisory_source import NOT_CHECKED, database_of
from vetmark._audit.dossier import Dossier
from vetmark._audit.packages import first_to_ask_about, left_out_of_installation, own_package, resolve
from vetmark._releases.declared import declared_names
from vetmark._releases.osv.database import Database
from vetmark._releases.osv.records import Unavailable
from vetmark._rules.registry import apply_rules
from vetmark._rules.supply.facts import Advisories, Names
from vetmark._untrusted.wording import listed
from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Dependency
from vetmark.model._subject import Package


def look_up_advisories(dossier: Dossier) -> None:
    release, source = dossier.release, dossier.subject.source
    if release and release.ecosystem:
        names = Names(release.ecosystem, release.artifact.name, declared_names(release), release.from_registry)
        dossier.claims += apply_rules("supply", names)
    elif isinstance(source, Package):
        dossier.claims += apply_rules("supply", Names(source.ecosystem, source.name))
    _ask_the_database(dossier)


def _ask_the_database(dossier: Dossier) -> None:
    release, own, database = dossier.release, own_package(dossier), database_of(dossier)
    if not release and not own:
        return
    advisories: list[Advisory] = []
    try:
        _check(dossier, own, database, advisories)
    except Unavailable as error:
        unanswered = [*([own] if own and not advisories else []), *dossier.dependencies]
        advisories += database.remembered_malware(unanswered)
        dossier.cover("advisories", "skipped" if database.is_off else "failed", f"{NOT_CHECKED}: {error}")
        if release and dossier.options.lists_dependencies and not dossier.dependencies and not advisories:
            _list_dependencies(dossier)
    if advisories:
        from vetmark._audit.dependency_use import match_advisories, use_note

        dossier.advisories = match_advisories(dossier, advisories, own)
        dossier.notes += filter(None, [use_note(dossier.advisories)])
    dossier.claims += apply_rules("supply", Advisories(advisories, own, not release or bool(release.archive)))


def _list_dependencies(dossier: Dossier) -> None:
    resolved = resolve(dossier)
    dossier.dependencies = resolved.dependencies
    if gap := resolved.failure or (resolved.left_out and f"not from a registry: {listed(resolved.left_out, 5)}"):
        dossier.notes.append(f"Its dependencies are not all listed: {gap}.")


def _check(dossier: Dossier, own: Dependency | None, database: Database, advisories: list[Advisory]) -> None:
    answer = database.look_up(first_to_ask_about(dossier))
    advisories += answer.advisories if own else []
    gaps = list(answer.gaps) if own else []

    failure, left_out = "", tuple[str, ...]()
    if not dossier.release:
        failure = "the release was not obtained"
    elif dossier.release.from_registry and any(each.malware for each in advisories):
        failure = "nothing more is fetched for known malware"
    elif not dossier.dependencies:
        resolved = resolve(dossier)
        dossier.dependencies, failure = resolved.dependencies, resolved.failure
        left_out = resolved.left_out
    else:
        left_out = left_out_of_installation(dossier)
    if left_out:
        gaps.append(f"not from a registry, so not checked: {listed(left_out, 5)}")
    answer = database.look_up([each for each in dossier.dependencies if each != own])
    advisories += answer.advisories
    gaps = list(dict.fromkeys([*gaps, *answer.gaps]))
    if failure:
        dossier.cover("advisories", "failed", f"its dependencies were not resolved: {failure}")
    else:
        dossier.cover("advisories", "partial" if gaps else "done", "; ".join(gaps[:3]))
