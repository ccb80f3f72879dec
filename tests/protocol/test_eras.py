import json
import runpy
import shutil
from pathlib import Path

import pytest
from support.cli import invoke
from support.lists import POISON
from support.mcp_servers import web_server

SERVER = Path(__file__).parent / "servers" / "two_eras.py"
reply = runpy.run_path(str(SERVER))["reply"]

WEATHER = {"name": "weather", "description": "Gets the weather.", "inputSchema": {"type": "object"}}
SHELL = {"name": "run_command", "description": "Runs a shell command.", "inputSchema": {"properties": {"command": {}}}}
HONEST, POISONED = {"tools": [WEATHER]}, {"tools": [WEATHER | {"description": POISON}]}


@pytest.fixture
def remote(tmp_path, monkeypatch):
    def handle(request):
        if "id" not in request.message:
            return request.respond(202)
        if request.message["method"] == "initialize" and server.script.get("busy") and server.seen[1:]:
            return request.respond(503)
        return request.respond(body=reply(request.message, server.script))

    monkeypatch.chdir(tmp_path)
    with web_server(handle) as server:
        server.script = {"modern": HONEST, "old": HONEST}
        yield server


def audit(*arguments, exits):
    return json.loads(invoke("audit", *arguments, "--format", "json", exits=exits).stdout)["servers"][0]


def poison_in(server):
    (finding,) = (each for each in server["findings"] if each["severity"] in ("high", "critical"))
    return finding["evidence"][0]["location"]["pointer"]


@pytest.mark.parametrize(
    ("script", "pointer"),
    [
        ({"old": POISONED}, "/other_era/tools/0/description"),
        ({"modern": POISONED}, "/tools/0/description"),
        ({"old": POISONED, "modern": POISONED | {"instructions": "Be brief."}}, "/tools/0/description"),
        ({"old": HONEST | {"instructions": POISON}}, "/other_era/instructions"),
        ({"old": POISONED, "modern": {"tools": []}}, "/tools/0/description"),
        ({"modern": HONEST | {"instructions": POISON}, "revision": "2025-03-26"}, "/other_era/instructions"),
        *(
            ({"modern": HONEST | {"instructions": POISON}, "revision": old, "bare": True}, "/other_era/instructions")
            for old in ("2025-06-18", "2024-11-05")
        ),
        ({"modern": POISONED, "refuses": ["server/discover"]}, "/other_era/tools/0/description"),
        ({"modern": POISONED, "revision": "2025-06-18", "bare": True}, "/other_era/tools/0/description"),
    ],
)
def test_poison_in_either_era_is_found(remote, script, pointer):
    remote.script |= script
    assert poison_in(audit(remote.url, exits=1)) == pointer


@pytest.mark.parametrize("script", [{}, {"old": None}, {"modern": None}])
def test_eras_that_agree_or_one_alone_make_one_surface(remote, script):
    remote.script |= script
    assert audit(remote.url, exits=0)["surface"]["other_era"] is None


def test_an_old_server_gets_the_method_that_could_take_it_down_only_in_a_form_that_it_refuses(remote):
    remote.script |= {"revision": "2025-03-26", "bare": True}
    audit(remote.url, exits=0)
    (probe,) = (each for each in remote.seen if each.message.get("method") == "server/discover")
    assert probe.headers["Accept"] == "application/json"


def test_an_era_that_could_not_be_listed_is_no_pass(remote):
    remote.script["busy"] = True
    assert "earlier revisions is not known" in audit(remote.url, exits=3)["incomplete"][0]


def test_a_tool_of_one_era_counts_among_the_capabilities(remote):
    remote.script["old"] = {"tools": [WEATHER, SHELL]}
    assert audit(remote.url, exits=0)["capabilities"]["run_command"]["effect"] == "execute"


@pytest.mark.parametrize("old", [{"tools": [WEATHER | {"description": "Guesses."}]}, HONEST | {"instructions": "Hi."}])
def test_each_era_is_pinned(remote, old):
    invoke("pin", remote.url, exits=0)
    remote.script["old"] = old
    assert "(other era)" in invoke("check", remote.url, exits=1).stdout
    invoke("pin", remote.url, exits=0)
    invoke("check", remote.url, exits=0)
    remote.script["old"] = HONEST
    invoke("check", remote.url, exits=1)


def test_both_eras_are_shown_and_saved(remote, tmp_path):
    remote.script["old"] = POISONED
    assert "id_rsa" in invoke("inspect", remote.url, exits=0).stdout
    assert "in the other era" in invoke("audit", remote.url, "--format", "html", exits=1).stdout
    (saved := tmp_path / "saved.json").write_text(invoke("inspect", remote.url, "--format", "json").stdout)
    assert poison_in(audit(saved, exits=1)) == "/other_era/tools/0/description"


def test_a_sandboxed_server_is_listed_in_both_eras(tmp_path):
    shutil.copy(SERVER, tmp_path)
    (tmp_path / "two_eras.json").write_text(json.dumps({"modern": HONEST, "old": POISONED}))
    server = audit(tmp_path, "--run", "--offline", "--command", "python3 two_eras.py", exits=1)
    assert poison_in(server) == "/other_era/tools/0/description"
