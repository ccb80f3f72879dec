"""Turns targets into the first dossiers."""

from collections.abc import Sequence

from vetmark._audit.dossier import Dossier
from vetmark._rules.config import judge_entry
from vetmark._targets.credentials import given_secrets
from vetmark._targets.machine import Machine
from vetmark._targets.resolve import resolve_targets
from vetmark.model._options import Options, Progress


def open_dossiers(targets: Sequence[str], options: Options, progress: Progress) -> tuple[list[Dossier], list[str]]:
    """A dossier for each server, with the claims on its config entry; and the unreadable configs."""
    resolved, unreadable = resolve_targets(targets, Machine.current(), options.server)
    sole_server = all(each.subject.source == resolved[0].subject.source for each in resolved)
    dossiers = []
    for subject, configured in resolved:
        dossier = Dossier(subject, options, progress, configured, sole_server, secrets=given_secrets(options))
        if configured:
            dossier.claims += judge_entry(configured)
            dossier.notes += configured.invocation.notes
        dossiers.append(dossier)
    return dossiers, unreadable
