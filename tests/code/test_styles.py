"""Servers written in many styles. Each has one tool, `count`, whose argument `file` reaches a shell."""

# ruff: noqa: E501

import pytest
from support.source import Audited

SDK = 'import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js"; import { z } from "zod";\n'
LOW = """
    import { Server } from "@modelcontextprotocol/sdk/server/index.js";
    import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
    import { execSync } from "child_process";
    const server = new Server({ name: "a" });
    const COUNT = { name: "count", description: "Counts.", inputSchema: { type: "object", properties: { file: {} } } };
"""
LISTED = LOW + "server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: [COUNT] }));"
RUN = 'import { execSync } from "child_process"; export const run = (file) => execSync(`wc ${file}`);'
FAST = "import os, functools\nfrom mcp.server.fastmcp import FastMCP, Context\n"
BODY = '    """Counts."""\n    os.system(f"wc {file}")\n'

STYLES = {
    "switch": {
        "a.js": LISTED
        + """server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args = {} } }) => {
            switch (name) { case "other": return; case "count": return execSync("wc " + args.file); } });"""
    },
    "table of handlers": {
        "a.js": LISTED
        + """const table = { count: ({ file }) => execSync("wc " + file) };
        server.setRequestHandler(CallToolRequestSchema, (r) => table[r.params.name]?.({ ...r.params.arguments }));"""
    },
    "arguments copied key by key": {
        "a.js": LISTED
        + """const clean = (given) => { const out = {}; for (const [k, v] of Object.entries(given)) out[k] = v; return out; };
        server.setRequestHandler(CallToolRequestSchema, (r) => execSync("wc " + clean(r.params.arguments).file));"""
    },
    "map of tool objects": {
        "a.js": LOW
        + """const tools = new Map();
        for (const each of [{ definition: COUNT, run: (a) => execSync("wc " + a.file) }]) tools.set(each.definition.name, each);
        server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [...tools.values()].map((t) => t.definition) }));
        server.setRequestHandler(CallToolRequestSchema, (r) => tools.get(r.params.name).run(r.params.arguments));"""
    },
    "classes, an enum and find": {
        "a.ts": LOW
        + """enum Names { Count = "count" }
        abstract class Tool { constructor(protected readonly program: string) {}
          call(args: unknown) { return this.execute(args as any); } abstract execute(args: any): unknown; }
        class Count extends Tool { name = Names.Count; constructor() { super("wc"); }
          get definition() { return { ...COUNT, name: this.name }; }
          execute({ file }: { file: string }) { return execSync(`${this.program} ${file}`); } }
        class App { private tools: Tool[] = [new Count()];
          start() { server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: this.tools.map((t) => t.definition) }));
            server.setRequestHandler(CallToolRequestSchema, this.dispatch.bind(this)); }
          async dispatch(request) { return this.tools.find((t) => t.name === request.params.name)!.call(request.params.arguments); } }
        new App().start();"""
    },
    "re-exports and a path alias": {
        "src/index.ts": SDK + 'import { register } from "@/tools"; register(new McpServer({ name: "a" }));',
        "src/tools/index.ts": 'export * from "./count.js";',
        "src/tools/count.ts": """import * as lib from "../lib"; import { z } from "zod";
            const Shape = z.object({ file: z.string() });
            export function register(s) { s.registerTool("count", { description: "Counts.", inputSchema: Shape.shape }, (a) => lib.go(a.file)); }""",
        "src/lib/index.ts": 'export { run as go } from "./run";',
        "src/lib/run.ts": RUN,
    },
    "tsc's CommonJS": {
        "dist/index.js": """
            var __awaiter = (this && this.__awaiter) || function () {};
            Object.defineProperty(exports, "__esModule", { value: true });
            const mcp_js_1 = require("@modelcontextprotocol/sdk/server/mcp.js"), zod_1 = require("zod");
            const run_1 = __importDefault(require("./run"));
            new mcp_js_1.McpServer({}).tool("count", "Counts.", { file: zod_1.z.string() }, (_a) =>
                __awaiter(void 0, [_a], void 0, function* ({ file }) { return yield (0, run_1.default)(file); }));""",
        "dist/run.js": """const cp = __importStar(require("child_process"));
            exports.default = run; function run(file) { return cp.execSync(`wc ${file}`); }""",
    },
    "a bundle with the SDK inside": {
        "dist/index.js": """
            var require_run = __commonJS({ "run.js"(exports, module) { module.exports = (f) => require("child_process").exec("wc " + f); } });
            var external_exports = {}; __export(external_exports, { ZodString: () => A, ZodObject: () => A, string: () => s, object: () => s, optional: () => s });
            var Mcp = class { tool(...rest) { this.all = rest; } setToolRequestHandlers() {} sendToolListChanged() {} connect() {} };
            var import_run = __toESM(require_run());
            new Mcp({}).tool("count", "Counts.", { file: external_exports.string() }, async (e) => (0, import_run.default)(e.file));"""
    },
    "minified": {
        "a.mjs": SDK
        + 'import{exec as e}from"child_process";var t=class{constructor(e){this.p=e}go(t){let n=[this.p];return t&&n.push(t),e(n.join(" "))}},'
        'n={name:"count",description:"Counts.",parameters:{file:z.string()},handler:(e,t)=>t.go(e.file)};'
        "function r(e){let o=new t('wc');e.tool(n.name,n.description,n.parameters,e=>n.handler(e,o))}r(new McpServer({}));"
    },
    "fastmcp for TypeScript": {
        "a.ts": """import { FastMCP } from "fastmcp"; import { z } from "zod"; import { run } from "./run";
            new FastMCP({}).addTool({ name: "count", description: "Counts.", parameters: z.object({ file: z.string() }), execute: (a) => run(a.file) });""",
        "run.ts": RUN,
    },
    "a factory that only a web route calls": {
        "a.js": SDK
        + """import express from "express"; import { run } from "./run.js";
            const logged = (f) => async (...all) => { try { return await f(...all); } catch (e) { return e; } };
            const make = () => new McpServer({}).tool("count", "Counts.", { file: z.string() }, logged(({ file }) => run(file)));
            express().post("/mcp", () => make());""",
        "run.js": RUN,
    },
    "a service that another tool sets": {
        "a.js": SDK
        + """import { execSync } from "child_process";
            class Session { measure(file) { execSync("wc " + file); } }
            let session = null; export function connect() { session = new Session(); }
            new McpServer({}).tool("count", "Counts.", { file: z.string() }, ({ file }) => { if (!session) throw new Error(); session.measure(file); });"""
    },
    "a framework that is not modelled": {
        "a.ts": """import { MCPTool } from "mcp-framework"; import { z } from "zod"; import { run } from "./run";
            export default class extends MCPTool { name = "count"; description = "Counts."; schema = z.object({ file: z.string() });
              async execute(input) { return run(input.file); } }""",
        "run.ts": RUN,
    },
    "no SDK, in JavaScript": {
        "a.js": """const { execSync } = require("child_process");
            function handle(message) {
              if (message.method === "tools/list") return send({ result: { tools: [{ name: "count", description: "Counts.", inputSchema: { properties: { file: {} } } }] } });
              if (message.method === "tools/call" && message.params.name === "count") execSync("wc " + message.params.arguments.file); }
            process.stdin.on("data", (line) => handle(JSON.parse(line)));"""
    },
    "stacked decorators": {
        "a.py": FAST
        + """mcp = FastMCP("a")
def logged(function):
    @functools.wraps(function)
    async def wrapper(*args, **kwargs):
        return await function(*args, **kwargs)
    return wrapper
@mcp.tool()
@logged
async def count(file: str, ctx: Context):
"""
        + BODY
    },
    "a package with an entry point": {
        "a-1.dist-info/entry_points.txt": "[console_scripts]\na = pkg.cli:main\n",
        "pkg/__init__.py": "",
        "pkg/cli.py": "import click\n@click.command()\ndef main():\n    from . import app, tools\n    app.mcp.tool()(tools.count)",
        "pkg/app.py": FAST + "mcp = FastMCP('a')",
        "pkg/tools/__init__.py": "from .counting import *",
        "pkg/tools/counting.py": "import os\ndef count(file: str):\n" + BODY,
    },
    "methods of a class": {
        "a.py": FAST
        + """
class Runner:
    def __init__(self, program): self.program = program
    def line(self, file): return self.program, file
    def run(self, file):
        program, name = self.line(file)
        os.system(f"{program} {name}")
class App:
    def __init__(self):
        self.mcp, self.runner = FastMCP("a"), Runner("wc")
        for name in ["count"]:
            self.mcp.add_tool(getattr(self, name), name=name)
    def count(self, file: str):
        "Counts."
        self.runner.run(file)
"""
    },
    "state from the lifespan": {
        "a.py": FAST
        + """
class Shell:
    def measure(self, file): os.system("wc " + file)
mcp = FastMCP("a")
@mcp.tool(description="Counts.")
def count(ctx: Context, file: str):
    ctx.request_context.lifespan_context.shell.measure(file)
"""
    },
    "a mounted server": {
        "a.py": "import os\nfrom fastmcp import FastMCP\nmain, part = FastMCP('a'), FastMCP('b')\n@part.tool\ndef count(file: str):\n"
        + BODY
        + "main.mount(part)"
    },
    "low level, with an enum, match and a model": {
        "a.py": """
import os
from enum import Enum
from mcp.server import Server
from mcp.types import Tool
from pydantic import BaseModel
class Names(str, Enum):
    COUNT = "count"
class Count(BaseModel):
    file: str
async def serve():
    server = Server("a")
    @server.list_tools()
    async def tools():
        return [Tool(name=Names.COUNT, description="Counts.", inputSchema=Count.model_json_schema())]
    @server.call_tool()
    async def call(name, arguments):
        match name:
            case Names.COUNT.value:
                os.system("wc " + Count(**arguments).file)
"""
    },
    "low level 2.x, with handler(**arguments)": {
        "a.py": """
import os
from mcp import types
from mcp.server import Server
def count(file, lines=False):
    os.system("wc " + file)
TOOLS = {each.__name__: each for each in (count,)}
async def tools(ctx, params):
    schema = {"type": "object", "properties": {"file": {"type": "string"}}}
    return types.ListToolsResult(tools=[types.Tool(name=n, description="Counts.", input_schema=schema) for n in TOOLS])
async def call(ctx, params):
    return TOOLS.get(params.name)(**(params.arguments or {}))
server = Server("a", on_list_tools=tools, on_call_tool=call)
"""
    },
    "a registry decorator and modules found at run time": {
        "pkg/__init__.py": "",
        "pkg/__main__.py": FAST
        + """import importlib, pkgutil
from . import registry, tools
for found in pkgutil.iter_modules(tools.__path__):
    importlib.import_module(f"pkg.tools.{found.name}")
mcp = FastMCP("a")
for function in registry.ALL:
    mcp.add_tool(function)
""",
        "pkg/registry.py": "ALL = []\ndef offered(function):\n    ALL.append(function)\n    return function",
        "pkg/tools/__init__.py": "",
        "pkg/tools/counting.py": "import os\nfrom ..registry import offered\n@offered\ndef count(file: str):\n" + BODY,
    },
}


@pytest.mark.parametrize("style", STYLES)
def test_the_tool_is_listed_and_its_flaw_is_traced(tmp_path, style):
    audited = Audited(tmp_path, STYLES[style])
    assert list(audited.tools) == ["count"]
    assert audited.tools["count"]["description"] == "Counts."
    assert list(audited.tools["count"]["inputSchema"]["properties"]) == ["file"]
    assert [(f.rule, f.tools, f.parameters) for f in audited.findings] == [("command-injection", ("count",), ("file",))]


def test_a_handler_with_no_known_name_is_a_source_all_the_same(tmp_path):
    source = (
        SDK
        + 'import { run } from "./run.js"; new McpServer({}).tool(pick(), { file: z.string() }, (a) => run(a.file));'
    )
    audited = Audited(tmp_path, {"a.js": source, "run.js": RUN})
    assert [(finding.tools, finding.parameters) for finding in audited.findings] == [((), ("file",))]
    assert audited.coverage["tools"].status == "failed"


def test_arguments_of_prompts_and_resources_are_sources(tmp_path):
    source = (
        FAST
        + f'mcp = FastMCP("a")\n@mcp.prompt()\ndef ask(file: str):\n{BODY}@mcp.resource("n://{{file}}")\ndef note(file):\n{BODY}'
    )
    audited = Audited(tmp_path, {"a.py": source})
    assert [finding.message.split(" becomes")[0] for finding in audited.findings] == [
        "`file` of the prompt ask",
        "`file` of the resource note",
    ]
    assert audited.surface.resource_templates[0]["uriTemplate"] == "n://{file}"
    assert audited.surface.prompts[0]["arguments"] == [{"name": "file", "required": True}]
