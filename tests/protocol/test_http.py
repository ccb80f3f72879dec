import gzip
import json
import queue
import socket
import ssl
import threading
import tracemalloc

import pytest
import trustme
from support.mcp_servers import web_server

from vetmark._protocol import handshake, http, network
from vetmark._protocol.client import Client, ConnectFailed, Endpoint
from vetmark._protocol.http import within_origin
from vetmark._protocol.streamable import StreamableTransport
from vetmark._protocol.transport import Frame
from vetmark._surface.live import list_surface

STREAM = "text/event-stream"
KEY = {"X-Api-Key": "marker"}


def listed(endpoint, timeout=30):
    with Client(endpoint) as client:
        client.timeout = timeout
        return list_surface(client)


def failure(endpoint, **options):
    with pytest.raises(ConnectFailed) as failed, Client(endpoint, **options):
        pass
    return str(failed.value)


def on(method, handle):
    return lambda request: handle(request) if request.message.get("method") == method else request.respond_as_mcp()


def test_a_redirect_within_the_origin_is_followed_with_the_headers():
    def handle(request):
        request.respond(307, Location="/mcp/") if request.path == "/mcp" else request.respond_as_mcp()

    with web_server(handle) as server:
        assert listed(Endpoint(server.url + "/mcp", KEY)).status == "done"
    assert {each.headers["X-Api-Key"] for each in server.seen if each.path == "/mcp/"} == {"marker"}


@pytest.mark.parametrize("transport", ["auto", "sse"])
def test_a_redirect_to_another_origin_is_not_followed(transport):
    with web_server() as other, web_server(lambda request: request.respond(307, Location=other.url)) as server:
        problem = failure(Endpoint(server.url, KEY, transport))
    assert (problem, other.seen) == (f"it redirects to another origin, which was not followed: {other.url}", [])


def test_an_sse_endpoint_on_another_origin_gets_nothing():
    def handle(request):
        if request.command == "POST":
            return request.respond(405)
        request.respond(200, f"event: endpoint\ndata: {other.url}/messages\n\n".encode(), STREAM)
        return request.server.stopped.wait()

    with web_server() as other, web_server(handle) as server:
        problem = failure(Endpoint(server.url, KEY))
    assert (problem, other.seen) == (f"it wants messages sent to another origin: {other.url}/messages", [])


@pytest.mark.parametrize(
    ("other", "onward"),
    [
        ("https://A.test:443/x?y", "https://a.test/x?y"),
        ("http://a.test/x", "https://a.test/x"),
        ("https://a.test:8443/x", None),
        ("http://a.test:8080/x", None),
        ("https://a.test@b.test/x", None),
        ("https://b.test\\@a.test/x", None),
        ("https://a.test.b.test/x", None),
        ("https://[/x", None),
        ("file:///etc/passwd", None),
    ],
)
def test_only_the_same_origin_is_within_it(other, onward):
    assert within_origin("https://a.test/mcp", other) == onward


def endless_comments(request):
    request.respond(200, b"", STREAM)
    while not request.server.stopped.wait(0.01):
        request.wfile.write(b": still here\n\n")


def endless_body(request):
    request.respond(200, b"[")
    while True:
        request.wfile.write(b" " * 2**16)


def dripping_headers(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
    while not request.server.stopped.wait(0.01):
        request.wfile.write(b"x")


@pytest.mark.parametrize(
    ("handle", "gap"),
    [
        (endless_comments, "no answer in 1 s"),
        (dripping_headers, "no answer in 1 s"),
        (endless_body, "the answer is larger than the limit of 16 MiB"),
        (lambda request: request.respond(200, b"data: " + b"x" * 2**25, STREAM), "the answer is larger"),
        (lambda request: request.respond(200, b"", STREAM), "the stream ended with no answer"),
        (lambda request: request.respond(200, b"junk", Content_Encoding="gzip"), "did not answer in valid HTTP"),
        (lambda request: request.respond(500, b"database is down", "text/plain"), "HTTP 500 database is down"),
        (lambda request: request.respond(307, Location="/"), "it redirects more than 5 times"),
        (lambda request: None, "broke the connection off"),
    ],
)
def test_a_broken_answer_costs_only_its_list(handle, gap):
    with web_server(on("prompts/list", handle)) as server:
        listing = listed(Endpoint(server.url), 1 if " 1 s" in gap else 60)
    assert (len(listing.surface.tools), listing.status) == (1, "partial")
    assert gap in listing.reason


def test_a_compression_bomb_is_never_unpacked_whole():
    bomb = gzip.compress(b" " * 2**27, 1)
    with web_server(on("prompts/list", lambda request: request.respond(200, bomb, Content_Encoding="gzip"))) as server:
        tracemalloc.start()
        listing = listed(Endpoint(server.url))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert listing.gaps == ("prompts/list: the answer is larger than the limit of 16 MiB",)
    assert peak < 2**26


def test_an_honest_compressed_answer_is_read():
    def handle(request):
        reply = {"id": request.message["id"], "result": {"tools": [{"name": "x" * 200_000}]}}
        request.respond(200, gzip.compress(json.dumps(reply).encode()), Content_Encoding="gzip")

    with web_server(on("tools/list", handle)) as server:
        assert listed(Endpoint(server.url)).surface.tools == ({"name": "x" * 200_000},)


def test_the_session_and_revision_are_named():
    def initialize(request):
        reply = {"id": request.message["id"], "result": {"protocolVersion": "2025-06-18"}}
        request.respond(200, reply, Mcp_Session_Id="s1")

    with web_server(on("initialize", initialize)) as server:
        listed(Endpoint(server.url))
    later = server.seen[[each.message.get("method") for each in server.seen].index("notifications/initialized") :]
    assert {(each.headers["Mcp-Session-Id"], each.headers["MCP-Protocol-Version"]) for each in later} == {
        ("s1", "2025-06-18")
    }


def test_an_old_server_gets_nothing_that_could_take_it_down():
    with web_server() as server:
        listed(Endpoint(server.url))
    sent = {each.message.get("method", each.command) for each in server.seen}
    assert sent - {"GET"} == {"initialize", "notifications/initialized", "tools/list", "prompts/list"}


@pytest.mark.parametrize("stateless", [True, False])
def test_a_server_with_no_handshake_or_one_that_ignores_the_probe_is_reached(stateless, monkeypatch):
    def handle(request):
        method, reply = request.message.get("method"), {"id": request.message.get("id")}
        if method == "initialize" and stateless:
            request.respond(404, reply | {"error": {"code": -32601, "message": "Method not found"}})
        elif method == "initialize":
            request.respond(200, reply | {"result": {"protocolVersion": "2025-11-25"}})
        elif method == "server/discover" and stateless:
            request.respond(200, reply | {"result": {"supportedVersions": ["2026-07-28"]}})
        else:
            request.server.stopped.wait() if method == "server/discover" else request.respond_as_mcp()

    monkeypatch.setattr(handshake, "DISCOVERY_GRACE", 0.05)
    with web_server(handle) as server, Client(Endpoint(server.url), timeout=3600) as client:
        assert (client.greeting.stateless, len(list_surface(client).surface.tools)) == (stateless, 1)


@pytest.mark.parametrize(
    ("response", "problem"),
    [
        ((200, b"<html>", "text/html"), "it answers with a web page, not with MCP"),
        ((200, {"status": "ok"}), "the answer is not a JSON-RPC reply"),
        ((404, b"<html>", "text/html"), "HTTP 404"),
        ((400, {"jsonrpc": "2.0", "id": None, "error": {"code": 1, "message": "No key"}}), 'HTTP 400 "No key"'),
    ],
)
def test_a_url_that_is_no_mcp_server_says_what_it_is(response, problem):
    with web_server(lambda request: request.respond(*response)) as server:
        assert failure(Endpoint(server.url)) == problem


def test_a_closed_port_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert failure(Endpoint(f"http://{address}/mcp")) == f"nothing listens at {address}"


def test_a_header_that_cannot_be_sent_is_not_repeated():
    with web_server() as server:
        assert failure(Endpoint(server.url, {"X": "a\nb"})) == "a header holds characters that HTTP does not allow"


def test_a_socket_factory_replaces_the_network():
    with web_server() as server:
        endpoint = Endpoint("http://inside.test/mcp", dial=lambda *_: socket.create_connection(server.server_address))
        assert listed(endpoint).status == "done"
    assert server.seen[0].headers["Host"] == "inside.test"


def test_tls_is_verified(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setattr(http, "_tls", http._tls.__wrapped__)
    with web_server(tls=context) as server:
        assert "is not trusted" in failure(Endpoint(server.url, KEY))
        assert server.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert listed(Endpoint(server.url)).status == "done"


def test_the_users_proxy_is_asked_for_a_tunnel(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("https_proxy", f"http://me:word@127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")

        def echo_the_request():
            connection, _ = proxy.accept()
            with connection:
                asked.put(connection.recv(4096))
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")

        asked = queue.SimpleQueue()
        threading.Thread(target=echo_the_request).start()
        network.dial("notes.test", 443, 30).close()
    request = asked.get()
    assert request.startswith(b"CONNECT notes.test:443 ")
    assert b"Proxy-Authorization: Basic " in request


def test_the_transport_alone_carries_raw_requests_side_by_side():
    both_open = threading.Barrier(2, timeout=60)

    def mirror(request):
        both_open.wait()
        request.respond(200, request.body.replace(b'"method"', b'"result"'))

    events = queue.SimpleQueue()
    with web_server(mirror) as server:
        transport = StreamableTransport(Endpoint(server.url), events.put, 30)
        for number in (b"1", b'"two"'):
            transport.send(b'{"jsonrpc": "2.0",  "id": %s, "method": "x"}' % number)
        replies = {events.get(), events.get()}
        transport.close()
    assert replies == {Frame(b'{"jsonrpc": "2.0",  "id": %s, "result": "x"}' % number) for number in (b"1", b'"two"')}
