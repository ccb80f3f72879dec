import json
import re
import shutil
from pathlib import Path

import pytest
from support.fleet import FLAWED, config, csv_rows, folder, npx, run, scan, source, write
from support.lists import POISON, tool
from support.mcp_servers import Request, web_server

from vetmark._approval.shape import floating_drift, setup_drift
from vetmark._fleet.store import scan_to_write
from vetmark.model._lock import Setup

SAMPLE = Path(__file__).with_name("schema-1")
VERDICTS = {0: "PASS", 1: "FAIL", 3: "INCOMPLETE"}


def approve(*target):
    questions = json.loads(run("approve", *target, "--questions").stdout)
    answers = write(Path("../answers.json"), dict.fromkeys(questions, "yes"))
    run("approve", *target, "--answers", answers, "--by", "the reviewer", code=0)


def table(out, *flags):
    done = run("fleet", "report", out, *flags)
    assert re.search(f"^{VERDICTS[done.exit_code]}", done.stdout, re.MULTILINE)
    return csv_rows(out / "fleet.csv")


def test_each_place_is_held_against_the_lock(tmp_path, out, registry):
    for name in ("notes-mcp", "banned-mcp", "pinned-mcp", "stray-mcp"):
        registry.publish_npm(name, "1.0.0", source(tool=f"add_{name[:5]}"))
    registry.publish_npm("notes-mcp", "1.1.0", source(tool="add_notes", description="Adds a note, or two."))
    ours = config(
        Path(".mcp.json"),
        notes=npx("notes-mcp@1.0.0", f"{tmp_path}/home/notes"),
        banned=npx("banned-mcp@1.0.0"),
        pinned=npx("pinned-mcp@1.0.0"),
    )
    approve(ours, "--server", "notes")
    run("approve", ours, "--server", "banned", "--refuse", "Too wide.", "--by", "the reviewer", code=1)
    run("pin", ours, "--server", "pinned")
    entries = {
        "someone-mac": npx("notes-mcp@1.0.0", "/Users/someone/notes"),
        "Other@windows": {"command": "cmd", "args": ["/c", "npx", "notes-mcp@1.0.0", "C:\\Users\\other\\notes"]},
        "anyones": npx("notes-mcp@1.0.0", "/home/another/notes"),
        "auditors": npx("notes-mcp@1.0.0", f"{tmp_path}/home/notes"),
        "wider": npx("notes-mcp@1.0.0", "/"),
        "latest": npx("notes-mcp", "/home/third/notes"),
        "banned": npx("banned-mcp@1.0.0", "--quiet"),
        "pinned": npx("pinned-mcp@1.0.0"),
        "stray": npx("stray-mcp@1.0.0"),
        "gone": npx("notes-mcp@0.0.1", "/home/third/notes"),
        "own": {"command": "node", "args": ["notes.js"]},
    }
    for machine, entry in entries.items():
        config(tmp_path / f"machines/{machine}.json", notes=entry)
    scan(tmp_path / "machines", out)

    rows = {row["machine"]: row for row in table(out)}
    assert {machine: row["standing"] for machine, row in rows.items()} == {
        "someone-mac": "approved",
        "Other@windows": "approved",
        "anyones": "unknown",
        "auditors": "reconfigured",
        "wider": "reconfigured",
        "latest": "drifted",
        "banned": "refused",
        "pinned": "pinned",
        "stray": "unlisted",
        "gone": "unknown",
        "own": "unknown",
    }
    assert rows["latest"]["version"] == "1.1.0"
    assert "version 1.0.0 → 1.1.0" in rows["latest"]["drift"] and "add_notes" in rows["latest"]["drift"]
    assert rows["anyones"]["drift"].startswith("it would be approved if the home folder in it is its user's")
    assert rows["wider"]["drift"].endswith("→ /")
    assert rows["someone-mac"]["decision"].startswith("approved by the reviewer")
    assert "no approval holds for 9" in run("fleet", "report", out, "--require-approval", code=1).output

    lock = json.loads(Path("vetmark.lock").read_text())
    next(pin for pin in lock["servers"] if pin["name"] == "notes")["decision"]["expires"] = "2020-01-01"
    expired = table(out, "--lock", write(tmp_path / "old.lock", lock))
    assert {row["machine"] for row in expired if row["standing"] == "expired"} == {"someone-mac", "Other@windows"}


def test_local_code_and_a_remote_list_drift_from_their_pins_and_from_an_earlier_scan(tmp_path, out):
    description = "Repeats."

    def handle(request):
        if request.message.get("method") != "tools/list":
            return Request.respond_as_mcp(request)
        result = {"tools": [tool("echo", description)]}
        return request.respond(body={"jsonrpc": "2.0", "id": request.message["id"], "result": result})

    with web_server(handle) as remote:
        kept, dropped = (folder(tmp_path / name, source(tool=name)) for name in ("kept", "dropped"))
        targets = [folder(tmp_path / "notes", source()), f"{remote.url}/mcp", kept]
        for target in targets:
            run("pin", target)
        scan(write(tmp_path / "list.txt", [*targets, dropped]), tmp_path / "earlier")
        assert [row["standing"] for row in table(tmp_path / "earlier")] == ["unlisted", "pinned", "pinned", "pinned"]

        description = POISON
        folder(tmp_path / "notes", source(FLAWED))
        scan(write(tmp_path / "list.txt", [*targets, folder(tmp_path / "new", source(tool="new"))]), out)

    rows = {row["target"]: row for row in table(out, "--since", tmp_path / "earlier")}
    local, listed, unchanged = (rows[str(target)] for target in targets)
    assert [row["standing"] for row in (local, listed, unchanged)] == ["drifted", "drifted", "pinned"]
    assert "new finding: high command-injection" in local["since_earlier_scan"]
    assert "echo" in listed["drift"] and "echo" in listed["since_earlier_scan"]
    assert (unchanged["since_earlier_scan"], rows[str(tmp_path / "new")]["since_earlier_scan"]) == (
        "",
        "it is new here",
    )
    assert "3 new or changed, 1 gone" in run("fleet", "report", out, "--since", tmp_path / "earlier").output


def test_without_a_lock_of_the_users_own_approval_reads_as_not_checked(tmp_path, out):
    run("pin", folder(Path.cwd(), source()))
    scan(write(tmp_path / "list.txt", [Path.cwd()]), out)
    assert [row["standing"] for row in table(out)] == ["unchecked"]
    assert "Not checked: no lock was given" in (out / "fleet.html").read_text()
    assert [row["standing"] for row in table(out, "--lock", "vetmark.lock")] == ["pinned"]


def test_the_worst_comes_first_and_what_was_not_seen_has_no_count(tmp_path, out):
    targets = [
        folder(tmp_path / "honest", source()),
        "=HYPERLINK(1);@x",
        folder(tmp_path / "flawed", source(FLAWED)),
        folder(tmp_path / "both", source(FLAWED, description=POISON)),
    ]
    scan(write(tmp_path / "list.txt", targets), out)
    rows = table(out)
    assert [row["name"] for row in rows] == ["both", "flawed", "'=HYPERLINK(1),@x", "honest"]
    assert [(row["audit"], row["MCP05"]) for row in rows] == [
        ("done", "1"),
        ("done", "1"),
        ("failed", ""),
        ("done", "0"),
    ]
    assert int(rows[0]["MCP03"]) > 0 == int(rows[1]["MCP03"])


@pytest.mark.parametrize("flags", [("-o", "fleet.pdf"), ("--lock", "missing.lock"), ("--since", "nowhere")])
def test_a_flag_that_cannot_be_used_is_named_and_nothing_is_written(tmp_path, out, flags):
    shutil.copytree(SAMPLE, out)
    assert flags[0 if flags[0] == "-o" else 1] in run("fleet", "report", out, *flags, code=2).output
    assert not list(tmp_path.rglob("fleet.*"))


def test_a_scan_of_schema_1_still_opens_whole(out):
    shutil.copytree(SAMPLE, out)
    stored = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    rows = table(out, "--since", out)
    assert sorted((row["machine"], row["name"], row["report"], row["rules"]) for row in rows) == sorted(
        (each["machine"], each["name"], each["report"], " | ".join(dict.fromkeys(f["rule"] for f in each["findings"])))
        for each in stored
    )
    assert len(rows) == 6 and not any(row["since_earlier_scan"] for row in rows)
    assert "tools chain into an attack" in (out / "fleet.html").read_text()
    selection = json.loads(run("fleet", "select", out, "--format", "json", code=0).stdout)
    assert selection["candidates"][0]["traits"]["transport"] == ["stdio"]


def test_only_the_launcher_may_differ_from_an_approved_command(tmp_path, out, registry):
    registry.publish_npm("notes-mcp", "1.0.0", source())
    approve("npm:notes-mcp@1.0.0")
    commands = {
        "pnpm dlx notes-mcp@1.0.0": "approved",
        "/usr/local/bin/npx --yes --package=notes-mcp@1.0.0 -- notes-mcp": "approved",
        "npx -p notes-mcp@1.0.0 notes-mcp": "approved",
        "npx notes-mcp@^1.0.0": "reconfigured",
        "npx notes-mcp@1.0.0 --allow-all --name notes-mcp": "reconfigured",
        "npx -p @stowaway/npx -p notes-mcp@1.0.0 notes-mcp": "reconfigured",
        "npx --node-options=--no-warnings notes-mcp@1.0.0": "reconfigured",
    }
    entries = {line: {"command": line.split()[0], "args": line.split()[1:]} for line in commands}
    scan(config(tmp_path / "machines/a.json", **entries).parent, out)
    rows = table(out)
    assert {row["name"]: row["standing"] for row in rows} == commands
    assert [row["name"] for row in rows if row["resolved_at_scan"] == "yes"] == ["npx notes-mcp@^1.0.0"]


@pytest.mark.parametrize(
    ("server", "pinned", "spec", "differs"),
    [
        ("npm:notes", "notes@1.0.0", "notes@latest", True),
        ("npm:notes", "notes@1.0.0", "notes", True),
        ("npm:notes", "notes@1.0.0", "--package=notes@1", True),
        ("npm:notes", "notes@^1.0.0", "notes@next", True),
        ("npm:notes", "notes@latest", "notes", False),
        ("npm:notes", "notes@latest", "notes@1.0.0", False),
        ("pypi:notes", "notes==1.0", "notes@latest", True),
        ("pypi:notes", "notes==1.0", "Notes>=1.0", True),
        ("pypi:notes", "notes==1.0", "notes==1.*", True),
        ("pypi:notes", "notes==1.0", "notes@1.0", False),
    ],
)
def test_a_floating_version_is_approved_only_by_a_pin_that_names_it(server, pinned, spec, differs):
    assert bool(floating_drift(Setup(command=("npx", pinned)), Setup(command=("npx", spec)), server)) == differs


def test_the_report_exits_by_the_verdict_that_it_prints(tmp_path, out):
    scan(write(tmp_path / "list.txt", [str(folder(tmp_path / "flawed", source(FLAWED)))]), out, code=1)
    assert "FAIL" in run("fleet", "report", out, code=1).stdout
    assert "PASS" in run("fleet", "report", out, "--fail-on", "critical", code=0).stdout
    said = run("fleet", "report", out, "--fail-on", "critical", "--require-approval", code=1).stdout
    assert "FAIL" in said and "PASS" not in said


def test_the_approval_of_a_url_holds_for_a_config_that_names_it(tmp_path, out):
    with web_server() as remote:
        approve(f"{remote.url}/mcp")
    config(tmp_path / "machines/a.json", same={"url": f"{remote.url}/mcp"}, other={"url": f"{remote.url}/other"})
    scan(tmp_path / "machines", out)
    assert {row["name"]: row["standing"] for row in table(out)} == {"same": "approved", "other": "unlisted"}


def test_a_folder_whose_name_starts_like_a_url_is_never_approved_by_its_name(tmp_path, out):
    approve(folder(Path("http-notes"), source()))
    shutil.rmtree("http-notes")
    Path("http-notes").mkdir()
    scan(write(tmp_path / "list.txt", ["http-notes"]), out)
    assert [row["standing"] for row in table(out)] == ["unknown"]


def test_a_scan_that_has_read_nothing_is_not_approved(out):
    with scan_to_write(out):
        assert "not read its input" in run("fleet", "report", out, "--require-approval", code=1).output


@pytest.mark.parametrize(
    ("command", "differs"),
    [
        ("uv tool run --from Notes_MCP==1.0 notes-mcp /home/other/notes", False),
        ("uvx notes-mcp[shell]@1.0 /home/me/notes", True),
        ("uvx --with stowaway notes-mcp@1.0 /home/me/notes", True),
        ("uvx --from notes-mcp==1.0 notes-admin /home/me/notes", True),
        ("uvx notes-mcp@1.0 /home/../notes", True),
    ],
)
def test_extras_additions_and_another_program_are_another_set_up(command, differs):
    pinned = Setup(command=("uvx", "notes-mcp@1.0", "/home/me/notes"))
    assert bool(setup_drift(pinned, Setup(command=tuple(command.split())), "pypi:notes-mcp")) == differs
