"""One cache under many processes, killed ones among them, and over time."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support.registry import zip_bytes

from vetmark._releases import leases, pruning
from vetmark._releases.install import install
from vetmark._releases.obtain import obtain
from vetmark._untrusted import cache
from vetmark.errors import InputError
from vetmark.model._subject import Archive, Folder

FILES = {"a.sh": "first", "lib/b.sh": "second"}
PRELUDE = """
import os, signal, sys
from pathlib import Path
from vetmark._releases.install import install
from vetmark._releases.obtain import obtain
from vetmark.model._subject import Archive, Folder, Package
"""
# Each child dies at one more change to the disk than the last, and the parent then checks what is left.
KILLED_AT_EVERY_STEP = """
import filelock, itertools
CHANGES = ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.chmod", "os.utime", "shutil.copyfile")

def contents():
    release = obtain(Archive(Path(sys.argv[1])))
    roots = release.root, install(release, offline=True, progress=len).package_root
    return [{path: (root / path).read_text() for path in release.files} for root in roots]

for step in itertools.count():
    os.environ["VETMARK_CACHE"] = f"{sys.argv[2]}/{step}"
    if not (child := os.fork()):
        seen = itertools.count()
        def die(event, arguments):
            if (event in CHANGES or (event == "open" and arguments[2] & os.O_WRONLY)) and next(seen) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(die)
        contents()
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    print(os.waitstatus_to_exitcode(status), contents())
    if not os.WIFSIGNALED(status):
        break
"""


def python(source, *arguments):
    command = [sys.executable, "-c", PRELUDE + source, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def archive_of(folder, name, files):
    (folder / name).write_bytes(zip_bytes(files))
    return Archive(folder / name)


def age(path, hours):
    os.utime(path, (then := time.time() - hours * 3600, then))


def test_processes_that_want_one_release_at_once_fetch_it_once(registry):
    registry.publish_wheel("notes", "1.0", {"notes.py": "whole"})
    source = """
for _ in range(3):
    os.fork()
release = obtain(Package("pypi", "notes", "1.0"))
os.write(1, (release.root / "notes.py").read_bytes() + b" ")
"""
    assert python(source).communicate()[0].split() == ["whole"] * 8
    assert sum(path.endswith(".whl") for path in registry.requests) == 1


def test_a_process_killed_at_any_step_leaves_nothing_that_the_next_would_use(tmp_path):
    archive = archive_of(tmp_path, "a.zip", FILES)
    *killed, last = python(KILLED_AT_EVERY_STEP, archive.path, tmp_path / "caches").communicate()[0].splitlines()
    assert len(killed) > 20
    assert set(killed) == {f"{-signal.SIGKILL} {[FILES, FILES]}"}
    assert last == f"0 {[FILES, FILES]}"


def test_an_installation_is_not_replaced_under_a_process_that_uses_it(project, monkeypatch):
    folder = project(FILES)
    source = "print(install(obtain(Folder(Path(sys.argv[1]))), offline=False, progress=len).root, flush=True); input()"
    monkeypatch.setattr("vetmark._releases.install.FRESH_FOR_SECONDS", 0)

    def installed():
        return str(install(obtain(Folder(folder)), offline=False, progress=len).root)

    with python(source, folder) as other:
        in_use = other.stdout.readline().strip()
        assert installed() != in_use
        other.kill()
    assert installed() == in_use


def unused(path, hours):
    leases.is_free(path)
    age(path, hours)


def test_the_cache_is_kept_to_its_size_and_what_was_used_longest_ago_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("VETMARK_CACHE_SIZE", "400K")
    archives = [archive_of(tmp_path, f"{name}.zip", {name: "x" * 100_000}) for name in "abcd"]
    roots = [obtain(each).root for each in archives[:3]]
    (abandoned := cache.section("scratch") / "abandoned").mkdir()
    cache.save(advisory := cache.section("advisories") / "old.json", {})
    cache.save(malware := cache.section("advisories") / "malware-1.json", [])
    for path, hours in zip((*roots, abandoned, advisory, malware), (3, 2, 1, 7, 9, 9), strict=True):
        unused(path, hours)
    obtain(archives[0])
    obtain(archives[3])
    assert [path.exists() for path in roots] == [True, False, True]
    assert [path.exists() for path in (abandoned, advisory, malware)] == [False, False, True]
    assert obtain(archives[1]).files == ("b",)


def test_what_a_running_audit_may_hold_is_not_pruned(tmp_path, monkeypatch):
    recent, locked, leased, idle = (obtain(archive_of(tmp_path, f"{name}.zip", {name: "1"})).root for name in "abcd")
    (in_the_making := cache.section("scratch") / "download").mkdir()
    for path, hours in ((recent, 0.1), (locked, 7), (idle, 7)):
        unused(path, hours)
    age(leased, 7)
    (recent.parents[1] / "size.json").unlink()
    monkeypatch.setenv("VETMARK_CACHE_SIZE", "0")
    with cache.locked(locked):
        pruning.keep_to_size()
    assert [path.exists() for path in (recent, locked, leased, in_the_making, idle)] == [True] * 4 + [False]


def test_no_other_user_can_enter_the_cache_even_one_that_was_open():
    cache.section("installs").parent.chmod(0o755)
    assert cache.section("installs").parent.stat().st_mode & 0o777 == 0o700


def test_a_cache_that_cannot_be_written_is_named_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match="set VETMARK_CACHE"):
        cache.save(tmp_path / "gone" / "record.json", 1)
