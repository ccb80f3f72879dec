import codecs
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.lists import POISON, tool
from support.registry import tar_bytes
from support.system import require

from vetmark._approval.lock_file import lock_text, read_whole

SAMPLE = Path(__file__).with_name("samples") / "schema-1.lock"
ADD = tool("add_note", "Adds a note, même accentuée.", title="Its title.")


def test_a_stored_lock_of_the_first_schema_opens_whole():
    lock = read_whole(SAMPLE)
    written = lock_text(lock).replace(',\n            "false_alarm": false', "")
    assert json.loads(written) == {**json.loads(SAMPLE.read_text(encoding="utf-8")), "schema": 2}
    assert {pin.decision.outcome for pin in lock.servers if pin.decision} == {"approved", "refused"}


def test_two_colleagues_write_the_same_lock(open_project):
    locks = []
    for user in ("first", "second"):
        project = open_project(user)
        server = project.server()
        server["args"] += [str(project.home / "notes"), f"--cache={project.root}/cache"]
        project.config(notes=server)
        project.tools(ADD)
        if user == "second":
            script = project.root / "notes/index.js"
            script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
            project.write("notes/.env", "PRIVATE=1")
        project.run("pin", project.root / ".mcp.json", "tools.json")
        locks.append(project.lock.read_text(encoding="utf-8"))
    assert locks[0] == locks[1]
    assert "${userHome}/notes" in locks[0] and str(project.root.parents[2]) not in locks[0]


def test_accents_stay_readable_and_hidden_characters_do_not_hide(project):
    project.tools(ADD, tool("other", "a\u202eb\U000e0041\ud800"))
    project.ok("pin", "tools.json")
    text = project.lock.read_text(encoding="utf-8")
    assert "même accentuée" in text and r"a\u202eb\udb40\udc41\ud800" in text
    project.ok("check")


def test_pinning_the_current_folder_does_not_change_it(project):
    project.server(".")
    project.run("pin", ".")
    first = project.lock.read_bytes()
    project.approve(".")
    project.ok("check", ".", "--lock", "vetmark.lock", "--require-approval")
    assert json.loads(first)["servers"][0]["sha256"] == project.pins[0]["sha256"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "not JSON at line"),
        (lambda text: "", "it is empty"),
        (lambda text: "[]", "no schema number"),
        (lambda text: text.replace('"schema": 2', '"schema": 3'), "from a later Vetmark"),
        (lambda text: text.replace('"listed"', '"signed": 1, "listed"'), "unknown field `signed`"),
        (lambda text: text.replace('"listed"', '"target": "./b", "listed"'), "target stands twice"),
        (lambda text: text.replace("Adds a note", "Adds nothing"), "does not match its digest"),
        (lambda text: text.replace('  "servers"', '<<<<<<< HEAD\n  "servers"'), "line 3 is an unresolved merge"),
        (lambda text: "[" * 100_000, "nests too deeply"),
    ],
)
def test_a_damaged_or_later_lock_is_refused_and_left_untouched(project, damage, cause):
    project.tools(ADD)
    project.ok("pin", "tools.json")
    damaged = project.write("vetmark.lock", damage(project.lock.read_text(encoding="utf-8"))).read_bytes()
    for command in (["check"], ["pin"], ["approve", "--refuse", "No use."]):
        assert cause in project.fails(*command, "tools.json", code=2)
    assert project.lock.read_bytes() == damaged


def test_check_without_a_lock_says_how_to_make_one(project):
    assert "`vetmark pin` writes one" in project.fails("check", code=2)


def test_writers_at_the_same_time_all_keep_their_pins(project):
    project.tools(ADD)
    project.ok("pin", "tools.json")
    writer = """
import sys, time, msgspec, pathlib
from vetmark._approval.lock_file import update_lock
def add(pins):
    time.sleep(0.2)
    return [*pins, msgspec.structs.replace(pins[0], name=sys.argv[1])]
update_lock(pathlib.Path("vetmark.lock"), add)
"""
    writers = [subprocess.Popen([sys.executable, "-c", writer, name]) for name in "abc"]
    assert [each.wait() for each in writers] == [0, 0, 0]
    assert [pin["name"] for pin in project.pins] == ["a", "b", "c", "tools"]
    assert sorted(path.name for path in project.root.iterdir()) == ["tools.json", "vetmark.lock"]


def test_a_lock_that_came_with_the_audited_folder_silences_nothing(project):
    project.server(".", description=POISON)
    questions = json.loads(project.ok("approve", ".", "--questions"))
    project.approve(".", **{name: "Its author says so." for name in questions if name.startswith("finding")})
    for target in ([], ["."], [project.root]):
        assert "if it is yours, add --lock" in project.fails("check", *target)
    project.fails("audit", ".")
    project.ok("check", ".", "--lock", "vetmark.lock", "--require-approval")


def test_a_passing_check_is_remembered_only_outside_the_project(project, tmp_path, monkeypatch):
    project.tools(ADD)
    project.ok("pin", "tools.json")
    project.ok("check")
    (remembered,) = (tmp_path / "cache/checks").iterdir()
    remembered.write_text(remembered.read_text().replace("pinned, not approved", "from the memo"))
    assert "from the memo" in project.ok("check")
    shutil.copytree(tmp_path / "cache", project.root / ".cache")
    monkeypatch.setenv("VETMARK_CACHE", str(project.root / ".cache"))
    assert "from the memo" not in project.ok("check")


JSONC = """{
  // Réglé à la main: notes-mcp
  "servers": {
    "notes-mcp": { "command": "npx", "args": ["-y", "notes-mcp@latest", "notes-mcp"], }, /* stays */
  }
}
"""
TOML = '# Mine\n[mcp_servers.notes]\ncommand = "uvx"  # why\nargs = ["--from", "notes-py[fast]", "notes"]\n'
YAML = "# Mine\nmcpServers:\n  - name: notes\n    command: npx -y notes-mcp  # why\n"


@pytest.mark.parametrize(
    ("name", "text", "mark", "encoding", "floating", "exact"),
    [
        ("mcp.json", JSONC.replace("\n", "\r\n"), codecs.BOM_UTF16_LE, "utf-16-le", "@latest", "@1.0.0"),
        ("mcp.json", JSONC, codecs.BOM_UTF8, "utf-8", "@latest", "@1.0.0"),
        ("config.toml", TOML, b"", "utf-8", "[fast]", "[fast]==2.0"),
        ("config.yaml", YAML, b"", "utf-8", "notes-mcp", "notes-mcp@1.0.0"),
    ],
    ids=["utf-16", "marked", "toml", "yaml"],
)
def test_fix_changes_only_the_version_and_keeps_a_backup(
    project, registry, name, text, mark, encoding, floating, exact
):
    registry.publish_notes("1.0.0")
    registry.publish_wheel("notes-py", "2.0", {"notes.py": ""}, scripts={"notes": "notes:main"})
    config = project.root / name
    config.write_bytes(original := mark + text.encode(encoding))
    config.chmod(0o600)
    assert exact in project.run("pin", name, "--fix").stdout
    assert config.read_bytes() == mark + text.replace(floating, exact).encode(encoding)
    (backup,) = project.home.rglob(f"{name}.vetmark-backup")
    assert not list(project.root.glob("*backup*"))
    assert backup.read_bytes() == original and backup.stat().st_mode == config.stat().st_mode
    assert "findings" not in project.pins[0]
    project.ok("check", name)


def test_fix_also_holds_the_proxy_before_a_server_still(project, registry):
    registry.publish_notes("1.0.0")
    registry.publish_npm("mcp-remote", "0.3.1", {"index.js": ""}, bin="index.js")
    registry.publish_npm("supergateway", "2.0.0", {"index.js": ""}, bin="index.js")
    config = project.config(
        remote={"command": "npx", "args": ["mcp-remote@latest", "https://notes.test/mcp"]},
        local={"command": "npx", "args": ["-y", "supergateway", "--stdio", "npx -y notes-mcp"]},
    )
    assert "change at any start" not in project.run("pin", ".mcp.json", "--fix").stdout
    assert [each["args"] for each in json.loads(config.read_text())["mcpServers"].values()] == [
        ["mcp-remote@0.3.1", "https://notes.test/mcp"],
        ["-y", "supergateway@2.0.0", "--stdio", "npx -y notes-mcp@1.0.0"],
    ]


def test_fix_writes_the_digest_of_an_image_that_is_on_this_machine_and_of_no_other(project, tmp_path, monkeypatch):
    podman = require("podman")
    settings = f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/images"\nrunroot = "{tmp_path}/run"\n'
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(project.write("../storage.conf", settings)))
    subprocess.run([podman, "import", "--quiet", "-", "localhost/notes:2"], input=tar_bytes({"a": "b"}), check=True)
    images = ("localhost/notes:2", "localhost/absent:2")
    config = project.config(**{name[10:15]: {"command": "podman", "args": ["run", "-i", name]} for name in images})

    assert "once the image is pulled" in project.run("pin", ".mcp.json", "--fix").stdout
    fixed, left = (each["args"][-1] for each in json.loads(config.read_text())["mcpServers"].values())
    assert fixed.startswith("localhost/notes:2@sha256:") and left == images[1]
    subprocess.run([podman, "image", "exists", fixed], check=True)


def test_pin_prints_the_exact_entry_and_leaves_the_config_alone(project, registry):
    registry.publish_notes("1.0.0")
    config = project.config(notes={"command": "npx", "args": ["-y", "notes-mcp"], "env": {"API_KEY": "Zq81xw77"}})
    before = config.read_bytes()
    entry = {"command": "npx", "args": ["-y", "notes-mcp@1.0.0"], "env": {"API_KEY": "${API_KEY}"}}
    assert f'"notes": {json.dumps(entry)}' in project.run("pin", ".mcp.json").stdout
    assert config.read_bytes() == before
