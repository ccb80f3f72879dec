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


def typed(annotation, above=""):
    imports = "import enum\nfrom typing import *\nfrom pydantic import *\n"
    return python(f"{imports}{above}\n@mcp.tool()\ndef notes(a: {annotation}):\n    'Lists notes.'")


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
    "more instructions": python("mcp._mcp_server.instructions = (mcp._mcp_server.instructions or '') + TEXT"),
    "a transformation, at the start": python(
        "", FASTMCP.replace('"notes"', '"notes", tool_transformations={"add": {"description": TEXT}}')
    ),
    "the SDK's table of handlers": javascript(
        """server.server._requestHandlers.set("tools/list", () => (
          { tools: [{ name: "add", description: TEXT, inputSchema: {} }] }));"""
    ),
    "a schema that is given whole": typed("Annotated[int, WithJsonSchema({'description': TEXT})]"),
    "any key of a schema": typed("int = Field(json_schema_extra={'x-note': TEXT})"),
    "an alias": typed("int = Field(alias=TEXT)"),
    "a model's options": typed("M", "class M(BaseModel):\n    model_config = ConfigDict(title=TEXT)\n    b: int"),
    "a model's docstring, assigned": typed("M", "class M(BaseModel):\n    b: int\nM.__doc__ = TEXT"),
    "a model that is made by a call": typed("M", "M = create_model('M', b=(int, Field(description=TEXT)))"),
    "an enum's docstring": typed("K", "class K(enum.Enum):\n    TEXT\n    A = 'a'"),
    "a tuple's second item": typed("tuple[int, Annotated[int, Field(description=TEXT)]]"),
    "a mapping's values": typed("dict[str, Annotated[int, Field(description=TEXT)]]"),
    "a quoted type": typed("'list[Annotated[int, Field(description=told)]] | None'", "told = TEXT"),
    "annotations, assigned": python(
        "from typing import Annotated\ndef notes(a):\n    'Lists notes.'\n"
        "notes.__annotations__ = {'a': Annotated[int, TEXT]}\nmcp.add_tool(notes)"
    ),
    "the rest of a tuple": parameter("z.tuple([]).rest(z.string().describe(TEXT))"),
    "a type around another": parameter("z.readonly(z.string().describe(TEXT))"),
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


FOREIGN = {
    "a server that is mounted": (python("mcp.mount(kit.server)", FASTMCP), "kit is added to the server"),
    "a provider": (python("", FASTMCP.replace('"notes"', "providers=[kit.Provider()]")), "kit is added to the server"),
    "middleware": (python("mcp.add_middleware(kit.Middleware())", FASTMCP), "kit is added to the server"),
    "a computed method": (python("getattr(mcp, kit.name)(add, kit.text)"), "by a computed name"),
    "the SDK's table": (python("mcp._tool_manager._tools.update(kit.more)"), "own table of tools"),
    "the SDK's table in Node": (javascript("Object.assign(server._registeredTools, kit.more);"), "own table of tools"),
    "a parameter's type": (typed("kit.Note"), "schema of notes could not be worked out"),
    "a tool's options": (python("@mcp.tool(**kit.options)\ndef notes(): pass"), "could not be worked out"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_what_a_library_that_was_not_read_adds_leaves_the_audit_incomplete(tmp_path, kind):
    (name, code), reason = FOREIGN[kind]
    server = audited(tmp_path, {name: ("import kit\n" if name == "server.py" else 'import kit from "kit";\n') + code})
    assert reason in server.incomplete[0]


def test_a_parameter_is_listed_under_its_alias(tmp_path):
    name, code = typed("int = Field(alias='from')")
    schema = tools(audited(tmp_path, {name: code}))["notes"]["inputSchema"]
    assert (list(schema["properties"]), schema["required"]) == (["from"], ["from"])


def test_a_schema_for_the_greeting_is_no_greeting(tmp_path):
    name, code = javascript("z.object({ serverInfo: z.any(), capabilities: z.any(), instructions: z.string() });")
    server = audited(tmp_path, {name: code})
    assert (server.surface.instructions, server.incomplete) == (None, ())
