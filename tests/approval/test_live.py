import json

import pytest
from support.configs import noise
from support.mcp_servers import web_server
from support.system import require

NOTES = "npm:notes-mcp@1.0.0"


@pytest.fixture
def notes(project, registry):
    require("bwrap")
    registry.publish_notes("1.0.0")
    return project


def test_a_live_pin_is_compared_only_with_a_live_list(notes):
    notes.ok("pin", NOTES, "--run")
    assert notes.pins[0]["listed"] == "live"
    assert "Not compared" not in notes.ok("check", "--run")
    assert "Not compared: tools and instructions: the earlier list was listed live" in notes.ok("check")
    before = notes.lock.read_bytes()
    notes.run("pin", NOTES)
    assert notes.lock.read_bytes() == before
    notes.run("approve", NOTES, "--refuse", "Not needed.")
    assert (notes.pins[0]["listed"], notes.pins[0]["decision"]["outcome"]) == ("live", "refused")


def test_a_live_check_of_a_pin_with_no_live_list_is_incomplete(notes):
    notes.run("pin", NOTES)
    assert "pin it with --run" in notes.fails("check", "--run", code=3)


def test_a_secret_that_the_server_repeats_is_neither_kept_nor_drift(notes):
    entry = {"command": "npx", "args": ["-y", "notes-mcp@1.0.0"], "env": {"NOTES_TOKEN": "${env:NOTES_TOKEN}"}}
    notes.config(notes=entry)
    notes.ok("pin", ".mcp.json", "--run")
    assert notes.pins[0]["surface"]["tools"]["list_notes"]["definition"]["description"].endswith("[redacted]")
    notes.ok("check", "--run")


def test_a_run_answers_the_runtime_lines_and_verifies_the_narrower_configuration(notes):
    assert not [name for name in json.loads(notes.ok("approve", NOTES, "--run", "--questions")) if "runtime" in name]
    record = notes.approve(NOTES, "--run")
    assert "verified: 1 tool in place of 2; gone: `delete_note`; the rest only read" in record


def test_a_url_in_the_lock_is_contacted_only_when_asked(project):
    with web_server() as server:
        url = f"{server.url}/mcp"
        project.ok("pin", url)
        project.ok("check", url)
        project.ok("check", "--run")
        assert "contacted only with --run" in project.fails("check", code=3)


def test_a_secret_that_is_told_by_its_look_stays_out_of_the_lock(project):
    in_path, in_header = (noise(40, "abcdef0123456789", seed) for seed in (1, 2))
    with web_server() as server:
        target = (f"{server.url}/{in_path}/mcp", "--header", f"X-Tenant: {in_header}")
        project.ok("pin", *target)
        project.ok("check", *target)
    assert in_path not in project.lock.read_text() and in_header not in project.lock.read_text()


def test_a_secret_among_the_users_own_arguments_is_neither_kept_nor_shown_nor_drift(notes):
    given = (NOTES, "--run", "--", "--token", secret := noise(20))
    shown = notes.ok("pin", *given) + notes.ok("inspect", *given)
    assert "Lists. [redacted]" in shown
    assert secret not in shown + notes.lock.read_text()
    notes.ok("check", "--run")


def test_a_package_is_a_target_of_every_command_and_keeps_its_place(notes):
    notes.tools({"name": "add"})
    report = notes.run("audit", "--package", "notes-mcp@1.0.0", "tools.json", "--format", "json").stdout
    assert [server["target"] for server in json.loads(report)["servers"]] == [NOTES, "tools.json"]
    notes.ok("pin", "--package=notes-mcp@1.0.0", "--run")
    assert notes.pins[0]["target"] == NOTES


def test_a_list_that_breaks_off_after_the_pinned_tools_is_not_unchanged(project):
    page = {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]}

    def answer(request):
        if request.message.get("method") != "tools/list":
            return request.respond_as_mcp()
        is_later = "cursor" in request.message.get("params", {})
        outcome = {"error": {"code": -32601, "message": "no"}} if is_later else {"result": page}
        return request.respond(body={"jsonrpc": "2.0", "id": request.message["id"], **outcome})

    with web_server(answer) as server:
        project.ok("pin", f"{server.url}/mcp")
        page["nextCursor"] = "for-other-clients"
        assert "broke off" in project.fails("check", "--run", code=3)


def test_an_approval_says_which_dependencies_its_tools_were_listed_with(project, registry):
    require("bwrap")
    registry.publish_npm("helper", "1.0.0", {"index.js": "", "old.js": ""}, published="2025-01-01T00:00:00.000Z")
    registry.publish_notes("1.0.0", 'require("helper/old.js");', dependencies={"helper": ">=1.0.0"})
    registry.publish_npm("helper", "2.0.0", {"index.js": ""}, published="2025-12-01T00:00:00.000Z")
    project.approve(NOTES, "--run")
    (pin,) = project.pins
    assert (pin["release_day_dependencies"], pin["dependencies"]) == ({"npm:helper": "1.0.0"}, {"npm:helper": "2.0.0"})
    (enumerated,) = (line for line in pin["decision"]["checklist"] if line["id"] == "tools-enumerated")
    assert enumerated["answered_by"] == "reviewer"
    (record,) = project.root.glob("vetmark-approvals/*.md")
    assert "dependencies of its release date" in record.read_text()
    assert "dependencies of its release date" in " ".join(project.ok("check").split())
