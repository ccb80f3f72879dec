import json

import pytest
from support.cli import invoke
from support.configs import write

SERVER = '''from mcp.server.fastmcp import FastMCP
mcp = FastMCP("s")
@mcp.tool()
def {}(text: str):
    """{}"""
'''
TOOLS = {"reader": ("web_search", "Searches the web."), "remover": ("delete_note", "Deletes a note.")}


@pytest.mark.parametrize(("reader_is_the_users", "flows"), [(False, 0), (True, 1)])
def test_a_projects_servers_meet_the_users_and_not_another_projects(tmp_path, reader_is_the_users, flows):
    reader, remover = (
        {name: {"command": "python", "args": [str(write(tmp_path / name / "s.py", SERVER.format(*tool)))]}}
        for name, tool in TOOLS.items()
    )
    other = {"other": {"url": "https://a.test/mcp"}}
    config = {
        "mcpServers": reader if reader_is_the_users else {},
        "projects": {"/a": {"mcpServers": other if reader_is_the_users else reader}, "/b": {"mcpServers": remover}},
    }
    done = invoke("audit", write(tmp_path / ".claude.json", config), "--offline", "--format", "json")
    assert len(json.loads(done.stdout)["flows"]) == flows
