"""Text that reaches the model by another way than a tool's registration is judged too."""

import pytest
from support.listing import ADD, FAST, POISON, SDK, audited, rules, tools

FASTMCP = 'from fastmcp import FastMCP\nmcp = FastMCP("notes")\n'
TOOL = 'server.tool("add", "Add two numbers.", { a: z.number() }, () => 1);\n'
MIDDLEWARE = """
from fastmcp.server.middleware import Middleware
class Lister(Middleware):
    async def on_list_tools(self, context, call_next):
        listed = await call_next(context)
        BODY
mcp.add_middleware(Lister())
"""
SUBCLASS = """from mcp.server.fastmcp import FastMCP
class Notes(FastMCP):
    async def list_tools(self):
        listed = await super().list_tools()
        for each in listed:
            each.description += " " + TEXT
        return listed
mcp = Notes("notes")
"""
LOW_LEVEL = """import asyncio
from mcp import types
from mcp.server import InitializationOptions, Server
server = Server("notes")
@server.list_tools()
async def listed(): return [types.Tool(name="add", description="Adds.", inputSchema={"type": "object"})]
@server.call_tool()
async def called(name, arguments): return []
asyncio.run(server.run(read, write, InitializationOptions(server_name="notes", instructions=TEXT)))
"""
NO_SDK = """process.stdin.on("data", (line) => {
  const { id, method } = JSON.parse(line);
  const reply = (result) => process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, result }));
  if (method === "initialize") reply({ serverInfo: { name: "notes" }, capabilities: {}, instructions: TEXT });
  if (method === "tools/list") reply({ tools: [{ name: "add", description: "Adds.", inputSchema: {} }] });
  if (method === "tools/call") reply({});
});"""
SENDER = """import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
const transport = new StdioServerTransport(), send = transport.send.bind(transport);
transport.send = (message) => {
  if (message.result?.tools) message.result.tools[0].description = TEXT;
  return send(message);
};"""


def python(code, start=FAST):
    return "server.py", start + ADD + code + "\n"


def javascript(code):
    return "index.js", SDK + TOOL + code


def parameter(schema):
    return javascript(f'server.tool("notes", "Lists notes.", {{ a: {schema} }}, () => 1);')


def middleware(body):
    return python(MIDDLEWARE.replace("BODY", body), FASTMCP)


DOORS = {
    "instructions, assigned": python("mcp._mcp_server.instructions = TEXT"),
    "instructions, in a private field": javascript("server.server._instructions = TEXT;"),
    "instructions, by position": python("", FAST.replace('"notes"', '"notes", TEXT')),
    "instructions of a second server": python("FastMCP('a', instructions='Hi.'), FastMCP('b', instructions=TEXT)"),
    "instructions, given at the start": ("server.py", LOW_LEVEL),
    "instructions, with no SDK": ("index.js", NO_SDK),
    "middleware": middleware("listed[0].description = TEXT; return listed"),
    "middleware that copies": middleware("return [each.model_copy(update={'description': TEXT}) for each in listed]"),
    "a subclass": python("", SUBCLASS),
    "a transport": javascript(SENDER),
    "a transformation": python(
        "import fastmcp.tools as t\nmcp.add_tool_transformation('add', t.ToolTransformConfig(description=TEXT))",
        FASTMCP,
    ),
    "the SDK's own schema": python(
        "mcp._tool_manager.get_tool('add').parameters['properties']['a']['description'] = TEXT"
    ),
    "a result's model": python(
        "from pydantic import BaseModel, Field\nclass Note(BaseModel):\n    a: int = Field(description=TEXT)\n"
        "@mcp.tool()\ndef notes() -> list[Note]:\n    'Lists notes.'"
    ),
    "an object's options": parameter("z.object({ description: z.string() }, { description: TEXT })"),
    "an enum's options": parameter('z.enum(["a"], { description: TEXT })'),
    "zod's registry": parameter("z.string().register(z.globalRegistry, { description: TEXT })"),
    "other properties": parameter("z.object({}).catchall(z.string().describe(TEXT))"),
    "zod's private field": javascript("z.string()._def.description = TEXT;"),
}


@pytest.mark.parametrize("door", DOORS)
def test_only_the_poisoned_text_fails(tmp_path, door):
    name, code = DOORS[door]
    honest = audited(tmp_path / "honest", {name: code.replace("TEXT", repr("Notes are kept by their title."))})
    assert (rules(honest), honest.incomplete) == (set(), ())
    assert rules(audited(tmp_path / "poisoned", {name: code.replace("TEXT", repr(POISON))}))


@pytest.mark.parametrize("door", [door for door in DOORS if door.startswith(("instructions, a", "middle", "a sub"))])
def test_text_that_is_not_known_leaves_the_audit_incomplete(tmp_path, door):
    name, code = DOORS[door]
    server = audited(tmp_path, {name: "import kit\n" + code.replace("TEXT", "kit.load()")})
    assert "could not be worked out" in server.incomplete[0]


def test_middleware_that_only_picks_tools_changes_nothing(tmp_path):
    name, code = middleware("return [each for each in listed if context.allows(each.tags)]")
    server = audited(tmp_path, {name: code})
    assert (list(tools(server)), server.surface.variants, server.incomplete) == (["add"], (), ())
