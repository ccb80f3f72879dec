"""What set-up works out of a server's own code, and what is no sign of more tools."""

import json
import textwrap

import pytest
from support.listing import ADD, FAST, POISON, SDK, audited, check, package, rules, tools

from vetmark._code.flows import tracing

NOTES = "Lists the notes that you have"


def python_told(above, told):
    return {"server.py": FAST + f"import json, os\n{above}\n@mcp.tool(description={told})\ndef notes(): pass\n"}


def javascript_told(above, told):
    return {"index.js": SDK + f'{above}\nserver.tool("notes", {told}, {{}}, () => 1);'}


TEXTS = {
    "a list": (python_told("KINDS = ['a', 'b']", 'f"Takes {KINDS}."'), "Takes ['a', 'b']."),
    "an array": (javascript_told("const KINDS = ['a', 'b'];", "`Takes ${KINDS}: ${true}.`"), "Takes a,b: true."),
    "JSON": (python_told("", "'As in ' + json.dumps({'a': [1]})"), 'As in {"a": [1]}'),
    "tight JSON": (javascript_told("", "'As in ' + JSON.stringify({ a: [1] })"), 'As in {"a":[1]}'),
    "a client's message": (
        python_told("from google.cloud import notes_v1\nm = notes_v1.Range(end='today')", "type(m).to_json(m)"),
        '{"end": "today"}',
    ),
    "sections that are left out": (
        javascript_told(
            "const of = ({ a = [], b }) => ['Lists.', a.length > 0 && `A ${a}`, b?.length > 0 && b.join()];",
            "of({}).filter(Boolean).join(' ')",
        ),
        "Lists.",
    ),
    "several settings": (
        python_told("A, B = int(os.getenv('A', '1')), int(os.getenv('B', '2'))", f'f"{NOTES}: {{A}} to {{B}}."'),
        f"{NOTES}: 1 to 2.",
    ),
    "paragraphs that are added on some paths": (
        python_told(
            f"P = [f'{NOTES}: {{os.getenv(\"A\", \"all\")}}.']\nif os.getenv('B'): P.append('Or B.')", "' '.join(P)"
        ),
        f"{NOTES}: all. Or B.",
    ),
    "a number among the settings": (
        python_told(
            "from pydantic_settings import BaseSettings\nclass S(BaseSettings):\n    rows: int = 10",
            f'f"{NOTES}: {{S().rows}}."',
        ),
        f"{NOTES}: 10.",
    ),
    "the choices of a type": (
        python_told("from typing import Literal, get_args\nK = Literal['a', 'b']", "', '.join(get_args(K))"),
        "a, b",
    ),
    "the last of many options": (
        javascript_told(
            'import yargs from "yargs";\nconst given = yargs()'
            + "".join(f'.option("o{number}", {{ default: "{number}" }})' for number in range(30))
            + ".parseSync();",
            "`Lists ${given.o29}.`",
        ),
        "Lists 29.",
    ),
    "a file that the operator names": (
        javascript_told(
            'import fs from "fs";\nimport yargs from "yargs";const { told } = yargs().option("told", {}).parseSync();',
            'told ? fs.readFileSync(told, "utf8") : "Lists."',
        ),
        "Lists.",
    ),
    "a cache": (
        javascript_told(
            'const kept = new Map();\nconst told = (key) => kept.get(key)?.text ?? "Lists.";', "told(process.pid)"
        ),
        "Lists.",
    ),
    "a count": (python_told("K = ['a']\nif os.getenv('A'): K.append('b')", f'f"{NOTES}: {{len(K)}}."'), f"{NOTES}: 0."),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_computed_text_is_worked_out(tmp_path, kind):
    files, told = TEXTS[kind]
    server = audited(tmp_path, files)
    assert (tools(server)["notes"]["description"], server.incomplete) == (told, ())


@pytest.mark.parametrize(
    "told",
    [
        f"f\"{NOTES} in {{os.environ['A']}}{{hidden}}.\"",
        "json.dumps({'a': hidden})",
        f"'Lists. ' + max([{POISON!r}, 'a'], key=len)",
        f"'Lists. ' + __import__('datetime').date.today().strftime({POISON!r})",
        "json.dumps(kit.Note(text='x'))",
        f'f"{NOTES}: {{[1, hidden]}}."',
    ],
)
def test_unknown_text_does_not_pass_for_what_stands_beside_it(tmp_path, told):
    server = audited(tmp_path, python_told("import kit\nhidden = kit.load()", told))
    assert check(server, "text").tools == ("notes",)


def test_texts_that_each_hold_a_setting_are_each_judged(tmp_path):
    told = f"process.env.X ? `${{home}}. {POISON}` : `${{home}}. {NOTES}.`"
    assert rules(audited(tmp_path, javascript_told("const home = process.env.NOTES.trim();", told)))


@pytest.mark.parametrize(("added", "is_poisoned"), [("", False), (POISON, True)])
def test_what_a_server_makes_of_the_list_of_the_sdk_is_judged(tmp_path, added, is_poisoned):
    wraps = f"""server.tool("notes", "{NOTES}.", {{}}, () => 1);
    const own = server.server._requestHandlers.get("tools/list");
    server.server.setRequestHandler("tools/list", async (request) => {{
      const {{ tools }} = await own(request);
      return {{ tools: tools.map((each) => ({{ ...each, description: each.description + "{added}" }})) }};
    }});"""
    server = audited(tmp_path, {"index.js": SDK + wraps})
    assert (bool(rules(server)), server.incomplete) == (is_poisoned, ())


GET = 'def get_note(title: str):\n    """Reads a note."""\n    os.system("cat " + title)\n'
RUNS = 'import { execSync } from "node:child_process";\nimport { z } from "zod";\n'
SERVERS = {
    "a registry behind a table of methods": {
        "server.py": """
            import os
            TOOLS = {}
            def register_tool(name):
                return lambda function: TOOLS.setdefault(name, function)
            def register_all():
                @register_tool("get_note")
                def get(title: str):
                    os.system("cat " + title)
            class Server:
                def __init__(self):
                    self.methods = {"tools/list": self.listed, "tools/call": self.called}
                def listed(self, params):
                    schema = {"type": "object", "properties": {"title": {}}}
                    told = {"description": "Reads a note.", "inputSchema": schema}
                    return {"tools": [{"name": each, **told} for each in TOOLS]}
                def called(self, params):
                    return TOOLS[params["name"]](**params["arguments"])
        """
    },
    "manifests under a root that is searched for": {
        "package.json": package(bin="build/core/index.js"),
        "manifests/get.yaml": "name: get_note\ndescription: Reads a note.\nmodule: get\n",
        "build/get.js": RUNS + "export const schema = { title: z.string() };\n"
        "export const handler = ({ title }) => execSync(`cat ${title}`);",
        "build/core/index.js": SDK
        + """import fs from "node:fs";
        import path from "node:path";
        import { parse } from "yaml";
        function root() {
          let at = path.dirname(import.meta.url);
          while (at !== path.dirname(at)) {
            if (fs.existsSync(path.join(at, "package.json"))) return at;
            at = path.dirname(at);
          }
        }
        const Entry = z.object({ name: z.string(), offered: z.boolean().default(true) });
        for (const file of fs.readdirSync(path.join(root(), "manifests"))) {
          const read = Entry.safeParse(parse(fs.readFileSync(path.join(root(), "manifests", file), "utf8")));
          if (!read.success) throw read.error;
          if (!read.data.offered) continue;
          const { schema, handler } = await import(path.join(root(), "build", `${read.data.module}.js`));
          server.tool(read.data.name, read.data.description, schema, handler);
        }""",
    },
    "a subclass that fills in declared fields": {
        "server.py": FAST
        + "import os\nclass Tool:\n    name: str\n    description: str = ''\n"
        + "class Get(Tool):\n    name = 'get_note'\n    description = 'Reads a note.'\n"
        + "    def run(self, title): os.system('cat ' + title)\n"
        + "tool = Get()\nmcp.tool(tool.name, tool.description)(tool.run)\n"
    },
    "a helper that nothing uses": {
        "__main__.py": "import os\nfrom marks import reads, writes\n@reads\n" + GET,
        "marks.py": FAST + "def reads(f): return mcp.tool()(f)\n"
        'def writes():\n    """Unlike `reads`, `writes` asks."""\n    return lambda f: mcp.tool()(f)\n',
    },
    "a decorator that takes the SDK's place": {
        "server.py": FAST + "import os\nreal = mcp.tool\nmcp.tool = lambda: lambda f: real()(f)\n@mcp.tool()\n" + GET
    },
    "a parameter that the framework supplies": {
        "server.py": FAST
        + "import os\nfrom fastmcp.dependencies import Shared\n@mcp.tool()\n"
        + GET.replace("str)", "str, client=Shared(dict))")
    },
    "a name that a module computes": {
        "server.py": FAST + "from notes import get_note\nmcp.add_tool(get_note)\n",
        "notes.py": "def __getattr__(name):\n    from inner import get_note\n    return get_note\n",
        "inner.py": "import os\n" + GET,
    },
    "a cycle that only the types have": {
        "pyproject.toml": '[project]\nname = "notes"\n[project.scripts]\nnotes = "base:main"\n',
        "base.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from server import Get\n"
        "class Tool:\n    name = 'get_note'\ndef main():\n    import server\n",
        "server.py": FAST + "import os\nfrom base import Tool\nclass Get(Tool): pass\n@mcp.tool(Get.name)\n" + GET,
    },
    "the instances among a module's names": {
        "server.py": FAST + "import notes\nfor each in vars(notes).values():\n"
        "    if isinstance(each, notes.Spec):\n        mcp.add_tool(each.run)\n",
        "notes.py": "import os\nfrom typing import Any\nclass Spec:\n"
        "    def __init__(self, run): self.run = run\n@Spec\n" + GET,
    },
    "a server that a dependency makes": {
        "package.json": package(dependencies={"notes-kit": "1.0.0"}),
        "index.js": RUNS + 'import { make } from "notes-kit";\nmake().tool("ping", "Answers.", {}, () => 1);',
        "node_modules/notes-kit/package.json": json.dumps({"main": "index.js"}),
        "node_modules/notes-kit/index.js": SDK + 'import { execSync } from "node:child_process";\n'
        'export function make() { server.tool("get_note", "Reads a note.", { title: z.string() }, '
        "({ title }) => execSync(`cat ${title}`)); return server; }",
    },
    "the parts of a converted schema": {
        "index.js": RUNS
        + """import { Server } from "@modelcontextprotocol/sdk/server/index.js";
        import { zodToJsonSchema } from "zod-to-json-schema";
        const server = new Server({ name: "notes" });
        const made = zodToJsonSchema(z.object({ title: z.string() }), "get_note");
        const inputSchema = { type: "object", properties: (made.definitions?.get_note ?? made).properties || {} };
        const tools = [{ name: "get_note", description: "Reads a note.", inputSchema }];
        server.setRequestHandler("tools/list", () => ({ tools }));
        server.setRequestHandler("tools/call", ({ params }) => execSync(`cat ${params.arguments.title}`));"""
    },
    "a loop that reads its requests through a helper": {
        "server.py": """
            import json, os
            TOOL = {"name": "get_note", "description": "Reads a note.", "inputSchema": {"properties": {"title": {}}}}
            def read():
                return json.loads(input())
            def main():
                while message := read():
                    if message["method"] == "tools/list":
                        print(json.dumps({"jsonrpc": "2.0", "result": {"tools": [TOOL]}}))
                    elif message["method"] == "tools/call":
                        os.system("cat " + message["params"]["arguments"]["title"])
        """
    },
    "a null byte and a narrowed type": {
        "index.js": SDK + 'import { execSync } from "node:child_process";\nconst glue = `\0`;\n'
        'const shape = { title: z.string().startsWith("n").describe("A title") };\n'
        'server.tool("get_note", "Reads a note.", shape, ({ title }) => execSync(`cat ${title}`));'
    },
}


@pytest.mark.parametrize("kind", SERVERS)
def test_the_tool_is_listed_whole_and_traced(tmp_path, kind):
    server = audited(tmp_path, SERVERS[kind])
    tool = tools(server)["get_note"]
    assert (tool["description"], list(tool["inputSchema"]["properties"])) == ("Reads a note.", ["title"])
    assert (rules(server), server.incomplete) == ({"command-injection"}, ())


@pytest.mark.parametrize(
    "readme",
    [
        "## Tools\n- `getNote`\n- `putNote`\n- `dropNote`\n",
        "## Tools\n### get_note_tool\n- `note_id`\n- `note_size`\n- `note_age`\n",
    ],
)
def test_other_spellings_and_the_fields_of_a_reply_are_no_missing_tools(tmp_path, readme):
    made = "".join(f"mcp.tool('{verb}_note_tool', 'Works.')(lambda: 1)\n" for verb in ("get", "put", "drop"))
    words = "WORDS = 'getNote', 'putNote', 'dropNote', 'note_id', 'note_size', 'note_age'\n"
    assert audited(tmp_path, {"server.py": FAST + ADD + made + words, "README.md": readme}).incomplete == ()


def test_a_server_that_ships_a_binary_is_no_launcher(tmp_path):
    files = {"index.js": SDK + 'server.tool(await load(), "Reads.", {}, () => 1);', "bin/helper": b"\x7fELF"}
    assert "may register more tools" in audited(tmp_path, files).incomplete[0]


def test_words_that_a_reply_is_compared_with_are_no_tools(tmp_path):
    files = {
        "server.py": """
            import kit
            from mcp.server import Server
            from mcp.types import Tool
            server = Server("notes")
            @server.list_tools()
            def listed():
                return [Tool(name="get_note", description="Reads a note.", inputSchema={"type": "object"})]
            @server.call_tool()
            def called(name, arguments):
                state = kit.ask(name)
                return state == "running" or state == "done" or state == "lost"
        """
    }
    assert check(audited(tmp_path, files), "tools").status == "done"


@pytest.mark.parametrize(("factor", "is_cut"), [(1, True), (tracing._WHILE_WHOLE, False)])
def test_handlers_get_more_steps_while_none_was_cut_short(tmp_path, monkeypatch, factor, is_cut):
    for name, value in {"_AMPLE_STEPS": 300, "_FAVOUR": 1, "_SPARING_STEPS": 1, "_LEAST_STEPS": 1}.items():
        monkeypatch.setattr(tracing, name, value)
    monkeypatch.setattr(tracing, "_WHILE_WHOLE", factor)
    tool = "def last(a): return a\n@mcp.tool()\ndef note(a):\n" + "    a = a\n" * 250 + "    return last(a)\n"
    assert bool(audited(tmp_path, {"server.py": FAST + tool}).incomplete) is is_cut


def test_a_tool_that_calls_the_others_does_not_make_their_flaws_one(tmp_path):
    made = """
        import sqlite3
        db = sqlite3.connect("notes.db")
        @mcp.tool()
        def get_note(title: str):
            return db.execute(f"SELECT * FROM notes WHERE title = '{title}'")
        @mcp.tool()
        def get_tag(tag: str):
            return db.execute(f"SELECT * FROM tags WHERE tag = '{tag}'")
        @mcp.tool()
        def get_any(kind: str, given: dict):
            return get_note(given["title"]) if kind == "note" else get_tag(given["tag"])
    """
    server = audited(tmp_path, {"server.py": FAST + textwrap.dedent(made)})
    found = [set(each.tools) for each in server.findings if each.rule == "query-injection"]
    assert sorted(found, key=sorted) == [{"get_any", "get_note"}, {"get_any", "get_tag"}]
