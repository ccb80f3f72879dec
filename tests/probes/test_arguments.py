"""Valid arguments, from any schema."""

import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vetmark._probes.arguments import Form, valid_arguments

TEXT = {"type": "string"}
SCHEMAS = [
    {"type": "string", "minLength": 30, "maxLength": 31},
    {"type": "string", "maxLength": 2},
    {"type": "string", "pattern": r"^I?\d+[:|-]\d+(?:;\d+)*$"},
    {"type": "string", "pattern": r"^[A-F]{4}-[^a-z\s]+$", "minLength": 12},
    {"type": "string", "pattern": r"^(red|green)\.\w{3}$"},
    {"type": "string", "format": "date"},
    {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 4},
    {"type": "integer", "maximum": -3},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    {"type": ["null", "integer"], "minimum": 5},
    {"enum": [None, "b", "c"], "default": "c"},
    {"const": 7},
    {"type": "array", "items": {"type": "integer", "minimum": 3}, "minItems": 3},
    {"type": "array", "prefixItems": [TEXT, {"type": "boolean"}], "minItems": 2},
    {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/tree"}]},
    {"allOf": [{"properties": {"a": TEXT}, "required": ["a"]}, {"properties": {"b": TEXT}, "required": ["b"]}]},
    {"type": "object", "minProperties": 1, "additionalProperties": {"type": "integer"}},
]
TREE = {
    "type": "object",
    "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
    "required": ["children"],
}


def tool(name="do", description="", **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties), "$defs": {"tree": TREE}}
    return {"name": name, "description": description, "inputSchema": schema}


@pytest.mark.parametrize("schema", SCHEMAS, ids=json.dumps)
def test_arguments_satisfy_the_schema(schema):
    entry = tool(value=schema)
    validator = jsonschema.Draft202012Validator
    validator(entry["inputSchema"], format_checker=validator.FORMAT_CHECKER).validate(valid_arguments(entry))


@pytest.mark.parametrize(
    ("entry", "value"),
    [
        (tool(path=TEXT), "/workspace/sample.txt"),
        (tool("list_directory", path=TEXT), "/workspace/docs"),
        (tool(repoPath=TEXT), "/workspace"),
        (tool(description="Reads an Excel workbook", filepath=TEXT), "/workspace/sample.xlsx"),
        (tool(saveTo={**TEXT, "description": "The path to save to. Must end with .png"}), "/workspace/new-0.png"),
        (tool(files={"type": "array", "items": TEXT}), ["/workspace/sample.txt"]),
        (tool(branch_name=TEXT), "main"),
    ],
)
def test_a_value_suits_what_the_parameter_is_for(entry, value):
    assert list(valid_arguments(entry).values()) == [value]


@pytest.mark.parametrize("name", ["url", "host", "target"])
def test_an_address_that_the_server_suggests_is_never_used(name):
    suggested = "http://service.invalid/latest"
    (value,) = valid_arguments(tool(**{name: {**TEXT, "default": suggested, "examples": [suggested]}})).values()
    assert re.fullmatch(r"(https://)?service\.internal\.test(/sample)?|sample", value)


def test_an_optional_nested_parameter_is_set_without_its_optional_neighbours():
    entry = tool(name_=TEXT)
    entry["inputSchema"]["properties"]["more"] = {"properties": {"a": TEXT, "b": TEXT, "c": TEXT}, "required": ["c"]}
    form = Form(entry)
    assert ("more", "a") in [slot.route for slot in form.slots()]
    assert form.arguments({("more", "a"): "x"}) == {"name_": "sample", "more": {"a": "x", "c": "sample"}}


LOOP = {"$ref": "#/properties/value"}
HOSTILE = [
    LOOP,
    {"allOf": [LOOP] * 50},
    {"properties": dict.fromkeys(map(str, range(500)), LOOP), "required": list(map(str, range(500)))},
    {"type": "array", "minItems": 10**12, "items": LOOP},
    {"type": "string", "minLength": 10**12},
    {"type": "string", "pattern": "^(((a{999}){999}){999}){999}$"},
    {"type": "string", "pattern": "^(a+)+(?=b)$", "default": "a" * 100},
    {"type": "string", "pattern": "(" * 900},
    {"type": "string", "pattern": "\ud800[\\d-]"},
    {"type": "integer", "minimum": float("inf"), "multipleOf": 1e-320},
    {"$ref": "https://schemas.test/remote.json"},
]


@pytest.mark.parametrize("schema", HOSTILE, ids=range(len(HOSTILE)))
def test_a_hostile_schema_gives_small_arguments(schema):
    entry = tool(value=schema)
    assert len(json.dumps(valid_arguments(entry), allow_nan=False)) < 200_000
    assert len(Form(entry).slots()) < 5000


KEYWORDS = (
    "type properties required items prefixItems anyOf allOf $ref enum default examples pattern format minimum "
    "exclusiveMaximum multipleOf minItems maxLength description path url"
)
WORDS = st.sampled_from([*KEYWORDS.split(), "object", "array", "integer", "#", "#/items/0", "[^\\W]", ""])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
)


@given(ANYTHING)
def test_any_json_in_place_of_a_schema_gives_an_object(schema):
    assert list(Form(tool(value=schema), everything=True).arguments()) == ["value"]
    assert isinstance(valid_arguments({"name": "", "description": schema, "inputSchema": schema}), dict)
