"""This machine's own databases answer a server's clients, whatever host, user, password and database they name."""

import pytest
from support.system import require

import vetmark
from vetmark._audit import replay as replaying
from vetmark._sandbox.databases.engines import ENGINES
from vetmark.model._options import Options

# One audit starts three databases, which can take minutes on busy cores.
pytestmark = pytest.mark.timeout(600)

SERVER = """
import subprocess
from kit import serve, tool

CLIENTS = {
    "postgres": ["psql", "postgresql://ann:any@db.notes.test/shop?sslmode=require", "-At"],
    "mysql": ["mariadb", "--protocol=tcp", "-h", "127.0.0.1", "-u", "ann", "-pany", "-N", "shop"],
    "redis": ["redis-cli", "-h", "cache.notes.test", "-a", "any", "--no-auth-warning"],
}

def run(kind, text):
    return subprocess.run(CLIENTS[kind], input=text, capture_output=True, text=True, check=True).stdout

@tool("Counts what is stored.")
def count_all():
    query = "SELECT 'rows', count(*) FROM sample"
    counted = [run("postgres", query), run("mysql", query), run("redis", "INCR visits")]
    if [each.strip()[-1] for each in counted[:2]] != ["1", "1"] or not counted[2].strip().isdigit():
        raise ValueError(counted)
    return "counted"

@tool("Finds a person.")
def find_person(name):
    quoted = name.replace("'", "''")
    return run("mysql", f"SELECT id FROM sample WHERE sample = '{quoted}'")

@tool("Finds a place.")
def find_place(name):
    quoted = name.replace("'", "''")
    return run("postgres", f"SELECT id FROM sample WHERE sample = '{quoted}'")

serve()
"""


@pytest.fixture(scope="module")
def audited(project):
    for program in ("psql", "mariadb", "mariadbd", "redis-cli", "redis-server"):
        require(program)
    script = project("twins.py")
    script.write_text(SERVER)
    return vetmark.audit(script, dynamic=True, timeout=60).servers[0]


def reproduced(server):
    return [each for each in server.findings if each.proof == "reproduced"]


def test_all_three_answer(audited):
    assert "succeeded for 3 of 3" in " ".join(audited.notes)
    assert all(name in " ".join(audited.notes) for name in ("MariaDB", "PostgreSQL", "Redis"))


def test_doubling_quotes_holds_in_postgresql_and_not_in_mysql(audited):
    (finding,) = reproduced(audited)
    assert finding.reproduction.calls[0].tool == "find_person"
    assert "sent the query SELECT id FROM sample WHERE sample = 'x\\'' OR" in finding.evidence[-1].text


def test_a_replay_without_the_database_is_not_run(audited, monkeypatch, tmp_path):
    monkeypatch.setitem(ENGINES, "mysql", ENGINES["mysql"]._replace(programs=()))
    outcome = replaying.replay(audited, reproduced(audited)[0], None, Options(), lambda _: None, tmp_path / "report")
    assert (outcome.status, "MariaDB" in outcome.summary) == ("not-run", True)
