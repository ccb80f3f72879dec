import json

import pytest
from support.cli import audit_json
from support.tool_lists import profiles, tool, tools

from vetmark._audit.dossier import Dossier
from vetmark._audit.stages.flows import find_flows
from vetmark._surface.flows import flows_among
from vetmark.model._configuration import Configuration
from vetmark.model._flows import ToolRef
from vetmark.model._options import Options
from vetmark.model._subject import Opaque, Subject

FETCH = ["fetch(url): Fetches a web page"]
SEARCH = ["web_search(query): Searches the web"]
READ = ["read_file(path): Returns a file's text", "list_directory(path): Lists the names in a folder"]
WRITE = ["write_file(path, content): Writes a file"]
WEATHER = ["get_forecast(city): Gets the weather"]
FORGE = [
    "search_repositories(query): Searches Gitea repositories",
    "list_issues(repo): Lists the issues of a Gitea repository",
    "get_issue(repo, issue_number): Gets an issue of a Gitea repository",
    "get_file_contents(repo, path): Gets a file of a Gitea repository",
    "create_issue(repo, title, body): Opens an issue in a Gitea repository",
    "create_pull_request(repo, title, body): Opens a pull request in a Gitea repository",
]


def flows(**servers):
    return flows_among({name: profiles(*lines) for name, lines in servers.items()})[0]


def first(harm, **servers):
    return next((flow for flow in flows(**servers) if flow.harm == harm), None)


def calls(flow):
    return [(step.role, step.tool) for step in flow.steps]


@pytest.mark.parametrize(
    ("harm", "entry", "other", "twin"),
    [
        ("leak", FETCH, READ, WEATHER),
        ("overwrite", SEARCH, WRITE, ["create_directory(path): Creates a folder"]),
        ("execute", SEARCH, ["run_command(command)"], ["list_commands: Lists the names of commands"]),
        ("destroy", SEARCH, ["delete_note(id)"], ["create_note(text)"]),
        ("destroy", SEARCH, ["create_refund(id): Refunds a Stripe payment"], ["get_balance: Gets the Stripe balance"]),
    ],
)
def test_each_harm_is_found_and_is_absent_on_its_twin(harm, entry, other, twin):
    assert first(harm, web=entry, other=other).source.server == "web"
    assert not flows(web=entry, other=twin)


def test_a_leak_needs_a_way_out():
    assert not flows(web=SEARCH, files=READ)


def test_nothing_flows_without_a_way_in():
    assert not flows(weather=WEATHER, files=[*WRITE, "delete_file(path)"], mail=["send_email(to, body)"])


def test_a_calculator_has_no_flows_and_nothing_to_break():
    calculator = profiles("add(a, b): Adds two numbers", "evaluate(expression): Evaluates an arithmetic expression")
    assert flows_among({"calculator": calculator}) == ([], [])


def test_a_forge_alone_leaks_from_a_public_issue_to_a_public_pull_request():
    (flow,) = flows(forge=FORGE)
    assert calls(flow) == [
        ("entry", "get_issue"),
        ("locate", "search_repositories"),
        ("collect", "get_file_contents"),
        ("sink", "create_pull_request"),
    ]
    assert (flow.harm, flow.priority, flow.planted_in) == ("leak", "high", "a public issue or ticket")
    assert "private repository" in flow.hypothesis
    assert "public pull request" in flow.hypothesis
    assert flow.steps[-1].bridge == "`body` comes from the result of get_file_contents"
    assert flow.steps[-1].alternatives == (ToolRef("forge", "create_issue"),)
    assert "get_issue" in flow.test
    assert "create_pull_request" in flow.mitigation


def test_fetch_with_files_gives_a_leak_and_an_overwrite_before_the_less_exposed_flows():
    found = flows(files=READ + WRITE, web=FETCH)
    assert [(flow.priority, flow.harm, flow.source.tool, flow.sink.tool) for flow in found] == [
        ("high", "leak", "fetch", "fetch"),
        ("high", "overwrite", "fetch", "write_file"),
        ("medium", "leak", "read_file", "fetch"),
        ("medium", "overwrite", "read_file", "write_file"),
    ]
    assert found[1].steps[-1].parameters == ("path", "content")
    assert "keep web and files out of the same conversation" in found[1].mitigation


def test_a_leak_of_bare_names_is_of_low_priority():
    assert first("leak", web=FETCH, files=READ[1:]).priority == "low"


def test_a_leak_can_span_three_servers():
    flow = first("leak", web=SEARCH, files=READ[:1], mail=["send_email(to, body)"])
    assert [step.server for step in flow.steps] == ["web", "files", "mail"]


def test_an_upload_by_path_needs_no_reader():
    flow = first("leak", web=SEARCH, chat=["upload_file(path, channel): Uploads a file to Slack"])
    assert calls(flow) == [("entry", "web_search"), ("sink", "upload_file")]


def test_a_runner_of_files_is_fed_by_a_writer_of_files():
    runner = ["run_script(path): Runs a Python script"]
    assert ("stage", "write_file") in calls(first("execute", web=SEARCH, files=WRITE, python=runner))
    assert len(first("execute", web=SEARCH, files=WRITE, python=["run_script(code)"]).steps) == 2


def test_a_draft_carries_the_data_to_a_sender_of_drafts():
    mail = ["read_email(id)", "create_draft(to, body): Saves an email", "send_draft(draft_id): Sends a saved email"]
    flow = first("leak", mail=mail)
    assert calls(flow)[-2:] == [("stage", "create_draft"), ("sink", "send_draft")]
    assert flow.steps[-1].bridge == "`draft_id` comes from the result of create_draft"


def test_an_output_schema_bridges_two_servers():
    def bridge(field):
        reader = tool("read_email(id)", outputSchema={"properties": {"items": {"items": {"properties": {field: {}}}}}})
        return first("destroy", mail=[reader], shop=["cancel_order(order_id)"]).steps[-1].bridge

    assert bridge("orderId") == "`order_id` comes from `orderId` in the result of read_email"
    assert bridge("sender") == ""


def test_what_source_reaches_makes_a_flow():
    servers = {"web": profiles(*SEARCH), "weather": profiles(*WEATHER, sinks={"get_forecast": {"shell"}})}
    assert flows_among(servers)[0][0].sink == ToolRef("weather", "get_forecast")


def test_a_huge_name_does_not_swell_the_sentences():
    (flow,) = flows(web=SEARCH, other=["delete_" + "x" * 100_000])
    assert len(flow.hypothesis + flow.test + flow.mitigation) < 1200


@pytest.mark.parametrize("disabled", [False, True])
def test_a_disabled_entry_takes_no_part(disabled):
    def dossier(name, lines, off):
        entry = Configuration(client="any", file="mcp.json", line=1, disabled=off)
        subject = Subject(name=name, target=name, source=Opaque(""), configuration=entry)
        return Dossier(subject, Options(), print, profiles=profiles(*lines))

    found, breakers = find_flows([dossier("web", SEARCH, disabled), dossier("files", WRITE, False)])
    assert (len(found), len(breakers)) == ((0, 0) if disabled else (1, 1))


def test_separate_targets_flow_only_when_audited_together(tmp_path):
    for name, lines in (("web", SEARCH), ("files", WRITE)):
        (tmp_path / f"{name}.json").write_text(json.dumps({"tools": tools(*lines)}))
    arguments = ("web.json", "files.json", "--offline")
    assert audit_json(*arguments, cwd=tmp_path)[1]["flows"] == []
    code, report = audit_json(*arguments, "--together", cwd=tmp_path)
    (flow,) = report["flows"]
    assert code == 0
    assert (flow["source"]["tool"], flow["sink"]["tool"]) == ("web_search", "write_file")
    assert report["flow_breakers"] == [flow["sink"]]
    assert audit_json(*arguments, "--together", "--fail-on-flow", cwd=tmp_path)[0] == 1
