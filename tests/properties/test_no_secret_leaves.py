"""A random secret, wherever it stands and however it is encoded, reaches no output and no stored file."""

import json
import random

import pytest
from support.cli import invoke
from support.configs import write
from support.secret_places import RESERVED, draw, traces

ENDINGS = ("txt", "json", "sarif", "md", "html")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("VETMARK_CACHE", str(tmp_path / "home/cache"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def configure(project, entries, host="db.test", path="shop"):
    servers = {f"s{number}": entry(host, path) for number, entry in enumerate(entries)}
    write(project / ".mcp.json", {"mcpServers": servers})


def stored(project):
    files = (path for path in project.parent.rglob("*") if path.is_file() and path.name != ".mcp.json")
    return [path.read_text(errors="replace") for path in files]


def statuses():
    done = invoke("check", ".mcp.json", "--offline", "--format", "json")
    return [server["status"] for server in json.loads(done.stdout)["servers"]], done.output


@pytest.mark.parametrize("seed", range(2))
def test_no_output_and_no_stored_file_holds_a_trace_and_a_new_host_or_path_is_drift(project, seed):
    chance = random.Random(seed)
    entries, secrets = zip(*(draw(chance) for _ in range(50)), strict=True)
    configure(project, entries)
    outputs = [f"--output=report.{ending}" for ending in ENDINGS]
    said = [
        invoke("audit", ".mcp.json", "--offline", "--verbose", *outputs).output,
        invoke("inspect", ".mcp.json", "--offline").output,
        invoke("pin", ".mcp.json", "--offline").output,
    ]
    assert len(json.loads((project / "vetmark.lock").read_text())["servers"]) == len(entries)
    assert "drifted" not in statuses()[0]
    for change in ({"host": "other.test"}, {"path": "staff"}):
        configure(project, entries, **change)
        now, output = statuses()
        assert set(now) == {"drifted"}
        said.append(output)
    assert traces(secrets, "\n".join([*said, *stored(project)])) == []


@pytest.mark.parametrize(
    "form", ["https://app:{}@a.test/mcp", "https://a.test/mcp?lang=de&code={}", "ftp://a:{}@b.test"]
)
def test_a_url_that_is_typed_as_the_target_keeps_its_secret_too(project, form):
    chance = random.Random(form)
    secrets = ["".join(chance.choices(RESERVED if "@" in form else RESERVED[:62], k=24)) for _ in range(12)]
    commands = (("audit", "--format", "json"), ("pin",))
    said = [invoke(*command, form.format(each), "--offline").output for each in secrets for command in commands]
    assert traces(secrets, "\n".join([*said, *stored(project)])) == []


def test_a_secret_among_the_flags_stays_out_of_the_lock(project):
    chance = random.Random(0)
    write(project / "server/main.py", "print()")
    secrets, said = [], []
    while len(secrets) < 12:
        entry, secret = draw(chance)
        if (entry := entry("db.test", "shop")).get("command") == "npx":
            variables = [f"--env={name}={value}" for name, value in entry.get("env", {}).items()]
            said.append(invoke("pin", "server", "--offline", *variables, "--", *entry["args"][2:]).output)
            said += [(project / "vetmark.lock").read_text()]
            secrets.append(secret)
    assert traces(secrets, "\n".join(said)) == []


def test_the_search_for_traces_finds_them_through_encodings():
    for seed in range(40):
        entry, secret = draw(random.Random(seed))
        assert traces([secret], json.dumps(entry("db.test", "shop")))
