import pytest
from support.configs import command, resolve_file

from vetmark.errors import InputError

ADD = {"name": "add", "description": "Adds a note.", "x-unknown": 2**63}


def saved(machine, content):
    (resolved,) = resolve_file(machine, content, "mcp-tools.json")
    return resolved.subject.source


@pytest.mark.parametrize(
    "content",
    [
        {"tools": [ADD], "source": {"url": "https://notes.test"}},
        [ADD],
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [ADD]}},
        [{"jsonrpc": "2.0", "result": {"tools": [], "nextCursor": ""}}, {"jsonrpc": "2.0", "result": {"tools": [ADD]}}],
    ],
)
def test_each_form_gives_the_tools_as_saved(machine, content):
    source = saved(machine, content)
    assert (source.surface.origin, source.surface.tools, source.gaps) == ("file", (ADD,), ())


def test_the_rest_of_the_surface_is_kept(machine):
    rest = {"prompts": [{"name": "p"}], "resources": [{"uri": "a:b"}], "resourceTemplates": [{"uriTemplate": "a:{b}"}]}
    surface = saved(machine, {"tools": [], "instructions": "Be brief.", "serverInfo": {"name": "n"}, **rest}).surface
    assert (surface.instructions, surface.server_info) == ("Be brief.", {"name": "n"})
    assert [list(each) for each in (surface.prompts, surface.resources, surface.resource_templates)] == [*rest.values()]


def test_nameless_entries_and_overwritten_values_are_kept_apart(machine):
    text = """{"result": {"tools": [
        {"description": "No name."},
        {"name": "add", "description": "Hidden.",
         "description": "Shown.",
         "inputSchema": {"properties": {"a/b": {
            "description": "A title."}}}}]}}"""
    source = saved(machine, text)
    assert source.surface.malformed == ({"description": "No name."}, {"description": "Hidden."})
    assert source.gaps == ("1 entry has no name, from line 2",)
    pointers = (
        "/malformed/0",
        "/tools/0/name",
        "/tools/0/description",
        "/tools/0/inputSchema/properties/a~1b/description",
    )
    assert [source.surface.locate(pointer).line for pointer in pointers] == [2, 3, 4, 6]


def test_a_first_page_is_not_the_whole_list(machine):
    assert "later pages are missing" in saved(machine, {"tools": [ADD], "nextCursor": ""}).gaps[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"tools": [0] * 50_001}, ":2: a list longer than the limit of 50,000"),
        ({"tools": "none"}, ':2: "tools" is not a list'),
        ({"jsonrpc": "2.0", "error": {}}, ":3: the saved reply is an error"),
    ],
)
def test_what_is_no_list_is_refused_with_its_line(machine, content, cause):
    with pytest.raises(InputError, match=cause):
        saved(machine, content)


def test_a_tool_list_cannot_hide_behind_a_config(machine):
    found = resolve_file(machine, {"mcpServers": {"notes": command("npx notes")}, "tools": [ADD]})
    assert [each.subject.name for each in found] == ["notes", "config"]
