"""Finds the code of the packages that a server imports, when the analysis first asks for one."""

from functools import cache
from typing import TYPE_CHECKING

from vetmark._audit.job import Job
from vetmark._audit.packages import own_package
from vetmark._code.program import FindPackage, Package
from vetmark.model._release import Release

if TYPE_CHECKING:
    from vetmark._releases.dependency_code import Dependencies


def package_finder(job: Job, release: Release) -> FindPackage:
    @cache
    def dependencies() -> "Dependencies":
        # These load the resolvers, which most audits do not need.
        from vetmark._audit.advisory_source import malware_among
        from vetmark._releases.dependency_code import Dependencies

        @cache
        def is_malware() -> bool:
            own = own_package(job) if release.from_registry else None
            return bool(own and malware_among(job, [own]))

        return Dependencies(release, offline=job.options.offline, progress=job.progress, is_malware=is_malware)

    def find(language: str, name: str, only_siblings: bool) -> Package | None:
        if only_siblings and release.archive:
            return None
        code = dependencies().python_package if language == "python" else dependencies().npm_package
        return Package(*found) if (found := code(name, only_siblings)) else None

    return find
