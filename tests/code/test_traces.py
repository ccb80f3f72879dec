"""What a finding shows."""

import json

from support.source import Audited, javascript_tool, python_tool

FILES = {
    "server.py": """
        from fastmcp import FastMCP
        from shell import count
        mcp = FastMCP()
        @mcp.tool
        def words(file: str):
            return count("-w", file)
        @mcp.tool
        def lines(name: str):
            return count("-l", name)
    """,
    "shell.py": """
        import os
        def count(flag, file):
            line = f"wc {flag} {file}"
            return os.system(line)
    """,
}


def test_one_cause_is_one_finding_with_each_step(tmp_path):
    (finding,) = Audited(tmp_path, FILES).findings
    assert (finding.tools, finding.parameters, finding.cwe) == (("words", "lines"), ("file", "name"), (78,))
    assert [(step.location.file, step.location.line, step.text, step.note) for step in finding.evidence] == [
        ("server.py", 6, "file: str", "comes from the caller"),
        ("server.py", 7, 'count("-w", file)', "passed to count()"),
        ("shell.py", 4, 'f"wc {flag} {file}"', "joined into text"),
        ("shell.py", 5, "os.system(line)", "the sink"),
    ]
    assert finding.location == finding.evidence[-1].location


def test_a_fingerprint_survives_moved_lines(tmp_path):
    (before,) = Audited(tmp_path / "a", FILES).findings
    (after,) = Audited(tmp_path / "b", FILES | {"shell.py": "\n\n" + FILES["shell.py"]}).findings
    assert before.location != after.location
    assert before.fingerprint == after.fingerprint


def test_equal_lines_in_two_places_are_two_findings(tmp_path):
    body = "{ const file = value; exec(`wc ${file}`); }\n{ const file = other; exec(`wc ${file}`); }"
    assert len(javascript_tool(tmp_path, body, "value: z.string(), other: z.string()").findings) == 2


def test_a_source_map_labels_a_step_and_does_not_move_it(tmp_path):
    code = 'server.tool("a", { f: z.string() }, (a) =>\neval("1" + a.f));\n//# sourceMappingURL=a.js.map'
    source_map = json.dumps({"sources": ["../src/maths.ts"], "mappings": "AAAA;AAKA"})
    (finding,) = Audited(tmp_path, {"dist/a.js": code, "dist/a.js.map": source_map}).findings
    assert (finding.location.file, finding.location.line) == ("dist/a.js", 2)
    assert finding.evidence[-1].note.endswith("(from src/maths.ts:6)")


def test_a_method_matched_by_name_among_several_makes_a_lead(tmp_path):
    above = "class A { go(x) { exec(`wc ${x}`); } } class B { go(x) {} }"
    audited = javascript_tool(tmp_path, "job.go(value);", above="let job;" + above)
    assert not audited.findings
    assert ["by name alone" in lead.missing for lead in audited.leads] == [True]


def test_a_stored_argument_is_traced_to_the_tool_that_took_it(tmp_path):
    source = """
        import os
        from fastmcp import FastMCP
        mcp, state = FastMCP(), {}
        @mcp.tool
        def choose(host: str):
            state["host"] = host
        @mcp.tool
        def ping(host: int):
            os.system("ping " + state["host"])
    """
    (finding,) = Audited(tmp_path, {"server.py": source}).findings
    assert (finding.tools, finding.parameters, finding.location.line) == (("choose",), ("host",), 10)
    assert "kept after choose returns" in [step.note for step in finding.evidence]


def test_what_a_tool_openly_runs_is_a_slight_flaw_by_another_parameter(tmp_path):
    source = """
        import os
        from fastmcp import FastMCP
        @FastMCP().tool
        def run_command(command: str, folder: str = ""):
            os.system(f"cd {folder} && {command}" if folder else command)
    """
    assert [each.severity for each in Audited(tmp_path, {"server.py": source}).findings] == ["low", "info"]


def test_one_parameter_in_several_queries_is_one_finding(tmp_path):
    body = 'db.execute(f"PRAGMA table_info({value})")\ndb.execute(f"SELECT count(*) FROM {value}")'
    (finding,) = python_tool(tmp_path, body).findings
    assert finding.evidence[-1].note.startswith("also")
