import pytest
from support.cases import SERVER
from support.cli import invoke
from support.system import require

from vetmark._case import pinned_source
from vetmark._case.case import Case

DIES_AT_START = "raise SystemExit('no database')\n" + SERVER.read_text()
DIES_WHEN_CALLED = """
import json, sys
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]},
}
for message in map(json.loads, sys.stdin):
    if message["method"] == "tools/call":
        sys.exit(1)
    if "id" in message:
        result = RESULTS.get(message["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def open_on(source, tmp_path, *flags, exits):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/server.py").write_text(source)
    return invoke("case", "open", tmp_path / "notes", "--dir", tmp_path / "case", "--offline", *flags, exits=exits)


@pytest.mark.parametrize(
    ("source", "cause"), [(DIES_AT_START, "no database"), (DIES_WHEN_CALLED, "answered no call")], ids=["start", "call"]
)
def test_a_case_on_a_server_that_died_says_so_and_exits_with_3(tmp_path, source, cause):
    require("bwrap")
    opened = open_on(source, tmp_path, "--dynamic", "--command", "python server.py", exits=3)
    for done in (opened, invoke("case", "status", "--dir", tmp_path / "case", exits=0)):
        assert "INCOMPLETE" in done.output
        assert cause in " ".join(done.output.split())


def test_a_file_is_cleared_once_however_many_claims_cite_it(tmp_path, monkeypatch):
    cleared, clear = [], pinned_source._redacted_lines
    monkeypatch.setattr(pinned_source, "_redacted_lines", lambda text: cleared.append(text) or clear(text))
    head = "import os\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('notes')\n"
    tools = (f"@mcp.tool()\ndef count_{n}(name: str):\n    os.system('wc {n}/' + name)\n" for n in range(5))
    open_on(head + "".join(tools), tmp_path, exits=0)
    assert len(cleared) == 1
    assert sum(claim.state == "cited" for claim in Case(tmp_path / "case").state.claims.values()) >= 5
