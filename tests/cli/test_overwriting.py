import json
import shutil
from pathlib import Path

import pytest
from support.cli import invoke
from support.configs import write

TESTS = Path(__file__).parents[1]
SERVERS = {"mcpServers": {"notes": {"url": "https://a.test/mcp"}}}
KEPT = {
    ".mcp.json": "{ half written",
    "home/.claude.json": '{"projects": {}}',
    "home/.config/zed/settings.json": '{"theme": "dark"}',
    "work.json": json.dumps(SERVERS).encode("utf-16"),
    "bare.json": SERVERS["mcpServers"],
    "team.json": (TESTS / "approval/samples/schema-1.lock").read_bytes(),
    "000001.json": (TESTS / "trust/schema-1/000001.json").read_bytes(),
    "vetmark.toml": 'fail_on = "low"',
    ".env": "A=1",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    schema = {"type": "object", "properties": {"mcpServers": {"type": "object"}}}
    write(tmp_path / "tools.json", {"tools": [{"name": "add", "description": "Add.", "inputSchema": schema}]})


@pytest.mark.parametrize("name", KEPT)
def test_an_output_replaces_no_config_lock_or_trail_even_through_a_link(tmp_path, name):
    before = write(tmp_path / name, KEPT[name]).read_bytes()
    (tmp_path / "link.json").symlink_to(name)
    for output in (name, "link.json"):
        assert "would replace it" in invoke("audit", "tools.json", "-o", output, exits=2).output
    assert (tmp_path / name).read_bytes() == before


def test_nor_does_another_commands(tmp_path):
    shutil.copytree(TESTS / "case/schema-1", tmp_path / "case")
    write(tmp_path / "work.json", SERVERS)
    assert "would replace it" in invoke("case", "report", "--dir", "case", "-o", "work.json", exits=2).output


@pytest.mark.parametrize("name", ["r.json", "r.sarif", "r.html", "r.md", "r.txt"])
def test_an_earlier_report_is_replaced(name):
    for _ in range(2):
        invoke("audit", "tools.json", "-o", name, exits=0)
