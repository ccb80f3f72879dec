"""Calls that are summarised on stand-ins as only formatting a reply, and those that turn out to do more."""

import pytest

from vetmark._code.analysis import Analysis
from vetmark._code.program import Program

WORK = "; ".join(f"p{n} = str({n}) + str(os.getpid())" for n in range(120))
HEADER = 'import os, requests\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP("notes")\nstate = {}\n'


def analysed(folder, helper, last, earlier="return helper(f'{n} ' + value, 'w{n}')", tools=6):
    """Several tools only return what the helper gives, before the last one uses it."""
    code = HEADER + f"def helper(text, word):\n    {WORK}\n    {helper}\n"
    for n in range(tools):
        code += f"@mcp.tool()\ndef t{n}(value: str):\n    {earlier.replace('{n}', str(n))}\n"
    (folder / "server.py").write_text(code + f"@mcp.tool()\ndef last(value: str):\n    {last}\n")
    analysis = Analysis(Program(folder, ["server.py"]))
    analysis.run()
    assert not analysis.tracer.cut_short
    return analysis


def test_what_only_formats_a_reply_is_not_followed_for_each_tool(tmp_path):
    after_sink = "os.system('date'); return helper(f'{n} ' + value, 'w{n}')"
    few, many = (analysed(tmp_path, "return word + text", "pass", after_sink, n).machine.steps for n in (6, 60))
    assert many < few * 2


@pytest.mark.parametrize(
    ("helper", "last", "states"),
    [
        ("return text", "os.system('wc ' + helper(value, 'x'))", ["open"]),
        ("return 'fixed'", "os.system('wc ' + helper(value, 'x'))", []),
        ("return os.path.basename(text) and word", "os.system(helper(value, 'x'))", []),
        ("return text.isalnum()", "return helper(value, 'x') and os.system('wc ' + value)", []),
        ("return os.system(text) if word == 'run' else text", "return helper(value, 'run')", ["open"]),
        ("return requests.Session() if text else text", "helper(value, 'x').get(value)", ["open"]),
        (
            "return text.isalnum() or 1 / 0",
            "try:\n        ok = helper(value, 'x')\n    finally:\n        os.system('wc ' + value)",
            ["open"],
        ),
    ],
    ids=["passes it on", "drops it", "gives another", "checks it", "by a word", "gives a client", "in a try"],
)
def test_a_helper_that_seemed_idle_is_followed_where_it_matters(tmp_path, helper, last, states):
    assert [flow.verdict.state for flow in analysed(tmp_path, helper, last).tracer.flows] == states


@pytest.mark.parametrize(("helper", "flows"), [("return text", 1), ("return word", 0)])
def test_a_result_that_is_kept_for_another_tool_is_worked_out(tmp_path, helper, flows):
    last = "state['a'] = helper(value, 'x')\n@mcp.tool()\ndef use():\n    os.system('wc ' + state['a'])"
    assert len(analysed(tmp_path, helper, last).tracer.flows) == flows


@pytest.mark.parametrize(
    ("helper", "earlier", "last", "state"),
    [
        (
            "return [each(text) for each in state.values()] and word",
            "return helper(value + '{n}', 'w')",
            "state['hook'] = lambda text: os.system('wc ' + text); return helper(value, 'w')",
            "open",
        ),
        (
            "len(word) > 0 and word.append(text)",
            "helper('{n}', [])",
            "words = ['wc']; helper(value, words); os.system(' '.join(words))",
            "open",
        ),
        (
            "if os.getpid() > 4:\n        raise ValueError(text)",
            "helper(value + '{n}', 'w')",
            "try:\n        helper(value, 'w')\n    except ValueError as error:\n        os.system(f'wc {error}')",
            "unsure",
        ),
    ],
    ids=["calls a hook that was just set", "fills a list", "throws the text"],
)
def test_a_costly_helper_that_was_quiet_before_is_followed_where_it_acts(tmp_path, helper, earlier, last, state):
    flows = analysed(tmp_path, f"{WORK}\n    {helper}", last, earlier).tracer.flows
    assert {each.verdict.state for each in flows if each.reach.use == "shell"} == {state}
