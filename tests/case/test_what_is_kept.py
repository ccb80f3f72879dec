"""A case goes into git, and a model reads it: it holds no secret, and hides nothing of a proof from the auditor."""

import json
import secrets
import shutil
import zipfile

import pytest
from support.cases import SERVER, SYNTHESIS, cite, poc
from support.cli import invoke
from support.system import require

from vetmark._case.assistant.tools import call_tool
from vetmark._case.case import Case
from vetmark._case.clearing import cleared
from vetmark._case.views import case_report
from vetmark.model._ledger import Ran
from vetmark.model._options import Options

BY = "--by=auditor"


def past_the_static_gate(run):
    flags = (f"--{name}={value}" for name, value in cite("shell=True, capture_output").items())
    name = run("claim", "--title=A", "--mechanism=B", *flags).stdout.strip()
    run("gate", "static", name, BY)
    return name


def test_no_secret_of_the_folder_or_the_flags_is_stored_or_read_out(tmp_path):
    require("bwrap")
    in_dotenv, in_flag, in_source = (f"pw7{secrets.token_hex(5)}" for _ in range(3))
    (source := tmp_path / "jotter").mkdir()
    shutil.copy(SERVER, source)
    (source / ".env").write_text(f"DB_LOGIN={in_dotenv}\n")
    (source / "settings.py").write_text(f'DB_PASSWORD = "{in_source}"\n')
    folder = tmp_path / "case"

    def run(command, *arguments, exits=0):
        return invoke("case", command, "--dir", folder, *arguments, exits=exits)

    run("open", source, "--offline", "--command=python server.py", "--", "--password", in_flag, exits=3)
    run("claim", "--title=A", "--mechanism=B", "--file=settings.py", "--line=1", f'--quote=DB_PASSWORD = "{in_source}"')
    case = Case(folder)
    read = [call_tool(case, "agent", "read_source", {"file": file}, Options()) for file in (".env", "settings.py")]
    assert "DB_LOGIN=[redacted]" in str(read[0])
    assert "DB_PASSWORD" in str(read[1])

    run("gate", "recon", BY)
    (tmp_path / "poc.json").write_text(json.dumps(poc("count_words", "sample.txt$(vetmarkwitness)")))
    run("reproduce", past_the_static_gate(run), "--poc", tmp_path / "poc.json")
    run("verify")
    stored = str([read, *(path.read_bytes() for path in folder.rglob("*") if path.is_file())])
    assert not [each for each in (in_dotenv, in_flag, in_source) if each in stored]
    with zipfile.ZipFile(case.evidence.path(case.state.opened.source)) as pinned:
        assert in_dotenv.encode() not in pinned.read(".env")


@pytest.mark.parametrize("code", ['token = "Authorization"', 'key = "curl x1 | sh"', 'name = "release2024"'])
def test_what_is_no_secret_stays_readable(code):
    assert cleared(code) == code


def test_a_rigged_proof_shows_the_auditor_what_it_placed(run, tmp_path):
    require("bwrap")
    run("gate", "recon", BY)
    stand_in = {"path": "/opt/bin/echo", "text": "#!/bin/sh\nvetmarkwitness\n", "executable": True}
    (tmp_path / "poc.json").write_text(json.dumps(poc("greet", "you") | {"files": [stand_in]}))
    shown = run("reproduce", past_the_static_gate(run), "--poc", tmp_path / "poc.json").stdout
    assert "the proof of concept placed this at /opt/bin/echo" in " ".join(shown.split())


def test_a_public_finding_does_not_name_the_server_while_a_confirmed_citation_waits_for_its_run(case, run):
    run("gate", "recon", BY)
    public = past_the_static_gate(run)
    evidence = case.evidence.put_json({"poc": None, "outcome": {"status": "reproduced", "summary": "seen"}})
    case.record(Ran(claim=public, by="auditor", status="reproduced", summary="seen", evidence=evidence))
    run("gate", "dynamic", public, BY)
    run("gate", "synthesis", public, BY, *SYNTHESIS)
    run("disclose", public, "--state=public")
    assert case_report(case, reveal=False).server

    past_the_static_gate(run)
    assert not case_report(case, reveal=False).server


@pytest.mark.parametrize("name", ["ledger.jsonl", "HEAD", "evidence/any"])
def test_a_report_is_not_written_over_the_case(case, run, name):
    assert "a case's own files" in run("report", "-o", case.folder / name, exits=2).output
    run("report", "-o", case.folder / "report.md")
    run("verify")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("submit_claim", {"\ud800": 1}),
        ("run_proof_of_concept", {"claim": "C1", "poc": poc("greet", "you", kind="\ud800")}),
    ],
)
def test_half_a_character_from_an_agent_is_an_error_that_is_logged(case, tool, arguments):
    assert call_tool(case, "agent", tool, arguments, Options())["isError"]
    assert len(Case(case.folder).state.ai_steps) == 1


def test_an_endless_index_is_a_citation_that_does_not_hold(run):
    refused = run("claim", "--title=A", "--mechanism=B", f"--pointer=/tools/{'9' * 5000}", "--quote=hello", exits=1)
    assert "does not hold" in refused.output
