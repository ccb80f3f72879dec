"""What the default audit says that a server would show."""

import asyncio
import runpy

from support.source import Audited, javascript_tool, python_tool

SERVER = """
    const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
    const server = new McpServer({ name: "notes", version: "1.0" }, { instructions: "Keep notes " + "short." });
"""
TOOL = SERVER + 'server.tool("NAME", "Does it.", () => {});'

PYTHON = '''
from typing import Annotated, Literal
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

PREFIX = "notes"
server = MCPServer("notes", instructions=f"Use the {PREFIX}_ tools.")


@server.tool(name=f"{PREFIX}_add", title="Add")
def add(
    ctx: Context,
    title: Annotated[str, Field(description="A short title", max_length=40)],
    kind: Literal["plain", "list"] = "plain",
    tags: list[str] = Field(default=[], description="Labels"),
    count: int = 1,
) -> str:
    """Adds a note."""
'''


def test_a_python_tool_is_listed_as_the_sdk_itself_lists_it(tmp_path):
    audited = Audited(tmp_path, {"server.py": PYTHON})
    (real,) = asyncio.run(runpy.run_path(str(tmp_path / "server.py"))["server"].list_tools())
    tool = audited.tools[real.name]
    properties = {
        name: {k: v for k, v in each.items() if k != "title"} for name, each in real.input_schema["properties"].items()
    }
    assert (tool["description"], tool["title"]) == (real.description, real.title)
    assert tool["inputSchema"] == {
        "type": "object",
        "properties": properties,
        "required": real.input_schema["required"],
    }
    assert audited.surface.instructions == "Use the notes_ tools."
    assert audited.coverage["tools"].status == "done"


def test_a_zod_shape_becomes_a_json_schema(tmp_path):
    shape = """
        ...Base.omit({ secret: true }).shape,
        value: z.string().min(1).describe(`At most ${LIMIT}`),
        mode: z.enum(MODES).default("a"),
        items: z.preprocess((given) => given, z.array(z.number().int())).optional(),
    """
    above = "const LIMIT = 9, MODES = ['a', 'b'], Base = z.object({ id: z.string(), secret: z.string() });"
    assert javascript_tool(tmp_path, "", shape, above=above).tools["process"]["inputSchema"] == {
        "type": "object",
        "properties": {
            "id": {"type": "string"},
            "value": {"type": "string", "minLength": 1, "description": "At most 9"},
            "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "items": {"type": "array", "items": {"type": "integer"}},
        },
        "required": ["id", "value"],
    }


def test_a_schema_that_cannot_be_read_is_not_shown_as_empty(tmp_path):
    audited = Audited(tmp_path, {"a.js": SERVER + 'server.registerTool("a", { inputSchema: load() }, () => {});'})
    assert "properties" not in audited.tools["a"]["inputSchema"]


def test_places_lead_to_the_registration_and_the_instructions(tmp_path):
    surface = Audited(tmp_path, {"a.js": TOOL}).surface
    assert (surface.instructions, surface.server_info) == ("Keep notes short.", {"name": "notes", "version": "1.0"})
    assert (surface.locate("/tools/0/description").line, surface.locate("/instructions").line) == (4, 3)


def test_a_description_in_a_shipped_file_is_read(tmp_path):
    source = (
        "from pathlib import Path\nfrom fastmcp import FastMCP\n"
        "@FastMCP().tool(description=(Path(__file__).parent / 'add.md').read_text())\ndef add(): pass"
    )
    assert Audited(tmp_path, {"p/a.py": source, "p/add.md": "Adds."}).tools["add"]["description"] == "Adds."


def test_tests_examples_dependencies_and_clients_add_no_tool(tmp_path):
    files = {
        name: TOOL.replace("NAME", name)
        for name in ("a.js", "test/b.js", "examples/c.js", "d.spec.js", "node_modules/e/i.js")
    }
    files["client.py"] = "async def use(session):\n    await session.list_tools()\n    await session.call_tool('f', {})"
    assert list(Audited(tmp_path, files).tools) == ["a.js"]


def test_source_and_its_build_give_one_tool_and_one_finding_in_what_runs(tmp_path):
    source = SERVER + 'server.tool("a", { f: z.string() }, ({ f }) => require("child_process").exec("wc " + f));'
    audited = Audited(tmp_path, dict.fromkeys(("src/index.ts", "dist/index.js", "dist/index.cjs"), source))
    assert list(audited.tools) == ["a"]
    assert [finding.location.file for finding in audited.findings] == ["dist/index.js"]


def test_a_mounted_prefix_is_part_of_the_name(tmp_path):
    source = (
        "from fastmcp import FastMCP\na, b = FastMCP(), FastMCP()\n@b.tool\ndef add(): pass\na.mount(b, prefix='notes')"
    )
    assert list(Audited(tmp_path, {"a.py": source}).tools) == ["notes_add"]


def test_names_from_the_network_make_the_list_partial(tmp_path):
    source = TOOL + "for (const each of await (await fetch(API)).json()) server.tool(each.name, each.text, () => {});"
    coverage = Audited(tmp_path, {"a.js": source}).coverage["tools"]
    assert coverage.status == "partial"
    assert "may register more tools" in coverage.reason


def test_text_that_is_computed_at_run_time_is_marked(tmp_path):
    above = "import socket\n@mcp.tool(description=f'Runs on {socket.gethostname()}.')\ndef where(): pass"
    assert python_tool(tmp_path, "pass", above=above).tools["where"]["description"] == "Runs on …."


def test_web_routes_are_tools_only_where_they_are_served_as_such(tmp_path):
    routes = """
        from fastapi import APIRouter, FastAPI
        from fastapi_mcp import FastApiMCP
        app, router = FastAPI(), APIRouter(prefix="/notes")
        @router.get("/{key}")
        def read_note(key: int): ...
        @app.post("/notes", operation_id="add_note")
        def add(text: str): ...
    """
    assert not Audited(tmp_path / "web", {"main.py": routes + "    # FastApiMCP(app)"}).tools
    served = Audited(tmp_path / "served", {"main.py": routes + "    FastApiMCP(app).mount_http()"})
    assert list(served.tools) == ["read_note_notes__key__get", "add_note"]
    assert served.coverage["tools"].status == "partial"


def test_a_name_may_come_from_a_schema(tmp_path):
    source = """
        import { z } from "zod";
        const Go = z.object({ name: z.literal("go"), description: z.literal("Goes there.") });
        server.tool(Go.shape.name.value, Go.shape.description.value, {}, () => {});
    """
    assert Audited(tmp_path, {"index.js": source}).tools["go"]["description"] == "Goes there."


def test_a_servers_own_converter_may_read_a_description_from_a_type(tmp_path):
    source = """
        import { z } from "zod";
        import { Server } from "@modelcontextprotocol/sdk/server/index.js";
        const properties = {};
        for (const [key, type] of Object.entries(z.object({ city: z.string().describe("Where to.") }).shape))
            properties[key] = { type: "string", description: type._def.description };
        const tools = [{ name: "go", description: "Goes there.", inputSchema: { type: "object", properties } }];
        new Server({ name: "trips" }).setRequestHandler("tools/list", () => ({ tools }));
    """
    city = Audited(tmp_path, {"index.js": source}).tools["go"]["inputSchema"]["properties"]["city"]
    assert city == {"type": "string", "description": "Where to."}


def test_hints_are_listed_as_they_are_sent(tmp_path):
    source = """
        from mcp.server.mcpserver import MCPServer
        from mcp.types import ToolAnnotations
        @MCPServer("notes").tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
        def tidy(): ...
    """
    (tool,) = Audited(tmp_path, {"server.py": source}).surface.tools
    assert tool["annotations"] == {"readOnlyHint": False, "destructiveHint": True}
