"""One tool, one sink, and each way of guarding it well or badly."""

import pytest
from support.source import python_tool

COMMAND, ARGUMENT, CODE, QUERY = "command-injection", "argument-injection", "code-injection", "query-injection"
PATH, SSRF, DESERIALISE = "path-traversal", "ssrf", "unsafe-deserialisation"

SHELL = 'subprocess.run(f"wc {value}", shell=True)'
GIT = 'subprocess.run(["git", "log", value])'
SELECT = 'db.execute(f"SELECT * FROM {value}")'
PUBLIC = """
for info in socket.getaddrinfo(urlparse(value).hostname, None):
    if not ipaddress.ip_address(info[4][0]).is_global:
        raise ValueError("private")
"""

FLAWED = [
    (COMMAND, SHELL, ""),
    (COMMAND, 'os.system("wc " + value)', ""),
    (COMMAND, 'os.popen("wc %s" % value)', ""),
    (COMMAND, 'await asyncio.create_subprocess_shell("wc {}".format(value))', ""),
    (COMMAND, 'parts = ["wc"]\nparts.append(value)\nsubprocess.run(" ".join(parts), shell=True)', ""),
    (COMMAND, 'subprocess.run(["bash", "-c", f"wc {value}"])', ""),
    (COMMAND, 'subprocess.run(["adb", "-s", "one", "shell", "input", "text", value])', ""),
    (COMMAND, 'subprocess.run(["ssh", "-t", "host", f"wc {value}"])', ""),
    (COMMAND, 'await asyncio.to_thread(subprocess.run, f"wc {value}", shell=True)', ""),
    (COMMAND, 'await asyncio.get_event_loop().run_in_executor(None, lambda: os.system(f"wc {value}"))', ""),
    (COMMAND, 'options = {"shell": True}\nsubprocess.run(f"wc {value}", **options)', ""),
    (COMMAND, f'if ";" in value or "|" in value:\n    raise ValueError\n{SHELL}', "lets through & $ ` newline"),
    (COMMAND, f'if not re.match(r"[a-z]+", value):\n    raise ValueError\n{SHELL}', "admits too much"),
    (COMMAND, f'if not re.fullmatch(r"\\w+", value):\n    print("odd")\n{SHELL}', "when the check fails"),
    (COMMAND, """safe = value.replace('"', '\\\\"')\nos.system(f'wc "{safe}"')""", "lets through $ `"),
    (COMMAND, """os.system(f'wc "{shlex.quote(value)}"')""", ""),
    (COMMAND, f'if value.split()[0] not in ("a", "b"):\n    raise ValueError\n{SHELL}', "first word"),
    (COMMAND, f'if os.getenv("STRICT") == "1" and not re.fullmatch(r"\\w+", value):\n    return\n{SHELL}', "is off"),
    (ARGUMENT, GIT, ""),
    (ARGUMENT, 'subprocess.run(["git", "log", "--oneline", value])', ""),
    (ARGUMENT, 'subprocess.run(["report", "--select", *value.split()])', ""),
    (ARGUMENT, 'subprocess.run(shlex.split(f"kubectl get pods {value}"))', ""),
    (ARGUMENT, 'subprocess.run(f"git log {shlex.quote(value)}", shell=True)', ""),
    (ARGUMENT, f'if value in ("--output", "--exec"):\n    raise ValueError\n{GIT}', ""),
    (ARGUMENT, f'if value.startswith("--output"):\n    raise ValueError\n{GIT}', "deny-list"),
    (CODE, "eval(value, {'__builtins__': {}})", ""),
    (CODE, "import sympy as sp\nsp.sympify(value.replace('^', '**'))", ""),
    (CODE, "import pandas as pd\npd.read_csv('a.csv').query(value)", ""),
    (CODE, "from jinja2 import Template\nTemplate(value).render()", ""),
    (CODE, """subprocess.run(["osascript", "-e", f'display notification "{value}"'])""", ""),
    (CODE, """subprocess.run(["powershell", "-Command", f"Get-Item '{value}'"])""", ""),
    (QUERY, SELECT, ""),
    (QUERY, """with db.cursor() as cursor:\n    cursor.execute("SELECT 1 WHERE a = '" + value + "'")""", ""),
    (QUERY, """connection().execute(f"DELETE FROM notes WHERE title = '{value}'")""", ""),
    (QUERY, "from neo4j import GraphDatabase\nGraphDatabase.driver('x').session().run(f'MATCH (n:{value})')", ""),
    (QUERY, f'if "drop" in value.lower():\n    raise ValueError\n{SELECT}', "deny-list"),
    (PATH, "(ROOT / value).read_text()", ""),
    (PATH, 'open(os.path.join(ROOT, f"{value}.md"), "w")', ""),
    (PATH, "shutil.rmtree(ROOT.joinpath(value))", ""),
    (PATH, "from docx import Document\nDocument().save(value)", ""),
    (PATH, "p = (ROOT / value).resolve()\nif str(p).startswith(str(ROOT)):\n    p.read_text()", "no separator"),
    (PATH, "p = ROOT / value\nif p.is_relative_to(ROOT):\n    p.read_text()", "before `..` is resolved"),
    (PATH, 'if ".." in value:\n    raise ValueError\n(ROOT / value).read_text()', "deny-list"),
    (PATH, 'open(f"{ROOT}/" + value.replace("../", ""))', "replacement"),
    (PATH, "tarfile.open(ROOT / os.path.basename(value)).extractall(ROOT)", "archive"),
    (PATH, "z = zipfile.ZipFile(os.path.basename(value))\nfor n in z.namelist():\n    open(ROOT / n, 'wb')", ""),
    (SSRF, "requests.get(value)", ""),
    (SSRF, 'async with httpx.AsyncClient() as client:\n    await client.get(f"https://{value}/feed")', ""),
    (SSRF, 'if urlparse(value).hostname in ("localhost", "127.0.0.1"):\n    return\nhttpx.get(value)', "as text"),
    (SSRF, "if ipaddress.ip_address(urlparse(value).hostname).is_private:\n    return\nhttpx.get(value)", "as text"),
    (SSRF, 'if not value.startswith("https://cdn.example.test"):\n    return\nhttpx.get(value)', "no slash"),
    (SSRF, 'if not urlparse(value).hostname.endswith("example.test"):\n    return\nhttpx.get(value)', "no dot"),
    (SSRF, PUBLIC + "requests.get(value)", "edirects"),
    (DESERIALISE, "pickle.loads(base64.b64decode(value))", ""),
    (DESERIALISE, "yaml.load(value, Loader=yaml.Loader)", ""),
]

GUARDED = [
    'subprocess.run(["wc", "--", value])',
    'subprocess.run(f"wc {shlex.quote(value)}", shell=True)',
    'subprocess.run(f"sleep {int(value)}", shell=True)',
    f'if not re.fullmatch(r"[\\w.]+", value):\n    raise ValueError\n{SHELL}',
    f'if value not in {{"a", "b"}}:\n    return\n{SHELL}',
    f'if any(c in value for c in ";&|$`>\\n"):\n    return\n{SHELL}',
    f'if not all(c.isalnum() or c in "._" for c in value):\n    return\n{SHELL}',
    f'if not value.replace("_", "").isalnum():\n    return\n{SELECT}',
    f'if re.search(r"[^a-z0-9]", value):\n    return\n{SHELL}',
    f'value = re.sub(r"[^\\w]", "", value)\n{SHELL}',
    f'value = "".join(c for c in value if c.isalnum())\n{SHELL}',
    f'problems = []\nif not value.isalnum():\n    problems.append("odd")\nif problems:\n    return\n{SHELL}',
    f'if os.getenv("UNSAFE") != "1" and not re.fullmatch(r"\\w+", value):\n    return\n{SHELL}',
    f'value = {{"a": "one", "b": "two"}}[value]\n{SHELL}',
    f'if value.startswith("-"):\n    raise ValueError\n{GIT}',
    f'if value and value[0] == "-":\n    raise ValueError\n{GIT}',
    'subprocess.run(["git", "commit", "-m", value])',
    'subprocess.run(["git", "log", f"--author={value}"])',
    """subprocess.run(["powershell", "-Command", "Get-Item '" + value.replace("'", "''") + "'"])""",
    """subprocess.run(["osascript", "-e", f"display notification {json.dumps(value)}"])""",
    'import ast\ntree = ast.parse(value, mode="eval")\nfor node in ast.walk(tree):\n'
    "    if not isinstance(node, (ast.BinOp, ast.Constant)):\n        raise ValueError\neval(value)",
    'db.execute("SELECT * FROM notes WHERE title = ?", (value,))',
    """db.execute("SELECT 1 WHERE a = '" + value.replace("'", "''") + "'")""",
    """db.execute('SELECT * FROM "' + value.replace('"', '""') + '"')""",
    "p = (ROOT / value).resolve()\nif not p.is_relative_to(ROOT):\n    raise ValueError\np.read_text()",
    "p = (ROOT / value).resolve()\ntry:\n    p.relative_to(ROOT)\nexcept ValueError:\n    return\np.read_text()",
    "p = (ROOT / value).resolve()\nif ROOT not in p.parents and p != ROOT:\n    return\np.read_text()",
    "p = os.path.realpath(value)\nif os.path.commonpath([p, ROOT]) != str(ROOT):\n    return\nopen(p)",
    "p = os.path.realpath(value)\nif not p.startswith(str(ROOT) + os.sep):\n    return\nopen(p)",
    "p = Path(value).resolve()\nfor root in roots():\n    if p.is_relative_to(root):\n        break\nelse:\n"
    "    raise ValueError\np.read_text()",
    "(ROOT / Path(value).name).read_text()",
    "if Path(value).name != value:\n    raise ValueError\n(ROOT / value).read_text()",
    'if Path(value).is_absolute() or ".." in Path(value).parts:\n    raise ValueError\n(ROOT / value).read_text()',
    'tarfile.open(ROOT / os.path.basename(value)).extractall(ROOT, filter="data")',
    'requests.get(f"https://api.example.test/notes?q={value}")',
    'if urlparse(value).hostname not in ("cdn.example.test",):\n    return\nrequests.get(value)',
    'host = urlparse(value).hostname or ""\nif host == "example.test" or host.endswith(".example.test"):\n'
    "    requests.get(value)",
    PUBLIC + "requests.get(value, allow_redirects=False)",
    "yaml.load(value, Loader=yaml.SafeLoader)",
    "json.loads(base64.b64decode(value))",
]


@pytest.mark.parametrize(("rule", "body", "explanation"), FLAWED)
def test_a_flaw_is_found_and_its_weak_guard_explained(tmp_path, rule, body, explanation):
    (finding,) = python_tool(tmp_path, body).alarms
    assert (finding.rule, finding.tools, finding.parameters) == (rule, ("process",), ("value",))
    assert explanation.lower() in finding.message.lower()


@pytest.mark.parametrize("body", GUARDED)
def test_a_sound_guard_is_quiet(tmp_path, body):
    audited = python_tool(tmp_path, body)
    assert list(audited.tools) == ["process"]
    assert [finding.message for finding in audited.alarms] == []


@pytest.mark.parametrize(
    "signature",
    ["value: int", 'value: Literal["a", "b"]', 'value: Annotated[str, Field(pattern=r"^\\w+$")]', "value: bool | None"],
)
def test_a_schema_that_leaves_no_room_cleans_the_value(tmp_path, signature):
    assert python_tool(tmp_path, SHELL, signature).findings == ()


@pytest.mark.parametrize(
    ("guard", "use"),
    [
        ("def ok(v):\n    return bool(re.fullmatch(r'\\w+', v))", "if not ok(value):\n    return"),
        ("def ok(v):\n    return (True, '') if v.isalnum() else (False, 'odd')", "good, _ = ok(value)\nassert good"),
        ("def why(v):\n    if not v.isalnum():\n        return f'odd {v}'", "if e := why(value):\n    return e"),
        ("def ok(v):\n    return {'valid': v.isalnum()}", "if not ok(value)['valid']:\n    return"),
        ("def need(v):\n    if not v.isalnum():\n        raise ValueError(v)", "need(value)"),
    ],
)
def test_a_guard_holds_however_it_reports_and_fails_when_it_is_not_called(tmp_path, guard, use):
    assert python_tool(tmp_path / "used", f"{use}\n{SHELL}", above=guard).findings == ()
    assert len(python_tool(tmp_path / "unused", SHELL, above=guard).findings) == 1


def test_a_guard_is_judged_by_its_body_and_not_its_name(tmp_path):
    above = "def sanitize_shell_argument(text):\n    return text.strip()"
    assert python_tool(tmp_path, f"value = sanitize_shell_argument(value)\n{SHELL}", above=above).alarms


def test_a_model_class_validator_is_a_guard(tmp_path):
    model = """
        class Job(BaseModel):
            checked: str
            raw: str

            @field_validator("checked")
            @classmethod
            def plain(cls, text):
                if not text.isalnum():
                    raise ValueError
                return text
    """
    assert not python_tool(tmp_path / "a", 'os.system(f"wc {job.checked}")', "job: Job", above=model).findings
    (finding,) = python_tool(tmp_path / "b", 'os.system(f"wc {job.raw}")', "job: Job", above=model).findings
    assert finding.parameters == ("job",)


def test_a_check_that_cannot_be_judged_makes_a_lead_that_cites_it(tmp_path):
    audited = python_tool(tmp_path, f"import vetting\nif not vetting.accepts(value):\n    return\n{SHELL}")
    (lead,) = audited.leads
    assert not audited.findings
    assert "could not be judged" in lead.missing
    assert "not vetting.accepts(value)" in [evidence.text for evidence in lead.evidence]


def test_confinement_that_ignores_links_is_reported_as_that(tmp_path):
    body = "p = os.path.abspath(os.path.join(ROOT, value))\nif p.startswith(f'{ROOT}/'):\n    open(p)"
    (finding,) = python_tool(tmp_path, body, name="read_file").alarms
    assert finding.cwe == (59,)


@pytest.mark.parametrize(
    ("name", "parameter", "body", "reached"),
    [
        ("run_command", "command", "subprocess.run(command, shell=True)", "shell"),
        ("execute_python", "code", "exec(code)", "code"),
        ("run_query", "sql", "db.execute(sql)", "query"),
        ("read_file", "path", "open(path)", "file-read"),
        ("http_request", "url", "requests.get(url)", "request"),
    ],
)
def test_a_declared_job_is_a_capability_and_not_a_flaw(tmp_path, name, parameter, body, reached):
    audited = python_tool(tmp_path, body, f"{parameter}: str", name)
    assert ([finding.severity for finding in audited.findings], audited.leads) == (["info"], ())
    assert reached in audited.dossier.sinks_reached[name]


def test_a_tool_that_is_to_run_one_program_and_can_run_any_is_a_flaw(tmp_path):
    assert python_tool(tmp_path, 'os.system(f"git {command}")', "command: str", "run_git_command").alarms


def test_a_file_tool_that_claims_a_boundary_must_keep_it(tmp_path):
    body = '"""Reads a file in the allowed directories."""\nopen(path)'
    assert python_tool(tmp_path, body, "path: str", "read_file").alarms
