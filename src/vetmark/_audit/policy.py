"""Says which policy is in force, and keeps one that lies inside a target from steering that target's audit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.job import Job
from vetmark._audit.models import read_models
from vetmark._audit.stage import Facts
from vetmark._targets.local_code import has_manifest, project_of
from vetmark._targets.machine import Machine
from vetmark._targets.registry_listing import CLIENT as REGISTRY
from vetmark._untrusted.files import decode, read_bytes
from vetmark._untrusted.windows_1252 import as_utf_8
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._subject import Folder, Source


def settle(policy: Policy, dossiers: Sequence[Dossier]) -> tuple[Policy, list[Dossier]]:
    """The policy in force for these servers, and each of them with the models that it names."""
    settled, nearby = in_force(policy, dossiers), policy.nearby and Path(policy.nearby)
    models = read_models(map(Path, settled.model_folders)) if settled.model_folders else ()
    # Servers that shared their options go on sharing them, and with them one advisory database.
    extended: dict[int, Options] = {}
    under = []
    for dossier in dossiers:
        if nearby and _came_with(nearby, dossier):
            dossier = dossier.plus(Facts(notes=(unread_policy_note(nearby),)))
        if models:
            every = tuple(dict.fromkeys((*dossier.options.models, *models)))
            options = msgspec.structs.replace(dossier.options, models=every)
            dossier = replace(dossier, options=extended.setdefault(id(dossier.options), options))
        under.append(dossier)
    return settled, under


def in_force(policy: Policy, jobs: Sequence[Job]) -> Policy:
    """A nearby policy file counts only if it came with none of these servers."""
    if policy.nearby is None:
        return policy
    path, policy = Path(policy.nearby), msgspec.structs.replace(policy, nearby=None)
    return policy if any(_came_with(path, job) for job in jobs) else with_file(policy, path)


def unread_policy_note(path: Path) -> str:
    return f"{path.name} lies in the audited folder and was not read. If it is yours, add --policy."


def lies_inside(path: Path, source: Source) -> bool:
    """Whether the file, or the link to it, is one of the audited ones, or of the package that they are a part of."""
    if not isinstance(source, Folder):
        return False
    root, folders = source.path.resolve(), (path.absolute().parent.resolve(), path.resolve().parent)
    if project_of(root, Machine.current()) in folders:
        return True
    return root in folders if source.entry_only else any(folder.is_relative_to(root) for folder in folders)


def _came_with(path: Path, job: Job) -> bool:
    """A package's repository also holds its `server.json`."""
    entry = job.configured.entry if job.configured else None
    if entry and entry.client == REGISTRY and has_manifest(path.parent):
        return lies_inside(path, Folder(Path(entry.document.name).parent))
    return lies_inside(path, job.subject.source)


def with_file(flags: Policy, path: Path) -> Policy:
    """The file's policy, with the flags over it."""
    from vetmark._audit.policy_file import read_settings

    settings = read_settings(decode(as_utf_8(read_bytes(path)), str(path)), str(path))
    settings = {name: value for name, value in settings.items() if name not in flags.given}
    return msgspec.structs.replace(flags, **settings, given=(*flags.given, *settings), file=str(path))
