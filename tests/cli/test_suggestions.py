"""What people type before they have read the help."""

import pytest
from click.testing import CliRunner

from vetmark._cli import main


@pytest.fixture
def typed(tmp_path, monkeypatch):
    (tmp_path / "servers/notes").mkdir(parents=True)
    (tmp_path / "tools.json").write_text('[{"name": "add", "description": "Adds."}]')
    (tmp_path / "servers.txt").write_text("# Ours\n\nnpm:notes-mcp\n")
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line, prog_name="vetmark")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("audti", "`vetmark audit`"),
        ("scan .", "`vetmark audit`"),
        ("version", "`vetmark --version`"),
        ("tools.json", "`vetmark audit TARGET`"),
        ("guard instal tools.json", "`vetmark guard install`"),
        ("audit --json tools.json", "--format json"),
        ("audit npx -y @acme/notes /tmp", "`vetmark audit npm:@acme/notes`"),
        ("inspect --timeout 5 uvx notes-mcp", "`vetmark inspect pypi:notes-mcp`"),
        ("audit --run -- python server.py", "`vetmark audit server.py`"),
        ("audit docker run acme/notes", "a config that holds this command"),
        ("audit servers/ntes/", "did you mean servers/notes?"),
        ("audit tool.json", "did you mean tools.json?"),
        ("audit notes-mcp", "npm:notes-mcp or pypi:notes-mcp"),
        ("audit pip:notes-mcp", "write pypi:notes-mcp"),
        ("audit nmp:notes-mcp", "write npm:notes-mcp"),
        ("audit github.com/acme/notes", "git+https://github.com/acme/notes"),
        ("audit git@github.com:acme/notes.git", "git+https://github.com/acme/notes.git"),
        ("audit localhost:3000/mcp", "begin with http://"),
        ("audit mcp.example.test/mcp", "begin with https://"),
        ("audit --offline https://github.com/acme/all/tree/v1/src/notes", "com/acme/all@v1#subdirectory=src/notes"),
        ("audit --offline https://github.com/acme/notes/", "write git+https://github.com/acme/notes\n"),
        ("audit --offline https://git.example.test/notes.git", "write git+ before it"),
        ("audit servers.txt", "vetmark fleet scan"),
        ("audit -", "/dev/stdin"),
        ("explain injection", "command-injection"),
    ],
)
def test_a_mistake_is_answered_with_what_was_meant(typed, line, advice):
    done = typed(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert advice in done.stderr


@pytest.mark.parametrize("line", ["audit --server node tools.json", "audit tools.json -- node x.js"])
def test_a_launchers_name_may_be_a_value_or_a_servers_argument(typed, line):
    assert "command line" not in typed(line).stderr


def test_help_is_also_a_word(typed):
    assert typed("help").stdout == typed("--help").stdout
    assert typed("help case open").stdout == typed("case open --help").stdout != ""


def test_a_flag_that_does_nothing_without_a_run_says_so(typed):
    assert "not used: --env, --install-scripts" in typed("audit tools.json --env A=b --install-scripts").stderr
    assert "not used" not in typed("audit tools.json --env A=b --run").stderr


def test_an_ending_that_names_no_format_is_pointed_out(typed):
    assert "report.pdf will be plain text" in typed("audit tools.json -o report.pdf").stderr
    assert "plain text" not in typed("audit tools.json -o report.out --format json").stderr


@pytest.mark.parametrize("reference", ["MCP05", "mcp05:2025", "CWE-78"])
def test_explain_lists_the_rules_of_a_category(typed, reference):
    listed = typed(f"explain {reference}").stdout
    assert "command-injection" in listed
    assert "weak-pkce" not in listed
