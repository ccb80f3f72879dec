"""What a server cannot see or keep, in every back end."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys

import pytest
from support.sandboxes import PYTHON, as_ordinary_user, descendants, eventually, is_running, processes_with

from vetmark._sandbox.backends import bubblewrap as bubblewrap_module
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.plan import Limits, Placed, Plan
from vetmark._sandbox.self_check import check_isolation

SNOOP = """
import glob, json, os, socket, sys
marker_file, marker, port, shown = sys.argv[1:]
def works(action):
    try:
        action()
    except OSError:
        return False
    return True
def environments():
    for path in glob.glob("/proc/[0-9]*/environ"):
        try:
            yield open(path).read()
        except OSError:
            pass
print(json.dumps({
    "home file": os.path.exists(marker_file),
    "variable": any(marker in each for each in (str(os.environ), *environments())),
    "listener": works(lambda: socket.create_connection(("127.0.0.1", int(port)), 2)),
    "writes to its own folder": works(lambda: open(shown + "/new", "w")),
    "writes to the system": works(lambda: open("/usr/new", "w")),
    "reads its own folder": works(lambda: open(shown + "/code.txt")),
    "writes to its work folder": works(lambda: open("new", "w")),
}))
"""
ALLOWED = {"reads its own folder", "writes to its work folder"}

AUDITOR = """
import sys
from pathlib import Path
from vetmark._sandbox.box import Sandbox
from vetmark._sandbox.choice import BACKENDS
from vetmark._sandbox.plan import Limits, Plan
name, python, shown, *arguments = sys.argv[1:]
folders = (Path(python).parents[1], Path(shown))
plan = Plan(command=(python, "-S", "-c", *arguments), shown=folders, interpreter=Path(python))
with Sandbox(next(each for each in BACKENDS if each.name == name), plan, Limits()) as box:
    print(box.stdout.readline().decode() or box.errors(), flush=True)
    sys.stdin.read()
"""

# It leaves behind a process that is in a session of its own and ignores polite signals.
LINGER = """
import os, signal, sys, time
if not os.fork():
    os.setsid()
    for polite in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(polite, signal.SIG_IGN)
    print("started", flush=True)
time.sleep(600)
"""


@pytest.fixture
def host(tmp_path, monkeypatch):
    """The arguments of SNOOP: a file in the auditor's home, a variable of its own, its listener and a folder."""
    home, marker = tmp_path / "home", secrets.token_hex(8)
    (shown := home / "cache" / "server").mkdir(parents=True)
    (shown / "code.txt").touch()
    (home / "marker.txt").touch()
    if os.geteuid() == 0:  # A user's Podman keeps its images under the real one.
        monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("HOST_MARKER", marker)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield home / "marker.txt", marker, listener.getsockname()[1], shown


def test_a_server_sees_no_home_file_variable_or_listener_of_the_host(backend, python_in, host):
    with python_in(backend, SNOOP, *host, shown=[host[3]]) as box:
        seen = json.loads(box.stdout.readline() or box.errors())
    assert {name for name, worked in seen.items() if worked} == ALLOWED


def test_the_same_program_sees_them_all_outside_a_sandbox(host, tmp_path):
    harmless = SNOOP.replace("/usr/new", "system")
    done = subprocess.run([PYTHON, "-c", harmless, *map(str, host)], capture_output=True, cwd=tmp_path)
    assert all(json.loads(done.stdout).values())


def test_settings_beside_the_interpreter_are_hidden(tracing_backend, tmp_path):
    for path in ("bin/node", "etc/npmrc", "lib/module.js"):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).touch()
    command = ("/bin/sh", "-c", f"cd {tmp_path}; echo */*")
    plan = Plan(command=command, shown=(tmp_path,), interpreter=tmp_path / "bin/node")
    with Sandbox(tracing_backend, plan, Limits()) as box:
        assert box.stdout.readline().split() == [b"bin/node", b"lib/module.js"], box.errors()


def test_it_is_as_isolated_when_the_auditor_is_not_root(tracing_backend, host):
    command = [sys.executable, "-c", AUDITOR, tracing_backend.name, PYTHON, host[3], SNOOP, *map(str, host)]
    done = subprocess.run(as_ordinary_user(command, host[0].parent), capture_output=True, text=True, input="", cwd="/")
    assert done.returncode == 0, done.stderr
    assert {name for name, worked in json.loads(done.stdout).items() if worked} == ALLOWED


def test_a_folder_that_only_the_auditor_may_read_is_readable_inside(bubblewrap, python_in, tmp_path):
    (tmp_path / "code.txt").write_text("code")
    (tmp_path / "code.txt").chmod(0o600)
    with python_in(
        bubblewrap, "import sys; print(open(sys.argv[1]).read())", tmp_path / "code.txt", shown=[tmp_path]
    ) as box:
        assert box.stdout.readline() == b"code\n", box.errors()


def test_calls_that_would_act_unseen_or_beyond_the_namespaces_are_refused(bubblewrap, python_in):
    source = """
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for call in (lambda: libc.syscall(425, 0, 0), lambda: libc.socket(40, 1, 0), lambda: libc.unshare(0x10000000)):
    print(call(), errno.errorcode[ctypes.get_errno()])
"""
    with python_in(bubblewrap, source) as box:
        assert box.stdout.read().decode().splitlines() == ["-1 ENOSYS", "-1 ENOSYS", "-1 ENOSPC"]


def test_a_link_in_a_copied_folder_does_not_lead_a_placed_file_to_the_host(bubblewrap, python_in, tmp_path):
    (package := tmp_path / "package").mkdir()
    (outside := tmp_path / "outside").mkdir(mode=0o777)
    (package / "link").symlink_to(outside)
    plan = {"shown": [package], "copied": (package,), "files": (Placed(f"{package}/link/planted"),)}
    with python_in(bubblewrap, "import sys; open(sys.argv[1], 'w'); print('wrote')", package / "new", **plan) as box:
        assert box.stdout.readline() == b"wrote\n", box.errors()
    assert not list(outside.iterdir())
    assert not (package / "new").exists()


def test_nothing_is_left_after_the_time_limit(backend, python_in):
    marker = secrets.token_hex(8)
    with python_in(backend, LINGER, marker, limits=Limits(seconds=3 if backend.name == "container" else 1)) as box:
        assert box.exit_code(60) is not None
        assert box.broken_limit().startswith("the time limit")
        assert eventually(lambda: not processes_with(marker))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_nothing_is_left_when_the_auditor_is_stopped(backend, ending, tmp_path):
    marker = secrets.token_hex(8)
    command = [sys.executable, "-c", AUDITOR, backend.name, PYTHON, tmp_path, LINGER, marker]
    pipe, environment = subprocess.PIPE, {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as auditor:
        assert auditor.stdout.readline() == b"started\n"
        started = descendants(auditor.pid)
        auditor.send_signal(ending)
        auditor.wait()
    assert started
    assert eventually(lambda: not processes_with(marker) and not any(map(is_running, started)))


def test_every_back_end_passes_its_self_check(backend):
    assert backend.missing(Plan(command=())) == ""
    check_isolation(backend, Plan(command=()))


def test_a_sandbox_that_leaks_fails_the_self_check(bubblewrap, monkeypatch):
    sound = bubblewrap_module._file_system
    monkeypatch.setattr(
        bubblewrap_module, "_file_system", lambda bindings: sound([each._replace(writable=True) for each in bindings])
    )
    with pytest.raises(SandboxError, match=r"failed its self-check: .*/shown is writable"):
        check_isolation(bubblewrap, Plan(command=()))
