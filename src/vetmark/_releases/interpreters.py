"""Finds a Python or a Node.js on this machine that suits a release."""

import glob
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from vetmark._releases.programs import find_program, run
from vetmark._untrusted import cache
from vetmark.errors import InputError

_OLDEST_PYTHON_FOR_PIP = SpecifierSet(">=3.10")
_PYTHON_HOMES = (
    "~/.pyenv/versions/3.*/bin/python3",
    "~/.local/share/uv/python/cpython-3.*/bin/python3",
    "~/.local/share/mise/installs/python/*/bin/python3",
    "~/.asdf/installs/python/*/bin/python3",
)
_NODE_HOMES = (
    "~/.nvm/versions/node/*/bin/node",
    "~/.volta/tools/image/node/*/bin/node",
    "~/.local/share/fnm/node-versions/*/installation/bin/node",
    "~/.local/share/mise/installs/node/*/bin/node",
    "~/.asdf/installs/nodejs/*/bin/node",
)
_DESCRIBE_PYTHON = (
    "import json, sys;"
    "print(json.dumps([getattr(sys, '_base_executable', sys.executable), '%d.%d.%d' % sys.version_info[:3]]))"
)
_DESCRIBE_NODE = "JSON.stringify([process.execPath, process.versions.node])"


class Interpreter(NamedTuple):
    executable: Path
    version: str
    notes: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        """What the sandbox must show for it to run. A prefix that is also the user's own folder is not shown whole."""
        prefix, home = self.executable.parents[1], Path.home().resolve()
        if self.executable.parent.name != "bin":
            return (self.executable,)
        if home.is_relative_to(prefix) or prefix == home / ".local":
            return tuple(path for path in (self.executable, prefix / "lib") if path.exists())
        return (prefix,)


def python_for(requires: str) -> Interpreter:
    version = ".".join(map(str, sys.version_info[:3]))
    ours = Interpreter(Path(getattr(sys, "_base_executable", sys.executable)).resolve(), version)
    try:
        wanted = SpecifierSet(requires) & _OLDEST_PYTHON_FOR_PIP
    except InvalidSpecifier:
        return ours
    others = _described(("python3.[0-9][0-9]", "python3"), _PYTHON_HOMES, ("-I", "-c", _DESCRIBE_PYTHON))
    return _choose("Python", requires, wanted.contains, ours, others)


def node_for(requires: str) -> Interpreter:
    from univers.version_range import NpmVersionRange
    from univers.versions import SemverVersion

    usual = _describe(find_program("node", "running a JavaScript server"), ("-p", _DESCRIBE_NODE))
    if not usual:
        raise InputError("node is installed, but does not run")

    def suits(version: str) -> bool:
        try:
            return not requires or SemverVersion(version) in NpmVersionRange.from_native(requires)  # type: ignore[no-untyped-call]
        except Exception:  # univers has no one error for a range that it cannot read.
            return True

    return _choose("Node.js", requires, suits, usual, _described(("node",), _NODE_HOMES, ("-p", _DESCRIBE_NODE)))


def _choose(
    name: str, requires: str, suits: Callable[[str], bool], usual: Interpreter, others: Iterator[Interpreter]
) -> Interpreter:
    if suits(usual.version):
        return usual
    fitting = [each for each in others if suits(each.version)]
    if not fitting:
        note = f"It asks for {name} {requires}, which this machine lacks; {usual.version} was used."
        return usual._replace(notes=(note,))
    chosen = min(fitting, key=lambda each: Version(each.version.partition("-")[0]))
    return chosen._replace(notes=(f"It asks for {name} {requires}, so {chosen.version} was used.",))


def _described(names: tuple[str, ...], homes: tuple[str, ...], arguments: tuple[str, ...]) -> Iterator[Interpreter]:
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and not folder.endswith("shims")]
    patterns = [os.path.join(glob.escape(folder), name) for folder in folders for name in names]
    found = (path for pattern in (*patterns, *map(os.path.expanduser, homes)) for path in sorted(glob.glob(pattern)))
    for path in dict.fromkeys(map(os.path.realpath, found)):
        if interpreter := _describe(path, arguments):
            yield interpreter


def _describe(program: str, arguments: tuple[str, ...]) -> Interpreter | None:
    try:
        executable, version = json.loads(run([program, *arguments], cache.section("scratch")).stdout)
    except (InputError, ValueError):
        return None
    return Interpreter(Path(executable).resolve(), version)
