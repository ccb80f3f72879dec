"""Working out how to start a server, with real processes in a real sandbox."""

import pytest
from support.sandboxes import PYTHON

from vetmark._sandbox.plan import Limits
from vetmark._startup.given import Given
from vetmark._startup.hints import gather_hints
from vetmark._startup.recipe import Listener, Recipe
from vetmark._startup.search import MOST_ATTEMPTS, Search
from vetmark._startup.server import Server
from vetmark.model import Artifact
from vetmark.model._release import Installation, Release
from vetmark.model._subject import Launch

PROGRAMS = ("cli.py", "mcp_server.py", "server.py")
HEAD = "import os, sys, tiny\nenv = dict(os.environ)\n"
SERVE = "\ntiny.serve('add_note')\n"


@pytest.fixture
def search(bubblewrap, project):
    def run(source, files=None, timeout=30, remembered=None, **given):
        folder = project({"server.py": HEAD + source + SERVE, **(files or {})})
        names = sorted(path.name for path in folder.iterdir())
        programs = {name: (str(PYTHON), "-S", str(folder / name)) for name in names if name in PROGRAMS}
        installation = Installation(
            root=folder, package_root=folder, programs=programs, interpreter=PYTHON, runtime_paths=(PYTHON.parents[1],)
        )
        release = Release(artifact=Artifact(sha256="", name="notes-mcp"), root=folder, files=tuple(names))
        server = Server(bubblewrap, Limits(), Given(name="notes-mcp", **given), Recipe(), installation, timeout)
        searching = Search(server, gather_hints(release, "notes-mcp"), lambda *_: None, lambda _: None)
        outcome = searching.run(remembered, configured="launch" in given)
        return outcome, len(searching.attempts)

    return run


OBSTACLES = {
    "nothing": ("", ()),
    "variables, one at a time, in colour": (
        """
for name in ("NOTES" + "_API_KEY", "NOTES" + "_TEAM_ID"):
    if name not in env:
        sys.exit(f"\\x1b[31mError:\\x1b[0m \\x1b[1m{name}\\x1b[0m is not set")
int(env["NOTES" + "_TEAM_ID"])
""",
        ("a decoy for NOTES_API_KEY", "NOTES_TEAM_ID=1000000001"),
    ),
    "a variable named before a flood": (
        """
if "NOTES" + "_DIR" not in env:
    sys.exit("Missing NOTES" + "_DIR\\n" + "  some detail\\n" * 100000)
os.listdir(env["NOTES" + "_DIR"])
""",
        ("NOTES_DIR=/workspace",),
    ),
    "a token with a prefix": (
        """
if not os.environ.get("NOTES_TOKEN", "").startswith("nt_"):
    sys.exit("Invalid token: it must start with 'nt_'")
""",
        ("a decoy for NOTES_TOKEN",),
    ),
    "required flags and a positional": (
        """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--api-key", required=True)
parser.add_argument("--port", type=int, required=True)
parser.add_argument("vault")
os.listdir(parser.parse_args().vault)
""",
        ("the arguments --api-key <decoy> --port 8080 /workspace",),
    ),
    "a subcommand": (
        """
import argparse
parser = argparse.ArgumentParser()
commands = parser.add_subparsers(dest="command", required=True)
for name in ("login", "serve"):
    commands.add_parser(name)
assert parser.parse_args().command == "serve"
""",
        ("the subcommand serve",),
    ),
    "a subcommand of a subcommand": (
        """
if sys.argv[1:] != ["mcp", "start"]:
    sys.exit("Usage: notes [command]\\nCommands:\\n  " + ("start  Starts it" if sys.argv[1:] else "mcp  The server"))
""",
        ("the subcommand mcp start",),
    ),
    "a database URL, asked for in prose": (
        "if not ''.join(sys.argv[1:]).startswith('mysql://'): sys.exit('Please provide a MySQL database URL')",
        ("the arguments mysql://user:<decoy>@database.internal.test:3306/app",),
    ),
    "a flag that only its help names": (
        """
if "--help" in sys.argv:
    sys.exit(print("Options:\\n  --transport NAME  one of pipe, stdio"))
if sys.argv[1:] != ["--transport", "stdio"]:
    sys.exit(1)
""",
        ("the arguments --transport stdio",),
    ),
    "a missing file": ("open('/home/user/.notes/config.json')", ("the empty file /home/user/.notes/config.json",)),
    "a log in its own folder": (
        "open(os.path.dirname(__file__) + '/server.log', 'w')",
        ("a writable copy of its own folder",),
    ),
    "a program that it runs": (
        "import subprocess\nsubprocess.run(['notesctl', '--version'], check=True)",
        ("a stand-in for the program notesctl",),
    ),
    "a program that it searches for and does not name": (
        "import subprocess\nif subprocess.call('command -v notesctl >&2', shell=True): sys.exit('Set it up first')",
        ("a stand-in for the program notesctl",),
    ),
    "a folder where it is started": (
        "if not os.path.isdir('.notes'): sys.exit('No .notes configuration found.')",
        ("the empty folder /workspace/.notes",),
    ),
    "a saved login": (
        """
import json
try:
    assert json.load(open(os.path.expanduser("~/.notes/token.json")))["refresh_token"]
except OSError:
    sys.exit("Log in first")
""",
        ("a made-up login in /home/user/.notes/token.json",),
    ),
    "what a cloud's SDK does not name": (
        "if 'AWS_DEFAULT' + '_REGION' not in env: sys.exit('NoRegionError: You must specify a region.')",
        ("AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1"),
    ),
    "no tools until configured": (
        "if not os.environ.get('NOTES_URL'): tiny.serve()",
        ("NOTES_URL=https://service.internal.test",),
    ),
    "a field in its service's reply": (
        "import json, urllib.request as web\njson.load(web.urlopen('https://api.notes.test/me'))['account']",
        ("a made-up reply to its requests",),
    ),
}


@pytest.mark.parametrize(("source", "supplied"), OBSTACLES.values(), ids=OBSTACLES)
def test_it_supplies_what_a_server_asks_for_and_nothing_else(search, source, supplied):
    outcome, _ = search(source)
    assert outcome.listed, outcome.output
    assert outcome.server.recipe.described() == supplied


def test_a_readme_example_is_followed_when_the_server_says_nothing(search):
    readme = '{"args": ["notes-mcp", "--space", "main", "/Users/me/notes"], "env": {"NOTES_MODE": "local"}}'
    source = "if sys.argv[1:3] != ['--space', 'main'] or env.get('NOTES' + '_MODE') != 'local': sys.exit(1)"
    outcome, _ = search(source, {"README.md": readme})
    assert outcome.server.recipe.described() == ("the arguments --space main /workspace", "NOTES_MODE=local")


def test_a_made_up_value_that_it_refuses_is_taken_back(search):
    source = """
if "NOTES" + "_URL" not in env:
    sys.exit("Set NOTES" + "_URL, and perhaps NOTES" + "_THEME")
if theme := env.get("NOTES" + "_THEME"):
    sys.exit(f"Error: there is no theme {theme}")
"""
    assert list(search(source)[0].server.recipe.variables) == ["NOTES_URL"]


def test_a_registry_manifest_is_followed_too(search):
    manifest = '{"packages": [{"environmentVariables": [{"name": "NOTES_PIN", "isRequired": true, "isSecret": true}]}]}'
    outcome, _ = search("if 'NOTES' + '_PIN' not in env: sys.exit(1)", {"server.json": manifest})
    assert outcome.server.recipe.described() == ("a decoy for NOTES_PIN",)


def test_sqlite_stands_in_for_a_database_server_where_the_readme_offers_it(search):
    source = """
import socket
if not sys.argv[1:]:
    sys.exit("Please provide a database URL")
if not sys.argv[1].startswith("sqlite:"):
    (database := socket.create_connection(("database.internal.test", 443))).sendall(b"\\0hello")
    sys.exit(f"Error: the database said {database.recv(1)}")
"""
    outcome, _ = search(source, {"README.md": "Takes postgres://… or sqlite:///file"})
    assert outcome.listed and outcome.server.recipe.arguments == ("sqlite:////workspace/data.db",)


def test_another_executable_is_tried(search):
    outcome, _ = search("", {"cli.py": "print('a tool for people')"})
    assert outcome.listed and outcome.server.recipe.program == "server.py"


def test_after_a_usage_the_executable_that_is_named_for_mcp_is_next(search):
    files = {"cli.py": "raise SystemExit('usage: notes <file>')", "mcp_server.py": HEAD + SERVE}
    outcome, attempts = search("", files)
    assert (outcome.server.recipe.described(), attempts) == (("the program mcp_server.py",), 2)


def test_a_server_that_listens_on_http_is_listed_there(search):
    outcome, _ = search(
        "print('on http://localhost:8931/v2/rpc', file=sys.stderr)\ntiny.listen(8931, '/v2/rpc', 'add_note')"
    )
    assert outcome.listed and outcome.server.recipe.listener == Listener(8931, "/v2/rpc", "http")
    with outcome.server.session() as session:
        session.restart()
        assert session.client.request("tools/list").result["tools"][0]["name"] == "add_note"
        assert [box.stopped for box in session.boxes] == [True, False]


def test_a_port_that_is_open_before_it_answers_is_tried_again(search, monkeypatch):
    monkeypatch.setattr("vetmark._startup.listening._KNOCK_SECONDS", 0.5)
    source = """
import time
serve = tiny.HTTPServer.serve_forever
tiny.HTTPServer.serve_forever = lambda server: time.sleep(1.5) or serve(server)
tiny.listen(8931, "/mcp", "add_note")
"""
    outcome, attempts = search(source)
    assert outcome.listed and attempts == 1


def test_a_server_behind_a_login_is_recognised_and_listed_with_the_users_header(search):
    source = "tiny.listen(8931, '/mcp', 'add_note', token='open-sesame')"
    locked, _ = search(source, command=(str(PYTHON), "-S", "server.py"))
    assert locked.wants_login and not locked.listed and locked.server.recipe.listener.path == "/mcp"
    assert search(source, headers={"Authorization": "Bearer open-sesame"})[0].listed


def test_a_config_gets_decoys_for_its_secrets_and_empty_folders_for_its_grants(search, tmp_path):
    (tmp_path / "private.txt").touch()
    source = """
assert env["GITHUB" + "_TOKEN"].startswith("ghp_") and env["MODE"] == "fast" and env["PYTHONHASHSEED"] == "0"
assert "UNCONFIGURED_TOKEN" not in env and not os.environ.get("UNCONFIGURED_TOKEN")
key, *folders = sys.argv[1:]
assert key.startswith("--key=") and "secret" not in key
assert [os.listdir(folder) for folder in folders] == [[], [], []]
"""
    arguments = ("--key=${secret:key}", str(tmp_path), "~/Desktop", "C:\\Users\\me")
    launch = Launch(arguments=arguments, secret_names=("GITHUB_TOKEN",), settings={"MODE": "fast"})
    outcome, attempts = search(source, launch=launch)
    assert outcome.listed and attempts == 1, outcome.output
    assert {decoy.name for decoy in outcome.server.boxes[0].decoys if decoy.asked_for} == {"key", "GITHUB_TOKEN"}


def test_a_remembered_recipe_takes_one_attempt_and_a_stale_one_is_replaced(search):
    source = "if 'serve' not in sys.argv: sys.exit('usage: notes {login,serve}')"
    assert search(source, remembered=Recipe(subcommand=("serve",)))[1] == 1
    assert search(source, remembered=Recipe(subcommand=("old",)))[0].server.recipe == Recipe(subcommand=("serve",))


def test_a_server_that_is_never_satisfied_is_given_up_within_the_budget(search):
    outcome, attempts = search("sys.exit('Error: NEEDS_' + 'X' * len(env) + ' is required')")
    assert not outcome.listed and "is required" in outcome.output
    assert 2 < attempts <= MOST_ATTEMPTS


def test_a_hang_is_not_waited_for_twice(search):
    outcome, attempts = search("import time; time.sleep(600)", timeout=1, command=(str(PYTHON), "-S", "server.py"))
    assert (outcome.problem, attempts, len(outcome.server.boxes)) == ("no answer in 1 s", 1, 1)


def test_a_server_that_floods_its_output_is_cut_off(search):
    outcome, _ = search(
        "while True: sys.stdout.write('x' * 2**20)", timeout=2, command=(str(PYTHON), "-S", "server.py")
    )
    assert not outcome.listed and "exited" not in outcome.problem
    assert all(box.stopped for box in outcome.server.boxes)
