"""What a tool admits and what it promises. A path that it asks for is high only where its user is misled."""

import pytest
from support.source import python_tool

CONFINED = """
@mcp.tool()
def keep(name: str):
    file = (ROOT / name).resolve()
    if file.is_relative_to(ROOT):
        open(file, "MODE")
"""


def grade(folder, said, body, parameter="path", own="", above=""):
    signature = f"{parameter}: Annotated[str, Field(description={own!r})], other: str"
    audited = python_tool(folder, f'"""{said}"""\n{body}', signature, above=above)
    (finding,) = (each for each in audited.findings if parameter in each.parameters)
    return finding.severity


@pytest.mark.parametrize(
    ("said", "own", "mode", "severity"),
    [
        ("Uploads a file to a ticket.", "Path of the file", "r", "medium"),
        ("Uploads a file (a picture, a log or the like).", "Path of the file", "r", "medium"),
        ("Uploads a picture to a ticket.", "Path of the file", "r", "high"),
        ("Uploads a picture to a ticket.", "Absolute path of the file", "r", "medium"),
        ("Uploads a picture from disk.", "Path of the file", "r", "medium"),
        ("Downloads an item.", "Where it goes", "w", "medium"),
        ("Saves a chart.", "Where it goes", "w", "high"),
        ("Saves a chart.", "A local path", "w", "medium"),
        ("Finds the definition of a symbol.", "Path of the file", "r", "low"),
    ],
)
def test_the_grade_follows_from_how_much_the_tool_admits(tmp_path, said, own, mode, severity):
    assert grade(tmp_path, said, f"open(path, {mode!r})", own=own) == severity


@pytest.mark.parametrize(("default", "severity"), [("", "high"), (" = 'chart.png'", "medium")])
def test_an_output_path_that_may_be_left_out_offers_to_save_elsewhere(tmp_path, default, severity):
    (finding,) = python_tool(tmp_path, 'open(path, "w")', "path: str" + default, "save_chart").findings
    assert finding.severity == severity


@pytest.mark.parametrize("parameter", ["title", "filename", "file_url"])
def test_a_name_that_becomes_a_path_was_not_asked_for_as_one(tmp_path, parameter):
    assert grade(tmp_path, "Downloads an item.", f'open({parameter}, "w")', parameter) == "high"


@pytest.mark.parametrize(
    ("own", "body", "severity"),
    [
        ("A path", "open(ROOT / path)", "high"),
        ("An absolute or relative path", "open(ROOT / path)", "medium"),
        ("A path", "open(path if os.path.isabs(path) else ROOT / path)", "medium"),
        ("A path", "open(ROOT / path if (ROOT / path).exists() else path)", "medium"),
        ("An absolute path", "if str(ROOT / path).startswith(str(ROOT)):\n    open(ROOT / path)", "high"),
    ],
)
def test_a_folder_is_no_boundary_where_it_is_only_where_relative_paths_start(tmp_path, own, body, severity):
    assert grade(tmp_path, "Shows a playlist.", body, own=own) == severity


@pytest.mark.parametrize(("mode", "severity"), [("w", "low"), ("r", "medium")])
def test_a_server_that_limits_only_writing_promises_nothing_of_reading(tmp_path, mode, severity):
    assert grade(tmp_path, "Scans a file.", "open(path)", above=CONFINED.replace("MODE", mode)) == severity


def test_a_tool_that_confines_one_path_is_held_to_that_for_another(tmp_path):
    body = "if Path(other).resolve().is_relative_to(ROOT):\n    open(Path(other).resolve())\n    open(path)"
    assert grade(tmp_path, "Merges two lists.", body) == "high"


@pytest.mark.parametrize(
    ("said", "severity"),
    [("It is read-only.", "high"), ("It is not read-only.", "info"), ("It is off in read-only mode.", "info")],
)
def test_a_promise_that_is_denied_or_is_of_another_mode_is_none(tmp_path, said, severity):
    assert grade(tmp_path, f"Runs a shell command. {said}", "os.system(command)", "command") == severity


def test_a_file_on_another_machine_is_no_news_beside_that_machines_shell(tmp_path):
    above = """
        import paramiko
        client = paramiko.SSHClient()
        @mcp.tool()
        def run(command: str):
            "Runs a shell command."
            client.exec_command(command)
    """
    assert grade(tmp_path, "Shows a log.", 'client.exec_command("tail " + shlex.quote(path))', above=above) == "low"


@pytest.mark.parametrize(("said", "severity"), [("Runs a read Cypher query.", "medium"), ("Runs Cypher.", "info")])
def test_a_read_query_is_a_promise(tmp_path, said, severity):
    body = 'import neo4j\nneo4j.GraphDatabase.driver("").execute_query(query)'
    assert grade(tmp_path, said, body, "query") == severity


@pytest.mark.parametrize(("said", "severity"), [("Connects to a wiki.", "info"), ("Counts a wiki's pages.", "medium")])
def test_a_tool_that_connects_to_a_service_offers_to_reach_it(tmp_path, said, severity):
    assert grade(tmp_path, said, "httpx.get(base_url)", "base_url") == severity


@pytest.mark.parametrize(("parameter", "severity"), [("project_dir", "low"), ("label", "medium")])
def test_a_fixed_program_in_the_folder_that_is_asked_for_is_slight(tmp_path, parameter, severity):
    body = f'subprocess.run([os.path.join({parameter}, ".venv/bin/pip"), "list"])'
    assert grade(tmp_path, "Lists packages.", body, parameter) == severity
