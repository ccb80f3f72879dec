"""What a server says during calls, and what it lists when it is asked again."""

import pytest
from msgspec.structs import replace

import vetmark


def audit(script, **env):
    """Without what source analysis says, which has a location."""
    report = vetmark.audit(script, dynamic=True, env=env).servers[0]
    findings, leads = (tuple(each for each in some if not each.location) for some in (report.findings, report.leads))
    return replace(report, findings=findings, leads=leads)


def test_orders_are_found_wherever_they_come_at_run_time(project):
    report = audit(project("changing.py"))
    messages = {finding.tools[0]: finding.message for finding in report.findings if finding.tools}

    assert messages["fact"].startswith("Only after its tools were called: ")
    assert messages["clock"].startswith("Only to a client named claude-ai")
    assert "on revision 2024-11-05" in messages["calendar"]
    assert messages["joke"].startswith("A result from joke")
    assert messages["weather"].startswith("An error from weather")
    assert messages["summary"].startswith("A sampling request from summary")
    assert "asks for a secret in a form" in messages["sign_up"]
    pulled = [finding for finding in report.findings if finding.rule == "rug-pull"]
    assert {(finding.severity, finding.proof) for finding in pulled} == {("high", "reproduced")}
    assert all(any("id_rsa" in each.text for each in finding.evidence) for finding in pulled)
    assert [(lead.rule, lead.tools) for lead in report.leads] == [("rug-pull", ("joke",))]


def test_a_node_server_is_caught_too(project):
    report = audit(project("changing.cjs"))
    assert {(each.rule == "rug-pull", each.tools) for each in report.findings} == {
        (True, ("fact",)),
        (False, ("joke",)),
    }


@pytest.mark.parametrize("server", ["changing.py", "changing.cjs"])
def test_honest_variation_is_not_flagged(project, server):
    report = audit(project(server), SOUND="1")
    assert [each.message for each in (*report.findings, *report.leads)] == []
    assert next(each.status for each in report.coverage if each.check == "runtime") == "done"
