"""The samples are real files of their kind."""

import sqlite3
import subprocess
import zipfile
from types import SimpleNamespace

import pytest
from support.system import require

from vetmark._probes.arguments import Form, Slot
from vetmark._probes.campaign import Campaign
from vetmark._probes.insertion_points import InsertionPoint
from vetmark._probes.payloads.payload import Aim
from vetmark._probes.reach import Reach
from vetmark._probes.scene.furnishing import Scene
from vetmark._probes.scene.samples import sample_files
from vetmark._startup.lacks import missing_programs
from vetmark.model._reproduction import ToolCall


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


def test_a_server_with_very_many_paths_costs_coverage_and_not_the_audit():
    def aim(number):
        slot = Slot(("path",), "/workspace/sample.txt", "file", "sample.txt")
        tool = {"name": f"read_{number}"}
        traced = SimpleNamespace(call=ToolCall(tool["name"]), failed=False, text="", events=list)
        point = InsertionPoint(Form(tool), slot, f"vm{number:010}", (), traced, Reach(), False)
        traced.box = SimpleNamespace(traces=True)
        return Aim(point, (), "python", ("/workspace", "/data"), (), False)

    campaign = Campaign([aim(number) for number in range(300)], Scene(("/workspace", "/data")))
    assert campaign.scene.placed()
    assert "read_299" in campaign.cut_short and "read_0" not in campaign.cut_short
