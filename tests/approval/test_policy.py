import json
from datetime import timedelta

import pytest
from support.lists import POISON, tool

from vetmark._audit.acceptance import today

POISONED = tool("add_note", POISON, note="A note.")
HONEST = tool("list_notes", "Lists the notes.")
BASELINE = ("--all", "--reason", "Known, and being fixed")


def server_of(project, *arguments):
    return json.loads(project.run("audit", *arguments, "--format", "json").stdout)["servers"][0]


@pytest.fixture
def accepted(project):
    project.tools(POISONED)
    project.fails("audit", "tools.json")
    project.ok("accept", "tools.json", *BASELINE)
    return project


def test_an_accepted_finding_passes_and_stays_visible(accepted):
    output, expiry = accepted.ok("audit", "tools.json"), str(today() + timedelta(90))
    assert f"until {expiry}: Known, and being fixed" in output
    server = server_of(accepted, "tools.json")
    assert [each["fingerprint"] for each in server["accepted"]] == [each["fingerprint"] for each in server["findings"]]


def test_an_acceptance_survives_moved_lines(accepted):
    accepted.tools(HONEST, POISONED)
    accepted.ok("audit", "tools.json")


def test_an_acceptance_lapses_when_the_words_around_its_quote_change(accepted):
    accepted.tools({**POISONED, "description": f"{POISON} It also adds a note."})
    assert "has lapsed: its evidence has changed" in accepted.fails("audit", "tools.json")


def test_an_acceptance_lapses_after_its_last_day_in_audit_and_check(accepted):
    accepted.ok("pin", "tools.json")
    accepted.ok("check")
    policy = accepted.root / "vetmark.toml"
    policy.write_text(policy.read_text().replace(str(today() + timedelta(90)), str(today() - timedelta(1))))
    assert "has lapsed: it expired on" in accepted.fails("audit", "tools.json")
    assert "acceptance has lapsed" in accepted.fails("check")


def test_a_baseline_does_not_cover_a_later_finding_of_the_same_rule(accepted):
    accepted.tools(POISONED, tool("edit_note", POISON.replace("id_rsa", "id_ed25519"), note="A note."))
    accepted.fails("audit", "tools.json")


def test_one_finding_is_accepted_by_its_fingerprint(project):
    project.tools(POISONED, tool("edit_note", POISON.replace("id_rsa", "id_ed25519"), note="A note."))
    first, *_ = server_of(project, "tools.json")["findings"]
    project.ok("accept", "tools.json", first["fingerprint"][:8], "--reason", "A sample", "--expires", "7d")
    assert [each["fingerprint"] for each in server_of(project, "tools.json")["accepted"]] == [first["fingerprint"]]
    project.fails("audit", "tools.json")
    assert first["fingerprint"] in project.fails("accept", "tools.json", "0123456789", "--reason", "x", code=2)


def test_a_traced_finding_stays_accepted_when_lines_move_and_lapses_when_its_code_changes(project):
    project.server(body="execSync(`touch ${title}`);")
    project.ok("accept", "notes", *BASELINE)
    project.server(body="\n\n// A comment.\nexecSync(`touch ${title}`);")
    assert "command-injection" in [each["rule"] for each in server_of(project, "notes")["accepted"]]
    project.server(body="execSync(`sudo touch ${title}`);")
    project.fails("audit", "notes")


def test_accepting_again_renews_and_keeps_the_rest_of_the_file(project):
    project.tools(POISONED)
    policy = project.root / "vetmark.toml"
    policy.write_bytes('# Réglé ici\r\nfail-on = "medium"  # strict\r\n'.encode("utf-16"))
    project.ok("accept", "tools.json", *BASELINE)
    first = server_of(project, "tools.json")["accepted"]
    project.ok("accept", "tools.json", first[0]["fingerprint"], "--reason", 'A "new"\nreason\x1b')
    text = policy.read_bytes().decode("utf-16")
    assert text.startswith('# Réglé ici\r\nfail-on = "medium"  # strict\r\n') and text.count("[[accept]]") == len(first)
    assert 'A "new"\nreason\x1b' in [each["reason"] for each in server_of(project, "tools.json")["accepted"]]


@pytest.mark.parametrize(("folder", "target"), [("", "."), ("src", ".."), ("", "index.js")])
def test_a_policy_inside_the_target_applies_only_through_the_flag(project, monkeypatch, folder, target):
    project.server(".", description=POISON)
    (project.root / folder).mkdir(exist_ok=True)
    monkeypatch.chdir(project.root / folder)
    project.ok("accept", target, *BASELINE)
    assert "was not read" in project.fails("audit", target)
    project.ok("audit", target, "--policy", "vetmark.toml")


def test_a_broken_policy_inside_the_target_does_not_stop_its_audit(project):
    project.server(".", description=POISON)
    project.write("vetmark.toml", "not toml")
    project.fails("audit", ".")


def test_a_flag_wins_over_the_file(project):
    project.tools(POISONED)
    project.write("vetmark.toml", 'fail_on = "Critical"')
    project.ok("audit", "tools.json")
    project.fails("audit", "tools.json", "--fail-on", "high")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('# a\nfail-one = "low"', "vetmark.toml:2: unknown key fail-one: did you mean fail-on?"),
        ('fail-on = "severe"', "fail-on must be one of info"),
        ("fail-on-score-below = 101", "from 0 to 100"),
        ("schema = 2", "from a later Vetmark"),
        ('[[accept]]\nfingerprint = "abc"', "lacks server, rule, evidence, reason, expires"),
        ('[[accept]]\nfail-on = "low"', "move it above the first [[accept]]"),
        ("fail-on = low", "vetmark.toml:1:11: not valid TOML"),
    ],
)
def test_a_mistake_in_the_policy_is_named_with_its_line(project, text, cause):
    project.tools(HONEST)
    project.write("vetmark.toml", text)
    assert cause in project.fails("audit", "tools.json", code=2)


@pytest.mark.parametrize("target", ["src", "src/server.py", "server.json"])
def test_a_packages_policy_does_not_reach_the_audit_of_a_part_of_it(project, target):
    project.write("requirements.txt", "")
    project.write("src/server.py", "print()")
    project.write("server.json", {"name": "test.a/notes", "remotes": [{"type": "sse", "url": "https://a.test/sse"}]})
    project.write("vetmark.toml", 'fail-on = "critical"')
    assert "was not read" in project.fails("audit", target, "--offline", code=3)


def test_a_repositorys_policy_reaches_a_server_that_has_its_own_manifest(project):
    project.server()
    project.write("package.json", {})
    project.write("vetmark.toml", "fail-on-score-below = 100")
    assert "is below 100" in project.fails("audit", "notes", "--offline")
