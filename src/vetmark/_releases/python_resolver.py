"""Has pip resolve, and perhaps install, a Python release's dependencies from wheels alone."""

import json
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import default_environment
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from vetmark._releases import target_platform
from vetmark._releases.interpreters import Interpreter
from vetmark._releases.lockfiles import Locked, checked_digest, in_order, python_locked
from vetmark._releases.pip import NoWheel, exact_version, pip
from vetmark._releases.published import published_release
from vetmark._releases.python_project import PythonProject
from vetmark._releases.request import Request, capped_note, dated_note, left_out_note
from vetmark._releases.requirements import parse_requirements
from vetmark._untrusted import cache
from vetmark._untrusted.json_values import as_object
from vetmark.errors import InputError
from vetmark.model._artifact import Dependency
from vetmark.model._base import JsonObject
from vetmark.model._subject import Package

_MAX_UNBUILT = 8
_SDKS = ("mcp", "fastmcp")


@dataclass
class Resolution:
    dependencies: tuple[Dependency, ...] = ()
    unbuilt: list[PythonProject] = field(default_factory=list)
    """Dependencies with no wheel. pip was given an empty one for each, and their source is yet to be placed."""
    absent: list[str] = field(default_factory=list)
    """Dependencies of which the index has nothing for this machine. pip was given an empty wheel for each."""
    notes: list[str] = field(default_factory=list)


class PythonResolver:
    def __init__(self, request: Request, project: PythonProject, python: Interpreter) -> None:
        self._request, self._project, self._python = request, project, python
        declared = project.declared()
        self._inferred = [] if declared or request.release.from_registry else project.imported()
        served, self.left_out = parse_requirements([*declared, *self._inferred, *request.also_install])
        self._all = self._that_apply(served)
        elsewhere = {*project.from_elsewhere(), *self.locked().elsewhere}
        self.requirements = [each for each in self._all if each.name not in elsewhere]
        self.left_out += (each.name for each in self._all if each.name in elsewhere)

    def locked(self) -> Locked:
        """An installer ignores the lock file in a published package."""
        if self._request.release.from_registry:
            return Locked()
        wanted = [*((each.name, each.extras) for each in self._all), *((name, set[str]()) for name in self.left_out)]
        return python_locked(self._project.manifests, wanted)

    def resolve(self, install_into: Path | None = None) -> Resolution:
        resolution = self._first_that_works(install_into) if self.requirements else Resolution()
        if self.left_out:
            resolution.notes.append(left_out_note(self.left_out))
        if self._inferred:
            resolution.notes.append(f"It declares no dependencies; by its imports it got {', '.join(self._inferred)}.")
        return resolution

    def _that_apply(self, requirements: list[Requirement]) -> list[Requirement]:
        version = self._python.version
        environment = {key: str(value) for key, value in default_environment().items()}
        environment |= {"python_full_version": version, "python_version": version.rpartition(".")[0]}
        own_name = canonicalize_name(self._request.release.artifact.name or "")
        vendored = {
            canonicalize_name(path.split("/")[-2].partition("-")[0])
            for path in self._request.release.files
            if self._request.release.launch and path.endswith(".dist-info/METADATA")
        }

        def applies(requirement: Requirement, extras: set[str]) -> bool:
            try:
                marker = requirement.marker
                return not marker or any(marker.evaluate(environment | {"extra": extra}) for extra in extras)
            except (ValueError, KeyError):
                return False

        # An extra may stand for others, as in all = ["self[a,b]"].
        extras = {"", *self._request.extras}
        aliases = [each for each in requirements if each.name == own_name]
        while more := {extra for each in aliases if applies(each, extras) for extra in each.extras} - extras:
            extras |= more
        chosen = [each for each in requirements if each.name not in {own_name, *vendored} and applies(each, extras)]
        for each in chosen:
            each.marker = None
        return chosen

    def _first_that_works(self, target: Path | None) -> Resolution:
        notes = []
        if pins := _pins(self.locked().dependencies):
            with suppress(InputError):
                return self._run(target, pins, None, ["Dependencies were installed at the versions in its lock file."])
            notes.append("The versions in its lock file could not be installed, so they were resolved anew.")
        if cutoff := self._request.cutoff():
            with suppress(InputError):
                return self._run(target, [], cutoff, [dated_note(cutoff)])
        caps = self._caps() if self._request.as_of_release else {}
        sdk_caps = {name: major for name, major in caps.items() if name in _SDKS}
        # A lower bound that was out of date at the release can make the full set of caps unsatisfiable.
        if caps != sdk_caps:
            with suppress(InputError):
                return self._run(target, _ceilings(caps), None, [*notes, capped_note(list(caps))])
        notes += [capped_note(list(sdk_caps))] if sdk_caps else []
        return self._run(target, _ceilings(sdk_caps), None, notes, may_leave_out=bool(target))

    def _caps(self) -> dict[str, int]:
        caps = {"mcp": 1} if self._project.uses_first_sdk() else {}
        for requirement in self.requirements:
            floors = [each.version for each in requirement.specifier if each.operator in (">=", ">")]
            with suppress(InvalidVersion):
                if floors and not any(each.operator[0] in "<=~" for each in requirement.specifier):
                    caps[requirement.name] = max(map(Version, floors)).major
        return caps

    def _run(
        self,
        target: Path | None,
        constraints: list[str],
        cutoff: str | None,
        notes: list[str],
        may_leave_out: bool = False,
    ) -> Resolution:
        resolution = Resolution(notes=notes)
        if target:
            shutil.rmtree(target)
            target.mkdir()
        with cache.scratch() as folder:
            (folder / "constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
            arguments = [
                *(
                    "install",
                    "--ignore-installed",
                    "--only-binary=:all:",
                    "--no-compile",
                    "--progress-bar=off",
                ),
                *([f"--uploaded-prior-to={cutoff}"] if cutoff else []),
                *("--constraint=constraints.txt", "--report=report.json", f"--target={target or 'unused'}"),
                *(target_platform.pip_flags() if target else ["--dry-run"]),
                *("--", *map(str, self.requirements)),
            ]
            while True:
                try:
                    pip(folder, *arguments, python=self._python.executable, offline=self._request.offline)
                    break
                except NoWheel as missing:
                    wheel = _empty_wheel(folder, *self._stand_in(missing, constraints, resolution, may_leave_out))
                    # Ahead of the requirements: pip gives up on one for which it has not yet met a file.
                    arguments.insert(arguments.index("--") + 1, str(wheel))
            report = json.loads((folder / "report.json").read_bytes())
        from_disk = [each for each in report["install"] if each["download_info"]["url"].startswith("file:")]
        if cutoff and len(from_disk) > len(resolution.unbuilt):
            raise InputError("an index on disk has no upload times")
        stand_ins = {canonicalize_name(each.release.artifact.name or "") for each in resolution.unbuilt}
        installed = (_installed(each, stand_ins) for each in report["install"])
        resolution.dependencies = in_order(each for each in installed if each.name not in resolution.absent)
        return resolution

    def _stand_in(
        self, missing: NoWheel, constraints: list[str], resolution: Resolution, may_leave_out: bool
    ) -> tuple[str, str]:
        """The metadata of a dependency that has only source or not even that, so that pip can go on."""
        wanted = next(iter(parse_requirements([missing.requirement])[0]), None)
        tried = [*(each.release.artifact.name for each in resolution.unbuilt), *resolution.absent]
        if not wanted or wanted.name in tried or len(tried) == _MAX_UNBUILT:
            raise missing
        for other in (*parse_requirements(constraints)[0], *self.requirements):
            if other.name == wanted.name:
                wanted.specifier &= other.specifier
        package = Package("pypi", wanted.name, str(wanted.specifier) or None)
        try:
            project = PythonProject(published_release(package, offline=False, progress=lambda _: None))
        except InputError as error:
            bounds = (each.version.removesuffix(".*") for each in wanted.specifier)
            version = next(iter(wanted.specifier.filter(filter(exact_version, [*bounds, "0", "9999"]))), None)
            if not (may_leave_out and version) or wanted.name in _SDKS:
                raise
            resolution.absent.append(wanted.name)
            resolution.notes.append(f"It was installed without {error}.")
            return _metadata(wanted.name, str(Version(version)), ())
        if project.dist_info:
            raise missing
        resolution.unbuilt.append(project)
        resolution.notes.append(
            f"{wanted.name} has no wheel, so its source is used unbuilt; compiled parts are missing."
        )
        return bare_metadata(project)


def _empty_wheel(folder: Path, stem: str, metadata: str) -> Path:
    wheel = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(f"{stem}.dist-info/METADATA", metadata)
        archive.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{stem}.dist-info/RECORD", "")
    return wheel


def _installed(item: JsonObject, stand_ins: Collection[str]) -> Dependency:
    """Of pip's report. What only an extra asks for counts too, as code often loads it wherever it is installed."""
    metadata = item["metadata"]
    name = canonicalize_name(metadata["name"])
    sha256 = None if name in stand_ins else as_object(item, "download_info", "archive_info", "hashes").get("sha256")
    needs = (re.match(r"[\w.-]*", each) for each in metadata.get("requires_dist", ()))
    requires = tuple(sorted({canonicalize_name(each[0]) for each in needs if each}))
    return Dependency("pypi", name, metadata["version"], checked_digest("sha256", sha256), requires)


def bare_metadata(project: PythonProject) -> tuple[str, str]:
    """The stem of the .dist-info folder that a build would have made, and its METADATA."""
    artifact = project.release.artifact
    named = parse_requirements([artifact.name or ""])[0]
    name, version = named[0].name if named else "server", exact_version(artifact.version) or "0"
    return _metadata(name, version, map(str, parse_requirements(project.declared())[0]))


def _metadata(name: str, version: str, requirements: Iterable[str]) -> tuple[str, str]:
    lines = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
    lines += [f"Requires-Dist: {each}\n" for each in requirements if each.isprintable()]
    return f"{name.replace('-', '_')}-{version}", "".join(lines)


def _ceilings(caps: dict[str, int]) -> list[str]:
    return [f"{name}<{major + 1}" for name, major in caps.items()]


def _pins(locked: tuple[Dependency, ...]) -> list[str]:
    """A name that is locked at several versions, for several Pythons, is left to pip."""
    counts = Counter(each.name for each in locked)
    pins = [f"{each.name}=={exact_version(each.version)}" for each in locked if counts[each.name] == 1]
    return [str(each) for each in parse_requirements(pins)[0]]
