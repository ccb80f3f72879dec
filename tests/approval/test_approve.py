import json
import os
import sys
from datetime import date, timedelta

import pexpect
import pytest
from support.configs import github_token
from support.lists import POISON, tool

from vetmark._approval.answers import judge_answer
from vetmark._audit.acceptance import today
from vetmark.model._review import Question

TOOLS = (tool("list_notes", "Lists the notes."), tool("delete_note", "Deletes a note for good.", title="Its title."))


@pytest.fixture
def notes(project):
    project.tools(*TOOLS)
    return project


def test_an_approval_goes_into_the_lock_and_a_record(notes):
    printed = notes.approve("tools.json", decision_owner="The platform team", runtime_decoys="no: exception, no code")
    decision = notes.pins[0]["decision"]
    lines = {line["id"]: line for line in decision["checklist"]}
    assert (decision["outcome"], decision["reviewer"], len(lines)) == ("approved", "the reviewer", 17)
    assert date.fromisoformat(decision["expires"]) - date.fromisoformat(decision["date"]) == timedelta(180)
    assert lines["tools-irreversible"]["answer"] == "delete_note."
    assert lines["runtime-decoys"]["status"] == "exception"
    assert lines["decision-blast-radius"]["answer"].startswith("A misled agent could")
    (record,) = (notes.root / "vetmark-approvals").iterdir()
    assert record.read_text(encoding="utf-8") == printed
    assert printed.startswith("# Approved: tools") and "The platform team" in printed
    assert "approved by the reviewer" in notes.ok("check", "--require-approval")


def test_every_question_that_is_left_out_blocks_approval(notes):
    complete = json.loads(notes.answers("tools.json").read_text())
    for name in complete:
        answers = notes.write("answers.json", {key: text for key, text in complete.items() if key != name})
        assert f"{name}: unanswered" in notes.fails("approve", "tools.json", "--answers", answers)
    assert not notes.lock.exists()


def test_the_questions_handed_back_are_no_answers(notes):
    questions = notes.write("questions.json", notes.ok("approve", "tools.json", "--questions"))
    notes.fails("approve", "tools.json", "--answers", questions)


def test_with_no_terminal_and_no_answers_it_is_blocked(notes):
    assert "--answers FILE" in notes.fails("approve", "tools.json")


def test_a_no_blocks_even_a_line_that_the_evidence_answers(notes):
    answers = notes.answers("tools.json", tools_grouped="no, list_notes also writes")
    assert "tools-grouped: no, with no exception" in notes.fails("approve", "tools.json", "--answers", answers)


def test_a_finding_needs_a_reason_and_then_no_longer_fails_the_check(project):
    project.tools(tool("add_note", POISON, note="A note."))
    answers = project.answers("tools.json")
    assert "needs a reason" in project.fails("approve", "tools.json", "--answers", answers)
    findings = [name for name in json.loads(answers.read_text()) if name.startswith("finding-")]
    project.approve("tools.json", **dict.fromkeys(findings, "It is a training sample."))
    assert project.pins[0]["decision"]["accepted"][0]["reason"] == "It is a training sample."
    assert "warning" not in project.ok("check", "--require-approval")


def test_a_finding_that_came_after_the_approval_is_not_cleared_by_pinning_again(project):
    project.tools(tool("add_note", POISON, note="A note."))
    findings = [name for name in json.loads(project.answers("tools.json").read_text()) if name.startswith("finding-")]
    project.approve("tools.json", **dict.fromkeys(findings, "It is a training sample."))
    lock = json.loads(project.lock.read_text())
    del lock["servers"][0]["decision"]["accepted"], lock["servers"][0]["findings"]
    project.write("vetmark.lock", lock)
    project.ok("pin", "tools.json")
    assert "the approval does not accept" in project.fails("check")


def test_a_pin_alone_fails_where_approval_is_required(notes):
    notes.ok("pin", "tools.json")
    said = notes.fails("check", "--require-approval")
    assert "pinned, but not approved" in said
    assert "`vetmark approve`" in said and "vetmark pin" not in said
    assert "`vetmark pin`" in notes.fails("check", notes.tools(tool("other", "Counts the notes."), name="other.json"))
    notes.write("vetmark.toml", "require-approval = true")
    notes.fails("check")


def test_a_review_holds_through_its_last_day_and_no_longer(notes):
    notes.ok("approve", "tools.json", "--answers", notes.answers("tools.json"), "--expires", today().isoformat())
    notes.ok("check")
    yesterday = (today() - timedelta(1)).isoformat()
    notes.write("vetmark.lock", notes.lock.read_text().replace(f'"expires": "{today()}"', f'"expires": "{yesterday}"'))
    assert f"its review expired on {yesterday}" in notes.fails("check")


def test_pinning_again_keeps_an_approval_only_where_nothing_changed(notes):
    notes.approve("tools.json")
    before = notes.lock.read_bytes()
    notes.ok("pin", "tools.json")
    assert notes.lock.read_bytes() == before
    notes.tools(TOOLS[1])
    assert "is dropped" in notes.ok("pin", "tools.json")
    notes.fails("check", "--require-approval")


def test_a_refusal_is_recorded_fails_the_check_and_outlasts_a_new_pin(notes):
    assert "# Refused: tools" in notes.fails("approve", "tools.json", "--refuse", "It deletes.", "--by", "the reviewer")
    notes.tools(TOOLS[0])
    notes.ok("pin", "tools.json")
    assert f"refused by the reviewer on {today()}: It deletes." in notes.fails("check")


def test_a_floating_version_takes_an_exception_and_the_registrys_facts_are_shown(project, registry):
    registry.publish_notes("1.0.0", repository="https://code.test/notes", listing={"_npmUser": {"name": "notes-bot"}})
    project.config(notes={"command": "npx", "args": ["-y", "notes-mcp"]})
    answers = project.answers(".mcp.json")
    assert "supply-version: needs a reason" in project.fails("approve", ".mcp.json", "--answers", answers)
    record = project.fails("approve", ".mcp.json", "--refuse", "It floats.")
    assert "notes-bot" in record and "code.test/notes" in record and "2025-06-01" in record and "days ago" in record


def test_a_servers_words_and_a_secret_stay_out_of_the_markup(project):
    project.tools(tool("delete_`x`_<img src=x>_[a](http://b.test)\n# Approved", "Deletes it, @everyone."))
    record = project.fails("approve", "tools.json", "--refuse", f"<script> *it* leaked {github_token()}")
    assert "\n# Approved" not in record and r"\<script\> \*it\*" in record
    assert "`` delete_`x`_<img src=x>_[a](http://b.test) # Approved ``" in record
    assert github_token() not in record + project.lock.read_text()


@pytest.mark.parametrize(
    ("needs", "answer", "status"),
    [
        *(("yes", each, "yes") for each in ["yes", "Y", "True", "Yes, checked it.", "Reviewed; no concerns", "n/a"]),
        *(("yes", each, "yes") for each in ["No decoy left the sandbox", "Noted and fine", "yes, without exception"]),
        *(("yes", each, "no") for each in ["no", "No.", "False", "no we did not", "We didn't look", "not yet"]),
        *(("yes", each, "no") for each in ["no: exception", "No, and no exception was given", "no: exception pending"]),
        *(("yes", each, "exception") for each in ["no: exception SEC-12", "No - exception: it runs in a VM"]),
        *(("yes", each, "no") for each in ["**No**", "<b>no</b>", "\x1b[31mno\x1b[0m", "❌ no", "ｎｏ", "Nein."]),
        ("yes", "нет", "unanswered"),
        ("yes", "Exception: agreed with security", "exception"),
        *(("yes", each, "unanswered") for each in ["", " ", "?", "TBD", "I don't know", "not sure yet", "-"]),
        *(("reason", each, "unanswered") for each in ["yes", "Accepted.", "yes, ok"]),
        *(("reason", each, "exception") for each in ["It runs in a VM", "No network is there", "yes: it is a test"]),
        *(("reason", each, "no") for each in ["no", "No, fix it first", "not acceptable"]),
        ("text", "No data leaves it. It reads notes.", "yes"),
        ("text", "no", "no"),
        *(("yes", each, "unanswered") for each in ["TODO ask security", "Unable to verify", "unchecked so far"]),
        *((needs, each, "unanswered") for needs in ("text", "reason") for each in ["nobody", "None.", "n/a"]),
    ],
)
def test_answers_are_read_as_people_write_them(needs, answer, status):
    question = Question(id="a", step="runtime", title="No decoy left", needs=needs)
    assert judge_answer(question, answer).status == status


def start_review(project):
    environment = {**os.environ, "TERM": "xterm"}
    command = ["-m", "vetmark", "approve", "tools.json", "--by", "the reviewer"]
    return pexpect.spawn(sys.executable, command, cwd=project.root, env=environment, encoding="utf-8", timeout=120)


def reply(review, *exchanges):
    for shown, typed in exchanges:
        review.expect_exact(shown)
        review.expect_exact(" > ")
        review.sendline(typed)


def test_a_person_walks_the_seven_steps_in_a_terminal(notes):
    review = start_review(notes)
    reply(
        review,
        ("Deletes a note for good.", ""),
        ("2/7", ""),
        ("All credentials are listed", "yes"),
        ("The narrowest scope", "yes, it uses none"),
        ("The gap is documented", "yes"),
        ("No personal admin token", "yes"),
        ("Irreversible", ""),
        ("It was exercised with decoys only", "no"),
        ("unless you give the reason", "Only its list was sent to us"),
        ("Destinations are logged", ""),
        ("No decoy left", "mo"),
        ("start with yes or no", "y"),
        ("The version is pinned", "yes"),
        ("Draft: When", "yes"),
        ("7/7", "It can delete notes. Nothing else."),
        ("The scope is recorded", "yes"),
        ("An owner is named", "The platform team"),
        ("Blocked by: Destinations are logged", "approve"),
        ("Decision (again", "again"),
        ("Destinations are logged", "yes"),
        ("Decision (approve", "approve"),
    )
    review.expect_exact("APPROVED by the reviewer")
    review.expect(pexpect.EOF)
    review.close()
    answers = {line["id"]: line["answer"] for line in notes.pins[0]["decision"]["checklist"]}
    assert review.exitstatus == 0
    assert answers["runtime-decoys"] == "no: exception: Only its list was sent to us"
    assert answers["decision-blast-radius"] == "It can delete notes. Nothing else."
    notes.ok("check", "--require-approval")


def test_an_interrupted_review_keeps_its_answers_and_decides_nothing(notes):
    review = start_review(notes)
    reply(review, ("1/7", ""), ("2/7", ""), ("All credentials are listed", "yes, I asked its author"))
    review.expect_exact("The narrowest scope")
    review.expect_exact(" > ")
    review.sendintr()
    review.expect(pexpect.EOF)
    review.close()
    (kept,) = (notes.root / "vetmark-approvals").iterdir()
    assert json.loads(kept.read_text())["credentials-listed"] == "yes, I asked its author"
    assert review.exitstatus == 130 and not notes.lock.exists()


def test_no_credential_line_is_ticked_for_code_that_was_not_read(project):
    def asked(target):
        return [name for name in json.loads(project.ok("approve", target, "--questions")) if "credentials" in name]

    project.tools({"name": "add"})
    project.server()
    assert (len(asked("tools.json")), asked("notes")) == (4, [])
