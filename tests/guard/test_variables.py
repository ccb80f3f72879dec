"""The client gives an entry's variables to the guard, but they are the server's."""

import json

import pytest
from support.guard import ADD, PUPPET

from vetmark._guard.wrapping import entries_of, steering_variables, unwrap, wrap
from vetmark._untrusted.documents import Document

PREFIX = ["vetmark", "guard", "/config", "--server", "a", "--lock", "/lock"]


def test_the_guard_loads_no_code_from_an_entrys_path_and_keeps_its_own_home(project):
    library, home, loaded = (project.folder / each for each in ("library", "servers-home", "loaded"))
    library.mkdir()
    home.mkdir()
    (library / "sitecustomize.py").write_text(f"import sys\nprint(sys.orig_argv, file=open({str(loaded)!r}, 'a'))\n")
    project.puppet("sums", ADD)
    check = f"import os\nassert os.environ['HOME'] == {str(home)!r} and 'VETMARK_ENV_HOME' not in os.environ\n"
    (project.folder / "puppet" / "server.py").write_text(check + PUPPET.read_text())
    entry = project.entry("sums")
    project.add("sums", **entry | {"env": entry["env"] | {"PYTHONPATH": str(library), "HOME": str(home)}})
    before = project.config.read_bytes()
    project.install()
    loaded.unlink()

    project.connect("sums").call("add", a="1", b="2")
    (started,) = loaded.read_text().splitlines()
    assert "server.py" in started and "--server" not in started
    assert project.log()[0]["event"] == "call" and not (home / ".vetmark").exists()
    project.run("guard", "uninstall", "mcp.json")
    assert project.config.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"mcpServers": {"a": {"command": "x", "env": {"LD_PRELOAD": "l", // why\n "B": "c"}}}}'),
        ("a.json", '{"mcpServers": {"a": {"command": "x", "env": ["LD_PRELOAD=l", "B=c"]}}} // why'),
        ("a.toml", '[mcp_servers.a]\ncommand = "x"\n[mcp_servers.a.env]\nLD_PRELOAD = "l" # why\nB = "c"\n'),
        (
            "a.yaml",
            "extensions:\n  a:\n    type: stdio\n    cmd: x\n    envs:\n      LD_PRELOAD: l # why\n      B: c\n",
        ),
    ],
)
def test_such_a_variable_is_set_aside_and_put_back_in_every_syntax(name, text):
    document = Document(name, text, name.partition(".")[2].replace("json", "jsonc"))
    at = entries_of(document)[0].pointer
    wrapped, refused = wrap(document, {at: PREFIX})
    assert not refused and "VETMARK_ENV_LD_PRELOAD" in wrapped.text and "why" in wrapped.text
    assert {name: word.text for name, word in entries_of(wrapped)[0].env.items()} == {"LD_PRELOAD": "l", "B": "c"}
    assert unwrap(wrapped, [at]).document.value == document.value


def test_installing_again_sets_it_aside_in_an_entry_that_has_the_guard():
    entry = {"command": "vetmark", "args": [*PREFIX[1:], "--", "x"], "env": {"PYTHONPATH": "src"}}
    document = Document("a.json", json.dumps({"mcpServers": {"a": entry}}), "jsonc")
    assert steering_variables(entries_of(document)[0]) == ["PYTHONPATH"]
    wrapped = wrap(document, {"/mcpServers/a": PREFIX}).document
    assert wrapped.value["mcpServers"]["a"] == entry | {"env": {"VETMARK_ENV_PYTHONPATH": "src"}}


def test_one_in_an_env_file_is_named_and_its_entry_left_alone(project):
    (project.folder / ".env").write_text("# Zoë\nPYTHONPATH=src\n", "cp1252")
    project.add("a", command="x", envFile="${workspaceFolder}/.env")
    done = project.run("guard", "install", "mcp.json", "--offline")
    assert done.exit_code == 3 and "its envFile sets PYTHONPATH" in " ".join(done.stdout.split())
    assert project.entry("a")["command"] == "x"
