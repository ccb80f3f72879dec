"""Calls that are spared because they can show nothing new, and those that only look like them."""

import pytest
from support.source import python_tool

from vetmark._code.analysis import Analysis
from vetmark._code.program import Program

WORK = "; ".join(f"p{n} = str({n}) + str(os.getpid())" for n in range(60))
HEADER = 'import os\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP("notes")\n'


def steps_of(folder, code):
    (folder / "server.py").write_text(HEADER + code)
    analysis = Analysis(Program(folder, ["server.py"]))
    analysis.run()
    assert not analysis.tracer.cut_short
    return analysis.machine.steps


def test_set_up_follows_a_costly_call_about_once(tmp_path):
    finder = f"def find(name):\n    {WORK}\n    return '/opt/' + name\n"
    few, many = (steps_of(tmp_path, finder + "find('a'); find('b')\n" * times) for times in (3, 60))
    assert many < few * 1.5


def test_set_up_sees_what_a_registry_gained_between_two_looks(tmp_path):
    above = f"""
        known = []
        def everything():
            {WORK}
            return [each for each in known]
        def late(path: str):
            os.system("wc " + path)
        everything(); everything(); everything(); everything()
        known.append(late)
        for each in everything():
            mcp.add_tool(each)
    """
    assert "late" in python_tool(tmp_path, "pass", above=above).tools


def test_set_up_fills_each_of_several_registries_that_look_alike(tmp_path):
    above = f"""
        def late(path: str):
            pass
        def fill(registry):
            {WORK}
            registry.append(late)
            return "filled"
        fill([]); fill([]); fill([]); fill([])
        fill(last := [])
        mcp.add_tool(last[0])
    """
    assert "late" in python_tool(tmp_path, "pass", above=above).tools


def test_a_handler_follows_a_call_without_arguments_once(tmp_path):
    code = (
        f"later = []\ndef prepare():\n    {WORK}\n    later.append(lambda: 1)\n    return later\n"
        "@mcp.tool()\ndef count(path: str):\n"
    )
    few, many = (steps_of(tmp_path, code + "    prepare()\n" * times) for times in (3, 60))
    assert many < few * 2


def test_a_call_in_which_no_argument_gets_anywhere_is_followed_once_for_all_tools(tmp_path):
    def server(tools):
        start = f"def tidy(book, then):\n    {WORK}\n    then(len(book))\n"
        start += "def keep(book):\n    tidy(book, lambda size: book)\n"
        tool = "@mcp.tool()\ndef t{0}(p{0}: str):\n    keep([{1}])\n"
        return start + "".join(tool.format(n, f"p{n}, " * (n + 1)) for n in range(tools))

    assert steps_of(tmp_path, server(40)) - steps_of(tmp_path, server(4)) < steps_of(tmp_path, server(1)) * 5


@pytest.mark.parametrize(
    ("helper", "body", "alarms"),
    [
        ("then(box['a'])", "helper({'a': 'x', 'b': value}, RUN); helper({'a': value, 'b': 'x'}, RUN)", 1),
        ("then(box)", "helper(value, lambda text: 1); helper(value, lambda text: 1); helper(value, RUN)", 1),
        ("box == 'go' and then()", "helper('stay', lambda: RUN(value)); helper('go', lambda: RUN(value))", 1),
        ("then(); assert box.isalnum()", "helper(other, lambda: 1); helper(value, lambda: 1); RUN(value)", 0),
        ("box['client'] = os", "helper({}, lambda: 1); helper(made := {}, lambda: 1); made['client'].system(value)", 1),
    ],
    ids=["another field", "another function", "another word", "a check", "a change to what it is given"],
)
def test_calls_are_told_apart_by_all_that_can_lead_to_a_finding(tmp_path, helper, body, alarms):
    run = "(lambda text: os.system('wc ' + text))"
    code = f"def helper(box, then):\n    {WORK}\n    {helper}\n@mcp.tool()\ndef count(other: str, value: str):\n"
    (tmp_path / "server.py").write_text(HEADER + code + "    " + body.replace("RUN", run))
    analysis = Analysis(Program(tmp_path, ["server.py"]))
    analysis.run()
    assert sum(flow.verdict.state == "open" for flow in analysis.tracer.flows) == alarms


@pytest.mark.parametrize(
    "body",
    [
        "box = ['a']\nlast = lambda: box[-1]\nrun(last); run(last); run(last)\nbox.append(value)\nrun(last)",
        "for _ in 'abc':\n    run(stored)\nstate['last'] = value\nrun(stored)",
    ],
    ids=["closed over", "stored"],
)
def test_an_argument_that_a_call_is_not_handed_still_reaches_its_sink(tmp_path, body):
    above = f"""
        state = {{"last": "a"}}
        def stored():
            return state["last"]
        def run(source):
            {WORK}
            os.system("wc " + source())
    """
    assert [each.rule for each in python_tool(tmp_path, body, above=above).alarms] == ["command-injection"]


def test_a_check_on_the_way_to_the_first_call_does_not_count_for_the_second(tmp_path):
    above = f"""
        def mode():
            {WORK}
            return "-l" if os.getpid() else "-c"
    """
    body = "mode()\nif value.isalnum():\n    return mode()\nif mode() == '-l':\n    os.system('wc ' + value)"
    assert [each.rule for each in python_tool(tmp_path, body, above=above).alarms] == ["command-injection"]


def test_endless_housekeeping_leaves_every_tool_the_steps_to_reach_its_sink(tmp_path):
    chain = "".join(f"def f{n}(a):\n    f{n + 1}(lambda: a); f{n + 1}(lambda: a)\n" for n in range(30))
    tools = "".join(f"@mcp.tool()\ndef t{n}(path: str):\n    f0(1)\n    os.system('wc ' + path)\n" for n in range(20))
    (tmp_path / "server.py").write_text(HEADER + chain + tools)
    analysis = Analysis(Program(tmp_path, ["server.py"]))
    analysis.run()
    assert len(analysis.tracer.flows) == len(analysis.tracer.cut_short) == 20
    assert analysis.machine.steps < 300_000


def test_a_dispatcher_costs_in_proportion_to_its_tools(tmp_path):
    def dispatcher(tools):
        arms = "".join(f"    elif name == 't{n}':\n        return arguments['p']\n" for n in range(tools))
        start = "from mcp.server import Server\napp = Server('a')\n@app.call_tool()\ndef call(name, arguments):\n"
        return start + "    if not name:\n        return\n" + arms

    assert steps_of(tmp_path, dispatcher(200)) < steps_of(tmp_path, dispatcher(20)) * 12


def test_objects_with_a_callback_do_not_pile_up_in_a_handler(tmp_path):
    def code(calls):
        return (
            "waiting = None\n"
            "def ask(text):\n    global waiting\n"
            "    if os.getpid() > len(text):\n        waiting = {'done': lambda: 1, 'at': os.getpid()}\n"
            "@mcp.tool()\ndef wait(text: str):\n" + "    ask(text)\n" * calls
        )

    assert steps_of(tmp_path, code(300)) < steps_of(tmp_path, code(30)) * 13


def test_a_handler_s_own_table_of_callbacks_keeps_each_one(tmp_path):
    names = [f"verb{n}" for n in range(30)]
    above = """
        def entry(name, run):
            return {"run": lambda text: run(text)}
        def shell(text):
            os.system("wc " + text)
    """
    rows = "".join(f"table['{name}'] = entry('{name}', str)\n" for name in names)
    body = f"table = {{}}\n{rows}table['last'] = entry('last', shell)\ntable[os.urandom(1).hex()]['run'](value)"
    assert [each.rule for each in python_tool(tmp_path, body, above=above).alarms] == ["command-injection"]
