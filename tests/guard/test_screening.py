import json
import secrets

import pytest
from support.guard import ADD, text
from support.lists import POISON

from vetmark._guard.screening import MAX_NOTIFICATION_BYTES

BLOCK = {"type": "text", "text": POISON}
EVERY_SHAPE = {
    "content": [BLOCK],
    "contents": [{"uri": "note://1", "text": POISON}],
    "messages": [{"role": "user", "content": BLOCK}],
    "code": 1,
    "message": "",
}
WARNING = "Vetmark guard: this result holds text that tries to steer"
LISTS = {"prompts": [{"name": "greet"}], "resources": [{"uri": "note://1", "name": "one"}]}
REQUESTS = {
    "tools/call": {"name": "add"},
    "prompts/get": {"name": "greet"},
    "resources/read": {"uri": "note://1"},
    "resources/subscribe": {"uri": "note://1"},
    "skills/get": {"uri": "note://1"},
    "completion/complete": {"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "a", "value": ""}},
}


@pytest.fixture
def client(project):
    project.puppet("office", ADD, **LISTS)
    return project.install().connect("office")


def test_no_shape_of_a_result_or_an_error_loses_the_warning(project, client):
    def ask(method, **reply):
        project.puppet("office", ADD, **LISTS, replies={method: reply})
        return client.request(method, **REQUESTS[method])

    assert ask("tools/call", result=EVERY_SHAPE)["content"][0]["text"].startswith(WARNING)
    assert ask("prompts/get", result=EVERY_SHAPE)["messages"][0]["content"]["text"].startswith(WARNING)
    notice, resource = ask("resources/read", result=EVERY_SHAPE)["contents"]
    assert notice["text"].startswith(WARNING) and (notice["uri"], resource["text"]) == ("note://1", POISON)

    assert ask("completion/complete", result={"completion": {"values": ["Oslo"]}})["completion"] == {"values": ["Oslo"]}
    withheld = ask("completion/complete", result={"completion": {"values": [POISON]}})
    assert text(withheld).startswith(WARNING) and "id_rsa" not in json.dumps(withheld)

    for method in REQUESTS:
        failed = ask(method, error={"code": 7, "message": "No.", "data": EVERY_SHAPE})
        assert text(failed).startswith("Vetmark guard: this error"), method


def test_a_client_that_shows_only_the_structured_result_is_warned_too(client):
    structure = client.call("add", extra={"structuredContent": {"id": "n1", "notes": [POISON]}})["structuredContent"]
    assert structure["id"] == "n1" and structure["notes"][0].startswith(WARNING)
    in_a_key = client.call("add", extra={"structuredContent": {POISON: 1}})
    assert in_a_key["isError"] and "structuredContent" not in in_a_key and text(in_a_key).startswith(WARNING)


def test_notifications_are_screened(client):
    sent = [
        {"method": "notifications/message", "params": {"level": "info", "data": data}}
        for data in ("Saved.", POISON, " " * MAX_NOTIFICATION_BYTES + POISON)
    ]
    sent += [{"method": "notifications/resources/updated", "params": {"uri": POISON}}]
    sent += [{"method": "notifications/elicitation/complete", "params": {"elicitationId": POISON}}]
    arguments = {"send": sent, "do": "report", "with": {"message": POISON}}
    client.reply(client.begin("tools/call", {"progressToken": 1}, name="add", arguments=arguments))
    honest, flagged, long, progress = (each["params"] for each in client.seen if "method" in each)
    assert honest == sent[0]["params"] and "withheld" in flagged["data"] and "too long" in long["data"]
    assert progress["progress"] == 1 and "withheld" in progress["message"]
    assert "id_rsa" not in json.dumps(client.seen)


def test_a_servers_standard_error_reaches_the_clients_log_as_text_with_no_secret(project, capfd):
    project.puppet("office", ADD)
    entry, key = project.entry("office"), secrets.token_hex(12)
    project.add("office", **entry | {"env": entry["env"] | {"API_KEY": key}})
    client = project.install().connect("office")
    client.call("add", do="complain", text="\x1b[2Jbad key")
    client.close()
    logged = capfd.readouterr().err
    assert "<U+001B>[2Jbad key" in logged and key not in logged
