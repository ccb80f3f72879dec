"""What a release says that it is for, and what it requires."""

import re

from vetmark._audit.dossier import Dossier
from vetmark._releases.manifests import Manifests, strings, table
from vetmark._rules.surveyed import Purpose

_MAX_TEXT = 400_000


def purpose_of(dossier: Dossier) -> Purpose:
    assert dossier.release
    manifests = Manifests(dossier.release.root, dossier.release.files)
    name = dossier.release.artifact.name or dossier.subject.name
    package = manifests.json("package.json")
    tools = (f"{tool['name']} {tool.get('description', '')}" for tool in dossier.surface.tools)
    words = [
        name,
        str(package.get("description", "")),
        *table(package, "dependencies"),
        *requirements_of(dossier),
        *tools,
    ]
    readmes = [path for path in dossier.release.files if re.fullmatch(r"(?i)readme[^/]*|[^/]*-info/METADATA", path)]
    documentation = " ".join(map(manifests.text, readmes[:4]))
    vocabulary = " ".join(words)[:_MAX_TEXT].lower().replace("_", " ")
    return Purpose(name, vocabulary, documentation[:_MAX_TEXT].lower(), dossier.options.expected_hosts)


def requirements_of(dossier: Dossier) -> list[str]:
    """Those of a Python package, as they are written."""
    assert dossier.release
    manifests = Manifests(dossier.release.root, dossier.release.files)
    return [
        *map(str, manifests.python_metadata().get_all("Requires-Dist", [])),
        *strings(table(manifests.toml("pyproject.toml"), "project").get("dependencies")),
        *(line.partition("#")[0].strip() for line in manifests.text("requirements.txt").splitlines()),
    ]
