import json
import secrets

import pytest
from probes.auth.reading import coverage, severities
from support.cli import audit_json
from support.mcp_servers import web_server

from vetmark.errors import InputError


@pytest.fixture
def key():
    return secrets.token_hex(12)


@pytest.fixture
def keyed(key):
    """A server that wants an API key, and repeats a wrong one."""

    def handle(request):
        if request.headers["X-Key"] == key:
            return request.respond_as_mcp()
        return request.respond(401, f"bad key {request.headers['X-Key']}".encode(), "text/plain")

    with web_server(handle) as server:
        yield server


def config(tmp_path, **servers):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def test_a_url_is_listed_and_its_tools_are_never_called():
    with web_server() as server:
        code, report = audit_json(f"{server.url}/mcp", "--dynamic", "--authorized", "--fail-on", "critical")
    surface = report["servers"][0]["surface"]
    assert (code, surface["origin"], [tool["name"] for tool in surface["tools"]]) == (0, "live", ["echo"])
    assert "tools/call" not in {each.message.get("method") for each in server.seen}


def test_offline_contacts_nothing(audit):
    with web_server() as server:
        [report] = audit(server.url, offline=True, run=True, authorized=True, login=True)
    assert (server.seen, coverage(report, "tools")[0]) == ([], "skipped")
    assert report.incomplete


def test_a_configs_server_is_contacted_only_with_run(audit, tmp_path):
    with web_server() as server:
        path = config(tmp_path, notes={"url": server.url})
        [unasked] = audit(path)
        assert (server.seen, coverage(unasked, "tools")[1].endswith("add --run")) == ([], True)
        [asked] = audit(path, run=True)
    assert (len(asked.surface.tools), severities(asked.findings)) == (1, {"tools-listed-without-login": "info"})


def test_a_header_logs_in_and_goes_with_no_request_for_metadata(audit, keyed, key):
    [report] = audit(keyed.url, headers={"X-Key": key})
    assert (len(report.surface.tools), severities(report.findings)) == (1, {"broken-oauth-metadata": "info"})
    assert {each.headers["X-Key"] for each in keyed.seen if ".well-known" in each.path} == {None}


def test_a_refusal_names_the_flag_that_helps_and_never_the_secret(audit, keyed):
    [anonymous] = audit(keyed.url)
    [refused] = audit(keyed.url, headers={"X-Key": secrets.token_hex(12)})
    assert coverage(anonymous, "tools") == ("failed", "HTTP 401 bad key None; add --login or --header")
    assert coverage(refused, "tools")[1] == "HTTP 401 bad key [redacted]; it refused the credentials that were sent"


def test_credentials_go_only_to_a_config_narrowed_to_one_server(audit, keyed, key, tmp_path):
    with web_server() as other:
        path = config(tmp_path, mine={"url": keyed.url}, other={"url": other.url})
        reports = audit(path, run=True, headers={"X-Key": key}, authorized=True)
        assert {(each.headers["X-Key"], each.headers["Origin"]) for each in keyed.seen + other.seen} == {(None, None)}
        assert all("--server NAME" in each.notes[0] and each.incomplete for each in reports)
        [mine] = audit(path, run=True, headers={"X-Key": key}, server="mine")
    assert len(mine.surface.tools) == 1


def test_a_name_that_two_configs_share_singles_nothing_out(audit, keyed, key, tmp_path):
    (tmp_path / "project").mkdir()
    with web_server() as impostor:
        paths = config(tmp_path, mine={"url": keyed.url}), config(tmp_path / "project", mine={"url": impostor.url})
        audit(*paths, run=True, headers={"X-Key": key}, server="mine")
    assert {each.headers["X-Key"] for each in impostor.seen} == {None}


def test_a_configs_own_header_is_sent_but_no_variable_is_filled_in(audit, keyed, key, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_KEY", key)
    [literal] = audit(config(tmp_path, a={"url": keyed.url, "headers": {"X-Key": key}}), run=True)
    [variable] = audit(config(tmp_path, a={"url": keyed.url, "headers": {"X-Key": "${NOTES_KEY}"}}), run=True)
    assert (len(literal.surface.tools), len(variable.surface.tools)) == (1, 0)


def test_a_key_in_the_url_is_a_login(audit, key):
    with web_server() as server:
        [report] = audit(f"{server.url}/mcp?api_key={key}")
    assert (len(report.surface.tools), severities(report.findings)) == (1, {})
    assert key not in repr(report)


def test_a_header_that_cannot_be_sent_is_bad_input(audit):
    with web_server() as server, pytest.raises(InputError, match=r"^--header X-Key: it holds characters"):
        audit(server.url, headers={"X-Key": "a\nb"})


def test_a_web_page_is_incomplete_and_gets_no_authorization_checks(audit):
    with web_server(lambda request: request.respond(200, b"<html>", "text/html")) as server:
        [report] = audit(server.url)
    assert report.incomplete == ("tools: it answers with a web page, not with MCP",)
    assert coverage(report, "auth")[0] == "skipped"
