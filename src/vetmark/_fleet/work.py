"""Does one task, inside a runner."""

import time
from dataclasses import replace

import msgspec

from vetmark._audit.acceptance import evidence_digests
from vetmark._audit.collecting import with_advisories
from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._fleet.foreign_git import is_public, without_redirects
from vetmark._fleet.neighbours import judge_together
from vetmark._fleet.parcels import digests_as_pinned, unpacked
from vetmark._fleet.results import finished
from vetmark._fleet.tasks import Audit, Failed, Finished, JudgeTogether, Outcome, Resolve, Task
from vetmark._fleet.traits import traits_of
from vetmark._releases.folders import file_digest
from vetmark._releases.obtain import CodeSource, obtain
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._release import Release
from vetmark.model._subject import Archive, Folder, GitRepository, Opaque, Package, Subject

_RUN_SECONDS = 60

_run: tuple[Options, float] | None = None


def do(task: Task) -> Outcome:
    if isinstance(task, JudgeTogether):
        return judge_together(task.members)
    return _resolve(task.audit) if isinstance(task, Resolve) else _audit(task)


def _resolve(audit: Audit) -> str:
    try:
        artifact = _obtain(audit, audit.subject).artifact
    except InputError:
        # The audit meets the same failure, and looks the name up among known malware.
        return ""
    return (artifact.version if isinstance(audit.subject.source, Package) else artifact.commit) or ""


def _audit(audit: Audit) -> Finished | Failed:
    with unpacked(audit) as (subject, release):
        dossier = Dossier(subject, _as_one_run(audit.options), lambda _: None, release=release)
        failure = ""
        if isinstance(subject.source, CodeSource) and not release:
            dossier, failure = _fetch(audit, dossier)
        report, (dossier,) = audit_dossiers([dossier], [], dossier.options, Policy())
        release = dossier.release
        if release and isinstance(subject.source, Folder | Archive) and _digest(subject, release) not in audit.content:
            return Failed("it changed during the scan")
        code, whole_code = _as_pinned(audit, release) if release else (None, None)
        return finished(
            report,
            failure=failure,
            traits=traits_of(dossier, report.servers[0]),
            code=code,
            whole_code=whole_code if whole_code != code else None,
            sinks={redact(tool): tuple(sorted(sinks)) for tool, sinks in dossier.sinks_reached.items()},
            evidence=evidence_digests(dossier),
        )


def _digest(subject: Subject, release: Release) -> str:
    """As it was taken for the plan. An image's own is not that of its archive."""
    source = subject.source
    return file_digest(source.path) if release.image and isinstance(source, Archive) else release.artifact.sha256


def _as_pinned(audit: Audit, release: Release) -> tuple[str, str]:
    if not isinstance(audit.subject.source, Folder):
        return release.artifact.sha256, release.artifact.sha256
    return (audit.parcel and audit.parcel.as_pinned) or digests_as_pinned(release)


def _fetch(audit: Audit, dossier: Dossier) -> tuple[Dossier, str]:
    """With the cause of a failure."""
    try:
        return replace(dossier, release=_obtain(audit, dossier.subject)), ""
    except InputError as error:
        if isinstance(dossier.subject.source, Package):
            dossier = with_advisories(dossier)
        failure = redact(str(error), dossier.subject.secrets)
        return replace(dossier, subject=msgspec.structs.replace(dossier.subject, source=Opaque(failure))), failure


def _obtain(audit: Audit, subject: Subject) -> Release:
    source = subject.source
    assert isinstance(source, CodeSource)
    if not (audit.public_only and isinstance(source, GitRepository)):
        return obtain(source, offline=audit.options.offline)
    if not is_public(source.url, audit.options.offline):
        raise InputError(f"{subject.target}: not a public https repository; to have it fetched, put it in a list")
    with without_redirects():
        return obtain(source, offline=audit.options.offline)


def _as_one_run(options: Options) -> Options:
    """Audits that share one `Options` do not each wait for an advisory service that is down. It is tried again soon."""
    global _run
    if not _run or _run[0] != options or time.monotonic() > _run[1]:
        _run = options, time.monotonic() + _RUN_SECONDS
    return _run[0]
