"""Builds the Python dependencies that have only a source archive, each in a sandbox with no network."""

import contextlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._releases import limits
from vetmark._releases.archives import unpack
from vetmark._releases.pip import pip
from vetmark._releases.placing import make_readable
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.layout import inside_path
from vetmark._startup.given import Given, prepare
from vetmark._startup.recipe import Recipe
from vetmark._startup.server import Server
from vetmark._untrusted import cache
from vetmark.errors import InputError
from vetmark.model._observations import INSTALL, Observed
from vetmark.model._release import Installation

# A fixed list, so that a package cannot have something else fetched by naming it as a tool of its build.
_TOOLS = ("setuptools", "wheel", "setuptools-scm", "cython", "cffi", "pybind11")
_BUILD_TIMEOUTS = 4
_WHEEL = "from setuptools import build_meta; build_meta.__legacy__.build_wheel('/tmp/wheel')"
_SHELL = f'python -c "{_WHEEL}" >&2 && cat /tmp/wheel/*.whl'


class Built(NamedTuple):
    installation: Installation | None
    """None if nothing could be built."""
    observed: list[Observed]


def build_dependencies(server: Server, installation: Installation, offline: bool) -> Built:
    """The wheels are kept with the installation, and are imported ahead of the unbuilt source."""
    setups = sorted(installation.root.glob("unbuilt/*/setup.py"))
    # An old backport would hide the standard library's module, which it does not where pip puts it.
    sources = [setup.parent for setup in setups if setup.parent.name not in sys.stdlib_module_names]
    folders = {source: installation.root / "built" / source.name for source in sources}
    observed: list[Observed] = []
    with cache.locked(installation.root), cache.scratch() as scratch:
        wanted = [source for source in sources if not folders[source].exists()]
        if wanted and _install_tools(installation, scratch, offline):
            for source in wanted:
                observed += _build(server, installation, source, scratch, folders[source])
    if not (built := [str(folder) for folder in folders.values() if folder.is_dir()]):
        return Built(None, observed)
    path = os.pathsep.join(filter(None, [*built, installation.environment.get("PYTHONPATH")]))
    notes = (*installation.notes, f"Built in the sandbox: {', '.join(map(os.path.basename, built))}.")
    environment = installation.environment | {"PYTHONPATH": path}
    return Built(msgspec.structs.replace(installation, environment=environment, notes=notes), observed)


def _install_tools(installation: Installation, scratch: Path, offline: bool) -> bool:
    # The environment's own Python would run what its packages put in its way.
    python = installation.interpreter and installation.interpreter.resolve()
    arguments = ("install", "--only-binary=:all:", "--no-compile", "--ignore-installed", "--target=tools", *_TOOLS)
    try:
        pip(scratch, *arguments, python=python, offline=offline)
    except InputError:
        return False
    make_readable(scratch / "tools")
    return True


def _build(server: Server, installation: Installation, source: Path, scratch: Path, into: Path) -> list[Observed]:
    prepared, tools = prepare(Given(name=source.name, command=("sh",)), Recipe(), installation), scratch / "tools"
    plan = msgspec.structs.replace(
        prepared.plan,
        command=("/bin/sh", "-c", _SHELL),
        environment=prepared.plan.environment | {"PYTHONPATH": inside_path(tools)},
        directory=inside_path(source),
        shown=(*prepared.plan.shown, tools),
        copied=(source,),
    )
    limited = msgspec.structs.replace(server.limits, seconds=_BUILD_TIMEOUTS * server.timeout)
    try:
        box = Sandbox(server.backend, plan, limited, decoys=prepared.decoys, phase=INSTALL)
    except SandboxError:
        return []
    archive, files = scratch / f"{source.name}.whl", scratch / f"{source.name}-files"
    with box, archive.open("wb") as wheel:
        box.stdin.close()
        while wheel.tell() <= limits.MAX_ARCHIVE_BYTES and (data := box.stdout.read(2**16)):
            wheel.write(data)
    with contextlib.suppress(InputError):
        unpack(archive, files, source.name)
        into.parent.mkdir(exist_ok=True)
        files.rename(into)
        make_readable(into.parent)
    return [box.observed()]
