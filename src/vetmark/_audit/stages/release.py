"""Puts the server's code on disk."""

from dataclasses import dataclass

import msgspec

from vetmark._audit.job import Job
from vetmark._audit.stage import Draft, Facts
from vetmark._rules.registry import apply_rules
from vetmark.errors import InputError
from vetmark.model._release import Release
from vetmark.model._subject import Image, Launch, Subject


@dataclass(frozen=True, kw_only=True)
class ReleaseFacts(Facts):
    release: Release | None = None
    subject: Subject | None = None
    """With the launch that the release declares, where the user gave none."""


def obtain_release(job: Job) -> ReleaseFacts:
    # Opening a saved list or a config should not wait for the fetchers.
    from vetmark._releases.obtain import CodeSource, obtain

    subject, draft = job.subject, Draft()
    assert isinstance(subject.source, CodeSource | Image)
    try:
        release = job.release or obtain(
            subject.source, launch=_as_started(job), offline=job.options.offline, progress=job.progress
        )
    except InputError as error:
        if not subject.configuration:
            raise
        draft.cover("source", "failed", str(error))
        draft.cover("tools", "failed", str(error))
        return draft.close(ReleaseFacts())
    draft.notes += release.notes
    draft.claims += apply_rules("supply", release.artifact)
    if release.image and not release.files:
        draft.cover("source", "failed", "; ".join(release.gaps))
        draft.cover("tools", "failed", "there is no source to list them from; add --run")
    if release.launch and subject.launch == Launch():
        subject = msgspec.structs.replace(subject, launch=release.launch)
    return draft.close(ReleaseFacts(release=release, subject=subject))


def _as_started(job: Job) -> Launch:
    """`--command` and the arguments after `--` take the place of a config's."""
    launch, command, arguments = job.subject.launch, job.options.command, job.options.arguments
    if command:
        return msgspec.structs.replace(launch, program=command[0], arguments=(*command[1:], *arguments))
    return msgspec.structs.replace(launch, arguments=arguments or launch.arguments)
