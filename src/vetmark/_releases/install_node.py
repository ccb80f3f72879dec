"""Installs a JavaScript release beside its dependencies."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from vetmark._releases import npm
from vetmark._releases.interpreters import node_for
from vetmark._releases.lockfiles import in_order
from vetmark._releases.manifests import NODE_ENDINGS, Manifests
from vetmark._releases.node_locks import NO_REGISTRY, npm_entry
from vetmark._releases.node_resolver import NodeResolver
from vetmark._releases.placing import copy_dependencies, copy_release, likeliest_first, write_program
from vetmark._releases.request import Request
from vetmark._untrusted.json_values import as_object, string
from vetmark.model._artifact import Dependency
from vetmark.model._release import Installation, Release

_TYPESCRIPT = (".ts", ".mts", ".cts")
_PNPM_NO_REGISTRY = re.compile(r"^github\.com\+|@(?:git|file|https?)\+")
_BUILT_SCRIPT = re.compile(r"(?:dist|build|lib|out|bin)/(?:src/)?(.+)\.([cm]?)js")
_USUAL_SCRIPT = re.compile(r"(src/|server/|dist/|build/)?(index|server|main)\.[cm]?[jt]s")


def install_node(request: Request, root: Path) -> Installation:
    release = request.release
    manifests = Manifests(release.root, release.files)
    node = node_for(string(as_object(manifests.json("package.json"), "engines").get("node")) or "")
    scripts = _scripts(release, manifests)
    needs_tsx = any(path.endswith(_TYPESCRIPT) for path in scripts.values())
    resolver = NodeResolver(request, tools=("tsx@4",) if needs_tsx else ())

    own_modules = own_node_modules(release)
    if own_modules and all((own_modules / name).exists() for name in resolver.wanted):
        copy_dependencies(own_modules, root / "node_modules")
        notes = ["It runs with a copy of its folder's own node_modules."]
    else:
        notes = resolver.resolve(root, install=True).notes
    if needs_tsx:
        notes.append("Its TypeScript source is run through tsx, as nothing is built on the host.")
    dependencies = in_order(installed_in(root / "node_modules"))

    name = release.artifact.name or ""
    package_root = root / "node_modules" / name
    if not (release.from_registry and npm.is_name(name)) or os.path.lexists(package_root):
        package_root = root / "package"
    copy_release(release, package_root)

    programs = {}
    for program, path in scripts.items():
        programs[program] = _command(node.executable, root, package_root / path)
        if program != path:
            write_program(root / "bin" / program, f'#!/bin/sh\nexec {shlex.join(programs[program])} "$@"\n')
    folders = (root / "bin", root / "node_modules" / ".bin", node.executable.parent, os.defpath)
    return Installation(
        root=root,
        package_root=package_root,
        programs=programs,
        interpreter=node.executable,
        runtime_paths=node.paths,
        environment={"PATH": os.pathsep.join(map(str, folders))},
        dependencies=in_order([*dependencies, *installed_in(package_root / "node_modules")]),
        notes=(*node.notes, *notes),
    )


def own_node_modules(release: Release) -> Path | None:
    """A working copy's installed dependencies, which are what would really run."""
    folder = release.root / "node_modules"
    is_project = not release.archive and "package.json" in release.files
    return folder if is_project and folder.is_dir() and not folder.is_symlink() else None


def installed_in(modules: Path) -> Iterator[Dependency]:
    """Those from a registry. A package from a repository may give itself any name."""
    elsewhere = set(installed_from_elsewhere(modules))
    return (each for each in _installed_in(modules) if each.name not in elsewhere)


def installed_from_elsewhere(modules: Path) -> Iterator[str]:
    """By what npm, Yarn and pnpm note down in the folder."""
    notes = Manifests(modules, [".package-lock.json", ".yarn-integrity"])
    for path, entry in as_object(notes.json(".package-lock.json"), "packages").items():
        if NO_REGISTRY.match(string(as_object(entry).get("resolved")) or "") and not as_object(entry).get("link"):
            yield npm_entry(path, as_object(entry))[0]
    for spec, address in as_object(notes.json(".yarn-integrity"), "lockfileEntries").items():
        if NO_REGISTRY.match(str(address)):
            yield spec[0] + spec[1:].partition("@")[0]
    for folder in _pnpm_store(modules):
        if _PNPM_NO_REGISTRY.search(folder.relative_to(modules).parts[1]) and not folder.is_symlink():
            yield folder.as_posix().rpartition("/node_modules/")[2]


def _installed_in(modules: Path) -> Iterator[Dependency]:
    for folder in (*modules.glob("[!.@]*"), *modules.glob("@*/*"), *_pnpm_store(modules)):
        if any(map(os.path.islink, (folder, folder.parent, modules, folder / "package.json"))):
            continue
        package = Manifests(folder, ["package.json"]).json("package.json")
        if (name := string(package.get("name"))) and (version := string(package.get("version"))):
            yield Dependency("npm", name, version)
        if os.path.isdir(folder / "node_modules"):
            yield from _installed_in(folder / "node_modules")


def _pnpm_store(modules: Path) -> list[Path]:
    if (modules / ".pnpm").is_symlink():
        return []
    return [*modules.glob(".pnpm/*/node_modules/[!.@]*"), *modules.glob(".pnpm/*/node_modules/@*/*")]


def _scripts(release: Release, manifests: Manifests) -> dict[str, str]:
    """By the program's name, its file."""
    package, name = manifests.json("package.json"), release.artifact.name
    declared = as_object(package, "bin") or {(name or "server").rpartition("/")[2]: package.get("bin")}
    declared = {posixpath.basename(program): path for program, path in declared.items()}
    scripts = {release.entry: release.entry} if release.entry else {}
    for program in likeliest_first(declared, name):
        if path := _existing(string(declared[program]), manifests):
            scripts[program] = path
    if scripts:
        return scripts
    start = (string(as_object(package, "scripts").get("start")) or "").split()
    sources = [path for path in release.files if path.endswith(NODE_ENDINGS)]
    guesses = [
        *(word for word in start if word.endswith(NODE_ENDINGS)),
        string(package.get("main")),
        *(sources if len(sources) == 1 else sorted(filter(_USUAL_SCRIPT.fullmatch, sources), key=_compiled_first)),
    ]
    return {path: path for guess in guesses if (path := _existing(guess, manifests))}


def _compiled_first(path: str) -> tuple[bool, int]:
    return path.endswith(_TYPESCRIPT), path.count("/")


def _existing(path: str | None, manifests: Manifests) -> str | None:
    """The file, or in a project that has not been built, the source that it would be built from."""
    path = posixpath.normpath(path or ".")
    candidates = [path, f"{path}.js"]
    if built := _BUILT_SCRIPT.fullmatch(path):
        candidates += [f"{folder}{built[1]}.{built[2]}ts" for folder in ("src/", "")]
    return next((each for each in candidates if each in manifests.files), None)


def _command(node: Path, root: Path, script: Path) -> tuple[str, ...]:
    if script.suffix in _TYPESCRIPT:
        return str(node), "--import", (root / "node_modules/tsx/dist/loader.mjs").as_uri(), str(script)
    with script.open("rb") as file:
        first_line = file.readline(200)
    if first_line.startswith(b"\x7fELF") or (
        first_line.startswith(b"#!") and script.suffix not in NODE_ENDINGS and b"node" not in first_line
    ):
        script.chmod(0o755)
        return (str(script),)
    return str(node), str(script)
