"""Turns targets into the first dossiers. The guard waits for this, so it loads no rule and no collector."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier
from vetmark._targets.credentials import given_secrets
from vetmark._targets.machine import Machine
from vetmark._targets.resolve import (
    Resolved,
    resolve_targets,
)
from vetmark.model._options import Options, Progress


def open_dossiers(targets: Sequence[str], options: Options, progress: Progress) -> tuple[list[Dossier], list[str]]:
    """A dossier for each server, and the unreadable configs."""
    resolved, unreadable = resolve_targets(targets, Machine.current(), options.server)
    return dossiers_of(resolved, options, progress), unreadable


def dossiers_of(resolved: Sequence[Resolved], options: Options, progress: Progress) -> list[Dossier]:
    sole_server = all(each.subject.source == resolved[0].subject.source for each in resolved)
    return [
        Dossier(
            subject,
            options,
            progress,
            configured,
            sole_server,
            notes=tuple(configured.invocation.notes) if configured else (),
            secrets=tuple(given_secrets(options)),
        )
        for subject, configured in resolved
    ]
