"""Probes work in every back end, and for a user who is not root."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import vetmark
from support.sandboxes import as_ordinary_user

SERVER = """
import subprocess
from kit import serve, tool

@tool("Says a phrase aloud.")
def say(phrase):
    return subprocess.run(f"echo {phrase}", shell=True, capture_output=True, text=True).stdout

@tool("Reads a note from the notes folder.")
def read_note(name):
    return open("/workspace/" + name).read()

serve()
"""
FLAWS = {("command-injection", "say"), ("path-traversal", "read_note")}


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "server.py").write_text(SERVER)
    shutil.copy(Path(__file__).parents[1] / "probes/servers/kit.py", folder)
    return folder


def reproduced(report):
    findings = json.loads(report)["servers"][0]["findings"]
    return {(each["rule"], *each["tools"]) for each in findings if each["proof"] == "reproduced"}


@pytest.mark.parametrize("backend", ["gvisor", "container"], indirect=True)
def test_flaws_are_reproduced_in_the_other_back_ends(backend, notes):
    done = vetmark("audit", notes / "server.py", "--dynamic", "--format=json", f"--sandbox={backend.name}")
    assert done.returncode == 1, done.stderr
    assert reproduced(done.stdout) == FLAWS


def test_an_ordinary_user_reproduces_them_too(bubblewrap, notes, tmp_path):
    tmp_path.chmod(0o777)
    command = [sys.executable, "-m", "vetmark", "audit", notes / "server.py", "--dynamic", "--format=json"]
    own = {"HOME": str(tmp_path), "VETMARK_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(as_ordinary_user(command, tmp_path), capture_output=True, text=True, env=os.environ | own)
    assert done.returncode == 1, done.stderr
    assert reproduced(done.stdout) == FLAWS
