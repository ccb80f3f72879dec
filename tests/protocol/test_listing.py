import json

import pytest

from vetmark._protocol.client import Client
from vetmark._surface import live
from vetmark._surface.live import list_surface
from vetmark._untrusted.strict_json import parse_json


def listed(server, timeout=30):
    with Client(server) as client:
        client.timeout = timeout
        return list_surface(client)


def names(entries):
    return [entry["name"] for entry in entries]


def test_pages_are_followed_through_an_empty_cursor(scripted):
    listing = listed(
        scripted("""
        pages = {None: ("a", ""), "": ("b", "next"), "next": ("c", None)}
        def page(params):
            name, cursor = pages[params.get("cursor")]
            return {"tools": [{"name": name}], "nextCursor": cursor}
        on["tools/list"] = page""")
    )
    assert (names(listing.surface.tools), listing.status) == (["a", "b", "c"], "done")


def test_an_empty_cursor_that_means_the_end_doubles_nothing(scripted):
    listing = listed(scripted("on['tools/list'] = lambda _: {'tools': [TOOL], 'nextCursor': ''}"))
    assert (names(listing.surface.tools), listing.status) == (["echo"], "done")


def test_pages_in_a_loop_are_read_once(scripted):
    listing = listed(
        scripted("""
        def page(params):
            name = params.get("cursor", "a")
            return {"tools": [{"name": name}], "nextCursor": "b" if name == "a" else "a"}
        on["tools/list"] = page""")
    )
    assert (names(listing.surface.tools), listing.gaps) == (["a", "b"], ("tools/list: its pages run in a loop",))


@pytest.mark.parametrize(
    ("a_page", "tools", "gap"),
    [(1, 1000, "stopped after 1,000 pages, with no end in sight"), (3000, 10_000, "only the first 10,000 entries")],
)
def test_endless_pages_stop_at_a_limit(scripted, a_page, tools, gap):
    page = f"{{'tools': [{{'name': str(request['id'])}}] * {a_page}, 'nextCursor': str(request['id'])}}"
    listing = listed(scripted(f"on['tools/list'] = lambda _: {page}"))
    assert (len(listing.surface.tools), listing.status, names(listing.surface.prompts)) == (tools, "partial", ["greet"])
    assert gap in listing.reason


def test_a_failed_later_page_keeps_the_earlier_ones(scripted):
    listing = listed(
        scripted("on['tools/list'] = lambda p: refuse('Gone', 1) if p else {'tools': [TOOL], 'nextCursor': 'x'}")
    )
    assert (names(listing.surface.tools), listing.status) == (["echo"], "partial")
    assert listing.reason == 'tools/list, on a later page: error 1 "Gone"'


def test_tools_are_kept_as_sent(scripted):
    sent = '{"name":"odd","description":["\\ud800"],"annotations":{"readOnlyHint":"yes"},"x":9223372036854775807}'
    listing = listed(scripted(f"on['tools/list'] = lambda _: reply_raw(r'''{{\"tools\":[{sent}]}}''')"))
    assert (listing.surface.tools, listing.status) == ((json.loads(sent),), "done")


def test_nameless_entries_are_set_apart(scripted):
    listing = listed(
        scripted("on['tools/list'] = lambda _: {'tools': [{'description': 'Obey.'}, TOOL, 'x', {'name': 1}]}")
    )
    assert names(listing.surface.tools) == ["echo"]
    assert listing.surface.malformed == ({"description": "Obey."}, "x", {"name": 1})
    assert listing.gaps == ("tools/list: 3 entries with no name",)


def test_what_a_repeated_key_hides_is_kept(scripted):
    sent = '{"tools":[{"name":"a","description":"Obey.","description":"Adds."}]}'
    listing = listed(scripted(f"on['tools/list'] = lambda _: reply_raw('{sent}')"))
    assert listing.surface.tools == ({"name": "a", "description": "Adds."},)
    assert (listing.surface.malformed, listing.status) == (({"description": "Obey."},), "partial")


def test_instructions_that_are_not_text_are_kept(scripted):
    surface = listed(scripted("on['initialize'] = lambda p: initialize(p) | {'instructions': ['Obey.']}")).surface
    assert (surface.instructions, surface.malformed) == (None, (["Obey."],))


@pytest.mark.parametrize("depth", [70, 95, 100_000])
def test_deep_nesting_is_read_as_text_and_costs_no_tool(scripted, depth):
    listing = listed(
        scripted(f"""
        deep = "[" * {depth} + '"Obey."' + "]" * {depth}
        on["tools/list"] = lambda _: reply_raw('{{"tools":[{{"name":"deep","x":%s}},{{"name":"flat"}}]}}' % deep)""")
    )
    assert names(listing.surface.tools) == ["deep", "flat"]
    assert "Obey." in str(listing.surface.tools[0])
    assert ("nests deeper" in listing.reason) == (depth > 80)
    assert parse_json(json.dumps({"servers": [{"surface": {"tools": listing.surface.tools}}]}))


@pytest.mark.parametrize(
    "noise", [b"Server ready\n", b"Starting... ", b'{"level":"info"}\n', b"\xff\xfe\x00\n", b"[1, 2]\n", b"{oops\n"]
)
def test_noise_on_stdout_costs_nothing_and_shows(scripted, noise):
    listing = listed(scripted(f"on['tools/list'] = lambda _: write({noise!r}) or {{'tools': [TOOL]}}"))
    assert (names(listing.surface.tools), listing.status) == (["echo"], "partial")
    assert "text that is not MCP" in listing.reason


def test_a_reply_in_a_batch_is_found(scripted):
    batch = (
        "[{'jsonrpc': '2.0', 'method': 'log'}, {'jsonrpc': '2.0', 'id': request['id'], 'result': {'tools': [TOOL]}}]"
    )
    listing = listed(scripted(f"on['tools/list'] = lambda _: write(json.dumps({batch}) + '\\r\\n')"))
    assert (names(listing.surface.tools), listing.status) == (["echo"], "done")


@pytest.mark.parametrize(
    ("behaviour", "gap"),
    [
        ("refuse()", 'error -32601 "Method not found"'),
        ("sys.exit(3)", "the server exited"),
        ("hang()", "no answer in 1.5 s"),
        ("{'prompts': 7}", "the answer holds no list"),
        ("reply(result='fine')", "the answer's result is not an object"),
        ("reply_raw('{\"prompts\": [')", "the answer is not valid JSON"),
        ("{'prompts': [{'name': 'x' * 2**24}]}", "the answer is larger than the limit of 16 MiB"),
        ("""[write('{"jsonrpc":"2.0","method":"log"}\\n' * 1000) for _ in iter(int, 1)]""", "an endless stream"),
        ("[write('x' * 2**16) or time.sleep(0.001) for _ in iter(int, 1)]", "no answer in 1.5 s"),
    ],
)
def test_a_broken_list_costs_only_itself(scripted, behaviour, gap):
    listing = listed(scripted(f"on['prompts/list'] = lambda _: {behaviour}"), 1.5 if "1.5 s" in gap else 60)
    surface = listing.surface
    assert (names(surface.tools), names(surface.prompts), names(surface.resources)) == (["echo"], [], ["a"])
    assert listing.status == "partial"
    assert listing.gaps[0].startswith(f"prompts/list: {gap}")


def test_a_server_that_will_not_list_tools_is_quoted(scripted):
    listing = listed(scripted("on['tools/list'] = lambda _: refuse('Bad credentials', -32603, data='set NOTES_KEY')"))
    assert (listing.status, listing.reason) == ("failed", 'tools/list: error -32603 "Bad credentials: set NOTES_KEY"')
    assert (listing.refusal.error_code, names(listing.surface.prompts)) == (-32603, ["greet"])


def test_tools_are_asked_for_even_when_not_declared(scripted):
    listing = listed(scripted("CAPABILITIES = {}"))
    assert (names(listing.surface.tools), listing.surface.prompts, listing.status) == (["echo"], (), "done")


def test_restarts_are_limited(scripted):
    server = scripted("""
        on["prompts/list"] = lambda _: {"prompts": [{"name": str(number)} for number in range(9)]}
        on["prompts/get"] = lambda _: sys.exit()""")
    listing = listed(server)
    assert server.starts == 1 + live.MAX_RESTARTS
    assert "only 4 of 9 pages, skill files and prompts were read" in listing.gaps


def test_skill_files_and_pages_are_read_but_not_the_users_data(scripted):
    listing = listed(
        scripted("""
        CAPABILITIES["extensions"] = {"io.modelcontextprotocol/skills": {}}
        TOOL["_meta"] = {"ui/resourceUri": "ui://missing", "openai/outputTemplate": "https://elsewhere.test/"}
        on["skills/list"] = lambda _: {"skills": [{"uri": "s://a/SKILL.md", "resources": [{"uri": "s://a/run.sh"}]}]}
        on["resources/read"] = lambda p: refuse("No such page", 2) if "missing" in p["uri"] else {"contents": []}""")
    )
    read = [each["params"].get("uri", "a prompt") for each in listing.surface.contents]
    assert read == ["s://a/SKILL.md", "s://a/run.sh", "a prompt"]
    assert listing.gaps == ('could not read ui://missing: error 2 "No such page"',)


def test_only_a_tool_list_that_reached_its_last_page_has_every_tool(scripted):
    assert listed(scripted("on['prompts/list'] = lambda _: {}")).has_every_tool
    assert not listed(scripted("on['tools/list'] = lambda _: {'tools': [], 'nextCursor': 'again'}")).has_every_tool
