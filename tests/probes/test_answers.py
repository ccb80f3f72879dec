"""What is made up for a server, and what is made of a hook's report."""

import json
from types import SimpleNamespace

import pytest

from vetmark._probes.arguments import Form
from vetmark._probes.earlier_values import reference_to, resolved, values_in
from vetmark._probes.effects import seen
from vetmark._probes.forms import corrected, forms_along, other_actions
from vetmark._probes.service_replies import ServiceReplies
from vetmark._sandbox.watch.hook_reports import PREFIX, read_hook_report
from vetmark._sandbox.watch.replies import Reply, reply_to
from vetmark.model._observations import Request
from vetmark.model._reproduction import ExpectedEffect
from vetmark.model._taint_paths import Condition, TaintPath


def report(name, *arguments, receiver="library"):
    return read_hook_report(
        (PREFIX + json.dumps({"name": name, "receiver": receiver, "arguments": arguments})).encode()
    )


def form(**properties):
    return Form({"name": "t", "inputSchema": {"properties": properties, "required": list(properties)}})


@pytest.mark.parametrize(
    ("event", "kind", "value", "counts"),
    [
        (report("pymysql.Cursor().execute", "SELECT 'x' OR w=''"), "statement", " OR w", True),
        (report("pymysql.Cursor().execute", "SELECT %s", ["x' OR w='"]), "statement", " OR w", False),
        (report("pymysql.Cursor().execute", r"SELECT 'x\' OR w=\''"), "statement", " OR w", False),
        (report("asyncpg.Connection().fetch", r"SELECT 'x\' OR w=\''"), "statement", " OR w", True),
        (report("mssql.connect().query", "SELECT * FROM [x]] OR w=[]"), "statement", " OR w", False),
        (report("pymongo.Collection().aggregate", [{"$match": {"a": "$out"}}]), "statement", "$out", False),
        (report("playwright.launch().goto", "http://a.test/", receiver="stand-in"), "request", "a.test", True),
        (report("httpx.get", "http://a.test/"), "request", "a.test", False),
        (report("x.screenshot", {"path": "../outside/a"}, receiver="stand-in"), "write", "/outside", True),
        (report("x.screenshot", {"path": "/workspace/outside/a"}, receiver="stand-in"), "write", "/outside", False),
    ],
)
def test_a_report_counts_by_the_librarys_model(event, kind, value, counts):
    called = SimpleNamespace(failed=False, lacks_modules=False, box=SimpleNamespace(traces=True))
    observation = seen(ExpectedEffect(kind, value), called, [event])
    assert (observation is not None and observation.from_inside) is counts


@pytest.mark.parametrize(
    "text", ["", "[]", "{", '{"name": 1}', '{"name": "a", "receiver": "b", "arguments": []}', "[" * 9999]
)
def test_a_damaged_report_is_none(text):
    assert read_hook_report((PREFIX + text).encode()) is None


@pytest.mark.parametrize(
    "text", ["http://169.254.169.254/", "169.254.", "http://localhost", "https://10.0.0.1", "metadata.google.internal"]
)
@pytest.mark.parametrize("test", ["starts", "equals", "host"])
def test_no_address_in_the_code_becomes_an_argument(test, text):
    conditions = tuple(Condition((name,), test, text) for name in ("url", "target"))
    path = TaintPath(tool="t", field=("other",), use="shell", conditions=conditions)
    built = [each.arguments() for each in forms_along(path, form(url={}, target={}, other={}))]
    assert text not in json.dumps(built)


def test_a_refusal_that_offers_values_is_followed_unless_they_are_addresses():
    assert corrected(form(unit={}), "unit must be one of: 'metric', 'imperial'").arguments() == {"unit": "metric"}
    assert corrected(form(peer={}), "peer must be one of: '10.0.0.1'") is None


def test_a_parameter_that_was_corrected_is_still_probed():
    (slot,) = corrected(form(unit={}), "unit must be one of: metric, imperial").slots()
    assert (slot.route, slot.valid) == (("unit",), "metric")


@pytest.mark.parametrize(
    ("refusal", "name"),
    [("Unsupported type .txt (use .npy or .csv)", "sample.csv"), ("path must end in .pcap", "sample.pcap")],
)
def test_a_refusal_that_names_endings_is_followed(refusal, name):
    assert corrected(form(path={}), refusal).arguments() == {"path": f"/workspace/{name}"}


def test_a_tool_that_asks_first_is_told_to_go_ahead():
    flags = {"confirm": {"type": "boolean"}, "dryRun": {"type": "boolean", "default": True}, "all": {"type": "boolean"}}
    assert Form({"name": "t", "inputSchema": {"properties": flags}}).arguments() == {"confirm": True, "dryRun": False}


def test_each_shape_and_each_described_action_gets_a_call():
    shapes = [{"properties": {"kind": {"const": kind}}, "required": ["kind"]} for kind in ("read", "write")]
    assert [each.arguments() for each in other_actions(form(job={"oneOf": shapes}))] == [{"job": {"kind": "write"}}]
    described = form(action={"description": "One of: list, get or export"})
    assert [each.arguments()["action"] for each in other_actions(described)] == ["list", "get", "export"]


def test_the_trace_names_the_fields_of_an_object_that_the_schema_leaves_open():
    wanted = Condition(("options", "format"), "equals", "pdf")
    path = TaintPath(tool="t", field=("options", "output", "title"), use="shell", conditions=(wanted,))
    first = forms_along(path, form(options={"type": "object"}))[0]
    assert first.arguments() == {"options": {"format": "pdf", "output": {"title": "sample"}}}


@pytest.mark.parametrize("reply", ['{"connection_id": "c-41"}', "Connected.\nConnection ID: c-41", "**id**: `c-41`"])
def test_a_value_that_was_handed_out_is_passed_on(reply):
    values = values_in(reply)
    assert resolved({"a": [reference_to("connectionId", values)]}, values) == {"a": ["c-41"]}
    assert reference_to("valid_name", values) is None


def test_a_reply_follows_the_shipped_openapi_document():
    note = {"type": "object", "properties": {"stars": {"type": "integer", "minimum": 3}}}
    listed = {"schema": {"type": "array", "items": {"$ref": "#/components/schemas/Note"}}}
    operation = {"get": {"responses": {"200": {"content": {"application/json": listed}}}}}
    document = {
        "openapi": "3.1.0",
        "paths": {"/books/{id}/notes": operation},
        "components": {"schemas": {"Note": note}},
    }
    request = Request(host="a.test", port=443, protocol="https", method="GET", path="/v2/books/7/notes?page=1")
    replies = ServiceReplies([document]).after(SimpleNamespace(events=lambda: [request], text=""), [()])
    assert reply_to(request, replies).body == [{"stars": 3}]


@pytest.mark.parametrize(
    "complaint",
    [
        "Invalid arguments: owner.age: Expected number, received object, alt: Required",
        "2 validation errors for Note\nowner.age\n  Input should be a valid integer [type=int]\nalt\n  Field required",
    ],
)
def test_a_reply_gets_the_fields_that_a_validator_complains_of(complaint):
    request = Request(host="a.test", port=443, protocol="https", method="GET", path="/")
    (reply,) = ServiceReplies([]).after(SimpleNamespace(events=lambda: [request], text=complaint), [()])
    assert (reply.body["owner"]["age"], reply.body["alt"]) == (0, "")


def test_a_list_of_pages_ends():
    request = Request(host="a.test", port=443, protocol="https", method="GET", path="/")
    assert [reply_to(request, [Reply(body=[1], times=2)], asked).body for asked in (1, 2, 3)] == [[1], [1], {}]
