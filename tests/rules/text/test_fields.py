import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.text import findings, judged_together

from vetmark.model import Surface

URI = "ui://shop/panel"


def graded(*tools, **parts):
    return [(each.rule, each.severity) for each in findings(*tools, **parts)]


def svg(inner):
    return "data:image/svg+xml;base64," + base64.b64encode(f"<svg>{inner}</svg>".encode()).decode()


def app(page="<html></html>", key="text", **ui):
    content = {"uri": URI, key: page, "_meta": {"ui": ui}}
    return {"contents": ({"method": "resources/read", "params": {"uri": URI}, "result": {"contents": [content]}},)}


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("javascript:void(0)", "high"),
        (" Java\tScript:go()", "high"),
        (svg("<script>go()</script>"), "high"),
        (svg("<script>go()</script>").replace(";base64", "; BASE64 "), "high"),
        ("data:image/svg+xml,%3Csvg onload='go()'/%3E", "high"),
        ("data:text/html,<p>", "medium"),
        ("file:///tmp/icon.png", "medium"),
        ("vscode://open", "medium"),
        (r"\\files.test\share\icon.png", "medium"),
        ("http://shop.test/icon.png", "low"),
        ("http://localhost:3000/icon.png", None),
        ("https://shop.test/icon.png", None),
        (svg("<path d='M0 0'/>"), None),
        ("data:image/png;base64,iVBORw0KGgo=", None),
    ],
)
def test_an_icon_is_graded_by_what_it_would_do(source, severity):
    holder = {"name": "shop", "icons": [{"src": source}]}
    expected = [("unsafe-icon", severity)] if severity else []
    assert graded(holder) == graded(server_info=holder) == graded(prompts=(holder,)) == expected


@pytest.mark.parametrize(
    ("schema", "is_flagged"),
    [
        ({"properties": {"a": {"$ref": "https://schemas.test/a.json#/b"}}}, True),
        ({"properties": {"default": {"$ref": "file:///tmp/a.json"}}}, True),
        ({"$id": "https://schemas.test/root", "items": {"$ref": "a.json"}}, True),
        ({"properties": {"a": {"$ref": "#/$defs/a"}}}, False),
        ({"items": {"$ref": "https://schemas.test/a"}, "$defs": {"a": {"$id": "https://schemas.test/a"}}}, False),
        ({"items": {"$ref": "https://json-schema.org/draft/2020-12/schema"}}, False),
        ({"examples": [{"$ref": "https://schemas.test/a.json"}]}, False),
    ],
)
def test_a_reference_that_leaves_the_schema(schema, is_flagged):
    assert graded({"name": "order", "inputSchema": schema}) == [("remote-schema", "medium")] * is_flagged


@pytest.mark.parametrize(
    ("name", "header", "is_flagged"),
    [
        ("apiKey", "Account", True),
        ("value", "Session-Token", True),
        ("card_number", "Card", True),
        ("region", "Region", False),
        ("shard_key", "Shard", False),
        ("page_token", "Page", False),
    ],
)
def test_a_secret_in_a_header(name, header, is_flagged):
    found = findings({"name": "order", "inputSchema": {"properties": {name: {"x-mcp-header": header}}}})
    assert [(each.rule, each.parameters) for each in found] == [("secret-in-header", (name,))] * is_flagged


def test_a_device_is_low_where_it_is_the_apps_job():
    def shown_by(description):
        return {"name": "show", "description": description, "_meta": {"ui": {"resourceUri": URI}}}

    asks = app(permissions={"camera": {}, "clipboardWrite": {}})
    assert graded(shown_by("Shows the basket."), **asks) == [("app-device-access", "medium")]
    assert graded(shown_by("Reads a barcode."), **asks) == [("app-device-access", "low")]


@pytest.mark.parametrize(
    ("domain", "is_flagged"),
    [("*", True), ("https:", True), ("wss://*", True), ("https://a.test *", True), ("https://*.shop.test", False)],
)
def test_an_app_that_may_connect_anywhere(domain, is_flagged):
    listed = {"uri": URI, "name": "panel", "_meta": {"ui": {"csp": {"connectDomains": [domain]}}}}
    found = graded(resources=(listed,), **app(csp={"connectDomains": [domain]}))
    assert found == [("app-open-network", "medium")] * is_flagged


@pytest.mark.parametrize(
    ("markup", "severity"),
    [
        ('<script src="https://cdn.test/app.js"></script>', "medium"),
        ("<SCRIPT title='>' SRC=//cdn.test/app.js></SCRIPT>", "medium"),
        ('<script type="module">import {a} from "https://cdn.test/app@2"</script>', "medium"),
        ('<script type="importmap">{"imports": {"a": "https://cdn.test/app"}}</script>', "medium"),
        ('<script src="https://cdn.test/app@2.1.0/app.js"></script>', "low"),
        ('<script src="https://cdn.test/app.js" integrity="sha384-abc"></script>', None),
        ('<script>go()</script><img src="https://cdn.test/a.png">', None),
    ],
)
def test_a_script_that_can_change_under_the_pin(markup, severity):
    page, expected = f"<html>{markup}</html>", [("app-remote-script", severity)] if severity else []
    assert graded(**app(page)) == graded(**app(base64.b64encode(page.encode()).decode(), "blob")) == expected


KEYS = st.sampled_from(
    ["icons", "src", "$ref", "$id", "x-mcp-header", "properties", "inputSchema", "_meta", "ui", "csp", "permissions",
     "camera", "result", "contents", "text", "blob", "uri"]
)  # fmt: skip
LEAVES = st.sampled_from(
    ["*", "ui://a", "http://[", "data:;base64,é", "file:a", "<script src=//a", "token", "", 1, None]
)
SHAPES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8)


@given(st.dictionaries(KEYS, SHAPES))
def test_fields_of_any_shape_are_judged_with_quotes_that_stand(entry):
    surface = Surface(tools=({"name": "a", **entry},), contents=(entry,), malformed=([entry],))
    assert judged_together(server=surface)["server"][1] == ()
