"""The other packages of the workspace that a folder belongs to."""

import os
from itertools import islice
from pathlib import Path

from packaging.utils import canonicalize_name

from vetmark._releases.manifests import Manifests
from vetmark._untrusted.documents import Document
from vetmark._untrusted.json_values import as_object, strings
from vetmark.errors import InputError
from vetmark.model._artifact import Ecosystem

_MANIFESTS = ("package.json", "pyproject.toml", "pnpm-workspace.yaml")
_MAX_LEVELS = 4
_MAX_MEMBERS = 1000


def siblings_of(folder: Path) -> dict[tuple[Ecosystem, str], Path]:
    """It is the workspace above that names its members, so the folder cannot point the audit at other files."""
    folder = Path(os.path.realpath(folder))
    for inner, root in islice(zip((folder, *folder.parents), folder.parents, strict=False), _MAX_LEVELS):
        if os.path.exists(inner / ".git"):
            break
        members = _members(root)
        if folder in members:
            identities = ((_manifests(each).identity(), each) for each in members if each != folder)
            return {
                (ecosystem, canonicalize_name(name) if ecosystem == "pypi" else name): member
                for (ecosystem, name, *_), member in identities
                if ecosystem and name
            }
    return {}


def _manifests(folder: Path) -> Manifests:
    return Manifests(folder, [name for name in _MANIFESTS if os.path.isfile(folder / name)])


def _members(root: Path) -> list[Path]:
    manifests = _manifests(root)
    declared = manifests.json("package.json").get("workspaces")
    patterns = [
        *strings(declared),
        *strings(as_object(declared).get("packages")),
        *strings(as_object(manifests.toml("pyproject.toml"), "tool", "uv", "workspace").get("members")),
    ]
    try:
        if text := manifests.text("pnpm-workspace.yaml"):
            patterns += strings(as_object(Document("pnpm-workspace.yaml", text).value).get("packages"))
        # `**` would walk every installed dependency. Members lie a level or two down.
        shallow = {each.replace("**", deep).strip("/") for each in patterns[:100] for deep in ("*", "*/*")}
        usable = sorted(each for each in shallow if each.strip("./") and ".." not in each and each[0] != "!")
        found = islice((Path(os.path.realpath(path)) for each in usable for path in root.glob(each)), _MAX_MEMBERS)
        return [each for each in found if each.is_relative_to(root) and each.is_dir()]
    except (InputError, OSError, ValueError):
        return []
