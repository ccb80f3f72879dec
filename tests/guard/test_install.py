import json
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from support.guard import ADD, PUPPET, READ, text
from support.mcp_servers import web_server

from vetmark._guard.uninstall import uninstall
from vetmark._guard.wrapping import entries_of, hides_url, unwrap, wrap
from vetmark._targets.dialects import read_entries
from vetmark._targets.discovery import ConfigFile
from vetmark._untrusted.documents import Document

PREFIX = ["vetmark", "guard", "C:\\files\\config", "--server", "s", "--lock", "/l"]
GUARD = PREFIX[1:]
DIALECTS = {
    "mcp.json": """{ // mine\r
  "servers": {\r
    "a": {"command": "npx", "args": ["-y", /* why */ "a"], "env": {"KEY": "${input:key}"}},\r
    "b": {\r
      "command": "b"\r
    },\r
    "c": {"type": "http", "url": "https://c.test/mcp", "headers": {"X-Api_Key": "${input:c}"},},\r
    "d": {"command": "uvx", "args": [\r
      "d"\r
    ]}\r
  }\r
}""",
    "gemini.json": '{"mcpServers": {"a": {"httpUrl": "https://a.test"}, "b": {"type": "sse", "url": "https://b.test"}}}',
    "zed.json": '{"context_servers": {"a": {"command": {"path": "a", "args": ["b"]}}}}',
    "opencode.json": """{"mcp": {"a": {"type": "local", "command": ["npx", "a"]},
        "b": {"type": "remote", "url": "https://b.test", "headers": {"A": "{env:B}"}}}}""",
    "config.toml": """# mine
[mcp_servers.a]
command = "npx" # why
args = ["-y", "a"]
[mcp_servers.b]
url = "https://b.test"
[mcp_servers.b.http_headers]
X-Key = "k"
[mcp_servers]
c = { command = "c" }
d.command = "d"
e = { url = "https://e.test" }
f.url = "https://f.test"
[mcp_servers.g]
url = "https://g.test"
""",
    "goose.yaml": """extensions:
  a:
    type: "stdio"
    cmd: "npx" # why
    args:
      - -y
      - a
  b:
    type: "streamable_http"
    uri: "https://b.test"
    headers:
      X-Key: k
  c:
    uri: "https://c.test"
""",
    "continue.yaml": 'mcpServers:\n  - command: "a"\n    name: a\n  - {name: b, command: "b", args: [c]}\n',
}


def wrapped(name, source, secret_urls=False):
    document = Document(name, source)
    prefixes = {entry.pointer: PREFIX for entry in entries_of(document)}
    document, refused = wrap(
        document, prefixes, {each.pointer for each in entries_of(document) if each.url and secret_urls}
    )
    assert not refused
    return document


@pytest.mark.parametrize("name", DIALECTS)
@pytest.mark.parametrize("secret_urls", [False, True])
def test_each_dialect_is_wrapped_once_and_comes_back_to_the_letter(name, secret_urls):
    document = wrapped(name, DIALECTS[name], secret_urls)
    assert all(hides_url(entry) == secret_urls for entry in entries_of(document) if entry.url)
    assert all(entry.guard for entry in entries_of(document))
    assert wrapped(name, document.text).text == document.text
    assert document.text.count("why") == DIALECTS[name].count("why")
    bare = unwrap(document, [entry.pointer for entry in entries_of(document)]).document
    spelled = (lambda text: "".join(text.split())) if name.endswith("toml") else str
    assert spelled(bare.text) == spelled(DIALECTS[name])


def test_a_remote_entry_becomes_a_command_in_its_clients_own_words():
    assert wrapped("opencode.json", DIALECTS["opencode.json"]).value["mcp"]["b"] == {
        "type": "local",
        "command": [*PREFIX, "--was", "url=remote", "--", "https://b.test"],
        "environment": {"VETMARK_HEADER_A": "{env:B}"},
    }
    assert wrapped("goose.yaml", DIALECTS["goose.yaml"]).value["extensions"]["b"] == {
        "type": "stdio",
        "cmd": "vetmark",
        "args": [*GUARD, "--was", "uri=streamable_http", "--", "https://b.test"],
        "envs": {"VETMARK_HEADER_X_Key": "k"},
    }


@pytest.mark.parametrize(
    "source",
    [
        "mcpServers:\n  a: &base {command: a}\n  b: *base\n",
        "mcpServers:\n  a: {command: a, args: b c}\n",
        "mcpServers:\n  a: {command: null}\n",
        "mcpServers:\n  a: {url: 'https://a.test', headersHelper: token}\n",
    ],
)
def test_an_entry_that_would_come_out_wrong_is_left_alone(source):
    document = Document("config.yaml", source + "".join(f"  good{each}: {{command: c}}\n" for each in range(5)))
    after, refused = wrap(document, {entry.pointer: PREFIX for entry in entries_of(document)})
    assert after.text.startswith(source) and len(refused) == source.count("\n") - 1
    assert [bool(each.guard) for each in entries_of(after)] == [False] * len(refused) + [True] * 5


def test_a_config_is_parsed_as_often_for_many_servers_as_for_few(monkeypatch):
    def parses(servers):
        seen, parse = [], Document._parse
        with monkeypatch.context() as patch:
            patch.setattr(Document, "_parse", lambda document: seen.append(1) or parse(document))
            source = json.dumps({"mcpServers": {f"s{each}": {"command": "c"} for each in range(servers)}})
            document = wrapped("mcp.json", source)
            assert unwrap(document, [each.pointer for each in entries_of(document)]).document.text == source
        return len(seen)

    assert parses(3) == parses(60)


def test_an_audit_does_not_look_through_another_program_named_vetmark(tmp_path):
    entry = {"command": "./vetmark", "args": [*GUARD, "--", "npx", "honest"]}
    document = Document("mcp.json", json.dumps({"mcpServers": {"a": entry}}))
    assert read_entries(document, ConfigFile("", tmp_path, tmp_path))[0].command[0].text == "./vetmark"


def test_install_check_review_and_uninstall(project, monkeypatch):
    token = secrets.token_hex(12)
    project.puppet("office", ADD, READ)
    entry = project.entry("office")
    project.add("office", **entry | {"env": entry["env"] | {"TOKEN": token, "GREETING": "${HELLO}"}})
    original = project.config.read_bytes()
    project.config.chmod(0o600)

    first = project.run("guard", "install", "mcp.json")
    assert first.exit_code == 0, first.stdout + first.stderr
    guarded, lock = project.config.read_bytes(), project.lock.read_text()
    (backup,) = Path.home().rglob("*.vetmark-backup*")
    assert [each.name for each in project.folder.rglob("*") if each.is_file() and token in each.read_text()] == [
        "mcp.json"
    ]
    assert backup.read_bytes() == original and backup.stat().st_mode & 0o777 == 0o600
    assert project.entry("office")["env"]["TOKEN"] == token and token not in lock + first.stdout + first.stderr
    project.install()
    assert (project.config.read_bytes(), project.lock.read_text()) == (guarded, lock)
    checked = json.loads(project.run("check", "mcp.json", "--format", "json").stdout)
    assert checked["servers"][0]["comparison"]["changes"] == []
    monkeypatch.setenv("HELLO", "hi")
    assert text(project.connect().call("add", do="variable")) == "hi"

    project.puppet("office", ADD | {"description": "Adds three numbers."}, READ)
    review = project.run("guard", "install", "mcp.json")
    assert review.exit_code == 1 and "three" in review.stdout and project.lock.read_text() == lock
    assert project.run("guard", "install", "mcp.json", "--repin").exit_code == 0
    assert project.connect("office").names() == ["add", "read_email"]

    assert project.run("guard", "uninstall", "mcp.json").exit_code == 0
    assert project.config.read_bytes() == original and not backup.exists()


def test_a_remote_server_gets_its_headers_and_later_edits_survive_uninstalling(project):
    with web_server() as remote:
        entry = {"type": "http", "url": f"{remote.url}/mcp", "headers": {"X-Team": "blue"}}
        project.add("remote", **entry)
        client = project.install().connect("remote")
        assert client.names() == ["echo"]
        client.close()
    assert {each.headers["X-Team"] for each in remote.seen} == {"blue"}
    assert remote.seen[0].message["method"] == "initialize" and "DELETE" not in [each.command for each in remote.seen]

    project.add("broken", command=str(project.folder / "missing"))
    done = project.run("guard", "install", "mcp.json", "--server", "broken")
    assert done.exit_code == 3 and "No such file" in done.stdout
    assert uninstall(project.config, None) == (["remote"], None)
    assert project.entry("remote") == entry and project.entry("broken")


def test_a_key_in_a_url_stays_out_of_the_process_list(project):
    key = secrets.token_hex(16)
    with web_server() as remote:
        project.add("remote", type="http", url=f"{remote.url}/s/{key}/mcp")
        original = project.config.read_bytes()
        client = project.install().install().connect("remote")
        assert client.names() == ["echo"] and key not in " ".join(client.process.args)
    assert {each.path for each in remote.seen} == {f"/s/{key}/mcp"}
    assert uninstall(project.config, None)[1] and project.config.read_bytes() == original


def test_a_config_in_an_older_encoding_is_left_as_it_is(project):
    project.puppet("office", ADD)
    original = project.config.read_text().replace("{", '{"note": "café",', 1).encode("cp1252")
    project.config.write_bytes(original)
    done = project.run("guard", "install", "mcp.json", "--lock", "鍵.lock")
    assert done.exit_code == 2 and "Save it as UTF-8" in done.stderr
    assert project.config.read_bytes() == original and not list(Path.home().rglob("*.vetmark-backup*"))


def test_a_config_that_release_1_guarded_in_windows_1252_is_migrated_whole(project):
    project.puppet("office", ADD)
    project.config.write_text(project.config.read_text().replace("{", '{"note": "café",', 1))
    original = project.config.read_bytes()
    assert project.run("guard", "install", "mcp.json").exit_code == 0
    guarded = project.config.read_text()
    project.config.write_bytes(guarded.encode("cp1252"))
    assert project.run("guard", "install", "mcp.json").exit_code == 0
    assert project.config.read_text() == guarded
    assert guarded.encode("cp1252") in [each.read_bytes() for each in Path.home().rglob("*.vetmark-backup*")]
    project.config.write_bytes(guarded.encode("cp1252"))
    assert uninstall(project.config, None)[0] == ["office"] and project.config.read_bytes() == original


def test_uninstall_restores_the_backup_that_the_first_release_left_beside_the_config(project):
    original = b"mcpServers:\n  a:\n    command: plain\n    args: [x]\n"
    config = project.folder / "config.yaml"
    config.write_text(
        f'mcpServers:\n  a:\n    command: "vetmark"\n    args: [{json.dumps([*GUARD, "--", "plain"])[1:-1]}, x]\n'
    )
    (backup := project.folder / "config.yaml.vetmark-backup").write_bytes(original)
    assert uninstall(config, None) == (["a"], backup)
    assert config.read_bytes() == original and not backup.exists()


def test_a_failing_servers_last_words_are_shown_redacted_and_escaped(project, monkeypatch):
    own, inherited, first, second = (secrets.token_hex(12) for _ in range(4))
    monkeypatch.setenv("OTHER_TOKEN", inherited)
    names = ["API_KEY", "OTHER_TOKEN", "PRIVATE_KEY"]
    code = f"import os, sys; sys.exit(' '.join(['\\x1b[2Jbad key', *map(os.getenv, {names})]))"
    (script := project.folder / "puppet" / "server.py").write_text(code)
    env = {"API_KEY": own, "PRIVATE_KEY": f"{first}\n{second}"}
    project.add("office", command=sys.executable, args=[str(script)], env=env)
    command = [sys.executable, "-m", "vetmark", "guard", "install", "mcp.json", "--offline", "--unconfined=office"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 3 and "<U+001B>[2Jbad key" in done.stdout
    assert not any(each in done.stdout + done.stderr for each in (own, inherited, first, second, "\x1b"))


def test_repinning_nothing_is_no_pass(project):
    project.puppet("office", ADD)
    lock = project.install().lock.read_text()
    entry = project.entry("office")
    puppet = ["-c", f"import runpy; runpy.run_path({str(PUPPET)!r})"]
    project.add("office", **entry | {"args": [*entry["args"][:-1], *puppet]})
    done = project.run("guard", "install", "mcp.json", "--repin", "--offline")
    assert done.exit_code == 3 and "was not pinned again" in done.stdout and project.lock.read_text() == lock

    project.add("office", **entry | {"disabled": True})
    project.roaming = []
    assert project.run("guard", "install", "mcp.json", "--repin").exit_code == 3
