"""A user's own library models, and the list of calls that have none."""

import json

import pytest
from support.cli import audit_json, invoke, vetmark

import vetmark as library
from vetmark.errors import InputError

SERVER = """
import remoterun
from mcp.server.fastmcp import FastMCP

@FastMCP("jobs").tool()
def count_lines(name: str):
    return remoterun.run(f"wc -l {name}")
"""
MODEL = '[[sink]]\ncall = "remoterun.run"\nkind = "shell"\ninput = "arg[0]"\n'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path.parent


@pytest.fixture
def server(tmp_path):
    return write(tmp_path / "server/server.py", SERVER)


def rules(report):
    return [finding.rule for finding in report.servers[0].findings if finding.proof == "traced"]


@pytest.mark.parametrize(("place", "applies"), [("a.toml", True), ("python/a.toml", True), ("go/a.toml", False)])
def test_a_model_holds_for_its_language_and_for_that_audit_alone(tmp_path, server, place, applies):
    write(tmp_path / "models" / place, "\ufeff" + MODEL.replace("\n", "\r\n"))
    assert rules(library.audit(server, offline=True, models=tmp_path / "models")) == ["command-injection"] * applies
    assert rules(library.audit(server, offline=True)) == []


def test_the_flag_and_the_policy_name_models(tmp_path, server):
    models = write(tmp_path / "own/models/a.toml", MODEL)
    write(tmp_path / "own/vetmark.toml", 'models = "models"')
    for flags in (("--models", models), ("--policy", tmp_path / "own/vetmark.toml")):
        _, report = audit_json(server, "--offline", *flags)
        assert report["servers"][0]["findings"][0]["rule"] == "command-injection"


def test_every_command_that_audits_takes_the_policys_models(tmp_path, server, monkeypatch):
    write(tmp_path / "own/models/a.toml", MODEL)
    policy = ("--offline", "--policy", write(tmp_path / "own/vetmark.toml", 'models = "models"') / "vetmark.toml")
    monkeypatch.chdir(tmp_path)
    invoke("pin", server, *policy)
    assert "command-injection" in (tmp_path / "vetmark.lock").read_text()
    invoke("case", "open", server, "--dir", "case", *policy)
    assert "command-injection" in (tmp_path / "case/ledger.jsonl").read_text()
    assert "Every call that was reached has a model" in invoke("inspect", server, "--unmodelled", *policy).output
    assert "accepted command-injection" in invoke("accept", server, "--all", "--reason", "Known.", *policy).output


@pytest.mark.parametrize(
    ("place", "text", "cause"),
    [
        ("a.toml", MODEL.replace("shell", "shel"), "a.toml is not valid.*kind"),
        ("a.toml", '[[summary]]\ncall = "a"\ndoes = "samme"', "did you mean same"),
        ("a.toml", '[[barrier]]\ncall = "a"\nclears = ["sql"]', "unknown clears 'sql'"),
        ("a.toml", 'markers = ["("]', "a.toml is not valid.*marker"),
        ("pyhton/a.toml", MODEL, "named one of"),
        ("a.txt", MODEL, "holds no model"),
    ],
)
def test_a_model_that_would_be_passed_over_is_an_error(tmp_path, server, place, text, cause):
    write(tmp_path / "models" / place, text)
    with pytest.raises(InputError, match=cause):
        library.audit(server, offline=True, models=tmp_path / "models")


def test_a_call_is_listed_as_unmodelled_until_it_has_a_model(tmp_path, server):
    def listed(*flags):
        calls = json.loads(vetmark("inspect", server, "--unmodelled", "--format", "json", *flags).stdout)
        return [(each["call"], each["places"], each["location"]["line"]) for each in calls]

    assert listed() == [("remoterun.run", 1, 7)]
    assert listed("--models", write(tmp_path / "models/a.toml", MODEL)) == []


def test_a_model_can_give_a_field_its_meaning(tmp_path):
    body = """
import os, urllib.parse
from mcp.server.fastmcp import FastMCP

@FastMCP("jobs").tool()
def check(url: str):
    return os.system(f"nc -z localhost {urllib.parse.urlparse(url).port_number}")
"""
    server = write(tmp_path / "server/server.py", body)
    models = write(tmp_path / "models/a.toml", '[names]\ninert = ["port_number"]\n')
    assert rules(library.audit(server, offline=True)) == ["command-injection"]
    assert rules(library.audit(server, offline=True, models=models)) == []
