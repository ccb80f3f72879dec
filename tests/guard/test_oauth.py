"""The guard signs in to the official SDK's authorization server, and keeps the login in the keyring."""

import os
import secrets
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from mcp.shared.auth import OAuthClientInformationFull
from probes.auth.lab import running
from support.guard import STATELESS, text
from support.sandboxes import eventually
from support.system import require

DESKTOP = Path(__file__).parent / "servers" / "desktop.py"


@pytest.fixture
def keyring(project, monkeypatch):
    """Gives its text."""
    import keyring

    path = project.folder.parent / "keyring.json"
    monkeypatch.setenv("KEYRING_FILE", str(path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "desktop.FileKeyring")
    monkeypatch.setenv("PYTHONPATH", str(DESKTOP.parent))
    monkeypatch.syspath_prepend(DESKTOP.parent)
    monkeypatch.setattr(keyring.core, "_keyring_backend", None)
    use_browser(monkeypatch, True)
    return path.read_text


def use_browser(monkeypatch, exists):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "TERM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("BROWSER", shlex.join([sys.executable, str(DESKTOP), "%s"]) if exists else "false")


def register(lab, method):
    """The client `mine`. Gives its port and its secret."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, secret = free.getsockname()[1], secrets.token_hex(12) * (method != "none")
    lab.clients["mine"] = OAuthClientInformationFull(
        client_id="mine",
        client_secret=secret or None,
        token_endpoint_auth_method=method,
        redirect_uris=[f"http://localhost:{port}/callback"],
        scope="notes",
    )
    return port, secret


def files_with(project, tokens):
    files = (each for folder in (project.folder, Path.home()) for each in folder.rglob("*") if each.is_file())
    return [each for each in files if any(token.encode() in each.read_bytes() for token in tokens)]


def test_install_signs_in_and_two_guards_share_one_refresh(project, keyring):
    with running("no consent", "refresh") as lab:
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        first, second = project.install().connect("notes"), project.connect("notes", revision=STATELESS)
        assert text(first.call("list_notes")) == text(second.call("list_notes")) == "none"
        assert len(lab.issued) == 1 and lab.issued[0] in keyring()

        lab.tokens.clear()
        calls = [(each, each.begin("tools/call", name="list_notes")) for each in (first, second) for _ in range(3)]
        assert [text(client.reply(number)) for client, number in calls] == ["none"] * 6
        assert len(lab.issued) == 2 and len(lab.requests) == 1 and lab.issued[1] in keyring()
        first.call("list_notes", quoted=f"the server repeats {lab.issued[1]}")
        assert not files_with(project, [*lab.issued, *lab.refresh_tokens])
        assert "login in the keyring" in project.run("guard", "status", "mcp.json").stdout

        assert project.run("guard", "logout", "mcp.json").exit_code == 0
        assert (lab.tokens, lab.refresh_tokens, keyring()) == ({}, {}, "{}")


def test_a_token_is_refreshed_before_it_runs_out(project, keyring):
    with running("no consent", "refresh") as lab:
        lab.lifetime = 1
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        project.install()
        lab.lifetime, issued = 3600, len(lab.issued)
        time.sleep(0.5)
        assert text(project.connect("notes").call("list_notes")) == "none"
        assert len(lab.issued) == issued + 1 and len(lab.requests) == 1


def test_a_call_that_needs_a_wider_scope_gets_one_login_and_one_consent(project, keyring):
    with running("no consent", "refresh", "step up") as lab:
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        project.policy('ask = ["*"]')
        client = project.install().connect("notes", answer=lambda *_: {"action": "accept"})
        assert text(client.call("list_notes")) == "none" and len(client.asked) == len(lab.calls) == 1
        assert [each.scopes for each in lab.requests] == [["notes"], ["notes", "private"]]


def test_a_server_that_asks_only_at_the_first_call_opens_the_browser_then(project, keyring):
    with running("no consent", "refresh", "open list") as lab:
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        client = project.install().connect("notes")
        assert client.names() == ["list_notes"] and lab.requests == []
        assert text(client.call("list_notes")) == "none" and len(lab.requests) == 1
        assert text(project.connect("notes").call("list_notes")) == "none" and len(lab.requests) == 1


def test_with_no_browser_the_refusal_has_the_command_and_the_running_guard_uses_its_login(
    project, keyring, monkeypatch
):
    with running("no consent", "refresh") as lab:
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        project.install()
        use_browser(monkeypatch, False)
        client = project.connect("notes")
        lab.tokens.clear()
        lab.refresh_tokens.clear()
        refusal = client.call("list_notes")
        assert refusal["isError"] and "its login has ended" in text(refusal)
        assert "vetmark guard login" in text(project.connect("notes").greeting)

        use_browser(monkeypatch, True)
        assert project.run(*shlex.split(text(refusal).partition("run: vetmark ")[2])).exit_code == 0
        assert text(client.call("list_notes")) == "none"


@pytest.mark.parametrize("method", ["none", "client_secret_basic", "client_secret_post"])
def test_a_pre_registered_client_comes_from_the_entry(project, keyring, monkeypatch, method):
    with running("no consent", "refresh", "no registration") as lab:
        port, secret = register(lab, method)
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        refused = project.run("guard", "install", "mcp.json")
        assert refused.exit_code == 3 and "--client-id" in refused.stderr and "guard login" in refused.stdout

        monkeypatch.setenv("MY_SECRET", secret)
        oauth = {"clientId": "mine", "clientSecret": "${MY_SECRET}", "callbackPort": port}
        project.add("notes", type="http", url=f"{lab.url}/mcp", oauth=oauth)
        project.install()
        monkeypatch.delenv("MY_SECRET")
        lab.tokens.clear()
        assert text(project.connect("notes").call("list_notes")) == "none" and len(lab.issued) == 2


def test_a_client_that_login_named_is_remembered_for_its_own_authorization_server_only(project, keyring, monkeypatch):
    with running("no consent", "refresh", "no registration") as lab:
        port, secret = register(lab, "client_secret_post")
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        with monkeypatch.context() as patch:
            patch.setenv("VETMARK_CLIENT_SECRET", secret)
            named = ["--client-id", "mine", "--redirect-uri", f"http://localhost:{port}/callback"]
            assert project.run("guard", "login", "mcp.json", *named).exit_code == 0
        assert project.run("guard", "login", "mcp.json").exit_code == 0 and len(lab.issued) == 2

        Path(os.environ["KEYRING_FILE"]).write_text(keyring().replace('issuer\\":\\"http', 'issuer\\":\\"other'))
        refused = project.run("guard", "login", "mcp.json")
        assert refused.exit_code == 2 and "another authorization server" in refused.stderr and len(lab.requests) == 2


def test_without_a_keyring_nobody_is_sent_to_sign_in(project, keyring, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    with running("no consent") as lab:
        project.add("notes", type="http", url=f"{lab.url}/mcp")
        done = project.run("guard", "install", "mcp.json")
    assert done.exit_code == 3 and "no keyring" in done.stderr and lab.requests == []
    assert "url" in project.entry("notes")


def test_a_real_keyring_is_found_though_the_client_strips_its_variable(project, monkeypatch, tmp_path_factory):
    runtime = tmp_path_factory.mktemp("run")
    bus = f"unix:path={runtime / 'bus'}"
    use_browser(monkeypatch, True)
    for name in ("DBUS_SESSION_BUS_ADDRESS", "XDG_DATA_HOME", "PYTHON_KEYRING_BACKEND"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    on_the_bus, pipe = os.environ | {"DBUS_SESSION_BUS_ADDRESS": bus}, subprocess.PIPE
    start_bus = [require("dbus-daemon"), "--session", f"--address={bus}", "--print-address"]
    start_keyring = [require("gnome-keyring-daemon"), "--foreground", "--unlock", "--components=secrets"]
    wait = ["dbus-send", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"]

    with ExitStack() as stack, running("no consent", "refresh") as lab:
        stack.callback((daemon := stack.enter_context(subprocess.Popen(start_bus, stdout=pipe))).terminate)
        daemon.stdout.readline()
        stack.callback(
            (ring := stack.enter_context(subprocess.Popen(start_keyring, stdin=pipe, env=on_the_bus))).terminate
        )
        ring.stdin.write(secrets.token_hex().encode())
        ring.stdin.close()
        assert eventually(lambda: b"org.freedesktop.secrets" in subprocess.check_output(wait, env=on_the_bus))

        project.add("notes", type="http", url=f"{lab.url}/mcp")
        install = [sys.executable, "-m", "vetmark", "guard", "install", "mcp.json"]
        subprocess.run(install, cwd=project.folder, env=on_the_bus, stdin=subprocess.DEVNULL, check=True)
        lab.tokens.clear()
        assert text(project.connect("notes").call("list_notes")) == "none" and len(lab.requests) == 1
        assert list(Path.home().rglob("login.keyring")) and not files_with(project, lab.issued)
