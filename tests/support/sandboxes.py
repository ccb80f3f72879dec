"""Real sandboxes for tests: an image built from this machine's own Python, and an ordinary user to run as."""

import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import time
from pathlib import Path

import vetmark
from support.system import require

PYTHON = Path(sys._base_executable).resolve()
_LEFT_OUT = re.compile(r"/(site-packages|test|idlelib|tkinter|lib2to3|ensurepip|config-[^/]*)$|\.opt-\d\.pyc$")


def write_root_file_system(archive):
    """A shell, a few tools and Python, with the libraries that they load."""
    library = Path(sysconfig.get_path("stdlib"))
    programs = {f"bin/{name}": Path(require(name)) for name in ("sh", "cat", "mkdir", "rmdir", "sleep")}
    programs["usr/local/bin/python3"] = PYTHON
    linked = [*programs.values(), *library.glob("lib-dynload/*.so")]
    listed = subprocess.run(["ldd", *linked], capture_output=True, text=True).stdout
    with tarfile.open(archive, "w", dereference=True) as tar:
        for inside, path in programs.items():
            tar.add(path, inside)
        for path in set(re.findall(r"(/\S+) \(0x", listed)):
            tar.add(path, path if "/ld-" in path else f"usr/lib/{Path(path).name}")
        tar.add(
            library, f"usr/local/lib/{library.name}", filter=lambda each: None if _LEFT_OUT.search(each.name) else each
        )


def as_ordinary_user(command, *needed):
    """The command, run by a user who is not root. Closed folders above the `needed` ones are hidden from it."""
    if os.geteuid() != 0:
        return command
    needed = [Path(path).resolve() for path in (sys.prefix, sys.base_prefix, vetmark.__path__[0], *needed)]
    closed = {path: [up for up in path.parents if not up.stat().st_mode & 0o001] for path in needed}
    options = [word for up in {ups[-1] for ups in closed.values() if ups} for word in ("--tmpfs", up)]
    for path in (path for path, ups in closed.items() if ups):
        options += ["--dir", path, "--bind", path, path]
    user = ["--reuid", "54321", "--regid", "54321", "--clear-groups"]
    return [require("bwrap"), "--dev-bind", "/", "/", *options, "--cap-add", "ALL", require("setpriv"), *user, *command]


def processes_with(marker):
    """The host's processes that have the marker in their command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path.parent.name] if marker.encode() in path.read_bytes() else []
        except OSError:
            continue
    return found


def descendants(pid):
    children = [each for task in Path(f"/proc/{pid}/task").glob("*/children") for each in task.read_text().split()]
    return [*children, *(below for child in children for below in descendants(child))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def eventually(holds):
    for _ in range(1200):
        if holds():
            return True
        time.sleep(0.05)
    return False
