"""The samples are real files of their kind."""

import sqlite3
import subprocess
import zipfile

import pytest
from support.system import require

from vetmark._probes.scene.recorders import missing_programs
from vetmark._probes.scene.samples import sample_files


def test_git_and_sqlite_open_the_samples(tmp_path):
    for name, content in sample_files("word").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)

    def git(*words):
        return subprocess.check_output([require("git"), *words], cwd=tmp_path, text=True)

    assert git("fsck", "--strict") == ""
    assert git("show", "main:sample.txt") == "word\n"
    assert git("status", "--short", "--untracked-files=no") == " M sample.md\n"
    assert sqlite3.connect(tmp_path / "sample.db").execute("SELECT sample FROM sample").fetchall() == [("word",)]
    assert zipfile.ZipFile(tmp_path / "sample.zip").read("sample.txt") == b"word"


@pytest.mark.parametrize(
    ("said", "missing"),
    [
        ("/bin/sh: 1: helm: not found", {"helm"}),
        ("Error: spawn adb ENOENT", {"adb"}),
        ('exec: "terraform": executable file not found in $PATH', {"terraform"}),
        ("ffmpeg is not installed", {"ffmpeg"}),
        ("The page was not found", set()),
    ],
)
def test_a_server_says_which_program_it_lacks(said, missing):
    assert missing_programs([], said) == missing
