import ast
import json
import resource
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.cases import RATING, VECTOR, ai_claim
from support.cli import vetmark
from support.system import standard

from vetmark._case import decisions, ledger
from vetmark._case.assistant import tools
from vetmark._case.case import Case
from vetmark._case.vectors import score_of
from vetmark.errors import RefusedError, VetmarkError
from vetmark.model._ledger import GatePassed, Ran, RatingProposed
from vetmark.model._options import Options

AUDITOR = decisions.Auditor("auditor", scripted=True)
WRITER = """
import sys
from pathlib import Path
from vetmark._case.case import Case
from vetmark._case.decisions import add_claim
from vetmark.model._ledger import Claimed
case = Case(Path(sys.argv[1]))
for number in range(10_000):
    title = f"{sys.argv[2]} {number}"
    add_claim(case, Claimed(claim="", origin="auditor", by="a", phase="static", title=title, mechanism="m"))
    print(title, flush=True)
"""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: [line.replace("First", "Worst") for line in lines], "does not match its hash"),
        (lambda lines: [*lines[:-2], lines[-1], lines[-2]], "does not follow"),
        (lambda lines: [*lines[:-2], lines[-1]], "does not follow"),
        (lambda lines: lines[:-1], "removed from its end"),
        (lambda lines: [*lines[:-1], lines[-1][:40]], "edited or damaged"),
    ],
)
def test_verify_detects_an_edited_ledger(case, run, change, cause):
    for title in ("First", "Second"):
        run("claim", "--title", title, "--mechanism=m")
    path = case.folder / "ledger.jsonl"
    path.write_text("\n".join(change(path.read_text().splitlines())) + "\n")
    done = vetmark("case", "verify", "--dir", case.folder)
    assert (done.returncode, cause in done.stderr) == (1, True)


@pytest.mark.parametrize("head", ["", " \r\n", "\ufeff", None])
def test_a_cut_ledger_does_not_verify_for_want_of_a_head(case, run, head):
    run("gate", "recon", "--by=auditor")
    path = case.folder / "ledger.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    (case.folder / "HEAD").unlink() if head is None else (case.folder / "HEAD").write_text(head)
    done = vetmark("case", "verify", "--dir", case.folder)
    assert (done.returncode, "HEAD is empty or missing" in done.stderr) == (1, True)


def test_verify_detects_edited_evidence(case, run):
    (case.folder / "evidence" / case.state.opened.source).write_bytes(b"other")
    assert "evidence was edited" in run("verify", exits=1).output


def test_a_forged_entry_with_a_right_hash_still_cannot_skip_a_gate(case, run):
    name = run("claim", "--title=A", "--mechanism=B").stdout.strip()
    run("gate", "recon", "--by=auditor")
    forged = GatePassed(phase="synthesis", claim=name, by="x", scripted=False, evidence=(), rating=RATING)
    ledger.append(case.folder, [ledger.next_entry(case.entries, forged)])
    with pytest.raises(RefusedError, match="breaks a rule"):
        Case(case.folder)


def test_a_later_ledger_is_refused_and_windows_line_ends_are_no_edit(case, run):
    path = case.folder / "ledger.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    run("claim", "--title=A", "--mechanism=B")
    path.write_text(path.read_text() + json.dumps({"schema": 2}))
    done = vetmark("case", "claim", "--title=A", "--mechanism=B", "--dir", case.folder)
    assert (done.returncode, "later Vetmark" in done.stderr) == (2, True)


def test_rival_writers_killed_at_any_moment_lose_no_acknowledged_entry(case):
    acknowledged = []
    for attempt in range(3):
        commands = ([sys.executable, "-c", WRITER, case.folder, f"{attempt}{name}"] for name in "ab")
        writers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
        acknowledged += [writer.stdout.readline().strip() for writer in writers for _ in range(attempt + 2)]
        for writer in writers:
            writer.kill()
            acknowledged += writer.communicate()[0].splitlines()
        assert set(acknowledged) <= {claim.raised.title for claim in Case(case.folder).state.claims.values()}


def test_a_full_disk_is_an_error_that_loses_nothing(case):
    before = (case.folder / "ledger.jsonl").read_bytes()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "vetmark", "case", "claim", "--title=A", "--mechanism=B", "--dir", case.folder],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20,) * 2),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, "cannot be written" in done.stderr) == (2, "", True)
    assert (case.folder / "ledger.jsonl").read_bytes() == before


GATES = ("recon", "static", "dynamic", "synthesis")
STEPS = (*GATES * 2, "reproduced", "reproduced", "not-reproduced", "not-run", "reject", "propose", "agent")


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.booleans()), max_size=30), st.integers(0, 5))
@example([("synthesis", False)], 4)
def test_no_sequence_confirms_a_claim_without_evidence_and_every_gate(opened, steps, head_start):
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(shutil.copytree(opened, Path(scratch, "case")))
        for claim in (ai_claim("Cited"), ai_claim("Invented") | {"quote": "eval(name)"}):
            tools.call_tool(case, "model", "submit_claim", claim, Options())
        cited, invented = list(case.state.claims)[-2:]
        in_order = ["recon", "static", "reproduced", "dynamic", "synthesis"]
        taken = []
        for step, on_the_lead in [(each, False) for each in in_order[:head_start]] + steps:
            with suppress(VetmarkError):
                take(case, step, invented if on_the_lead else cited)
                taken += [step] if step == "recon" or not on_the_lead else []

        state = Case(case.folder).state
        assert state.claim(invented).state in ("lead", "rejected")
        decisive = [step for step in taken if step not in ("propose", "agent")]
        is_confirmed = decisive[:2] + decisive[-3:] == in_order
        assert (state.claim(cited).state == "confirmed") == is_confirmed


def take(case, step, name):
    if step in GATES:
        decisions.pass_gate(case, step, None if step == "recon" else name, AUDITOR, rating=RATING)
    elif step == "reject":
        decisions.reject(case, name, AUDITOR, "No.")
    elif step == "propose":
        case.record(RatingProposed(claim=name, by="model", rating=RATING))
    elif step == "agent":
        for tool in ("pass_gate", *(each["name"] for each in tools.tool_list())):
            tools.call_tool(case, "model", tool, {"claim": name, "state": "confirmed", "vector": VECTOR}, Options())
    else:
        case.record(Ran(claim=name, by="model", status=step, summary="", evidence=case.evidence.put_json(step)))


def test_scores_match_firsts_own():
    rows = [ast.literal_eval(line) for line in standard("cvss4-macro-scores.txt").read_text().splitlines() if line]
    assert len(rows) == 270
    assert [score_of(row["vector"]) for row in rows] == [(row["score"], row["severity"]) for row in rows]


def test_the_cvss_command_prints_the_score_and_refuses_a_number():
    assert vetmark("cvss", VECTOR).stdout == "9.3 Critical\n"
    assert [vetmark("cvss", wrong).returncode for wrong in ("9.3", VECTOR[:-5])] == [2, 2]
