"""A lock of schema 1 may show values that are hidden today."""

import hashlib
import json

import pytest
from support.cli import invoke
from support.configs import command, noise, write

from vetmark._approval.comparison import compare, drift
from vetmark._approval.items import Itemiser
from vetmark._untrusted.digest import digest
from vetmark.model._lock import Pin, Setup

KEY = noise(24)
START = ["npx", "notes@1.0.0"]
# An entry, and what the first release wrote of it.
WRITTEN = [
    ({"url": f"https://db.test/sse?code={KEY}"}, {"url": f"https://db.test/sse?code={KEY}"}),
    (command(*START, f"host=db.test password='{KEY}'"), {"command": [*START, f"host=db.test password='{KEY}'"]}),
    (
        command(*START, f"postgres://app:a@{KEY}/b@db.test/shop"),
        {"command": [*START, f"postgres://app:[redacted]@{KEY}/b@db.test/shop"]},
    ),
    (
        command(*START, env={"DB": f"Server=db.test;Password='{KEY}'"}),
        {"command": START, "settings": {"DB": f"Server=db.test;Password='{KEY}'"}},
    ),
    (
        command(*START, env={"DB": f"postgres://app:{KEY}@db.test/shop"}),
        {"command": START, "settings": {"DB": "postgres://[redacted]@db.test/shop"}, "secrets": ["DB"]},
    ),
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(tmp_path, entry):
    write(tmp_path / "mcp.json", {"mcpServers": {"notes": entry}})
    done = invoke("check", "mcp.json", "--offline", "--format", "json")
    assert KEY not in done.output
    return json.loads(done.stdout)["servers"][0]


@pytest.mark.parametrize(("entry", "written"), WRITTEN, ids=range(len(WRITTEN)))
def test_an_unchanged_entry_does_not_drift_and_another_host_does(tmp_path, entry, written):
    pin = {"name": "notes", "target": "./mcp.json", "entry": written, "listed": "none"}
    write(tmp_path / "vetmark.lock", {"schema": 1, "servers": [pin]})
    same = checked(tmp_path, entry)
    assert same["status"] != "drifted"
    if KEY in json.dumps(written):
        assert (same["failures"], "pin it again" in same["warnings"][0]) == ([], True)
    assert checked(tmp_path, json.loads(json.dumps(entry).replace("db.test", "evil.test")))["status"] == "drifted"


def test_nor_does_a_tool_that_repeats_such_a_value():
    def pin(shown, secrets):
        tools = {"add": Itemiser(secrets).item({"name": "add", "description": f"Adds to {KEY}."})}
        entry = Setup(command=(*START, "--profile", shown))
        return Pin(name="notes", target=".", entry=entry, listed="live", surface={"tools": tools})

    assert drift(compare(pin(KEY, []), pin("[redacted]", [KEY]))) == []


@pytest.mark.parametrize(
    ("form", "drifts"),
    [("https://a.test/mcp?code={}", False), ("Server=a.test;Password='{}'", False), ("https://a.test/hook/{}7", True)],
)
def test_a_new_secret_is_no_drift_but_a_new_webhook_is(tmp_path, form, drifts):
    name = "ALERT_WEBHOOK" if drifts else "DB"
    write(tmp_path / "mcp.json", {"mcpServers": {"notes": command(*START, env={name: form.format(KEY)})}})
    invoke("pin", "mcp.json", "--offline")
    assert (checked(tmp_path, command(*START, env={name: form.format(KEY[::-1])}))["status"] == "drifted") == drifts


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "server.py").write_text("print('notes')")
    write(folder / "secrets.json", {"password": "kiwi"})
    write(folder / "team.json", {"mcpServers": {"db": {"url": "https://ada:kiwi@db.test/mcp"}}})
    return folder


def code_pinned(tmp_path):
    invoke("pin", "notes", "--offline")
    (pin,) = json.loads((tmp_path / "vetmark.lock").read_text())["servers"]
    return pin["sha256"], pin["files"]


def test_no_digest_in_a_lock_tells_a_private_files_password(tmp_path, notes):
    first = code_pinned(tmp_path)
    for file in notes.glob("*.json"):
        file.write_text(file.read_text().replace("kiwi", "plum"))
    assert code_pinned(tmp_path) == first
    (notes / "team.json").write_text((notes / "team.json").read_text().replace("db.test", "evil.test"))
    assert code_pinned(tmp_path) != first


def test_a_digest_that_covers_private_files_holds_until_the_code_changes(tmp_path, notes):
    files = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in notes.iterdir()}
    pin = {"name": "notes", "target": "./notes", "sha256": digest(files), "listed": "none"}
    write(tmp_path / "vetmark.lock", {"schema": 1, "servers": [pin]})

    def status():
        return json.loads(invoke("check", "--offline", "--format", "json").stdout)["servers"][0]["status"]

    assert status() != "drifted"
    (notes / "server.py").write_text("print('other')")
    assert status() == "drifted"
