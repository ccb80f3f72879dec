"""Counts the real servers that list the same tools confined as they do directly. Linux only.

    python benchmarks/confined_listing.py TARGET...

Each package is downloaded and installed. Then, in a network namespace of loopback alone and with a scratch home, it is
started directly, with made-up values for the variables that its README sets. One that lists tools so is counted: its
`npx` or `uvx` entry gets `vetmark guard install`, with no edit, and is listed through the guard.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from vetmark._guard.launch import Program
from vetmark._guard.processes import NotStarted, Starter
from vetmark._protocol.client import Client, ConnectFailed
from vetmark._releases.install import install
from vetmark._releases.obtain import obtain
from vetmark._sandbox.decoys import token_decoy
from vetmark._startup.values import value_for, with_secrets
from vetmark._surface.eras import list_every_era
from vetmark._surface.readme import readme_of
from vetmark._untrusted.cache import cache_folder
from vetmark.errors import InputError
from vetmark.model._subject import Package

SEALED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
VETMARK = [sys.executable, "-m", "vetmark"]
SECONDS = 120


def installed(target, offline, also=()):
    release = obtain(Package(*target.split(":", 1)), offline=offline, progress=lambda _: None)
    return release, install(release, offline=offline, also_install=also, progress=lambda _: None)


def tools_of(command, environment):
    starter = Starter(Program(tuple(command), {**os.environ, **environment}), (), lambda _: None)
    with suppress(ConnectFailed, NotStarted), Client(starter, timeout=SECONDS) as client:
        return {each["name"] for each in list_every_era(client).surface.tools}
    return set()


def readme_variables(release, folder):
    block = re.search(r'"env"\s*:\s*\{([^{}]*)', readme_of(release))
    names = re.findall(r'"([A-Z][A-Z0-9_]+)"\s*:', block[1]) if block else []
    values = {name: with_secrets(value_for(name), lambda secret: token_decoy(secret).value) for name in names}
    return {name: value.replace("/workspace", folder) for name, value in values.items() if name != "PATH"}


def compare(target):
    """In the namespace."""
    release, installation = installed(target, offline=True)
    (folder := Path.home() / "notes").mkdir()
    variables = readme_variables(release, str(folder))
    program, command = next(iter(installation.programs.items()), ("", ()))
    tries = ((each, tools_of([*command, *each], installation.environment | variables)) for each in ([], [str(folder)]))
    arguments, direct = next((each for each in tries if each[1]), ([], None)) if command else ([], None)
    if not direct:
        return "not counted: it lists no tools directly"
    name, version = release.artifact.name, release.artifact.version
    launcher = (
        ["npx", "-y", "-p", f"{name}@{version}"]
        if target.startswith("npm:")
        else ["uvx", "--from", f"{name}=={version}"]
    )
    entry = {"command": launcher[0], "args": [*launcher[1:], program, *arguments], "env": variables}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"it": entry}}))
    # Its findings are not the question here.
    Path("vetmark.toml").write_text('fail-on = "critical"\n')
    installing = [*VETMARK, "guard", "install", "mcp.json", "--offline"]
    if (done := subprocess.run(installing, capture_output=True, text=True)).returncode == 1:
        return "not counted: it has a critical finding"
    if "it is confined" not in done.stderr:
        return f"DIFFERS: {' '.join(done.stdout.split())[:600]}"
    entry = json.loads(Path("mcp.json").read_text())["mcpServers"]["it"]
    confined = tools_of([entry["command"], *entry["args"]], variables)
    return f"same: {len(direct)} tools" if confined == direct else f"DIFFERS: {sorted(confined ^ direct)[:8]}"


def outcome(target):
    try:
        installed(target, offline=False)
    except InputError as error:
        return f"not counted: {error}"
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("home", "project"):
            Path(scratch, name).mkdir()
        passed = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        environment = {**passed, "HOME": f"{scratch}/home", "VETMARK_CACHE": str(cache_folder())}
        command = [*SEALED, sys.executable, os.path.abspath(__file__), "--inside", target]
        done = subprocess.run(command, env=environment, cwd=f"{scratch}/project", capture_output=True, text=True)
    return done.stdout.strip() or f"DIFFERS: {done.stderr[-400:]}"


def main():
    if sys.argv[1] == "--inside":
        return print(compare(sys.argv[2]))
    outcomes = []
    for target in sys.argv[1:]:
        outcomes.append(outcome(target))
        print(f"{target}: {outcomes[-1]}", flush=True)
    counted = [each for each in outcomes if not each.startswith("not counted")]
    return print(f"{sum(each.startswith('same') for each in counted)} of {len(counted)} list the same tools confined")


if __name__ == "__main__":
    main()
