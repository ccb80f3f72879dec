"""Runs pip with the user's own indexes and logins, and fetches a release with it."""

import hashlib
import importlib.util
import json
import os
import re
import sys
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from vetmark._releases import pip_process
from vetmark._releases.folders import file_digest
from vetmark._releases.programs import brief, run
from vetmark._releases.store import Download
from vetmark._releases.uv_settings import indexes_for_pip
from vetmark._untrusted.json_values import as_object, string, strings
from vetmark.errors import InputError
from vetmark.model._subject import Package

_NO_WHEEL = re.compile(
    r"(?:No matching distribution found for |no matching distributions available for your environment:\s+)(\S+)"
)
# Where to install, and what else to, is Vetmark's to say.
_OVERRULED = ("PIP_PREFIX", "PIP_ROOT", "PIP_TARGET", "PIP_PYTHON", "PIP_REQUIREMENT", "PIP_EDITABLE", "PIP_NO_BINARY")


class TooLarge(InputError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"larger than the limit of {limit // 2**20} MiB")


class NoWheel(InputError):
    def __init__(self, requirement: str) -> None:
        super().__init__(f"the index has no wheel of {requirement} for this machine, and source is never built")
        self.requirement = requirement


def pip(folder: Path, *arguments: str, python: Path | None = None, offline: bool = False) -> str:
    """Its standard output."""
    if offline:
        raise InputError("not in the cache; run once without --offline")
    spec = importlib.util.find_spec("pip")
    if not spec or not spec.origin:
        raise InputError(f"pip is not installed for {sys.executable}, and a Python package needs it")
    environment = {
        "PIP_RETRIES": "2",
        **indexes_for_pip(),
        **{name: value for name, value in os.environ.items() if name not in _OVERRULED},
        "PIP_NO_INPUT": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PIP_USER": "0",
    }
    script = [python or sys.executable, "-I", "-X", "utf8", pip_process.__file__, Path(spec.origin).parents[1]]
    done = run([*script, *arguments], folder, environment)
    if not done.returncode:
        return done.stdout
    if pip_process.REFUSAL in done.stderr:
        raise InputError(pip_process.REFUSAL)
    if "Retrying (Retry(total=0" in done.stderr:
        raise InputError("the Python package index gave no answer")
    if missing := _NO_WHEEL.search(done.stderr + done.stdout):
        raise NoWheel(missing[1])
    errors = [line[6:] for line in done.stderr.splitlines() if line.upper().startswith("ERROR:")]
    raise InputError(f"pip failed: {brief(errors[0] if errors else done.stderr.strip().rpartition(chr(10))[2])}")


def exact_version(version: str | None) -> str | None:
    try:
        return str(Version((version or "").removeprefix("==")))
    except ValueError:
        return None


def download(package: Package, folder: Path, wanted_bytes: int = 0) -> Download:
    """Raises TooLarge, having fetched nothing, where the index announces more than `wanted_bytes`."""
    try:
        name = canonicalize_name(package.name, validate=True)
    except InvalidName:
        raise InputError("not a valid name for a Python package") from None
    found = json.loads(pip(folder, "fetch", name, _specifier(package.version), str(wanted_bytes)))
    if found.get("too_large"):
        raise TooLarge(wanted_bytes)
    if "file" not in found:
        if failures := strings(found.get("failures")):
            raise InputError(f"the Python package index failed: {brief(failures[0])}")
        if versions := found["versions"]:
            raise InputError(f"no such version for this platform; the newest are {', '.join(versions[-3:])}")
        raise InputError("not found in the Python package index, or it has no file for this platform")
    archive = folder / found["file"]
    hashes = {key: value for key, value in as_object(found, "hashes").items() if key in hashlib.algorithms_guaranteed}
    for algorithm, expected in hashes.items():
        if file_digest(archive, algorithm) != str(expected).lower():
            raise InputError(f"{found['filename']} does not match the index's {algorithm} digest")
    return Download(
        archive=archive,
        name=name,
        version=found["version"],
        verified=bool(hashes),
        published=string(found["published"]),
        provenance=string(found["provenance"]),
        withdrawn=string(found["yanked"]),
    )


def _specifier(version: str | None) -> str:
    if exact := exact_version(version):
        return f"=={exact}"
    try:
        return str(SpecifierSet("" if version in (None, "latest") else str(version)))
    except InvalidSpecifier:
        raise InputError("the version must be a number or a range such as >=1.2,<2") from None
