"""A lock or a policy that nobody named counts only where it cannot have come with a target."""

import os
from pathlib import Path

import msgspec

from vetmark._audit.models import read_models
from vetmark._audit.policy import lies_inside, with_file
from vetmark._fleet.store import Store
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._subject import Folder


def came_with_a_target(path: Path, store: Store) -> bool:
    targets = (each.target for each, _, _ in store.placed() if each.origin in ("list", "config"))
    return any(lies_inside(path, Folder(Path(each))) for each in targets if os.path.isdir(each))


def settled(policy: Policy, store: Store) -> Policy:
    nearby, policy = policy.nearby, msgspec.structs.replace(policy, nearby=None)
    return with_file(policy, Path(nearby)) if nearby and not came_with_a_target(Path(nearby), store) else policy


def with_policys_models(options: Options, policy: Policy) -> Options:
    """Only those of a policy that was named: one that lies nearby may turn out to have come with a target."""
    models = read_models(map(Path, policy.model_folders))
    return msgspec.structs.replace(options, models=tuple(dict.fromkeys((*options.models, *models))))
