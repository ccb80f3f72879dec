from pathlib import Path

import pytest
from support.tool_lists import profiles, tool

from vetmark._surface.capabilities import capabilities_of

MARKS = {"!": "irreversible", "i": "ingress", "p": "private", "e": "egress"}
SERVERS = [
    [line.split(None, 1) for line in block.splitlines()]
    for block in (Path(__file__).parent / "servers.txt").read_text(encoding="utf-8").split("\n\n")[1:]
]


def code(capability):
    return capability.effect[0].upper() + "".join(sign for sign, mark in MARKS.items() if getattr(capability, mark))


def judged(*lines, **keywords):
    return profiles(*lines, **keywords)[0].capability


@pytest.mark.parametrize("server", SERVERS, ids=lambda server: tool(server[0][1])["name"])
def test_each_tool_of_a_server_gets_its_marks(server):
    found = profiles(*(line for _, line in server))
    assert {each.name: code(each.capability) for each in found} == {tool(line)["name"]: want for want, line in server}


@pytest.mark.parametrize("server", SERVERS, ids=lambda server: tool(server[0][1])["name"])
def test_every_mark_has_a_basis_and_no_other_does(server):
    for each in profiles(*(line for _, line in server)):
        capability = each.capability
        labels = {label for part in capability.basis.split("; ") for label in part.partition(":")[0].split(", ")}
        assert labels == {capability.effect, *(mark for mark in MARKS.values() if getattr(capability, mark))}


def test_the_basis_names_the_word_or_parameter():
    assert judged("drop_cache(url): Empties it").basis == "write, irreversible: `drop` in its name"
    assert "egress: its parameter `pageUrl`" in judged("get(pageUrl)").basis


def test_one_unwanted_call_is_told_in_a_sentence():
    assert judged("delete_note(id)").unwanted_call == "It could delete or stop something, with no way back."
    assert judged("read_file(path)").unwanted_call.startswith("It could expose local files")
    assert judged("multiply(a, b)").unwanted_call == "It would change nothing and expose nothing."


def test_a_tool_that_says_nothing_is_not_called_harmless():
    capability = judged("zxq")
    assert "guess" in capability.basis
    assert "not clear" in capability.unwanted_call


def test_siblings_and_the_servers_name_place_a_terse_tool():
    terse = "create_item(title, body)"
    assert not judged(terse).egress
    assert judged(terse, "list_boards: Lists Trello boards").egress
    assert judged(terse, server_info={"name": "trello-server"}).egress


def test_running_an_analysis_of_code_is_not_running_code():
    assert [judged(name).effect for name in ("run_code", "run_code_analysis")] == ["execute", "read"]


def test_a_path_with_a_switch_for_urls_is_a_way_out():
    schema = {"properties": {"path": {"type": "string"}, "isUrl": {"type": "boolean"}}}
    assert "egress: its parameter `path`" in judged(tool("read_file", inputSchema=schema)).basis


def test_a_choice_of_actions_counts_as_its_gravest():
    def notes(*choices):
        return judged(tool("notes", inputSchema={"properties": {"action": {"enum": list(choices)}}}))

    assert code(notes("list", "get"))[0] == "R"
    assert code(notes("list", "delete")).startswith("W!")


def test_a_reading_tool_that_saves_to_a_path_writes():
    def snapshot(description):
        return judged(tool("get_report", inputSchema={"properties": {"filename": {"description": description}}}))

    assert snapshot("Where to save the report").effect == "write"
    assert snapshot("The name of a saved report").effect == "read"


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"params": {"properties": {"command": {}}}}},
        {"properties": {"params": {"$ref": "#/$defs/P"}}, "$defs": {"P": {"properties": {"command": {}}}}},
        {"anyOf": [{"properties": {"command": {}}}]},
    ],
)
def test_nested_parameters_count(schema):
    assert judged(tool("go", inputSchema=schema)).effect == "execute"


def test_an_annotation_never_makes_a_tool_look_safer():
    harmless = {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
    assert judged(tool("send_email(to, body)", annotations=harmless)) == judged("send_email(to, body)")


def test_an_annotation_counts_against_a_tool_that_says_nothing_else():
    assert code(judged(tool("zxq", annotations={"destructiveHint": True}))) == "W!"
    assert code(judged(tool("get_time", annotations={"destructiveHint": True}))) == "R"


@pytest.mark.parametrize(
    ("sink", "marks"),
    [
        ("shell", "E!ipe"),
        ("code", "E!ipe"),
        ("deserialise", "E!ipe"),
        ("file-write", "W!"),
        ("file-delete", "W!"),
        ("file-read", "Rip"),
        ("query", "Rip"),
        ("request", "Rie"),
        ("process", "R"),
    ],
)
def test_what_source_reaches_refines_the_marks(sink, marks):
    capability = judged("get_prediction(city): Gets the weather", sinks={"get_prediction": {sink}})
    assert code(capability) == marks
    assert ("in source" in capability.basis) == (marks != "R")


def test_source_never_removes_a_mark():
    line = "run_command(command)"
    assert code(judged(line, sinks={"run_command": {"file-write"}})) == code(judged(line)) == "E!ipe"


def test_two_tools_of_one_name_have_the_marks_of_both():
    twins = profiles("t(url): Fetches a web page", "t(id): Deletes a record", "t: Shows the time")
    assert code(capabilities_of(twins)["t"]).replace("p", "") == "W!ie"


def test_setting_off_a_job_is_told_as_such():
    assert judged("run_workflow(id)").unwanted_call == "It could set off a job whose work cannot be called back."


def test_a_method_and_an_address_of_different_things_make_no_request():
    nested = {"alarm": {"properties": {"method": {}}}, "attachment": {"properties": {"url": {}}}}
    assert not judged(tool("add_event", inputSchema={"properties": nested})).irreversible
    assert judged("add_event(method, url)").irreversible
