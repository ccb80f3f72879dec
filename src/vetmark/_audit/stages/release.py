"""Puts the server's code on disk."""

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._releases.obtain import CodeSource, obtain
from vetmark._rules.registry import apply_rules
from vetmark.errors import InputError
from vetmark.model._subject import Image, Launch, Package


def obtain_release(dossier: Dossier) -> None:
    subject = dossier.subject
    assert isinstance(subject.source, CodeSource | Image)
    options = dossier.options
    try:
        release = dossier.release or obtain(
            subject.source, launch=_as_started(dossier), offline=options.offline, progress=dossier.progress
        )
    except InputError as error:
        if not subject.configuration:
            raise
        dossier.cover("source", "failed", str(error))
        dossier.cover("tools", "failed", str(error))
        if isinstance(subject.source, Package):
            from vetmark._audit.stages.advisories import look_up_advisories

            look_up_advisories(dossier)
        return
    dossier.release = release
    dossier.notes += release.notes
    dossier.claims += apply_rules("supply", release.artifact)
    if release.image and not release.files:
        dossier.cover("source", "failed", "; ".join(release.gaps))
        dossier.cover("tools", "failed", "there is no source to list them from; add --run")
    if release.launch and subject.launch == Launch():
        dossier.subject = msgspec.structs.replace(subject, launch=release.launch)


def _as_started(dossier: Dossier) -> Launch:
    """`--command` and the arguments after `--` take the place of a config's."""
    launch, command, arguments = dossier.subject.launch, dossier.options.command, dossier.options.arguments
    if command:
        return msgspec.structs.replace(launch, program=command[0], arguments=(*command[1:], *arguments))
    return msgspec.structs.replace(launch, arguments=arguments or launch.arguments)
