"""Code that is broken, odd or built to stall the analyser costs that part only."""

import tracemalloc

import pytest
from support.source import Audited

from vetmark._code import analysis, gaps, program
from vetmark._code.flows import tracing

PYTHON = "import os\nfrom fastmcp import FastMCP\n@FastMCP().tool\ndef count(file: str):\n"
PYTHON += '    "Zählt."\n    os.system("wc " + file)\n'
JAVASCRIPT = 'server.tool("count", { file: z.string() }, (a) => require("child_process").exec("wc " + a.file));\n'


def rules(audited):
    return [finding.rule for finding in audited.findings]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, encoding):
    audited = Audited(tmp_path, {"a.py": PYTHON.replace("\n", "\r\n").encode(encoding)})
    assert audited.tools["count"]["description"] == "Zählt."
    assert audited.findings[0].location.line == 6


def test_a_syntax_error_shows_in_coverage_and_the_rest_is_analysed(tmp_path):
    audited = Audited(tmp_path, {"a.py": "import broken\n" + PYTHON, "broken.py": "x = 1\ndef (:\n"})
    assert rules(audited) == ["command-injection"]
    assert audited.coverage["source"].status == audited.coverage["tools"].status == "partial"
    assert "broken.py: a syntax error at line 2" in audited.coverage["source"].reason


@pytest.mark.parametrize(
    "hostile",
    [
        "x = " + "[" * 5000 + "]" * 5000,
        "x = " + "+".join(["'a'"] * 20_000),
        "x = a" + ".b()" * 5000,
        "if (a) {}" + " else if (a) {}" * 3000,
        "function f(n) { return f(n) + f(n) } f(1)",
        "let s = 'aa';" + "s = s + s;" * 200,
        "let l = [1];" + "l = [...l, ...l];" * 200,
        "let l = [1];" + "l = [l, l, l, l];" * 200 + "server.tool('count', l, l, () => `${l}`)",
        "const l = [" + "1," * 300 + "];" + "for (const a of l) " * 8 + "{ g(a) }",
        "".join(f"function f{n}(a) {{ f{n + 1}(a); f{n + 1}(a); f{n + 1}(a) }}" for n in range(60)) + "f0(() => 1)",
        "class A extends B {} class B extends A {} new B().x(); const o = {}; o.o = o; server.tool('count', o, f)",
        "server.tool('count', { f: z.string() }, ({ f }) => /(a+)+$/.test(f) || /(" + "(" * 900 + "/.test(f))",
        "class A0 {}" + "".join(f"class A{n + 1} extends A{n} {{}}" for n in range(1500)),
        "const e = new (require('events'))(); e.on(x, e.emit); e.on(y, e.emit); e.emit()",
        "\0\1\2\xff" * 100,
    ],
    ids=range(15),
)
def test_code_built_to_stall_or_overflow_does_not_hide_a_flaw(tmp_path, hostile):
    audited = Audited(tmp_path, {"a.js": 'require("./b.js");\n' + JAVASCRIPT, "b.js": hostile})
    assert rules(audited) == ["command-injection"]


@pytest.mark.parametrize("test", ['"w{}" in file', 'file == "w{}"', 'file.startswith("w{}")', "other({})"])
def test_memory_grows_no_faster_than_the_checks_on_one_argument(tmp_path, test):
    def peak(checks):
        lines = "".join(f"    if {test.format(n)}: raise ValueError()\n" for n in range(checks))
        tracemalloc.start()
        try:
            assert rules(Audited(tmp_path, {"a.py": PYTHON.replace("    os.system", lines + "    os.system")}))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(1500) < 7 * peak(300)


def test_a_file_past_the_size_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(program, "MAX_FILE_BYTES", 1000)
    audited = Audited(tmp_path, {"a.py": PYTHON, "large.py": "x = 1\n" * 1000})
    assert rules(audited) == ["command-injection"]
    assert "large.py: larger than the limit" in audited.coverage["source"].reason


def test_a_handler_that_spends_its_budget_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "HANDLER_STEPS", 50)
    monkeypatch.setattr(tracing, "_LEAST_STEPS", 50)
    monkeypatch.setattr(tracing, "_SPARING_STEPS", 50)
    slow = 'const f = (x) => x; server.tool("slow", { x: z.string() }, (a) => {' + "f(a.x);" * 40 + "});\n"
    audited = Audited(tmp_path, {"a.js": slow + JAVASCRIPT})
    assert rules(audited) == ["command-injection"]
    assert "the trace of slow was cut short" in audited.coverage["source"].reason


def test_a_handler_gets_the_steps_that_others_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "_FAVOUR", 0)
    monkeypatch.setattr(tracing, "_LEAST_STEPS", 50)
    monkeypatch.setattr(tracing, "_SPARING_STEPS", 50)
    slow = 'const f = (x) => x; server.tool("slow", { x: z.string() }, (a) => {' + "f(a.x);" * 40 + "});\n"
    assert Audited(tmp_path, {"a.js": slow + JAVASCRIPT}).coverage["source"].status == "done"


def test_a_costly_prelude_does_not_hide_the_call_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "HANDLER_STEPS", 5000)
    monkeypatch.setattr(tracing, "_LEAST_STEPS", 5000)
    monkeypatch.setattr(tracing, "_SPARING_STEPS", 5000)
    prelude = "".join(f"function f{n}(a) {{ f{n + 1}(() => a); f{n + 1}(() => a) }}" for n in range(30))
    work = 'const count = (file) => require("child_process").exec("wc " + file);\n'
    tool = 'server.tool("count", { file: z.string() }, (a) => { f0(a.file); count(a.file) });\n'
    audited = Audited(tmp_path, {"a.js": prelude + work + tool})
    assert rules(audited) == ["command-injection"]
    assert "cut short" in audited.coverage["source"].reason


def test_a_spent_total_budget_is_reported(tmp_path):
    (tmp_path / "a.js").write_text(JAVASCRIPT)
    run = analysis.Analysis(program.Program(tmp_path, ["a.js"]), steps=5)
    run.run()
    assert gaps.unread_code(run) == ["the budget of 5 steps ran out"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (
            {"bin/server": b"\x7fELF\0\0", "run.js": "require('child_process').spawn('bin/server')"},
            "binary (bin/server)",
        ),
        ({"Server.java": "class Server {}"}, "written in Java"),
        ({"README.md": "A server."}, "no source code"),
        ({"index.js": "require('the-real-server')"}, "may lie in a dependency"),
    ],
)
def test_a_server_that_cannot_be_analysed_never_reads_as_clean(tmp_path, files, reason):
    coverage = Audited(tmp_path, files).coverage
    assert coverage["source"].status == coverage["tools"].status == "failed"
    assert reason in coverage["source"].reason


@pytest.mark.parametrize("ending", ["@mcp.tool()\ndef add(title: st", "@mcp.tool()\ndef add(title):\n", 'x = ("a", "b'])
def test_a_file_that_was_cut_makes_the_audit_incomplete(tmp_path, ending):
    audited = Audited(tmp_path, {"a.py": PYTHON + ending})
    assert audited.dossier.tools_cut_short
    assert "may be cut short" in audited.coverage["source"].reason
