"""Configs on a scratch machine, and tokens made at run time."""

import json
import random
import string

from vetmark._targets.machine import Machine
from vetmark._targets.resolve import resolve_targets


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def github_token(seed=0):
    return "ghp_" + noise(36, seed=seed)


def write(path, content=""):
    """Text, bytes, or anything else as JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def scratch_machine(folder, platform="linux", **environment):
    home, project = folder.resolve() / "home", folder.resolve() / "project"
    home.mkdir(exist_ok=True)
    project.mkdir(exist_ok=True)
    return Machine(platform=platform, home=home, project=project, environment=environment, root=folder / "root")


def resolve_file(machine, content, name="config.json", server=None):
    write(machine.project / name, content)
    return resolve_targets([name], machine, server)[0]


def resolve_entry(machine, entry):
    (resolved,) = resolve_file(machine, {"mcpServers": {"notes": entry}})
    return resolved


def command(*words, **fields):
    """An entry. One string is split at its spaces."""
    first, *arguments = words[0].split() if len(words) == 1 else words
    return {"command": first, "args": arguments, **fields}
