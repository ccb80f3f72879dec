"""Checks the supply chain: the names of a release and its dependencies, and the advisories on them."""

from dataclasses import dataclass

from vetmark._audit.advisory_source import NOT_CHECKED, database_of
from vetmark._audit.job import Job
from vetmark._audit.packages import first_to_ask_about, left_out_of_installation, own_package, resolve
from vetmark._audit.stage import Draft, Facts
from vetmark._releases.declared import declared_names
from vetmark._releases.osv.database import Database
from vetmark._releases.osv.records import Unavailable
from vetmark._rules.registry import apply_rules
from vetmark._rules.supply.facts import Advisories, Names
from vetmark._untrusted.wording import listed
from vetmark.model import Coverage
from vetmark.model._advisory import Advisory, AdvisoryMatch
from vetmark.model._artifact import Dependency
from vetmark.model._outline import Outline
from vetmark.model._subject import Package


@dataclass(frozen=True, kw_only=True)
class AdvisoryFacts(Facts):
    dependencies: tuple[Dependency, ...]
    advisories: tuple[AdvisoryMatch, ...] = ()


@dataclass(kw_only=True)
class _Draft(Draft):
    dependencies: tuple[Dependency, ...]


def look_up_advisories(
    job: Job, installed: tuple[Dependency, ...] = (), source: Coverage | None = None, outline: Outline | None = None
) -> AdvisoryFacts:
    """`installed` are those that a run used. What was read of the `source` tells whether it loads a dependency."""
    release, own, draft = job.release, own_package(job), _Draft(dependencies=installed)
    if names := _names(job):
        draft.claims += apply_rules("supply", names)
    advisories = _ask_the_database(job, own, draft) if release or own else []
    matches: tuple[AdvisoryMatch, ...] = ()
    if advisories:
        # It loads the parsers, which a release with no advisory does not need.
        from vetmark._audit.dependency_use import match_advisories, use_note

        is_read = source is not None and source.status == "done"
        matches = match_advisories(job, draft.dependencies, outline if is_read else None, advisories, own)
        draft.notes += filter(None, [use_note(matches)])
    draft.claims += apply_rules("supply", Advisories(advisories, own, not release or bool(release.archive)))
    return draft.close(AdvisoryFacts(dependencies=draft.dependencies, advisories=matches))


def _names(job: Job) -> Names | None:
    release, source = job.release, job.subject.source
    if release and release.ecosystem:
        return Names(release.ecosystem, release.artifact.name, declared_names(release), release.from_registry)
    return Names(source.ecosystem, source.name) if isinstance(source, Package) else None


def _ask_the_database(job: Job, own: Dependency | None, draft: _Draft) -> list[Advisory]:
    database = database_of(job)
    advisories: list[Advisory] = []
    try:
        _check(job, own, database, advisories, draft)
    except Unavailable as error:
        unanswered = [*([own] if own and not advisories else []), *draft.dependencies]
        advisories += database.remembered_malware(unanswered)
        draft.cover("advisories", "skipped" if database.is_off else "failed", f"{NOT_CHECKED}: {error}")
        if job.release and job.options.lists_dependencies and not draft.dependencies and not advisories:
            _list_dependencies(job, draft)
    return advisories


def _list_dependencies(job: Job, draft: _Draft) -> None:
    resolved = resolve(job)
    draft.dependencies = resolved.dependencies
    if gap := resolved.failure or (resolved.left_out and f"not from a registry: {listed(resolved.left_out, 5)}"):
        draft.notes.append(f"Its dependencies are not all listed: {gap}.")


def _check(job: Job, own: Dependency | None, database: Database, advisories: list[Advisory], draft: _Draft) -> None:
    answer = database.look_up(first_to_ask_about(job))
    advisories += answer.advisories if own else []
    gaps = list(answer.gaps) if own else []

    failure, left_out = "", tuple[str, ...]()
    if not job.release:
        failure = "the release was not obtained"
    elif job.release.from_registry and any(each.malware for each in advisories):
        failure = "nothing more is fetched for known malware"
    elif not draft.dependencies:
        resolved = resolve(job)
        draft.dependencies, failure = resolved.dependencies, resolved.failure
        left_out = resolved.left_out
    else:
        left_out = left_out_of_installation(job)
    if left_out:
        gaps.append(f"not from a registry, so not checked: {listed(left_out, 5)}")
    answer = database.look_up([each for each in draft.dependencies if each != own])
    advisories += answer.advisories
    gaps = list(dict.fromkeys([*gaps, *answer.gaps]))
    if failure:
        draft.cover("advisories", "failed", f"its dependencies were not resolved: {failure}")
    else:
        draft.cover("advisories", "partial" if gaps else "done", "; ".join(gaps[:3]))
