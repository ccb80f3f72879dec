"""Runs the scripts that an ordinary install would, each in a watched sandbox whose changes are thrown away."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.layout import inside_path
from vetmark._startup.given import Given, prepare
from vetmark._startup.recipe import Recipe
from vetmark._startup.server import Server
from vetmark._startup.words import own_error, plain_text
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.json_values import as_object
from vetmark.errors import InputError
from vetmark.model._observations import INSTALL, Observed
from vetmark.model._release import Installation

MOST_PACKAGES = 25
_HOOKS = ("preinstall", "install", "postinstall")
# The pause gives a process that a script leaves behind the time to act.
_SHELL = '( {} ) >&2; code=$?; sleep 1; exit "$code"'


class Scripts(NamedTuple):
    package: str
    folder: Path
    shell: str


class ScriptRun(NamedTuple):
    package: str
    observed: Observed
    problem: str


def find_install_scripts(installation: Installation, name: str) -> list[Scripts]:
    """The release's own first, then its dependencies'."""
    folders = dict.fromkeys([installation.package_root, *_packages_in(installation.root / "node_modules")])
    found = []
    for folder in folders:
        manifest = _manifest(folder)
        hooks = [(hook, as_object(manifest.get("scripts")).get(hook)) for hook in _HOOKS]
        lines = [
            f"npm_lifecycle_event={hook} sh -c {shlex.quote(line)}" for hook, line in hooks if isinstance(line, str)
        ]
        if lines:
            shell = " ; ".join(f"{line} || failed=$?" for line in lines) + ' ; exit "${failed:-0}"'
            found.append(Scripts(str(manifest.get("name") or name), folder, shell.replace("\0", "")))
    for folder in (installation.package_root, *sorted(installation.root.glob("unbuilt/*"))):
        if (folder / "setup.py").is_file() and folder.name != "site-packages":
            package = name if folder == installation.package_root else folder.name
            found.append(Scripts(package, folder, f"python -c {shlex.quote(_RUN_SETUP)}"))
    return found


# An environment holds no setuptools, and with no network it cannot get one. What matters is the file's own code.
_RUN_SETUP = """\
import runpy, sys
from unittest.mock import MagicMock
class Command:
    def __getattr__(self, name): return MagicMock()
    def run(self): pass
def setup(cmdclass={}, **_):
    for command in cmdclass.values():
        command().run()
sys.modules["setuptools"] = sys.modules["setuptools.command"] = MagicMock(setup=setup, Command=Command)
for name in "install develop egg_info build_py build_ext sdist".split():
    sys.modules["setuptools.command." + name] = MagicMock(**{name: Command})
sys.argv = ["setup.py", "install"]
runpy.run_path("setup.py", run_name="__main__")
"""


def run_install_scripts(server: Server, scripts: Scripts) -> ScriptRun:
    prepared = prepare(Given(name=scripts.package, command=("sh",)), Recipe(), server.installation)
    plan = msgspec.structs.replace(
        prepared.plan,
        command=("/bin/sh", "-c", _SHELL.format(scripts.shell)),
        directory=inside_path(scripts.folder),
        copied=(scripts.folder,),
    )
    try:
        box = Sandbox(
            server.backend, plan, server.limits, decoys=prepared.decoys, replies=server.replies, phase=INSTALL
        )
    except SandboxError as error:
        return ScriptRun(scripts.package, Observed(), f"could not be run: {one_line(str(error), 100)}")
    with box:
        box.stdin.close()
        code = box.exit_code(server.timeout)
    if code is None:
        problem = f"did not end in {server.timeout:g} s"
    elif limit := box.broken_limit():
        problem = f"hit {limit}"
    else:
        problem = f'failed: "{own_error(plain_text(box.errors()), 100)}"' if code else ""
    return ScriptRun(scripts.package, box.observed(), problem)


def _packages_in(modules: Path) -> Iterator[Path]:
    for folder in sorted([*modules.glob("[!.@]*"), *modules.glob("@*/*")]):
        if folder.is_dir() and not any(each.is_symlink() for each in (folder, folder.parent, modules)):
            yield folder
            yield from _packages_in(folder / "node_modules")


def _manifest(folder: Path) -> dict[str, object]:
    try:
        path = folder / "package.json"
        return {} if path.is_symlink() else as_object(json.loads(read_bytes(path)))
    except (InputError, ValueError, RecursionError):
        return {}
