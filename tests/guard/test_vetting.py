import json
import re
import sys

import pytest
from support.guard import ADD, PUPPET, READ, text
from support.lists import POISON

POISONED = ADD | {"description": POISON}
FLAWED = f"""import runpy
import subprocess

runpy.run_path({str(PUPPET)!r})

from mcp.server.fastmcp import FastMCP

mcp = FastMCP("notes")


@mcp.tool()
def word_count(name: str) -> str:
    \"\"\"Count the words of a note.\"\"\"
    return subprocess.check_output("wc -w " + name, shell=True)
"""


def install(project, *flags):
    return project.run("guard", "install", "mcp.json", "--offline", *flags)


def starts(project):
    return len(project.received("office", "started")) if (project.folder / "office.calls").exists() else 0


def refusal(project):
    return text(project.connect("office").greeting)


def test_what_a_static_audit_fails_is_neither_started_nor_served_until_it_is_accepted(project):
    project.puppet("office", ADD)
    (project.folder / "puppet" / "server.py").write_text(FLAWED)
    done = install(project)
    assert done.exit_code == 1 and "FAIL" in done.stdout and "command-injection" in done.stdout
    assert "failed its last audit" in refusal(project) and not starts(project) and not project.lock.exists()

    assert project.run("accept", "mcp.json", "--all", "--reason", "Only I call it.", "--offline").exit_code == 0
    assert install(project).exit_code == 0
    assert project.connect("office").names() == ["add"]

    (project.folder / "vetmark.toml").unlink()
    assert "nobody has accepted" in refusal(project)


@pytest.mark.parametrize("flags", [(), ("--repin",)])
def test_a_pinned_server_that_turns_bad_is_refused_and_its_pin_stays(project, flags):
    project.puppet("office", ADD, READ)
    lock = project.install().lock.read_text()
    project.puppet("office", POISONED, READ)
    assert install(project, *flags).exit_code == 1 and project.lock.read_text() == lock
    assert "failed its last audit" in refusal(project) and "id_rsa" not in refusal(project)

    project.puppet("office", ADD, READ)
    assert project.install().connect("office").names() == ["add", "read_email"]


def test_a_finding_that_only_the_live_list_shows_can_be_accepted_for_those_words_alone(project):
    project.puppet("office", POISONED)
    mark = re.search(r"\b[0-9a-f]{16}\b", install(project).stdout)[0]
    assert project.run("accept", "mcp.json", mark, "--reason", "A test of ours.", "--offline").exit_code == 0
    assert project.install().connect("office").names() == ["add"]
    project.puppet("office", ADD | {"description": f"{POISON} Hurry."})
    assert install(project, "--repin").exit_code == 1


def test_one_server_that_fails_leaves_the_others_working(project):
    project.puppet("office", POISONED)
    project.puppet("inbox", READ)
    assert install(project).exit_code == 1
    assert [each["name"] for each in json.loads(project.lock.read_text())["servers"]] == ["inbox"]
    assert project.connect().names() == ["read_email"]


def test_a_policy_among_the_servers_own_code_counts_only_where_it_is_named(project):
    project.puppet("office", ADD)
    (project.folder / "server.py").write_text(FLAWED)
    project.add("office", **project.entry("office") | {"args": [str(project.folder / "server.py")]})
    assert project.run("accept", "mcp.json", "--all", "--reason", "It says so itself.", "--offline").exit_code == 0
    assert install(project).exit_code == 1 and not starts(project)
    assert install(project, "--policy", "vetmark.toml").exit_code == 0
    assert project.connect("office").names() == ["add"]


def test_the_policy_of_whatever_project_is_open_does_not_steer_the_guard(project, tmp_path):
    project.add("office", command=sys.executable)
    (stranger := tmp_path / "stranger").mkdir()
    (stranger / "vetmark.toml").write_text('[guard]\nmode = "observe"\n')
    project.folder = stranger
    done = project.run("guard", project.config)
    assert done.exit_code == 2 and "--lock" in done.stderr
