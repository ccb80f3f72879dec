import fcntl
import os
import signal
import subprocess
import sys

import pytest

from vetmark._untrusted.storage import write_atomically

KILLED = """
import os, signal, sys
from pathlib import Path
from vetmark._untrusted.storage import write_atomically
setattr(os, sys.argv[2], lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
Path.replace = lambda *_: os.replace()
write_atomically(Path(sys.argv[1]), b"new")
"""


def killed_at(step, path):
    assert subprocess.run([sys.executable, "-c", KILLED, path, step]).returncode == -signal.SIGKILL


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write a file that is another's")
def test_a_rewrite_by_root_leaves_the_file_with_its_owner(tmp_path):
    (path := tmp_path / "mcp.json").write_text("old")
    os.chown(path, 1234, 4321)
    path.chmod(0o640)
    write_atomically(path, b"new")
    status = path.stat()
    assert (path.read_text(), status.st_uid, status.st_gid, status.st_mode & 0o777) == ("new", 1234, 4321, 0o640)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the next write removes it")
def test_a_kill_while_writing_leaves_no_file(tmp_path):
    (path := tmp_path / "mcp.json").write_text("old")
    killed_at("fsync", path)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"mcp.json": "old"}


def test_the_next_write_removes_a_killed_writers_draft_and_not_a_living_ones(tmp_path):
    killed_at("replace", tmp_path / "first")
    assert len(list(tmp_path.glob(".vetmark-*.tmp"))) == 1
    with (tmp_path / f".vetmark-{'0' * 12}.tmp").open("wb", buffering=0) as living:
        living.write(b"half")
        fcntl.flock(living, fcntl.LOCK_EX)
        write_atomically(tmp_path / "second", b"new")
    assert {each.name for each in tmp_path.iterdir()} == {os.path.basename(living.name), "second"}
