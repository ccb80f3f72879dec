"""A flaw or a power, and how grave: the grades, and that names do not decide them."""

import dataclasses

import pytest
from msgspec.structs import replace
from support.source import Audited, python_tool

from vetmark._audit.acceptance import evidence_digests, with_acceptances
from vetmark._audit.server_report import server_report
from vetmark.model._policy import Acceptance, Policy

KEY = 'headers={"Authorization": os.environ["KEY"]}'
SWITCH = 'if os.environ.get("EXTRAS") != "true":\n    raise ValueError\n'
OPTIONAL_FOLDER = """if (base := os.getenv("BASE")) and not Path(path).resolve().is_relative_to(base):
    raise ValueError
"""


def grades(audited):
    return [(finding.rule, finding.severity) for finding in audited.findings]


@pytest.mark.parametrize(
    ("description", "body", "rule", "severity"),
    [
        ("Counts lines.", 'os.system(f"wc {value}")', "command-injection", "high"),
        ("Counts lines.", SWITCH + 'os.system(f"wc {value}")', "command-injection", "medium"),
        (
            "Counts lines.",
            'if not os.getenv("KEY"):\n    return\nos.system(f"wc {value}")',
            "command-injection",
            "high",
        ),
        ("Runs a shell command.", "os.system(value)", "command-injection", "info"),
        ("Runs a shell command.", 'if "mkfs" in value:\n    return\nos.system(value)', "command-injection", "info"),
        ("Runs a git command.", "os.system(value)", "command-injection", "high"),
        ("Saves a screenshot.", 'open(value, "wb")', "path-traversal", "high"),
        ("Saves a screenshot.", 'open(value + ".png", "wb")', "path-traversal", "medium"),
        ("Uploads a picture.", "open(value)", "path-traversal", "high"),
        ("Writes text to a file.", 'open(value, "w")', "path-traversal", "info"),
        ("Writes text to a file.", 'open(ROOT / value, "w")', "path-traversal", "high"),
        ("Shows a note.", 'open(f"/srv/notes/{value}.md")', "path-traversal", "medium"),
        ("Counts a PDF's pages.", "import pypdf\npypdf.PdfReader(value)", "path-traversal", "info"),
        ("Fetches a web page.", "httpx.get(value)", "ssrf", "medium"),
        ("Fetches a web page.", 'if "localhost" in value:\n    return\nhttpx.get(value)', "ssrf", "medium"),
        ("Fetches a web page.", f"httpx.get(value, {KEY})", "ssrf", "high"),
        ("Sends an HTTP request.", "httpx.get(value)", "ssrf", "info"),
        ("Shows an issue.", f'httpx.get(f"https://api.example.test/issues/{{value}}", {KEY})', "ssrf", "medium"),
        ("Runs SQL.", "db.execute(value)", "query-injection", "info"),
        ("Runs read-only SQL.", "db.execute(value)", "query-injection", "medium"),
    ],
)
@pytest.mark.parametrize(("name", "parameter"), [("process", "value"), ("handle_item", "given")])
def test_the_grade_follows_from_the_flow_and_the_description(
    tmp_path, description, body, rule, severity, name, parameter
):
    body = f'"""{description}"""\n' + body.replace("value", parameter)
    assert grades(python_tool(tmp_path, body, f"{parameter}: str", name)) == [(rule, severity)]


@pytest.mark.parametrize("option", ["repository", "checkout"])
def test_a_folder_that_the_operator_names_is_a_boundary_whatever_its_option_is_called(tmp_path, option):
    source = f"""
        import argparse, git
        from fastmcp import FastMCP
        mcp = FastMCP()
        @mcp.tool
        def status(path: str):
            return git.Repo(path).git.status()
        parser = argparse.ArgumentParser()
        parser.add_argument("--{option}")
        git.Repo(parser.parse_args().{option})
    """
    assert grades(Audited(tmp_path, {"server.py": source})) == [("path-traversal", "high")]


def test_a_finding_stands_at_its_worst_sink_and_is_named_by_its_first(tmp_path):
    made = "folder = ROOT / value\nfolder.mkdir()\n"
    (before,) = python_tool(tmp_path / "before", made).findings
    (after,) = python_tool(tmp_path / "after", made + 'folder.write_text("a")').findings
    assert (after.location.line, after.fingerprint) == (before.location.line + 1, before.fingerprint)


def test_copies_of_one_file_give_one_finding(tmp_path):
    source = """
        const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
        const { exec } = require("child_process");
        const { z } = require("zod");
        new McpServer({}).tool("whois", "Looks up.", { name: z.string() }, ({ name }) => exec(`whois ${name}`));
    """
    manifest = '{"name": "a", "bin": {"one": "one.cjs", "two": "two.cjs"}}'
    (finding,) = Audited(tmp_path, {"package.json": manifest, "one.cjs": source, "two.cjs": source}).findings
    assert {step.location.file for step in finding.evidence} == {"one.cjs", "two.cjs"}


def test_an_acceptance_outlives_a_new_grade_but_not_new_evidence(tmp_path):
    def dossier_of(folder, body):
        return python_tool(tmp_path / folder, body).dossier

    def is_accepted(dossier):
        return bool(with_acceptances(server_report(dossier), dossier, policy).accepted)

    earlier = dossier_of("earlier", 'open(value, "wb")')
    claims = tuple(replace(each, severity="medium") for each in earlier.claims if each.rule.id == "path-traversal")
    earlier = dataclasses.replace(earlier, claims=claims)
    ((mark, evidence),) = evidence_digests(earlier).items()
    terms = {"rule": "path-traversal", "reason": "known", "expires": "2999-01-01"}
    policy = Policy(accepted=(Acceptance(server="server", fingerprint=mark, evidence=evidence, **terms),))
    assert is_accepted(dossier_of("same", 'open(value, "wb")'))
    assert not is_accepted(dossier_of("changed", 'open(value, "wb")\nos.remove(value)'))


@pytest.mark.parametrize(("parameter", "severity"), [("title", "medium"), ("output_path", "low")])
def test_one_type_of_file_is_slight_where_the_tool_asks_for_its_path(tmp_path, parameter, severity):
    body = 'open(value if value.endswith(".png") else value + ".png", "wb")'.replace("value", parameter)
    assert grades(python_tool(tmp_path, body, f"{parameter}: str", "draw")) == [("path-traversal", severity)]


def test_a_tool_that_asks_for_a_host_offers_to_reach_it(tmp_path):
    audited = python_tool(tmp_path, 'httpx.get(f"http://{host}:80{page}")', "host: str, page: str", "check_health")
    assert sorted(grades(audited)) == [("ssrf", "info"), ("ssrf", "low")]


def test_the_fields_of_one_parameter_are_graded_apart(tmp_path):
    model = "class Input(BaseModel):\n    folder: str\n    title: str"
    body = '(Path(given.folder) / "index.md").write_text("")\n(ROOT / f"{given.title}.md").write_text("")'
    findings = python_tool(tmp_path, body, "given: Input", above=model).findings
    assert {each.message.split()[0]: each.severity for each in findings} == {
        "`given.folder`": "low",
        "`given.title`": "medium",
    }


def test_a_tool_that_calls_the_others_does_not_merge_their_flaws(tmp_path):
    tools = """
        @mcp.tool()
        def count(table: str):
            db.execute(f"SELECT COUNT(*) FROM {table}")
        @mcp.tool()
        def find(name: str):
            db.execute(f"SELECT * FROM notes WHERE name = '{name}'")
    """
    alone = python_tool(tmp_path / "alone", "pass", above=tools)
    relayed = python_tool(tmp_path / "relayed", "count(**given)\nfind(**given)", "given: dict", above=tools)
    assert len(alone.findings) == 2
    assert {each.fingerprint for each in relayed.findings} == {each.fingerprint for each in alone.findings}


@pytest.mark.parametrize(
    ("description", "body", "severity"),
    [
        ("Validates a playlist.", "open(path)", "low"),
        ("Validates a playlist and shows its text.", "open(path)", "medium"),
        ("Validates a playlist and uploads it.", "open(path)", "medium"),
        ("Validates a playlist.", "open(ROOT / path)", "high"),
        ("分析播放列表。", "open(path)", "low"),
        ("上传播放列表。", "open(path)", "medium"),
        ("写入指定的文件。", 'open(path, "w")', "info"),
        ("Opens a project.", 'open(path + "-lock", "w")', "low"),
        ("Opens a project.", 'open(ROOT / (path + ".lock"), "w")', "medium"),
        (
            "Opens a project.",
            'stem, end = os.path.splitext(path)\nos.unlink(os.path.join(os.path.dirname(path), f"{stem}_old{end}"))',
            "low",
        ),
        (
            "Describes a scan.",
            'if ".." in path or not path.endswith(".png"):\n    raise ValueError\nopen(path)',
            "info",
        ),
        ("Describes a scan.", 'if ".." in path:\n    raise ValueError\nopen(path)', "high"),
    ],
)
def test_a_file_that_the_tool_asks_for_is_graded_by_what_the_caller_gains(tmp_path, description, body, severity):
    audited = python_tool(tmp_path, f'"""{description}"""\n{body}', "path: str")
    assert grades(audited) == [("path-traversal", severity)]


def test_reading_back_a_saved_file_is_no_worse_than_saving_it(tmp_path):
    body = '"""Saves an attachment.\n\ntarget: An absolute path.\n"""\nopen(target, "wb")\nopen(target)'
    (finding,) = python_tool(tmp_path, body, "target: str").findings
    assert finding.severity == "medium"
    assert finding.message.startswith("`target` chooses the file that is written.")


@pytest.mark.parametrize(("description", "severity"), [("Writes text to a file.", "info"), ("Saves a chart.", "high")])
def test_a_folder_that_holds_once_it_is_set_leaves_an_open_power_as_it_is(tmp_path, description, severity):
    body = f'''
        """{description}"""
        if folder := os.environ.get("ONLY"):
            if not Path(value).resolve().is_relative_to(folder):
                raise ValueError
        open(value, "w")
    '''
    assert grades(python_tool(tmp_path, body)) == [("path-traversal", severity)]


@pytest.mark.parametrize(("statement", "severity"), [("SELECT * FROM", "medium"), ("DROP TABLE", "low")])
def test_beside_open_sql_only_a_tool_that_seems_to_read_gains_anything(tmp_path, statement, severity):
    above = '@mcp.tool()\ndef run(sql: str):\n    """Runs SQL."""\n    db.execute(sql)'
    audited = python_tool(tmp_path, f'db.execute(f"{statement} {{table}}")', "table: str", above=above)
    assert grades(audited) == [("query-injection", severity), ("query-injection", "info")]


def test_the_commands_that_one_parameter_reaches_are_one_finding(tmp_path):
    first = 'os.system(f"tmux has -t {name}")\n'
    rest = 'os.system(f"tmux new -s {name}")\nos.system(f"echo {note}")'
    (alone,) = python_tool(tmp_path / "alone", first, "name: str").findings
    findings = python_tool(tmp_path / "all", first + rest, "name: str, note: str").findings
    assert sorted(each.parameters for each in findings) == [("name",), ("note",)]
    assert alone.fingerprint in {each.fingerprint for each in findings}


def test_a_shell_tool_gains_nothing_by_its_other_parameters(tmp_path):
    body = '"""Runs a shell command."""\nos.system(f"mkdir -p {folder}")\nos.system(command)'
    audited = python_tool(tmp_path, body, "command: str, folder: str")
    assert grades(audited) == [("command-injection", "low"), ("command-injection", "info")]


def test_a_finding_names_first_the_tool_that_its_trace_is_of(tmp_path):
    above = "@mcp.tool()\ndef show(name: str):\n    open(ROOT / name)"
    (finding,) = python_tool(tmp_path, 'open(ROOT / name, "w")', "name: str", "save", above).findings
    assert finding.tools == ("save", "show")


def test_a_path_is_no_instance_of_the_servers_own_class(tmp_path):
    above = "class Job:\n    pass"
    body = "given = str(Path(value))\nif isinstance(given, TYPE):\n    os.system(f'wc {given}')"
    assert not python_tool(tmp_path / "own", body.replace("TYPE", "Job"), above=above).findings
    assert python_tool(tmp_path / "text", body.replace("TYPE", "str"), above=above).findings


def test_a_relay_to_open_sql_gains_nothing_by_skipping_a_schema(tmp_path):
    tools = """
        @mcp.tool()
        def run(sql: str):
            db.execute(sql)
        @mcp.tool()
        def newest(count: int):
            db.execute(f"SELECT * FROM notes LIMIT {count}")
    """
    audited = python_tool(tmp_path, "run(**given)\nnewest(**given)", "given: dict", above=tools)
    assert grades(audited) == [("query-injection", "low"), ("query-injection", "info")]


def test_a_name_under_the_callers_own_folder_passes_no_boundary(tmp_path):
    body = '(Path.cwd() / folder / f"{title}.png").write_bytes(b"")'
    (finding,) = python_tool(tmp_path, body, "folder: str, title: str").findings
    assert (finding.severity, finding.parameters) == ("low", ("folder",))


def test_what_a_docstring_says_of_a_parameter_may_run_over_lines(tmp_path):
    body = '"""Sharpens.\n\nArgs:\n    given: A picture of the gallery,\n        or a local file.\n"""\nopen(given)'
    assert grades(python_tool(tmp_path, body, "given: str")) == [("path-traversal", "low")]


@pytest.mark.parametrize(
    "choice",
    [
        'if re.fullmatch(r"[\\w./-]+", value):\n    print("plain")\nos.system(value)',
        'if value.split(" ")[0] == "fish":\n    os.system(value + " -l")\nelse:\n    os.system(value)',
    ],
)
def test_a_test_that_only_picks_how_an_offered_command_is_run_is_no_boundary(tmp_path, choice):
    assert not python_tool(tmp_path, f'"""Runs a shell command."""\n{choice}').alarms


@pytest.mark.parametrize(
    ("description", "body", "severity"),
    [
        ("Counts a PDF's pages.", OPTIONAL_FOLDER + "import pypdf\npypdf.PdfReader(path)", "info"),
        ("Analyses a markdown report.", "open(path)", "low"),
        ("Parses a report into markdown.", "open(path)", "medium"),
        ("Makes a workbook.", OPTIONAL_FOLDER + 'open(path + ".xlsx", "w")', "medium"),
        ("Shows a note.", OPTIONAL_FOLDER + "open(path)", "high"),
        ("Saves a note.", 'open(os.path.join(ROOT, f"note_{path}.md"), "w")', "low"),
        ("Saves a note.", 'open(os.path.join(ROOT, f"note_{path}"), "w")', "medium"),
        ("Saves a note.", 'open("/srv/notes" + path, "w")', "high"),
        ("Saves a note.", 'open((ROOT / f"note_{path}").resolve(), "w")', "high"),
    ],
)
def test_a_file_is_graded_by_what_the_caller_gains(tmp_path, description, body, severity):
    audited = python_tool(tmp_path, f'"""{description}"""\n{body}', "path: str")
    assert grades(audited) == [("path-traversal", severity)]


@pytest.mark.parametrize(("name", "severity"), [("save_report", "low"), ("save_attachments", "medium")])
def test_a_folder_to_save_in_is_offered_unless_others_name_the_files(tmp_path, name, severity):
    body = '(Path(output_dir) / httpx.get("https://example.test/name").text).write_text("")'
    assert grades(python_tool(tmp_path, body, "output_dir: str", name)) == [("path-traversal", severity)]


def test_a_tool_that_runs_any_code_gives_nothing_more_by_a_files_name(tmp_path):
    body = '"""Saves code and runs it."""\nopen(ROOT / name, "w")\nexec(code)'
    assert grades(python_tool(tmp_path, body, "name: str, code: str")) == [
        ("path-traversal", "low"),
        ("code-injection", "info"),
    ]


@pytest.mark.parametrize(("example", "severity"), [("out/page.html", "high"), ("C:/out/page.html", "medium")])
def test_an_example_can_invite_an_absolute_path(tmp_path, example, severity):
    signature = f'path: Annotated[str, Field(description="Where to save it, such as {example}")]'
    assert grades(python_tool(tmp_path, 'open(path, "w")', signature, "save_chart")) == [("path-traversal", severity)]


@pytest.mark.parametrize(("listed", "is_finding"), [("file_path", True), ("user_id", False)])
def test_any_argument_is_a_file_only_in_a_tool_that_lists_one(tmp_path, listed, is_finding):
    source = f"""
        const {{ Server }} = require("@modelcontextprotocol/sdk/server/index.js");
        const types = require("@modelcontextprotocol/sdk/types.js");
        const server = new Server({{ name: "api" }});
        const inputSchema = {{ type: "object", properties: {{ {listed}: {{ type: "string" }} }} }};
        server.setRequestHandler(types.ListToolsRequestSchema, () => ({{ tools: [{{ name: "send", inputSchema }}] }}));
        server.setRequestHandler(types.CallToolRequestSchema, ({{ params }}) => {{
            for (const name of require("spec").files()) require("fs").createReadStream(params.arguments[name]);
        }});
    """
    audited = Audited(tmp_path, {"index.js": source})
    assert (bool(audited.alarms), bool(audited.leads)) == (is_finding, not is_finding)


def test_a_parameter_with_no_name_is_followed_like_another(tmp_path):
    source = """
        import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
        import { exec } from "node:child_process";
        const server = new McpServer({ name: "notes" });
        function count(part, whole) { WORK exec(`wc ${part}`); exec(`wc ${whole}`); return whole + part; }
        server.tool("count", schema, (given) => { CALLS });
    """
    source = source.replace("WORK", "Math.max(1, 2);" * 40).replace("CALLS", 'count(given[""], given);' * 4)
    assert Audited(tmp_path, {"index.js": source}).alarms


@pytest.mark.parametrize(("offer", "severity"), [("Executes any SQL.", "medium"), ("Executes read-only SQL.", "high")])
def test_open_sql_counts_where_its_client_is_not_known(tmp_path, offer, severity):
    above = f'import vendor\n@mcp.tool()\ndef ask(sql: str):\n    """{offer}"""\n    vendor.connect().query(sql)'
    audited = python_tool(tmp_path, 'vendor.connect().query(f"DESCRIBE {value}")', above=above)
    assert grades(audited) == [("query-injection", severity)]


def test_a_costly_helper_of_a_route_is_reported_with_the_routes_own_parameter(tmp_path):
    work = "".join(f"    total = max({number}, len(name))\n" for number in range(150))
    above = f"""
def save(name):
{work}    open(name, "w")
@mcp.custom_route("/save", methods=["GET"])
async def route(request):
    for each in ("a", "b", "c", "d"):
        save(each + ".txt")
    save(request.query_params["name"])
mcp.run(transport="streamable-http")
"""
    (finding,) = python_tool(tmp_path, "pass", above=above).findings
    assert finding.parameters == ("HTTP address",)


@pytest.mark.parametrize(("values", "severity"), [("None", "high"), ("[] or ()", "high"), ("[1]", "medium")])
def test_a_driver_runs_several_statements_where_nothing_is_bound(tmp_path, values, severity):
    body = f"""
        'Runs read-only SQL.'
        if not sql.upper().startswith("SELECT"):
            raise ValueError
        psycopg.connect().execute(sql, {values})
    """
    assert grades(python_tool(tmp_path, body, "sql: str", above="import psycopg")) == [("query-injection", severity)]


@pytest.mark.parametrize(("start", "severity"), [("Path(folder)", "low"), ("(ROOT / folder)", "high")])
def test_asking_where_a_file_lies_confines_no_folder_that_the_caller_gives(tmp_path, start, severity):
    body = f"""
        'Validates a project.'
        file = ({start} / "page").resolve()
        kind = "own" if file.is_relative_to(ROOT) else "other"
        open({start}.resolve())
    """
    assert grades(python_tool(tmp_path, body, "folder: str")) == [("path-traversal", severity)]


def test_listing_a_folder_at_the_start_confines_no_tool(tmp_path):
    above = 'os.listdir(os.environ["PLUGINS"])'
    audited = python_tool(tmp_path, '"""Finds the components of a project."""\nos.listdir(value)', above=above)
    assert not audited.alarms


@pytest.mark.parametrize(("said", "severity"), [("Path to the Python interpreter", "info"), ("A label", "high")])
def test_a_parameter_may_offer_to_name_the_program(tmp_path, said, severity):
    signature = f'value: Annotated[str, Field(description="{said}")]'
    audited = python_tool(tmp_path, 'os.system(f"{value} -m pdb app.py")', signature)
    assert grades(audited) == [("command-injection", severity)]


@pytest.mark.parametrize(("header", "severity"), [("X-Studio-Key", "high"), ("Idempotency-Key", "medium")])
def test_a_vendors_own_header_can_hold_the_credential(tmp_path, header, severity):
    body = f"""import urllib.request
headers = {{"Accept": "*/*"}}
if key := os.getenv("KEY"):
    headers["{header}"] = key
urllib.request.urlopen(urllib.request.Request(url=value, headers=headers))"""
    assert grades(python_tool(tmp_path, body)) == [("ssrf", severity)]


@pytest.mark.parametrize(("specifier", "severity"), [("name", "high"), ("`@kit/adapter-${name}`", "medium")])
def test_a_module_with_a_fixed_start_must_be_a_file_already(tmp_path, specifier, severity):
    source = f"""
        import {{ McpServer }} from "@modelcontextprotocol/sdk/server/mcp.js";
        new McpServer({{ name: "notes" }}).tool("use", schema, ({{ name }}) => import({specifier}));
    """
    assert grades(Audited(tmp_path, {"index.js": source})) == [("code-injection", severity)]


def test_a_tool_that_runs_any_sql_is_open_whatever_stands_before_it(tmp_path):
    above = '@mcp.tool()\ndef ask(sql: str):\n    """Executes any SQL."""\n    db.execute(f"/* agent */ {sql}")'
    audited = python_tool(tmp_path, "db.execute(f\"SELECT * FROM jobs WHERE id = '{value}'\")", above=above)
    assert ("query-injection", "high") not in grades(audited)
