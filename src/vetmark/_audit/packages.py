"""Names the packages that a server runs with: its own, and those that its launcher would install today."""

from typing import TYPE_CHECKING

from vetmark._audit.job import Job
from vetmark.model._artifact import Dependency
from vetmark.model._subject import Package

if TYPE_CHECKING:
    from vetmark._releases.dependencies import Resolved

_SDKS = {"npm": Dependency("npm", "@modelcontextprotocol/sdk", "1.0.0"), "pypi": Dependency("pypi", "mcp", "1.0.0")}


def own_package(job: Job) -> Dependency | None:
    from vetmark._releases.declared import is_private

    release, source = job.release, job.subject.source
    if not release:
        from vetmark._releases.published import exact_version

        # Registries take malware down, so a config that names a release that is gone is worth looking up.
        if isinstance(source, Package) and (version := exact_version(source)):
            return Dependency(source.ecosystem, source.name, version)
        return None
    name, version = release.artifact.name, release.artifact.version
    if release.ecosystem and name and version and not is_private(release):
        return Dependency(release.ecosystem, name, version)
    return None


def first_to_ask_about(job: Job) -> list[Dependency]:
    """Where a release has no name, an SDK's shows whether resolving its dependencies is worth the wait."""
    first = own_package(job) or _SDKS.get(str(job.release and job.release.ecosystem))
    image = job.release and job.release.image
    return [first] if first else list(image.dependencies[:1]) if image else []


def left_out_of_installation(job: Job) -> tuple[str, ...]:
    from vetmark._releases.dependencies import not_from_a_registry
    from vetmark._releases.request import Request

    release = job.release
    return tuple(not_from_a_registry(Request(release=release, offline=True))) if release and not release.image else ()


def resolve(job: Job) -> "Resolved":
    from vetmark._releases.dependencies import Resolved, resolve_dependencies
    from vetmark._releases.request import Request

    assert job.release
    if image := job.release.image:
        is_listed = image.dependencies or job.release.files
        return Resolved(image.dependencies, failure="" if is_listed else "the image lists none for its server")
    source = job.subject.source
    request = Request(
        release=job.release,
        offline=job.options.offline,
        also_install=job.subject.launch.also_install,
        extras=source.extras if isinstance(source, Package) else (),
    )
    return resolve_dependencies(request, job.progress)
