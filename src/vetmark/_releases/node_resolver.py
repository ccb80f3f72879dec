"""Has npm resolve, and perhaps install, a JavaScript release's dependencies.

npm never sees the release's own package.json, lock file or .npmrc. It gets a project written here, which holds only
names and versions from the registry.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vetmark._releases import npm, target_platform
from vetmark._releases.manifests import NODE_ENDINGS, Manifests
from vetmark._releases.node_locks import NO_REGISTRY, npm_lock, npm_locked
from vetmark._releases.request import Request, capped_note, dated_note, left_out_note
from vetmark._untrusted.json_values import as_object, string
from vetmark.errors import InputError
from vetmark.model._artifact import Dependency
from vetmark.model._base import JsonObject

# A package's name is never guessed from an import: a squatter may own it.
_KNOWN_IMPORT = re.compile(
    r"""(?:from|require\(|import\()\s*["'](@modelcontextprotocol/(?:sdk|server|node)|fastmcp|zod|express|axios|dotenv)["'/]"""
)
_FLOOR = re.compile(r">=?\s*v?(\d[\w.-]*)")
_KINDS = ("dependencies", "optionalDependencies", "peerDependencies")
_LOCKED_FIELDS = (*_KINDS, "peerDependenciesMeta", "version", "name", "integrity", "bin", "os", "cpu", "libc")
# Older versions of npm do not know these, and have only the refusal to start processes.
_REGISTRY_ONLY = {f"npm_config_allow_{kind}": "none" for kind in ("git", "remote", "file", "directory")}


class Resolution(NamedTuple):
    dependencies: tuple[Dependency, ...]
    notes: list[str]


class NodeResolver:
    def __init__(self, request: Request, tools: tuple[str, ...] = ()) -> None:
        release = request.release
        self._request, self._manifests = request, Manifests(release.root, release.files)
        self._package = package = self._manifests.json("package.json")
        optional_peers = {
            name for name, meta in as_object(package, "peerDependenciesMeta").items() if as_object(meta).get("optional")
        }
        peers = {
            name: spec for name, spec in as_object(package, "peerDependencies").items() if name not in optional_peers
        }
        self._optional = as_object(package, "optionalDependencies")
        declared = peers | as_object(package, "dependencies") | self._optional
        self._inferred = [] if declared or release.from_registry else sorted(set(self._imported()))
        declared |= dict.fromkeys(self._inferred, "*") | dict(map(_name_and_range, (*tools, *request.also_install)))
        needed = {
            name: spec
            for name, spec in declared.items()
            if f"node_modules/{name}/package.json" not in self._manifests.files
        }
        self.wanted: dict[str, str] = {name: spec for name, spec in needed.items() if _is_from_registry(name, spec)}
        self.left_out = [name for name in needed if name not in self.wanted]

    def resolve(self, folder: Path, *, install: bool) -> Resolution:
        resolution = self._first_that_works(folder, install) if self.wanted else Resolution((), [])
        if self.left_out:
            resolution.notes.append(left_out_note(self.left_out))
        if self._inferred:
            resolution.notes.append(f"It declares no dependencies; by its imports it got {', '.join(self._inferred)}.")
        return resolution

    def _imported(self) -> Iterator[str]:
        for path in self._request.release.files:
            if path.endswith(NODE_ENDINGS) and "node_modules/" not in path:
                yield from _KNOWN_IMPORT.findall(self._manifests.text(path))

    def _first_that_works(self, folder: Path, install: bool) -> Resolution:
        flags = target_platform.npm_flags() if install else ["--package-lock-only"]
        flags += ["--offline"] if self._request.offline else []
        notes = []
        if locked := _registry_entries(npm_lock(self._manifests, self._request.release.from_registry)):
            with suppress(InputError):
                found = self._run(folder, self.wanted, flags, locked)
                return Resolution(found, ["Dependencies were installed at the versions in its lock file."])
            notes.append("The versions in its lock file could not be installed, so they were resolved anew.")
        if cutoff := self._request.cutoff():
            with suppress(InputError):
                return Resolution(self._run(folder, self.wanted, [*flags, f"--before={cutoff}"]), [dated_note(cutoff)])
        floors = {name: _FLOOR.fullmatch(spec.strip()) for name, spec in self.wanted.items()}
        caps = {name: f"^{floor[1]}" for name, floor in floors.items() if floor and self._request.as_of_release}
        notes += [capped_note(list(caps))] if caps else []
        return Resolution(self._run(folder, self.wanted | caps, flags), notes)

    def _run(
        self, folder: Path, wanted: dict[str, str], flags: list[str], locked: JsonObject | None = None
    ) -> tuple[Dependency, ...]:
        project = {
            "dependencies": {name: spec for name, spec in wanted.items() if name not in self._optional},
            "optionalDependencies": {name: spec for name, spec in wanted.items() if name in self._optional},
        }
        (folder / "package.json").write_text(json.dumps(project))
        lock = folder / "package-lock.json"
        lock.unlink(missing_ok=True)
        if locked:
            lock.write_text(json.dumps({"lockfileVersion": 3, "packages": {"": project, **locked}}))
        command = ("install", "--package-lock", "--no-engine-strict", "--include=optional", *flags)
        try:
            npm.npm(folder, *command, settings=_REGISTRY_ONLY)
        except npm.PeerConflict:
            # A launcher installs the release as a dependency, where npm is more lenient about peers than at the root.
            npm.npm(folder, *command, "--legacy-peer-deps", settings=_REGISTRY_ONLY)
        return npm_locked(json.loads(lock.read_bytes()), is_ours=True).dependencies


def _name_and_range(requirement: str) -> tuple[str, str]:
    name, _, spec = requirement[1:].partition("@")
    return requirement[:1] + name, spec or "*"


def _is_from_registry(name: str, spec: object) -> bool:
    if not isinstance(spec, str) or not npm.is_name(name):
        return False
    if spec.startswith("npm:"):
        name, spec = _name_and_range(spec.removeprefix("npm:"))
    return npm.is_name(name) and npm.is_range_or_tag(spec)


def _registry_entries(lock: JsonObject) -> JsonObject:
    """A lock's entries without their URLs, so that each is fetched from the user's registry and checked by digest."""
    entries = {}
    for path, entry in as_object(lock, "packages").items():
        entry = as_object(entry)
        names = [*f"/{path}".split("/node_modules/")[1:], entry.get("name", "unaliased")]
        if (
            path.startswith("node_modules/")
            and all(isinstance(name, str) and npm.is_name(name) for name in names)
            and npm.EXACT_VERSION.fullmatch(string(entry.get("version")) or "")
            and not NO_REGISTRY.match(string(entry.get("resolved")) or "")
            and all(_is_from_registry(*each) for kind in _KINDS for each in as_object(entry, kind).items())
        ):
            entries[path] = {key: entry[key] for key in _LOCKED_FIELDS if key in entry}
    return entries
