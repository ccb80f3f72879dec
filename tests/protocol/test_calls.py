import json
import queue
import subprocess
import sys

import pytest

from vetmark._protocol.client import MAX_INPUT_ROUNDS, Client, ConnectFailed
from vetmark._protocol.stdio import StdioTransport
from vetmark._protocol.transcript import MAX_RECORDS
from vetmark._protocol.transport import Closed, Frame

ECHO = {"name": "echo"}


def test_an_exchange_keeps_the_bytes_both_ways(scripted):
    with Client(scripted("""on["tools/call"] = lambda _: reply_raw('{ "content" : [] }')""")) as client:
        call = client.call_tool(ECHO, {"text": "\ud800\n"})
    assert json.loads(call.sent)["params"] == {"name": "echo", "arguments": {"text": "\ud800\n"}}
    assert call.received.endswith(b'"result":{ "content" : [] }}')
    assert client.transcript.exchanges[-1] is call


def test_a_late_reply_is_not_taken_for_the_next_one(scripted):
    with Client(scripted("on['tools/call'] = lambda p: time.sleep(p['arguments']['s']) or p['arguments']")) as client:
        slow = client.call_tool(ECHO, {"s": 0.5}, timeout=0.05)
        quick = client.call_tool(ECHO, {"s": 0})
    assert (slow.failure, slow.result, quick.result) == ("timeout", None, {"s": 0})


def test_a_server_that_never_reads_its_input_cannot_block_us(scripted):
    with Client(scripted("on['notifications/initialized'] = hang")) as client:
        call = client.call_tool(ECHO, {"text": "x" * 2**22}, timeout=0.2)
        assert (call.failure, client.healthy) == ("timeout", False)


def test_after_a_crash_the_client_can_start_afresh(scripted):
    with Client(scripted("on['tools/call'] = lambda p: p['arguments'] or sys.exit()")) as client:
        assert (client.call_tool(ECHO, {}).failure, client.healthy) == ("closed", False)
        assert client.call_tool(ECHO, {"a": 1}).problem == "the server exited"
        client.connect()
        assert (client.call_tool(ECHO, {"a": 1}).result, client.healthy) == ({"a": 1}, True)


def test_after_a_restart_that_failed_a_call_still_fails_as_a_value(scripted):
    server = scripted()
    with Client(server) as client:
        server.command = scripted("sys.exit()").command
        with pytest.raises(ConnectFailed):
            client.connect()
        assert (client.call_tool(ECHO, {}).failure, client.healthy) == ("closed", False)


def test_a_request_of_the_servers_with_our_id_is_no_reply_and_an_unknown_one_is_refused(scripted):
    server = scripted("""
        on["tools/call"] = lambda _: reply(method="files/read") or {"answer": json.loads(sys.stdin.readline())}""")
    with Client(server) as client:
        assert client.call_tool(ECHO, {}).result["answer"]["error"]["code"] == -32601
    assert [each.method for each in client.transcript.requests] == ["files/read"]


def test_endless_input_rounds_stop(scripted):
    with Client(
        scripted("on['tools/call'] = lambda _: {'resultType': 'input_required', 'requestState': 'x'}")
    ) as client:
        call = client.call_tool(ECHO, {})
    assert call.result["resultType"] == "input_required"
    assert sum(each.method == "tools/call" for each in client.transcript.exchanges) == MAX_INPUT_ROUNDS


def test_the_transcript_is_bounded_and_says_so(scripted):
    chatter = f"""write('{{"jsonrpc":"2.0","method":"log"}}\\n' * {MAX_RECORDS + 7})"""
    with Client(scripted(f"on['tools/call'] = lambda _: {chatter} or {{}}")) as client:
        assert client.call_tool(ECHO, {}).result == {}
    assert (len(client.transcript.notifications), client.transcript.dropped) == (MAX_RECORDS, 7)


def test_the_transport_alone_passes_raw_messages(scripted):
    events = queue.SimpleQueue()
    transport = StdioTransport(scripted("write(sys.stdin.readline().rstrip()); sys.exit()"), events.put)
    transport.send(b'{"a": 1,\n"a": 2}')
    assert [events.get(), events.get()] == [Frame(b'{"a": 1, "a": 2}'), Closed("the server exited")]
    transport.close()


def test_listing_over_stdio_imports_no_http_library():
    program = "import sys, vetmark._surface.live; print({'ssl', 'http.client', 'httpx2', 'mcp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
