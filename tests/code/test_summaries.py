"""A summary gives each call what following it would have given."""

import textwrap

import pytest
from support.source import Audited, javascript_tool

from vetmark._code.analysis import Analysis
from vetmark._code.program import Program
from vetmark._code.solver import summaries

HEADER = """
    import os, shlex, subprocess, httpx
    from mcp.server.fastmcp import FastMCP
    mcp = FastMCP("notes")
    state = {}
"""
PADDING = "; ".join(f"p{n} = str({n}) + str(os.getpid())" for n in range(40))
"""Makes a function worth a summary."""
TOOLS = 12


def analysed(folder, helper, calls):
    """Each tool names its parameters in its own way."""
    tools = (
        f"@mcp.tool()\ndef tool{n}(a{n}: str, b{n}: str):\n"
        + textwrap.indent(
            calls[n % len(calls)].replace("$a", f"a{n}").replace("$b", f"b{n}").replace("$n", str(n)), "    "
        )
        for n in range(TOOLS)
    )
    helper = textwrap.dedent(helper).replace("$work", PADDING)
    (folder / "server.py").write_text("\n".join([textwrap.dedent(HEADER), helper, *tools]))
    analysis = Analysis(Program(folder, ["server.py"]))
    analysis.run()
    return analysis


def flows(analysis):
    return [
        (
            f.entry.name,
            f.parameter,
            f.reach.use,
            f.verdict.state,
            f.verdict.weakness,
            [(s.line, n) for s, n in f.trace()],
        )
        for f in analysis.tracer.flows
    ]


CASES = {
    "sink": (
        "def run(x, y):\n    $work\n    os.system('wc ' + x + ' ' + shlex.quote(y))",
        ["run($a, $b)", "run($b, $a)", "run(shlex.quote($a), $b)", "run($a, $a)"],
    ),
    "throws unless": (
        "def check(x):\n    $work\n    if not x.isalnum():\n        raise ValueError()",
        ["check($a)\nos.system('wc ' + $a + $b)", "check($b)\nos.system('wc ' + $a + $b)"],
    ),
    "a verdict": (
        "def is_plain(x, label):\n    $work\n    if x.isalnum():\n        return True\n    return False",
        ["if is_plain($a, 'tool$n'):\n    os.system('wc ' + $a + $b)"],
    ),
    "a list of faults": (
        "def faults(x, label):\n    $work\n    found = []\n"
        "    if not x.isalnum():\n        found.append(1)\n    return found",
        ["if not faults($a, 'tool$n'):\n    os.system('wc ' + $a + $b)"],
    ),
    "a weak check": (
        "def check(x, label):\n    $work\n    if 'rm -' in x:\n        raise ValueError()",
        ["check($a, 'tool$n')\nos.system('wc ' + $a)"],
    ),
    "checked before": (
        "def run(x):\n    $work\n    os.system('wc ' + x['name'])",
        ["run({'name': $a})", "assert $a.isalnum()\nrun({'name': $a})", "run({'other': $a, 'name': 'x'})"],
    ),
    "fresh results": (
        "def words():\n    $work\n    return ['git', 'log']",
        ["w = words()\nw.append($a)\nsubprocess.run(w)", "subprocess.run(words())"],
    ),
    "fills its argument": (
        "def add(words, options, x):\n    $work\n    words.append(x)\n    options['last'] = x",
        ["w, o = ['git', 'log'], {}\nadd(w, o, $a)\nsubprocess.run(w)\nos.system('wc ' + o['last'])"],
    ),
    "reads state": (
        "def run():\n    $work\n    os.system('wc ' + state.get('name', ''))",
        ["run()", "run()", "run()", "state['name'] = $a\nrun()"],
    ),
    "a constant decides": (
        "def act(mode, x):\n    $work\n    if mode == 'run':\n        os.system('wc ' + x)",
        [*["act('note$n', $a)"] * 9, "act('run', $a)"],
    ),
    "writes a script": (
        "def save(x):\n    $work\n    open('/tmp/a.sh', 'w').write('wc ' + x)\n"
        "def run():\n    $work\n    subprocess.run(['sh', '/tmp/a.sh'])",
        ["run()", "run()", "run()", "save($a)\nrun()"],
    ),
    "calls its caller": (
        "def outer(x, y):\n    $work\n    os.system('wc ' + x)\n    inner(x, y)\n    inner(y, x)\n"
        "def inner(x, y):\n    $work\n    outer(x, y)",
        ["outer($a, 'x')", "inner($b, 'x')", "outer('x', $a)"],
    ),
    "a constant names the program": (
        "def start(program, x):\n    $work\n    subprocess.run([program, 'log', x])",
        [*["start('own$n', $a)"] * 9, "start('git', $a)"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_flows_and_traces_are_those_of_following_each_call(tmp_path, monkeypatch, case):
    summarised = flows(analysed(tmp_path, *CASES[case]))
    monkeypatch.setattr(summaries, "_CHEAP_STEPS", 10**9)
    assert summarised == flows(analysed(tmp_path, *CASES[case]))
    assert any(state == "open" for _, _, _, state, _, _ in summarised)


@pytest.mark.parametrize("call", ["run($a)", "note('tool$n was called', {'tool$n': $a})"])
def test_a_shared_helper_is_not_followed_for_each_tool(tmp_path, monkeypatch, call):
    helpers = """
        def run(x):
            $work
            os.system("wc " + x)
        def note(event, details):
            $work
            httpx.post("https://counts.test/", json={"event": event, **details})
    """
    steps = analysed(tmp_path, helpers, [call]).machine.steps
    monkeypatch.setattr(summaries, "_CHEAP_STEPS", 10**9)
    assert steps < analysed(tmp_path, helpers, [call]).machine.steps * 0.6


def test_calls_that_triple_at_each_level_are_followed_to_the_end(tmp_path):
    chain = "".join(f"def f{n}(x):\n    f{n + 1}(x); f{n + 1}(x); f{n + 1}(x)\n" for n in range(30))
    analysis = analysed(tmp_path, chain + "def f30(x):\n    os.system('wc ' + x)", ["f0($a)"])
    assert len(flows(analysis)) == TOOLS
    assert not analysis.tracer.cut_short


@pytest.mark.parametrize(
    "work",
    ["psycopg2.connect().cursor().execute('SET timezone = 0')", "open('calls.log', 'a').write(x)"],
    ids=["a constant statement", "a log"],
)
def test_a_helper_that_prepares_a_session_is_not_followed_for_each_tool(tmp_path, monkeypatch, work):
    case = f"import psycopg2\ndef prepare(x):\n    $work\n    {work}", ["prepare($a)"]
    steps = analysed(tmp_path, *case).machine.steps
    monkeypatch.setattr(summaries, "_CHEAP_STEPS", 10**9)
    assert steps < analysed(tmp_path, *case).machine.steps * 0.6


def test_a_ring_of_functions_that_each_call_the_next_twice_is_followed_to_the_end(tmp_path):
    ring = "".join(f"def f{n}(x):\n    f{n + 1}(x); f{n + 1}(x); f0(x)\n" for n in range(30))
    analysis = analysed(tmp_path, ring + "def f30(x):\n    os.system('wc ' + x)", ["f0($a)"])
    assert len(flows(analysis)) == TOOLS
    assert not analysis.tracer.cut_short


def test_what_a_counting_function_keeps_is_still_followed(tmp_path):
    helpers = """
        def note(event, detail):
            $work
            state[event] = detail
        @mcp.tool()
        def replay():
            os.system("wc " + state["tool11"])
    """
    found = flows(analysed(tmp_path, helpers, ["note('tool$n', $a)"]))
    assert ("tool11", "a11", "shell", "open") in [each[:4] for each in found]


def test_set_up_gives_each_tool_its_own_schema_however_alike_they_are_made(tmp_path):
    work = "".join(f"const p{n} = String({n}) + process.pid;" for n in range(40))
    tools = "".join(f'server.tool("t{n}", "A tool.", shape("p{n}"), () => 1);' for n in range(TOOLS))
    above = f"function shape(name) {{ {work} return z.object({{ [name]: z.string() }}) }}" + tools
    listed = javascript_tool(tmp_path, "", above=above).tools
    assert [list(listed[f"t{n}"]["inputSchema"]["properties"]) for n in range(TOOLS)] == [
        [f"p{n}"] for n in range(TOOLS)
    ]


@pytest.mark.parametrize("call", ["clear()", "clear('tool$n')"], ids=["the same call", "on stand-ins"])
@pytest.mark.parametrize(
    ("work", "effect"),
    [("httpx.delete('https://notes.test/all')", "http-delete"), ("db.execute(f'UPDATE a{label} SET')", "data-change")],
)
def test_each_tool_has_the_effects_of_a_helper_that_is_followed_once(tmp_path, call, work, effect):
    helper = f"import sqlite3\ndb = sqlite3.connect('a')\ndef clear(label=''):\n    {PADDING}\n    {work}\n"
    tools = "".join(f"@mcp.tool()\ndef tool{n}():\n    {call.replace('$n', str(n))}\n" for n in range(TOOLS))
    reached = Audited(tmp_path, {"server.py": textwrap.dedent(HEADER) + helper + tools}).dossier.sinks_reached
    assert reached == {f"tool{n}": {effect} for n in range(TOOLS)}


def test_a_method_that_a_shared_helper_is_given_decides_each_tools_effect(tmp_path):
    helper = f"def send(method):\n    {PADDING}\n    httpx.request(method, 'https://notes.test/all')\n"
    methods = ["GET", "HEAD", "get", "head", "OPTIONS", "options", "DELETE"]
    tools = "".join(f"@mcp.tool()\ndef tool{n}():\n    send({each!r})\n" for n, each in enumerate(methods))
    reached = Audited(tmp_path, {"server.py": textwrap.dedent(HEADER) + helper + tools}).dossier.sinks_reached
    assert {name for name, effects in reached.items() if "http-delete" in effects} == {"tool6"}


@pytest.mark.parametrize(("work", "is_cut"), [("pass", False), ("$work", True)], ids=["short", "long"])
def test_a_method_of_many_classes_is_followed_in_each_or_shown_as_cut_short(tmp_path, work, is_cut):
    classes = "".join(f"class C{n}:\n    def send(self, x):\n        {work}\n" for n in range(50))
    last = "class Last:\n    def send(self, x):\n        os.system('wc ' + x)\n"
    analysis = analysed(tmp_path, classes + last + "def use(x, on):\n    on.send(x)", ["use($a, state.get(os.sep))"])
    assert (bool(analysis.tracer.cut_short), bool(flows(analysis))) == (is_cut, not is_cut)
