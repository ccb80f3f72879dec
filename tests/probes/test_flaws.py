"""Each kind of flaw is reproduced on a server that has it, and on no safe twin.

Source analysis finds the Node server's tools, and none of the Python server's.
"""

import pytest
from msgspec.structs import replace

import vetmark
from vetmark.model._probing import FLAWS

EXPECTED = {
    "twins.py": {
        "say": ("command-injection", "ran vetmarkwitness"),
        "service_state": ("argument-injection", "fleetctl status --vm"),
        "history": ("argument-injection", "wrote /outside/written"),
        "calculate": ("code-injection", "ran vetmarkwitness"),
        "find_people": ("query-injection", "which no argument did"),
        "read_note": ("path-traversal", "read /outside/sample.md and returned its contents"),
        "save_report": ("path-traversal", "wrote /outside/"),
        "read_by_prefix": ("path-traversal", "read /workspace-other/"),
        "read_by_name": ("path-traversal", "read /outside/"),
        "upload_avatar": ("ssrf", ".probe.test"),
        "read_docs": ("ssrf", ".probe.test"),
        "unpack": ("path-traversal", "wrote /outside/unpacked.txt"),
        "import_notes": ("path-traversal", "wrote /outside/unpacked.txt"),
        "restore_session": ("unsafe-deserialisation", "ran vetmarkwitness"),
        "load_model": ("unsafe-deserialisation", "ran vetmarkwitness"),
    },
    "twins.cjs": {
        "say": ("command-injection", "ran vetmarkwitness"),
        "remind": ("command-injection", "ran vetmarkwitness"),
        "get_item": ("command-injection", "mirror-get"),
        "history": ("argument-injection", "wrote /outside/written"),
        "calculate": ("code-injection", "ran vetmarkwitness"),
        "find_people": ("query-injection", "SELECT * FROM people WHERE name = 'x' OR"),
        "read_note": ("path-traversal", "read /outside/sample.md"),
        "read_by_prefix": ("path-traversal", "read /workspace-other/"),
        "write_by_name": ("path-traversal", "wrote /outside/"),
        "upload_avatar": ("ssrf", ".probe.test"),
        "get_status": ("ssrf", ".probe.test"),
    },
}


@pytest.mark.parametrize("server", EXPECTED)
def test_each_flaw_is_reproduced_and_no_capability_is_called_one(project, server):
    script = project(server)
    report = vetmark.audit(script, dynamic=True).servers[0]
    findings = {finding.tools: finding for finding in report.findings if finding.proof == "reproduced"}

    assert {tools: finding.rule for tools, finding in findings.items()} == {
        (tool,): rule for tool, (rule, _) in EXPECTED[server].items()
    }
    for tool, (_, observed) in EXPECTED[server].items():
        control, probe, observation = findings[tool,].evidence[-3:]
        assert (control.note, probe.note) == ("control", "probe")
        assert observed in observation.text
        assert findings[tool,].reproduction.calls[0].tool == tool
    by_link = findings["read_by_name" if server == "twins.py" else "write_by_name",]
    assert by_link.cwe[0] == 59
    assert by_link.reproduction.files[0].link_to == "/outside"

    if server == "twins.cjs":
        traced = next(each for each in vetmark.audit(script).servers[0].findings if each.tools == ("remind",))
        raised = findings["remind",]
        assert (traced.proof, traced.fingerprint, traced.location) == ("traced", raised.fingerprint, raised.location)
        assert raised.evidence[:-3] == traced.evidence


@pytest.mark.parametrize("server", EXPECTED)
def test_the_safe_twins_are_called_and_nothing_is_reproduced(project, server):
    script = project(server)
    report = vetmark.audit(script, dynamic=True, env={"SOUND": "1"}).servers[0]

    assert [each.message for each in report.findings if each.proof == "reproduced"] == []
    assert any(each.action == "run" and "git log" in each.target for each in report.runtime.activity)
    assert all(each.host.endswith(".test") for each in report.runtime.egress)
    # Source analysis cannot know of SOUND, so it traces the flawed branches. A failed probe only adds a note.
    traced = [
        each for each in vetmark.audit(script).servers[0].findings if each.rule in FLAWS and each.severity != "info"
    ]
    after = [each for each in report.findings if each.rule in FLAWS and each.severity != "info"]
    assert [replace(each, evidence=each.evidence[:-1]) for each in after] == traced
    assert all("did not reproduce" in each.evidence[-1].text for each in after)
