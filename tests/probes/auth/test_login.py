import base64
import json
import os
import shlex
import sys
from pathlib import Path

import httpx2
import pexpect
import pytest
from probes.auth.lab import running
from probes.auth.reading import coverage, severities
from support.cli import vetmark
from support.system import require

from vetmark._probes.auth import login
from vetmark._probes.auth.web import query_of

BROWSER = """
import sys
from playwright.sync_api import sync_playwright

print("A browser may write to its standard output.")
with sync_playwright() as playwright:
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    page = playwright.chromium.launch(executable_path=sys.argv[1], args=[only_loopback]).new_page()
    page.goto(sys.argv[2])
    page.fill("[name=password]", "anything")
    page.get_by_role("button", name="Allow", exact=True).click()
"""


@pytest.fixture
def person(monkeypatch):
    """Answers the consent page with no browser. `meddle` may change the way back."""

    def answer_with(answer="ok", meddle=lambda url: url):
        def browse(url):
            with httpx2.Client(trust_env=False) as browser:
                page = browser.get(url, follow_redirects=True)
                back = browser.post(page.url, data={"id": page.url.params["id"], "answer": answer})
                browser.get(meddle(back.headers["Location"]))

        monkeypatch.setattr(login, "_open_browser", browse)

    return answer_with


def test_a_person_logs_in_with_a_real_browser_and_the_token_is_neither_shown_nor_kept(tmp_path):
    (tmp_path / "browser.py").write_text(BROWSER)
    browser = shlex.join([sys.executable, str(tmp_path / "browser.py"), require("chromium"), "%s"])
    env = {"BROWSER": browser, "VETMARK_CACHE": str(tmp_path / "cache")}
    with running("password") as lab:
        done = vetmark("audit", f"{lab.url}/mcp", "--login", "--format", "json", cwd=tmp_path, env=env)

    assert done.returncode == 0, done.stderr
    assert [tool["name"] for tool in json.loads(done.stdout)["servers"][0]["surface"]["tools"]] == ["list_notes"]
    [request], [token] = lab.requests, lab.issued
    assert (request.resource, request.scopes, request.redirect_uri.host) == (f"{lab.url}/mcp", ["notes"], "127.0.0.1")
    assert len(base64.urlsafe_b64decode(request.code_challenge + "=")) == 32
    written = [path.read_text(errors="replace") for path in Path(tmp_path).rglob("*") if path.is_file()]
    assert not any(token in text for text in (done.stdout, done.stderr, *written))
    assert lab.tokens == {}, "the token was revoked"


def test_with_no_browser_a_narrow_terminal_shows_an_address_that_works():
    with running("no consent") as lab:
        arguments = ["-m", "vetmark", "audit", f"{lab.url}/mcp", "--login"]
        env = {**os.environ, "BROWSER": "true", "TERM": "xterm"}
        terminal = pexpect.spawn(sys.executable, arguments, env=env, dimensions=(24, 40), timeout=120, encoding="utf-8")
        terminal.expect(r"go to (http://\S+)\r")
        httpx2.get(terminal.match[1], follow_redirects=True, trust_env=False)
        terminal.expect("PASS")
        terminal.close()


def test_a_refusal_is_reported(audit, person):
    person("deny")
    with running() as lab:
        [server] = audit(f"{lab.url}/mcp", login=True)
    assert coverage(server, "auth") == ("failed", "the login failed: authorization was refused: access_denied")
    assert server.incomplete


def test_an_answer_with_another_state_is_ignored(audit, person):
    def forge_first(url):
        forged = url.replace(query_of(url)["state"], "é").replace(query_of(url)["code"], "planted")
        refusals.append(httpx2.get(forged, trust_env=False).status_code)
        return url

    refusals = []
    person(meddle=forge_first)
    with running() as lab:
        [server] = audit(f"{lab.url}/mcp", login=True)
    assert (refusals, len(server.surface.tools)) == ([400], 1)


def test_a_code_from_another_issuer_is_never_redeemed(audit, person):
    person(meddle=lambda url: f"{url}&iss=https://other.test")
    with running() as lab:
        [server] = audit(f"{lab.url}/mcp", login=True)
    assert "does not come from the authorization server" in coverage(server, "auth")[1]
    assert lab.issued == []


def test_a_login_that_nobody_finishes_ends(audit, monkeypatch):
    monkeypatch.setattr(login, "_open_browser", lambda url: None)
    monkeypatch.setattr(login, "LOGIN_SECONDS", 0.1)
    with running() as lab:
        [server] = audit(f"{lab.url}/mcp", login=True)
    assert coverage(server, "auth") == ("failed", "the login failed: nobody logged in within 0.1 s")


def test_without_registration_the_header_is_suggested(audit):
    with running("no registration") as lab:
        [server] = audit(f"{lab.url}/mcp", login=True)
    assert coverage(server, "auth")[1].endswith("send a token with --header")


@pytest.mark.parametrize(("flaw", "findings"), [("audience unchecked", {"foreign-token-accepted": "high"}), ("", {})])
def test_a_second_login_gives_the_token_for_another_audience(audit, person, flaw, findings):
    person()
    with running("password", "jwt", flaw) as lab:
        [server] = audit(f"{lab.url}/mcp", login=True, authorized=True)
    assert (severities(server.findings), len(lab.issued), lab.tokens) == (findings, 2, {})
    assert "another audience" not in coverage(server, "auth")[1]
