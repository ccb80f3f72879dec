"""Reads the lock files of npm, Yarn and pnpm. An entry counts as the package that is fetched, whatever it is called."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from vetmark._releases import npm
from vetmark._releases.lockfiles import Locked, locked_from
from vetmark._releases.manifests import Manifests
from vetmark._untrusted.json_values import as_object, string
from vetmark.model._base import JsonObject

_NAME = r"(?:@[^@/\s]+/)?[^@/\s]+"
_SPEC = re.compile(rf"({_NAME})@(.*)")
_ALIAS = re.compile(rf"npm:({_NAME})@(.*)")
# How every registry, mirror and proxy addresses a tarball; the second is GitHub Packages.
_TARBALL = re.compile(rf"/({_NAME})/-/(?:@[^/]+/)?[^/]+\.tgz$|/download/(@[^/]+/[^/]+)/\d[^/]*/\w+$")
_PNPM_KEY = re.compile(rf"/?({_NAME})[@/](\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?)(?:[(_].*)?")
NO_REGISTRY = re.compile(r"git\b|github:|file:|ssh:|https://codeload\.")
_OWN_CODE = ("workspace:", "link:", "portal:")

_Entry = tuple[str, str | None]
"""A name, with its version in the registry or None where it comes from elsewhere."""


def npm_lock(manifests: Manifests, from_registry: bool) -> JsonObject:
    """npm obeys a published package's shrinkwrap, and ignores any other lock file in it."""
    return manifests.json("npm-shrinkwrap.json") or ({} if from_registry else manifests.json("package-lock.json"))


def npm_locked(lock: JsonObject, is_ours: bool = False) -> Locked:
    """In a lock that `is_ours`, everything is from the user's registry, however that spells its addresses."""
    entries = [
        (path, as_object(entry)) for path, entry in as_object(lock, "packages").items() if "node_modules/" in path
    ]
    pending = [] if entries else [lock]
    while pending:
        nested = [(name, as_object(entry)) for name, entry in as_object(pending.pop(), "dependencies").items()]
        entries += nested
        pending += [entry for _, entry in nested]
    needed = ((path, entry) for path, entry in entries if not entry.get("dev") and not entry.get("link"))
    return locked_from(
        "npm", (npm_entry(path, {**entry, "resolved": ""} if is_ours else entry) for path, entry in needed)
    )


def npm_entry(path: str, entry: JsonObject) -> _Entry:
    name, version = string(entry.get("name")) or path.rpartition("node_modules/")[2], string(entry.get("version")) or ""
    if alias := _ALIAS.fullmatch(version):
        name, version = alias.groups()
    return _fetched(name, version, string(entry.get("resolved")) or "")


def other_node_locked(manifests: Manifests) -> Locked:
    """Yarn and pnpm. Their entries do not say which are for development only, so those are included."""
    return locked_from("npm", list(_yarn(manifests.text("yarn.lock"))) or _pnpm(manifests.text("pnpm-lock.yaml")))


def _fetched(name: str, version: str, address: str) -> _Entry:
    if not npm.EXACT_VERSION.fullmatch(version):
        return name, None
    if not address:
        return name, version
    path = unquote(re.split(r"[#?]", address)[0])
    if NO_REGISTRY.match(address):
        return name, None
    if not (tarball := _TARBALL.search(f"/{path}")):
        return name, version if path.endswith(f"/{name.rpartition('/')[2]}-{version}.tgz") else None
    served = tarball[1] or tarball[2]
    # Some mirrors leave the scope out of the path.
    return name if name.endswith(f"/{served}") else served, version


def _yarn(text: str) -> Iterator[_Entry]:
    for head, fields in _blocks(text, ""):
        spec = _SPEC.fullmatch(fields.get("resolution") or head.partition(", ")[0].strip("\"'"))
        if not spec or spec[2].startswith(_OWN_CODE):
            continue
        (name, source), version = spec.groups(), fields.get("version", "")
        if source.startswith("patch:"):
            # What it patches has an entry of its own.
            continue
        if "resolution" in fields:
            yield _fetched(name, version, "") if source.startswith("npm:") else _fetched(name, version, source)
        elif alias := re.fullmatch(rf"npm:(?![\d^~<>=*][^@]*$)({_NAME})(?:@.*)?", source):
            yield _fetched(alias[1], version, fields.get("resolved", ""))
        else:
            is_addressed = "resolved" in fields or npm.is_range_or_tag(source.removeprefix("npm:"))
            yield _fetched(name, version, fields.get("resolved", "")) if is_addressed else (name, None)


def _pnpm(text: str) -> Iterator[_Entry]:
    sections = re.split(r"(?m)^(?=\S)", text)
    for key, fields in _blocks("".join(each for each in sections if each.startswith("packages:")), "  "):
        plain, spec = _PNPM_KEY.fullmatch(key), _SPEC.fullmatch(key.lstrip("/"))
        name = fields.get("name") or (plain[1] if plain else spec[1] if spec else key)
        version, resolution = fields.get("version") or (plain[2] if plain else ""), fields.get("resolution", "")
        if "directory" in resolution and "tarball" not in resolution:
            continue
        if tarball := re.search(r"tarball: ['\"]?([^\s,'\"}]+)", resolution):
            yield _fetched(name, version, tarball[1])
        else:
            yield (name, None) if "repo: " in resolution else _fetched(name, version, "")


def _blocks(text: str, indent: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each key at this indent, with the one-line fields under it.

    Yarn 1 writes no YAML, and a YAML reader takes minutes over the largest locks of the others.
    """
    head, fields = "", dict[str, str]()
    for line in (*text.splitlines(), f"{indent}end:"):
        if not line.startswith(indent) or not (rest := line[len(indent) :].rstrip()) or rest.startswith("#"):
            continue
        if not rest.startswith(" "):
            if head:
                yield head, fields
            head, fields = rest.removesuffix(" {}").removesuffix(":").strip("\"'"), {}
        elif field := re.fullmatch(r"  (\w+):? +(.+)", rest):
            fields[field[1]] = field[2].strip("\"'")
