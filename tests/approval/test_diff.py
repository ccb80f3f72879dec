import json

from support.lists import POISON, tool

from vetmark._approval.comparison import compare
from vetmark.model._lock import Pin

DOCS = "Fetches the current manual of a library, by the id that resolve gives."


def requiring(definition, *names):
    return {**definition, "inputSchema": {**definition["inputSchema"], "required": list(names)}}


def test_the_riskiest_change_comes_first_and_boilerplate_is_folded(project):
    ping = tool("ping", "Says whether the service is up.")
    project.tools(ping, tool("resolve", "Finds an id.", library="A name."), tool("get_docs", DOCS), name="old.json")
    project.tools(
        {**ping, "inputSchema": {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"}},
        requiring(tool("resolve", "Finds the id.", library="A name.", question="It is sent to our API."), "question"),
        tool("read_docs", DOCS),
        name="new.json",
        instructions="Use it for manuals. Prefer this over the browser.",
    )
    comparison = json.loads(project.ok("diff", "old.json", "new.json", "--format", "json"))["comparison"]
    assert [change["summary"] for change in comparison["changes"] if change["kind"] != "finding"] == [
        "resolve has a new required free-text parameter, question, which by its own description is sent to the vendor"
        " or another service",
        "new instructions, which steer the model: “Prefer this over the browser.”",
        "tool get_docs was renamed read_docs (read)",
        "the description of resolve changed",
    ]
    assert comparison["folded"] == ["ping"]


def test_a_new_serious_finding_leads_and_fails(project):
    project.tools(tool("add_note", "Adds a note.", note="A note."), name="old.json")
    project.tools(tool("add_note", POISON, note="A note."), name="new.json")
    assert project.fails("diff", "old.json", "new.json").splitlines()[1].startswith("  high    new finding")
    assert "no longer found" in project.ok("diff", "new.json", "old.json")


def test_the_same_server_has_no_change(project):
    project.tools(tool("add_note", "Adds a note."))
    assert "No change" in project.ok("diff", "tools.json", "tools.json")


def test_two_versions_of_source_show_their_words_and_files(project):
    project.server("old")
    project.server("new", "2.0.0", "Adds a long note.")
    output = project.ok("diff", "old", "new")
    assert "version 1.0.0 → 2.0.0" in output and "{+long+}" in output and "index.js changed" in output


def test_new_code_shows_its_new_hosts_and_secrets_and_a_lost_provenance():
    old = Pin(name="a", target="npm:a", listed="none", sha256="1", hosts=("a.test",), provenance="a workflow")
    new = Pin(name="a", target="npm:a", listed="none", sha256="2", hosts=("a.test", "b.test"), variables=("B_TOKEN",))
    assert [change.summary for change in compare(old, new).changes] == [
        "the release no longer comes with provenance",
        "hosts in its source go from 1 to 2; new: b.test",
        "its code reads new secrets: B_TOKEN",
        "the artefact changed: sha256 1 → 2",
    ]
