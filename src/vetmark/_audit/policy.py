"""Says which policy is in force, and keeps one that lies inside a target from steering that target's audit."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.models import read_models
from vetmark._targets.local_code import has_manifest, project_of
from vetmark._targets.machine import Machine
from vetmark._targets.registry_listing import CLIENT as REGISTRY
from vetmark._untrusted.files import decode, read_bytes
from vetmark._untrusted.windows_1252 import as_utf_8
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._subject import Folder, Source


def settle(policy: Policy, dossiers: Sequence[Dossier]) -> Policy:
    """The policy in force for these servers. Each is given the models that it names."""
    policy = _with_nearby(policy, dossiers)
    if policy.model_folders:
        models = read_models(map(Path, policy.model_folders))
        # Servers that shared their options go on sharing them, and with them one advisory database.
        extended: dict[int, Options] = {}
        for dossier in dossiers:
            every = tuple(dict.fromkeys((*dossier.options.models, *models)))
            options = msgspec.structs.replace(dossier.options, models=every)
            dossier.options = extended.setdefault(id(dossier.options), options)
    return policy


def _with_nearby(policy: Policy, dossiers: Sequence[Dossier]) -> Policy:
    if policy.nearby is None:
        return policy
    path, policy = Path(policy.nearby), msgspec.structs.replace(policy, nearby=None)
    around = [dossier for dossier in dossiers if _came_with(path, dossier)]
    for dossier in around:
        dossier.notes.append(f"{path.name} lies in the audited folder and was not read. If it is yours, add --policy.")
    return policy if around else with_file(policy, path)


def lies_inside(path: Path, source: Source) -> bool:
    """Whether the file, or the link to it, is one of the audited ones, or of the package that they are a part of."""
    if not isinstance(source, Folder):
        return False
    root, folders = source.path.resolve(), (path.absolute().parent.resolve(), path.resolve().parent)
    if project_of(root, Machine.current()) in folders:
        return True
    return root in folders if source.entry_only else any(folder.is_relative_to(root) for folder in folders)


def _came_with(path: Path, dossier: Dossier) -> bool:
    """A package's repository also holds its `server.json`."""
    entry = dossier.configured.entry if dossier.configured else None
    if entry and entry.client == REGISTRY and has_manifest(path.parent):
        return lies_inside(path, Folder(Path(entry.document.name).parent))
    return lies_inside(path, dossier.subject.source)


def with_file(flags: Policy, path: Path) -> Policy:
    """The file's policy, with the flags over it."""
    from vetmark._audit.policy_file import read_settings

    settings = read_settings(decode(as_utf_8(read_bytes(path)), str(path)), str(path))
    settings = {name: value for name, value in settings.items() if name not in flags.given}
    return msgspec.structs.replace(flags, **settings, given=(*flags.given, *settings), file=str(path))
