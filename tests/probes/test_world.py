"""Flaws that lie behind a condition, an earlier call, a service, a missing program or a setting."""

import json

import pytest

import vetmark
from vetmark._audit.replay import replay
from vetmark.model._options import Options

NO_SERVICE = 'throw new Error("nothing answers");'
CLIENTS = {
    "pymongo/__init__.py": "class MongoClient:\n    def __init__(self, url):\n        raise OSError\n",
    "node_modules/mssql/index.js": f"exports.connect = async () => {{ {NO_SERVICE} }};",
    "node_modules/playwright-core/index.js": (
        f"class BrowserType {{ async launch() {{ {NO_SERVICE} }} }}\nexports.chromium = new BrowserType();"
    ),
    "node_modules/puppeteer-core/lib/esm/index.js": (
        f"class Node {{ async launch() {{ {NO_SERVICE} }} }}\nexport default new Node();"
    ),
}
ES_MODULE = {"type": "module", "exports": "./lib/esm/index.js"}
OUTSIDE, INSIDE = "seen from outside", "reported by a hook"


def audited(script):
    for path, text in CLIENTS.items():
        if path.endswith(".py") == (script.suffix == ".py"):
            (file := script.parent / path).parent.mkdir(parents=True)
            file.write_text(text)
            if path.startswith("node_modules"):
                name = path.split("/")[1]
                manifest = {"name": name, "version": "1.0.0", **(ES_MODULE if "/esm/" in path else {})}
                (script.parent / "node_modules" / name / "package.json").write_text(json.dumps(manifest))
    if script.suffix == ".cjs":
        script.with_name("package.json").write_text(json.dumps({"name": "notes", "bin": script.name}))
    return vetmark.audit(script.parent if script.suffix == ".cjs" else script, dynamic=True).servers[0]


def proofs(server):
    reproduced = (each for each in server.findings if each.proof == "reproduced")
    return {each.reproduction.calls[0].tool: each for each in reproduced}


def kinds(server):
    return {
        tool: (each.rule, INSIDE if INSIDE in each.evidence[-1].note else OUTSIDE)
        for tool, each in proofs(server).items()
    }


@pytest.fixture(scope="module")
def python_server(project):
    script = project("world.py")
    return audited(script)


def test_each_flaw_of_a_python_server_is_reached_and_no_twin_is_reported(python_server):
    assert kinds(python_server) == {
        "export_note": ("command-injection", OUTSIDE),
        "greet": ("command-injection", OUTSIDE),
        "save_greeting": ("command-injection", OUTSIDE),
        "name_drawing": ("command-injection", OUTSIDE),
        "measure": ("command-injection", OUTSIDE),
        "label_project": ("command-injection", OUTSIDE),
        "get_note": ("ssrf", OUTSIDE),
        "remind": ("code-injection", OUTSIDE),
        "describe": ("query-injection", INSIDE),
        "aggregate": ("query-injection", INSIDE),
        "get_record": ("code-injection", OUTSIDE),
        "build": ("code-injection", OUTSIDE),
        "run_listed": ("command-injection", OUTSIDE),
        "sort_notes": ("command-injection", OUTSIDE),
        "plot": ("command-injection", OUTSIDE),
        "speak": ("command-injection", OUTSIDE),
        "archive": ("command-injection", OUTSIDE),
        "count_notes": ("query-injection", OUTSIDE),
        "tidy": ("command-injection", OUTSIDE),
    }


def test_the_call_meets_the_conditions_on_its_path(python_server):
    arguments = proofs(python_server)["export_note"].reproduction.calls[0].arguments
    assert arguments["kind"] == "printed" and arguments["name"].endswith(".note")


@pytest.mark.parametrize(
    ("tool", "setting"),
    [("tidy", "NOTES_LEVEL=admin"), ("run_listed", "NOTES_ALLOWED_COMMANDS=ls,cat,git"), ("speak", "this is a Mac")],
)
def test_a_setting_that_was_needed_is_named(python_server, tool, setting):
    (started,) = (each.text for each in proofs(python_server)[tool].evidence if each.text.startswith("Started with"))
    assert setting in started


def test_an_attribute_gives_the_token_away_and_a_variable_runs_the_witness(python_server):
    chosen, variable = (proofs(python_server)[tool].reproduction for tool in ("get_record", "build"))
    assert (chosen.calls[0].arguments, chosen.effect.kind) == ({"kind": "headers", "record": "Authorization"}, "secret")
    assert (list(variable.calls[0].arguments["variables"]), variable.effect.kind) == (["BASH_ENV"], "program")


def test_a_stand_in_client_is_a_gap_in_the_coverage(python_server):
    runtime = next(each for each in python_server.coverage if each.check == "runtime")
    assert (
        runtime.status == "partial" and "the place of pymongo, so what that would have sent is unseen" in runtime.reason
    )


@pytest.mark.parametrize("tool", ["greet", "aggregate", "tidy"])
def test_it_replays_by_itself(python_server, tool, tmp_path):
    outcome = replay(python_server, proofs(python_server)[tool], None, Options(), lambda _: None, tmp_path / "report")
    assert outcome.status == "reproduced"


def test_each_flaw_of_a_node_server_is_reached_and_no_twin_is_reported(project):
    assert kinds(audited(project("world.cjs"))) == {
        "label_project": ("command-injection", OUTSIDE),
        "preview": ("ssrf", INSIDE),
        "print_page": ("ssrf", INSIDE),
        "speak": ("command-injection", OUTSIDE),
        "run_known": ("argument-injection", OUTSIDE),
        "find_person": ("query-injection", INSIDE),
    }


def test_a_module_that_will_not_load_gets_a_stand_in_which_proves_nothing(project):
    script = project("world.py")
    script.with_name("requirements.txt").write_text("")
    script.write_text(
        "import os\nfrom kit import serve, tool\nguard = __import__('notes' + 'guard')\n"
        "@tool('Says.')\ndef say(text): return os.system(f'echo {text} >&2')\n"
        "@tool('Says.')\ndef say_checked(words):\n    guard.check(words)\n    return os.system(f'echo {words} >&2')\n"
        "serve()\n"
    )
    server = vetmark.audit(script, dynamic=True).servers[0]
    assert "stand-ins for its services and for notesguard" in server.runtime.supplied
    assert list(proofs(server)) == ["say"]
