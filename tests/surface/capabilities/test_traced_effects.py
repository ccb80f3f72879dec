import json

import pytest
from support.cli import invoke

import vetmark

PYTHON = """
import httpx, sqlite3
from mcp.server.fastmcp import FastMCP
mcp, db = FastMCP("n"), sqlite3.connect("n.db")
def send(how, path, **more):
    return httpx.request(how, "https://api.test/" + path, **more).text
@mcp.tool()
def get_a(name: str): return send("GET", name)
@mcp.tool()
def get_b(name: str): return send("PATCH", "b", json={"name": name})
@mcp.tool()
def get_c(how: str): return send(how.upper(), "c")
@mcp.tool()
def get_d(text: str): return db.execute(text).fetchall()
@mcp.tool()
def get_e(name: str): return db.execute("SELECT * FROM e WHERE name = ?", [name]).fetchall()
@mcp.tool()
def search_f(name: str): return send("POST", "f", json={"name": name})
@mcp.tool()
def check_g(name: str): return db.execute("UPDATE g SET done = 1 WHERE name = ?", [name])
"""
JAVASCRIPT = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
const server = new McpServer({ name: "n" });
const send = (method, path) => fetch(`https://api.test/${path}`, { method });
server.tool("get_a", { name: z.string() }, ({ name }) => send("GET", name));
server.tool("get_b", { name: z.string() }, ({ name }) => send("DELETE", name));
server.tool("get_c", { how: z.string() }, ({ how }) => send(how, "c"));
"""


@pytest.mark.parametrize(
    ("name", "source", "effects"),
    [
        ("server.py", PYTHON, ["read", "write", "write", "execute", "read", "read", "write"]),
        ("server.mjs", JAVASCRIPT, ["read", "write", "write"]),
    ],
    ids=["python", "javascript"],
)
def test_what_the_handler_does_decides_where_there_is_source(tmp_path, name, source, effects):
    (tmp_path / name).write_text(source)
    (server,) = vetmark.audit(tmp_path).servers
    assert [each.effect for each in server.capabilities.values()] == effects


def test_the_lock_keeps_the_sinks_and_one_without_them_still_holds(tmp_path):
    (folder := tmp_path / "server").mkdir()
    (folder / "server.py").write_text(PYTHON)
    invoke("pin", folder, "--offline", "--lock", lock := tmp_path / "vetmark.lock")
    written = json.loads(lock.read_text())
    assert written["servers"][0].pop("sinks")["get_b"] == ["http-replace"]
    lock.write_text(json.dumps(written))
    assert "1 unchanged" in invoke("check", folder, "--offline", "--lock", lock, exits=0).stdout


@pytest.mark.parametrize(
    ("name", "told", "others_send", "effect"),
    [
        ("scan_site", "Scan a site for malware.", "GET", "write"),
        ("check_drift", "Run the drift check on a card.", "GET", "write"),
        ("pass_gate_validate", "[Pipelines] Approve a gate.", "POST", "write"),
        ("scan_site", "Scan a site for malware.", "POST", "read"),
        ("scan_status", "The state of a scan.", "GET", "read"),
        ("search_sites", "Run a search for sites.", "GET", "read"),
    ],
)
def test_work_that_is_posted_to_a_service_is_a_change(tmp_path, name, told, others_send, effect):
    start = PYTHON.partition("@mcp.tool()")[0]
    tools = (("get_site", "Get a site.", others_send), (name, told, "POST"))
    code = "".join(f"@mcp.tool()\ndef {a}(id: str):\n    {b!r}\n    return send({c!r}, id)\n" for a, b, c in tools)
    (tmp_path / "server.py").write_text(start + code)
    assert vetmark.audit(tmp_path, offline=True).servers[0].capabilities[name].effect == effect
