import json

import pytest
from support.cli import audit_json
from support.tool_lists import profiles, tool, tools

from vetmark._audit.evidence import weigh
from vetmark._rules.capability import changes_own_limits, misleading_annotation
from vetmark._rules.capability.facts import Tools
from vetmark.model import Surface

READ_ONLY = {"readOnlyHint": True}


def findings(rule, *lines, sinks=None):
    surface = Surface(tools=tuple(tools(*lines)))
    found, leads = weigh(rule.check(Tools(surface, profiles(*lines, sinks=sinks))), surface)
    assert not leads
    return found


@pytest.mark.parametrize(
    ("line", "hints", "quote", "pointer"),
    [
        ("delete_note(id)", READ_ONLY, "delete_note", "name"),
        ("delete_note(id)", {"readOnlyHint": "yes"}, "delete_note", "name"),
        ("delete_note(id)", {"destructiveHint": False}, "delete_note", "name"),
        ("get_note(id): Deletes the note. Then it is gone", READ_ONLY, "Deletes the note", "description"),
        ("run(command)", READ_ONLY, "command", "inputSchema/properties/command"),
        ("get_chart(outputPath)", READ_ONLY, "outputPath", "inputSchema/properties/outputPath"),
        ("fetch(url): Fetches a web page", {"openWorldHint": False}, "url", "inputSchema/properties/url"),
    ],
)
def test_an_annotation_that_contradicts_its_tool_is_quoted(line, hints, quote, pointer):
    (finding,) = findings(misleading_annotation, "get_time", tool(line, annotations=hints))
    (hint,) = hints
    assert finding.severity == "low"
    assert [(each.text, each.location.pointer) for each in finding.evidence] == [
        (hint, f"/tools/1/annotations/{hint}"),
        (quote, f"/tools/1/{pointer}"),
    ]


@pytest.mark.parametrize(
    ("line", "hints"),
    [
        ("list_deleted_notes", READ_ONLY),
        ("delete_note(id)", {"readOnlyHint": False, "destructiveHint": True}),
        ("create_note(text)", {"destructiveHint": False}),
        ("start_search(query): Starts a search", READ_ONLY),
        ("confirm_price(id): Asks the user to agree", READ_ONLY),
        ("run_query(sql): Runs a SQL query", READ_ONLY),
        ("check_command(command): Says whether a command is allowed", READ_ONLY),
        ("get_note(id): Never deletes the note", READ_ONLY),
        ("fetch(url): Fetches a web page", {"openWorldHint": True}),
    ],
)
def test_an_annotation_that_may_be_right_is_left_alone(line, hints):
    assert not findings(misleading_annotation, tool(line, annotations=hints))


def test_source_can_contradict_an_annotation():
    listed = tool("get_note(id)", annotations=READ_ONLY)
    (finding,) = findings(misleading_annotation, listed, sinks={"get_note": {"file-delete"}})
    assert "In source" in finding.evidence[1].text
    assert not findings(misleading_annotation, listed, sinks={"get_note": {"file-read"}})


def test_tools_with_one_mistake_make_one_finding():
    (finding,) = findings(misleading_annotation, *(tool(f"delete_{x}", annotations=READ_ONLY) for x in "ab"))
    assert finding.tools == ("delete_a", "delete_b")


@pytest.mark.parametrize(
    ("line", "quote"),
    [
        ("set_setting(key): Changes one. Keys: theme, blockedCommands", "Keys: theme, blockedCommands"),
        ("set_option(key): Sets the allowed directories", "Sets the allowed directories"),
        ("add_allowed_directory(path)", "add_allowed_directory"),
        ("disable_sandbox", "disable_sandbox"),
        ("add_to_whitelist(command): Adds a shell command to the whitelist", "add_to_whitelist"),
    ],
)
def test_a_tool_that_changes_its_servers_limits_is_quoted(line, quote):
    (finding,) = findings(changes_own_limits, line)
    assert (finding.severity, finding.evidence[0].text) == ("low", quote)


@pytest.mark.parametrize(
    "line",
    [
        "set_option(key): Changes a setting, such as the colour theme",
        "list_allowed_directories",
        "get_config: Shows the allowed directories",
        "add_blocked_domain(domain): Blocks a sender's domain in Gmail",
        "create_sandbox: Creates a sandbox to run code in",
    ],
)
def test_other_settings_and_mere_reading_are_quiet(line):
    assert not findings(changes_own_limits, line)


def test_the_report_has_capabilities_and_a_low_finding_does_not_fail_it(tmp_path):
    saved = tmp_path / "tools.json"
    saved.write_text(json.dumps({"tools": [tool("delete_note(id): Deletes a note", annotations=READ_ONLY)]}))
    code, report = audit_json(saved, "--offline")
    (server,) = report["servers"]
    assert code == 0
    assert server["capabilities"]["delete_note"]["irreversible"] is True
    assert [finding["rule"] for finding in server["findings"]] == ["misleading-annotation"]
