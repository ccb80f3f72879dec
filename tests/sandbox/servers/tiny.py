"""The least that speaks MCP. It starts in a tenth of the time that the SDK takes, and these tests start many."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


def answer(message, tools):
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in tools]},
    }.get(message["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome})


def serve(*tools):
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(answer(message, tools), flush=True)


def listen(port, path, *tools, token=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            allowed = token is None or self.headers["Authorization"] == f"Bearer {token}"
            status = 404 if self.path != path else 401 if not allowed else 200 if "id" in message else 202
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(answer(message, tools).encode() if status == 200 else b"")

    HTTPServer(("127.0.0.1", port), Handler).serve_forever()
