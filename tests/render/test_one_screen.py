import json
import re
import shutil
from pathlib import Path

import pytest
from support.cli import invoke
from support.tool_lists import tools

from vetmark._render.text.overview import worst_first
from vetmark.model import ServerReport
from vetmark.model._score import Score

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    """A dozen servers, of which nine are unpinned and cannot be fetched offline."""
    for name in ("honest", "poisoned"):
        shutil.copytree(EXAMPLES / name, tmp_path / name)
    servers = {f"made-up-{n}": {"command": "npx", "args": ["-y", f"vetmark-made-up-{n}"]} for n in range(9)}
    servers |= {
        name: {"command": "python", "args": [f"{tmp_path}/{name}/server.py"]} for name in ("honest", "poisoned")
    }
    servers["remote\x1b[2J"] = {"url": "https://remote.test/mcp"}
    (tmp_path / "my config.json").write_text(json.dumps({"mcpServers": servers}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "120")
    return lambda *flags: invoke("audit", tmp_path / "my config.json", "--offline", *flags, exits=1).stdout


def test_a_dozen_servers_fit_a_screen_that_opens_with_the_worst(laptop):
    printed = laptop()
    rows = [re.split(r"\s{2,}", row.strip()) for row in printed.splitlines()[1:13]]
    assert (rows[0][0], rows[-1][0]) == ("poisoned", "honest")
    assert all("incomplete" in row[-1] for row in rows[1:-1])
    assert len(printed.splitlines()) <= 60 and "\x1b" not in printed
    assert "command-injection" in printed and "grep -rl {word}" in printed and "is not contacted" in printed


def test_servers_with_no_grave_finding_go_by_their_scores():
    servers = [ServerReport(name="a", target="a", score=Score(value=each)) for each in (87, None, 94, 95, 87)]
    assert [each.score.value for each in worst_first(servers)] == [87, 87, 94, 95, None]


def test_unpinned_versions_are_one_item_with_the_command_that_mends_them(laptop):
    printed = laptop()
    assert printed.count("unpinned-version") == 1 and "vetmark pin --fix ~/'my config.json'" in printed


def test_verbose_leaves_nothing_out(laptop):
    assert laptop("--verbose").count("unpinned-version") == 9


def test_flows_name_a_few_tools_where_breaking_all_takes_many(tmp_path):
    lines = [f"{verb}_email_{n}(to, body): {verb}s an email" for verb in ("read", "send", "delete") for n in range(20)]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": tools(*lines, "run_command(command)")}))
    advice = " ".join(invoke("audit", tmp_path / "tools.json").stdout.split()).partition("Breaking them all takes ")[2]
    assert re.match(r"2\d tools. First require confirmation for: run_command(, \w+){1,4} [A-Z]", advice), advice
