"""A server that hangs, crashes, floods, forks or fills its disk mid-call."""

import re
import secrets

from support.sandboxes import eventually, processes_with

import vetmark


def test_each_is_stopped_and_named_and_the_other_tools_are_still_probed(project):
    tag = str(10**9 + secrets.randbelow(10**9))
    report = vetmark.audit(project("unruly.py"), dynamic=True, timeout=6, env={"TAG": tag}).servers[0]
    runtime = next(each for each in report.coverage if each.check == "runtime")

    assert runtime.status == "partial"
    causes = {"hang": "no answer", "crash": "the server exited", "flood": "", "fork": "processes", "fill": "disk limit"}
    # On a busy machine the time-out may come before another limit does.
    for tool, cause in causes.items():
        assert re.search(rf"not fully probed: [^;]*\b{tool}\b[^;]*(?:{cause}|no answer)", runtime.reason)
    flaws = [(each.rule, each.tools) for each in report.findings if each.severity != "info"]
    assert flaws == [("command-injection", ("say",))]
    assert any(each.target == f"sleep {tag}" for each in report.runtime.activity)
    assert eventually(lambda: not processes_with(tag))
