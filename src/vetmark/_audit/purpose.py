"""What a release says that it is for, and what it requires."""

from vetmark._audit.job import Job
from vetmark._releases.manifests import Manifests
from vetmark._rules.own_service import expected_hosts
from vetmark._rules.purpose import Purpose
from vetmark._surface.readme import readme_of
from vetmark._untrusted.json_values import as_object, strings
from vetmark.model import Surface

_MAX_TEXT = 400_000


def purpose_of(job: Job, surface: Surface) -> Purpose:
    assert job.release
    manifests = Manifests(job.release.root, job.release.files)
    name = job.release.artifact.name or job.subject.name
    package = manifests.json("package.json")
    tools = (f"{tool['name']} {tool.get('description', '')}" for tool in surface.tools)
    words = [
        name,
        str(package.get("description", "")),
        *as_object(package, "dependencies"),
        *requirements_of(job),
        *tools,
    ]
    vocabulary = " ".join(words)[:_MAX_TEXT].lower().replace("_", " ")
    return Purpose(name, vocabulary, readme_of(job.release)[:_MAX_TEXT].lower(), expected_hosts(job.options))


def requirements_of(job: Job) -> list[str]:
    """Those of a Python package, as they are written."""
    assert job.release
    manifests = Manifests(job.release.root, job.release.files)
    return [
        *map(str, manifests.python_metadata().get_all("Requires-Dist", [])),
        *strings(as_object(manifests.toml("pyproject.toml"), "project").get("dependencies")),
        *(line.partition("#")[0].strip() for line in manifests.text("requirements.txt").splitlines()),
    ]
