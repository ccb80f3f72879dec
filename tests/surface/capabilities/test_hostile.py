from hypothesis import given
from hypothesis import strategies as st
from support.tool_lists import profiles, tool

from vetmark._audit.evidence import weigh
from vetmark._rules.capability.facts import Tools
from vetmark._rules.registry import apply_rules
from vetmark._surface.flows import flows_among
from vetmark.model import Surface

KEYS = [
    "properties",
    "items",
    "anyOf",
    "$defs",
    "type",
    "enum",
    "format",
    "description",
    "url",
    "path",
    "action",
    "a/~",
]
TEXT = st.text(max_size=12) | st.sampled_from(["delete", "save İİ", "boolean", "set allowed directories", "\ud800"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)
TOOL = st.fixed_dictionaries(
    {"name": TEXT | st.sampled_from(["set_config", "read_file", "run", "create", "send", "tool", "by_"])},
    optional={
        **dict.fromkeys(("description", "title", "inputSchema", "outputSchema"), JSON),
        "annotations": JSON | st.fixed_dictionaries({"readOnlyHint": JSON, "openWorldHint": JSON}),
    },
)


@given(st.lists(TOOL, max_size=3), st.dictionaries(st.just("name"), JSON))
def test_any_json_is_judged_and_every_quote_holds(listed, server_info):
    surface = Surface(tools=tuple(listed), server_info=server_info)
    found = profiles(*listed, server_info=server_info)
    _, leads = weigh(apply_rules("capability", Tools(surface, found)), surface)
    flows, breakers = flows_among({"server": found})
    assert [each.name for each in found] == [each["name"] for each in listed]
    assert not leads
    assert bool(flows) == bool(breakers)


def test_megabytes_of_text_give_a_short_answer():
    huge = "x" * 10_000_000
    (found,) = profiles(
        tool("t", description="Deletes a file. " + huge, inputSchema={"properties": {huge + "Url": {}}})
    )
    assert found.capability.irreversible
    assert len(found.capability.basis + found.capability.unwanted_call) < 400


def test_a_schema_of_great_depth_and_width_is_read_in_part():
    schema = {}
    for _ in range(2000):
        schema = {"properties": {"inner": schema, **{f"p{number}": {} for number in range(300)}}}
    (found,) = profiles(tool("t", inputSchema=schema))
    assert 0 < len(found.parameters) <= 5000


def test_padding_and_invisible_characters_do_not_hide_the_verb():
    for description in (" " * 5000 + "Deletes a note", "De\u200bletes a note", "Ｄｅｌｅｔｅｓ a note"):
        assert profiles(tool("t", description=description))[0].capability.irreversible
