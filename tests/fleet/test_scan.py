import json
import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pexpect
import psutil
import pytest
from support.cli import audit_json
from support.fleet import (
    FLAWED,
    folder,
    reports,
    results,
    rules,
    run,
    scan,
    source,
    stalling_server,
    started,
    write,
)
from support.lists import POISON, save_list, tool
from support.osv import Osv, record
from support.sandboxes import descendants, eventually, is_running
from support.system import require


def lists(where, number):
    return [save_list(where / f"tools-{each}.json", tool(f"find_{each}", "Finds a note.")) for each in range(number)]


def test_each_target_gets_the_findings_of_its_own_audit_in_the_order_of_the_list(tmp_path, out):
    targets = [
        folder(tmp_path / "flawed", source(FLAWED)),
        save_list(tmp_path / "poisoned.json", tool("add", POISON)),
        folder(tmp_path / "honest", source()),
    ]
    found = scan(write(tmp_path / "list.txt", targets), out, code=1)

    _, alone = audit_json(*targets)
    assert [each["target"] for each in found] == list(map(str, targets))
    assert [each["findings"] for each in found] == [server["findings"] for server in alone["servers"]]
    assert [json.loads((out / each["report"]).read_text())["servers"][0] for each in found] == alone["servers"]
    assert "command-injection" in rules(found[0])


def test_identical_artefacts_are_audited_once(tmp_path, out, registry):
    registry.publish_npm("notes-mcp", "1.0.0", source())
    registry.publish_npm("notes-mcp", "1.1.0", source(FLAWED))
    copies = [folder(tmp_path / name, source()) for name in ("here", "there")]
    targets = ["npm:notes-mcp", "npm:notes-mcp@1.1.0", "npm:notes-mcp@^1", "npm:notes-mcp@1.0.0", *copies, copies[0]]
    found = scan(write(tmp_path / "list.txt", targets), out)

    named = [each["report"] for each in found]
    assert [named.index(each) for each in named] == [0, 0, 0, 3, 4, 4, 4]
    assert len(reports(out)) == 3
    assert [each["artifact"]["version"] for each in found[:4]] == ["1.1.0", "1.1.0", "1.1.0", "1.0.0"]

    registry.publish_npm("notes-mcp", "1.2.0", source())
    assert scan(tmp_path / "list.txt", out) == found


def test_a_target_that_fails_is_recorded_and_the_rest_go_on(tmp_path, out, registry):
    bad = ["no such thing", "npm:gone-mcp@1.0.0", "npm:--help", write(tmp_path / "broken.zip", "not a zip")]
    targets = write(tmp_path / "list.txt", [*bad, *lists(tmp_path, 1)])
    *failed, good = scan(targets, out, code=3)

    causes = ["no such file", "not found in the npm registry", "not a valid package", "broken.zip"]
    assert all(cause in each["failure"] for cause, each in zip(causes, failed, strict=True))
    assert all(each["incomplete"] and each["score"]["value"] is None for each in failed)
    assert (good["failure"], good["incomplete"]) == (None, [])

    registry.publish_npm("gone-mcp", "1.0.0", source())
    assert scan(targets, out)[1]["failure"]
    assert scan(targets, out, "--retry-failed")[1]["artifact"]["version"] == "1.0.0"


def test_a_release_that_was_taken_down_is_still_looked_up_as_malware(tmp_path, out, registry):
    with Osv(record("MAL-2026-1", "taken-mcp", "1.0.0")) as osv:
        [found] = scan("npm:taken-mcp@1.0.0", out, "--advisories", osv.url, code=1)
    assert rules(found) == {"known-malware"}
    assert found["failure"]


def test_advisories_that_could_not_be_reached_are_named_and_can_be_tried_again(tmp_path, out):
    locked = {
        "package.json": {"name": "notes-mcp", "version": "1.0.0"},
        "package-lock.json": {"lockfileVersion": 3, "packages": {}},
    }
    targets = write(tmp_path / "list.txt", [folder(tmp_path / "notes", source() | locked)])
    with Osv(record("GHSA-1", "notes-mcp", "1.0.0", severity="HIGH")) as osv:
        flags = ("fleet", "scan", targets, "--out", out, "--advisories", osv.url)
        osv.failures = [400]
        assert "advisories for 1, runtime for 1" in run(*flags, code=0).stdout
        run("fleet", "report", out)
        assert "Advisories were not checked in full for 1" in (out / "fleet.html").read_text()
        assert "advisories for" not in run(*flags, "--retry-failed").stdout


def test_a_target_that_overruns_its_time_is_stopped(tmp_path, out):
    with stalling_server() as server:
        targets = write(tmp_path / "list.txt", [f"{server.url}/mcp"])
        [stalled] = scan(targets, out, "--time-limit", "1", code=3)
    assert stalled["failure"] == "it took longer than the time limit of 1 s"
    assert not [each for each in psutil.Process().children() if "vetmark._fleet.runner" in each.cmdline()]


def test_a_target_that_overruns_its_memory_is_stopped_and_the_next_is_audited(tmp_path, out):
    heavy = folder(tmp_path / "heavy", source("execSync([title, title]);\n" * 200_000))
    targets = write(tmp_path / "list.txt", [heavy, *lists(tmp_path, 1)])
    stopped, next_one = scan(targets, out, "--memory-limit", "150", "-j", "1", code=3)
    assert stopped["failure"] == "it took more than the memory limit of 150 MB"
    assert next_one["failure"] is None


def test_an_audit_whose_process_is_killed_is_tried_once_more(tmp_path, out):
    with stalling_server() as server:
        driver = started(write(tmp_path / "list.txt", [f"{server.url}/a", f"{server.url}/b"]), "--out", out, "-j", "1")
        for requests in (1, 2, 3):
            assert eventually(lambda: len(server.held) == requests)  # noqa: B023
            os.kill(int(descendants(driver.pid)[0]), signal.SIGKILL)
        server.go.set()
        driver.communicate()
    assert [each["failure"] for each in results(out)] == ["its process ended with signal 9", None]


def test_what_a_killed_audit_had_started_ends_with_it(tmp_path, out):
    require("git")
    with stalling_server() as server:
        driver = started(f"git+{server.url}/a.git", "--out", out, "-j", "1")
        assert eventually(lambda: server.held)
        [runner] = psutil.Process(driver.pid).children()
        helpers = descendants(runner.pid)
        runner.kill()
        assert helpers and eventually(lambda: not any(map(is_running, helpers)))
        server.go.set()
        driver.communicate()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_scan_leaves_no_process_and_resumes_where_it_was(tmp_path, out, stop):
    with stalling_server() as server:
        early = lists(tmp_path, 3)
        targets = write(tmp_path / "list.txt", [*early, f"{server.url}/mcp", folder(tmp_path / "late", source())])
        driver = started(targets, "--out", out, "-j", "1")
        assert eventually(lambda: server.held and len(reports(out)) == 3)
        assert "another scan is writing" in run("fleet", "scan", targets, "--out", out, code=2).output
        runners, before = descendants(driver.pid), reports(out)
        driver.send_signal(stop)
        said = driver.communicate()[1]
        assert runners and eventually(lambda: not any(map(is_running, runners)))
        # A database in write-ahead mode does not open on a disk that cannot be written.
        assert stop == signal.SIGKILL or (out / "scan.db").read_bytes()[18] == 1
        assert stop == signal.SIGKILL or (driver.returncode == 130 and "run the same command again" in said)
        assert "2 not reached yet" in run("fleet", "report", out, code=3).output

        server.go.set()
        found = scan(targets, out)
    assert [each["failure"] for each in found] == [None] * 5
    assert len(reports(out)) == 5
    assert before.items() <= reports(out).items()


def test_local_code_that_has_changed_is_audited_again(tmp_path, out):
    targets = write(tmp_path / "list.txt", [folder(tmp_path / "notes", source())])
    scan(targets, out, code=0)
    folder(tmp_path / "notes", source(FLAWED))
    assert rules(scan(targets, out, code=1)[0]) == {"command-injection"}


def test_the_policy_sets_the_exit_code_unless_a_target_brought_it(tmp_path, out):
    targets = write(tmp_path / "list.txt", [folder(tmp_path / "notes", source(FLAWED))])
    scan(targets, out, "--fail-on", "critical", code=0)
    scan(targets, out, "--fail-on", "critical", "--require", "runtime", code=3)
    write(Path("vetmark.toml"), 'fail_on = "critical"')
    scan(targets, out, code=0)
    scan(write(targets, [folder(Path.cwd(), source(FLAWED))]), out, code=1)


def test_an_accepted_finding_does_not_fail_the_scan(tmp_path, out):
    server = folder(tmp_path / "notes", source(FLAWED))
    targets = write(tmp_path / "list.txt", [server])
    [found] = scan(targets, out, code=1)
    run("accept", server, found["findings"][0]["fingerprint"], "--reason", "It runs in a jail.", code=0)
    assert scan(targets, out, code=0)[0]["accepted"][0]["reason"] == "It runs in a jail."


def test_a_terminal_shows_a_bar(tmp_path, out):
    with stalling_server() as server:
        targets = write(tmp_path / "list.txt", [*lists(tmp_path, 1), f"{server.url}/mcp"])
        command = [sys.executable, "-m", "vetmark", "fleet", "scan", str(targets), "--out", str(out)]
        terminal = pexpect.spawn(command[0], command[1:], env={**os.environ, "TERM": "xterm"}, encoding="utf-8")
        terminal.expect("Auditing: 1 of 2 .*━", timeout=120)
        server.go.set()
        terminal.expect("2 server entries", timeout=120)
        terminal.close()


def test_a_bad_input_leaves_the_earlier_scan_whole(tmp_path, out):
    found = scan(write(tmp_path / "list.txt", lists(tmp_path, 2)), out)
    assert "no such file" in run("fleet", "scan", tmp_path / "list.txt", "typo.txt", "--out", out, code=2).output
    assert "2 server entries" in run("fleet", "report", out).output
    assert results(out) == found
    run("fleet", "scan", "typo.txt", "--out", tmp_path / "new", code=2)
    assert not (tmp_path / "new").exists()
    assert "1 earlier result left the scan" in run("fleet", "scan", tmp_path / "tools-0.json", "--out", out).stderr


def test_a_folder_that_holds_no_scan_of_this_version_is_refused_and_left_alone(tmp_path, out):
    targets = write(tmp_path / "list.txt", lists(tmp_path, 1))
    assert "holds no scan" in run("fleet", "report", out, code=2).output
    write(out / "scan.db", "the user's own notes, long enough to be taken for a database " * 9)
    assert "not a database" in run("fleet", "scan", targets, "--out", out, code=2).output
    assert (out / "scan.db").read_text().startswith("the user's own")
    (out / "scan.db").unlink()
    sqlite3.connect(out / "scan.db").execute("PRAGMA user_version = 2")
    assert "from a later Vetmark" in run("fleet", "select", out, code=2).output


def test_a_flow_among_one_servers_own_tools_fails_the_scan_where_the_policy_says_so(tmp_path, out):
    tools = tool("read_email", "Reads the mail in the inbox."), tool("send_email", "Sends an email to anyone.")
    chained = save_list(tmp_path / "mail.json", *tools)
    scan(chained, out, code=0)
    scan(chained, out, "--fail-on-flow", code=1)


def test_a_report_that_was_deleted_is_made_again(tmp_path, out):
    targets = write(tmp_path / "list.txt", lists(tmp_path, 2))
    found = scan(targets, out)
    (lost := out / found[0]["report"]).unlink()
    kept = reports(out)
    assert "vetmark fleet scan" in run("fleet", "report", out, "--since", out, code=2).output
    assert scan(targets, out) == found
    assert lost.exists() and kept.items() < reports(out).items()


def test_a_folder_that_holds_the_scan_itself_says_so():
    folder(Path.cwd(), source())
    [found] = scan(write(Path("list.txt"), ["."]), Path("scan"), code=3)
    assert "choose an --out outside it" in found["failure"]


def test_a_result_of_yesterday_gives_way_to_todays_release(tmp_path, out, registry):
    registry.publish_npm("notes-mcp", "1.0.0", source())
    scan(targets := write(tmp_path / "list.txt", ["npm:notes-mcp"]), out)
    registry.publish_npm("notes-mcp", "1.1.0", source())
    with closing(sqlite3.connect(out / "scan.db")) as database, database:
        database.execute("UPDATE facts SET record = record - 90000 WHERE name LIKE 'audited %'")
    assert scan(targets, out)[0]["artifact"]["version"] == "1.1.0"


def test_a_new_record_in_the_dump_reaches_a_resumed_scan(tmp_path, out, registry):
    registry.publish_npm("notes-mcp", "1.0.0", source())
    targets = write(tmp_path / "list.txt", ["npm:notes-mcp@1.0.0"])
    for name, code in (("other-mcp", 0), ("notes-mcp", 1)):
        write(tmp_path / "dump" / "MAL-0000-1.json", record("MAL-0000-1", name, "1.0.0"))
        run("fleet", "scan", targets, "--out", out, "--advisories", tmp_path / "dump", code=code)
