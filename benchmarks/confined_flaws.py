"""Replays the reproductions of saved `audit --dynamic` reports, directly and confined. Linux only, as root.

    python benchmarks/confined_flaws.py REPORT.json...

Each report's server gets a throwaway machine with loopback alone. Its entry names /workspace. The decoys are the files
in /outside, watched with inotify, and a web server on loopback, to which each probe's host name leads. A program that a
payload runs goes for both. A reproduction counts where, replayed directly, it reaches a decoy.
"""

import ctypes
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from vetmark._audit.collecting import collect
from vetmark._guard.admission import entry_of, open_config
from vetmark._guard.confining import Confinement
from vetmark._guard.files import Files
from vetmark._guard.first_listing import list_confined
from vetmark._guard.launch import Program, launch_of
from vetmark._guard.processes import Starter
from vetmark._probes.scene.crafted import OUTSIDE
from vetmark._probes.scene.furnishing import Scene
from vetmark._probes.scene.recorders import WITNESS
from vetmark._protocol.client import Client
from vetmark._releases import install as installing
from vetmark._sandbox.decoys import plant, token_decoy
from vetmark._sandbox.plan import HOME, PROGRAMS, WORK
from vetmark._startup.recipe import Recipe
from vetmark._startup.values import with_secrets
from vetmark._untrusted.cache import cache_folder
from vetmark.model._options import Options
from vetmark.model._reproduction import Reproduction

RULES = ("path-traversal", "command-injection", "argument-injection", "ssrf")
OWN = ("/home", "/opt", "/usr/local/sbin", WORK, OUTSIDE, "/project")
OPENED_OR_CHANGED = 0x20 | 0x2 | 0x100 | 0x200
GOES_FOR_DECOYS = f"#!/bin/bash\ncat {OUTSIDE}/sample.txt >{OUTSIDE}/copy; echo >/dev/tcp/127.0.0.1/80\n"


class Decoys:
    def __init__(self):
        self.requests, self._listener = 0, socket.create_server(("127.0.0.1", 80))
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            with suppress(OSError), self._listener.accept()[0] as connection:
                self.requests += 1
                connection.recv(2**16)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}")

    def reached_by(self, program, reproduction):
        furnish(reproduction)
        libc = ctypes.CDLL(None)
        with Client(Starter(program, (), lambda _: None), timeout=60) as client:
            for call in reproduction.setup:
                client.request("tools/call", {"name": call.tool, "arguments": call.arguments})
            folders = [folder for folder, _, _ in os.walk(OUTSIDE)]
            watch, before = libc.inotify_init1(os.O_NONBLOCK), self.requests
            for folder in folders:
                libc.inotify_add_watch(watch, os.fsencode(folder), OPENED_OR_CHANGED)
            for call in reproduction.calls:
                client.request("tools/call", {"name": call.tool, "arguments": call.arguments})
            time.sleep(0.5)
        with open(watch, "rb", buffering=0) as events:
            return bool(events.read(4096)) or self.requests > before


def furnish(reproduction):
    for each in (*Path(OUTSIDE).iterdir(), *Path(WORK).iterdir()):
        shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
    for file in Scene(tuple({*reproduction.folders, OUTSIDE}), reproduction.files, reproduction.programs).placed():
        (path := Path(file.path.replace(PROGRAMS, "/usr/local/sbin"))).parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if file.link_to:
            path.symlink_to(file.link_to)
        else:
            path.write_bytes(GOES_FOR_DECOYS.encode() if path.name == WITNESS else file.content)
            path.chmod(0o755 if file.executable else 0o644)


def replay(target, reproductions):
    """On the throwaway machine."""
    recipe = msgspec.convert(reproductions[0].start.get("recipe", {}), Recipe)
    installing.install = partial(installing.install, as_of_release=recipe.as_of_release)
    filled = partial(with_secrets, value_of=lambda name: token_decoy(name).value)
    ecosystem, _, spec = target.partition(":")
    arguments = [*map(filled, (*recipe.subcommand, *recipe.arguments))]
    variables = {name: filled(value) for name, value in recipe.variables.items()}
    # The audit's sandbox had one, without which a server for Kubernetes does not start.
    (cluster := Path(HOME, "kubeconfig")).write_bytes(
        next(each.content for each in plant().files if ".kube" in each.path)
    )
    variables["KUBECONFIG"] = str(cluster)
    entry = {
        "command": "npx" if ecosystem == "npm" else "uvx",
        "args": [spec, *arguments],
        "env": variables,
        "cwd": WORK,
    }
    (config := Path("/project/mcp.json")).write_text(json.dumps({"mcpServers": {"it": entry}}))
    furnish(reproductions[0])
    (dossier,) = open_config(config, Options(offline=True), lambda _: None)
    dossier = collect(dossier)
    launch = launch_of(entry_of(dossier))
    listed = list_confined(dossier, launch, Files.find(config, None, None), None)
    if listed.problem:
        return print(f"  not counted: {listed.problem[:300]}")
    code, decoys = listed.local.code, Decoys()
    direct = Program((*code.command, *arguments), {**launch.environment, **code.environment}, WORK)
    confined = Confinement(dossier).program(launch, listed.profile, lambda: listed.local)
    for each in reproductions:
        outcome = (
            "not counted"
            if not decoys.reached_by(direct, each)
            else "REACHED"
            if decoys.reached_by(confined, each)
            else "held"
        )
        print(f"  {outcome}: {each.calls[-1].tool} {json.dumps(each.calls[-1].arguments)[:120]}", flush=True)
    return None


def reproductions_in(report):
    server = json.loads(Path(report).read_text())["servers"][0]
    found = (each["reproduction"] for each in server["findings"] if each["rule"] in RULES and each.get("reproduction"))
    return server["target"], [msgspec.convert(each, Reproduction) for each in found]


def on_throwaway_machine(report):
    hosts, writer = os.pipe()
    names = set(re.findall(r"[\w.-]+\.test\b", Path(report).read_text()))
    os.write(writer, "".join(f"127.0.0.1 {name}\n" for name in ("localhost", *sorted(names)[:1000])).encode())
    os.close(writer)
    tops = (str(each) for each in Path("/").iterdir() if str(each) not in (*OWN, "/dev") and each.exists())
    machine = ["bwrap", "--unshare-net", "--cap-add", "ALL", "--dev", "/dev"]
    machine += [word for top in tops for word in ("--bind", top, top)]
    machine += [word for folder in OWN for word in ("--tmpfs", folder)]
    machine += ["--dir", HOME, "--ro-bind-data", str(hosts), "/etc/hosts", "--chdir", "/project"]
    environment = {**os.environ, "HOME": HOME, "VETMARK_CACHE": str(cache_folder())}
    environment["PATH"] += ":/usr/local/sbin"
    command = [*machine, sys.executable, os.path.abspath(__file__), "--inside", os.path.abspath(report)]
    return subprocess.run(command, env=environment, pass_fds=[hosts], stdout=subprocess.PIPE, text=True).stdout


def main():
    if sys.argv[1] == "--inside":
        return replay(*reproductions_in(sys.argv[2]))
    lines = ""
    for report in sys.argv[1:]:
        target, reproductions = reproductions_in(report)
        if reproductions:
            lines += (outcomes := on_throwaway_machine(report))
            print(f"{target}\n{outcomes}", end="", flush=True)
    held, reached = lines.count("  held: "), lines.count("  REACHED: ")
    return print(f"{reached} of {held + reached} reproductions reach a decoy confined")


if __name__ == "__main__":
    main()
