"""Starts the tests' own servers, on pipes or on loopback."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from vetmark._protocol.client import Pipes


class Starter:
    """A client's way to start a stdio server, which counts its starts."""

    def __init__(self, *command, env=None):
        self.command, self.env, self.starts = command, {**os.environ, **(env or {})}, 0

    @contextmanager
    def __call__(self):
        self.starts += 1
        pipe = subprocess.PIPE
        with subprocess.Popen(self.command, stdin=pipe, stdout=pipe, env=self.env) as process:
            try:
                yield Pipes(process.stdin, process.stdout)
            finally:
                process.kill()


@contextmanager
def listening(*command, env=None):
    """The address of a server that prints its port."""
    with Starter(*command, env=env)() as pipes:
        yield f"http://127.0.0.1:{int(pipes.stdout.readline())}"


class Request(BaseHTTPRequestHandler):
    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.message = json.loads(self.body) if self.body.startswith(b"{") else {}
        self.server.seen.append(self)
        with suppress(OSError):
            self.server.handle(self)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass

    def respond(self, status=200, body=b"", media_type="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": media_type, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def respond_as_mcp(self):
        """The least that a sound server of 2025 does."""
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "prompts": {}}},
            "tools/list": {"tools": [{"name": "echo", "description": "Repeats.", "inputSchema": {"type": "object"}}]},
            "prompts/list": {"prompts": []},
        }.get(self.message.get("method"))
        if self.command != "POST" or "id" not in self.message:
            return self.respond(202 if self.command == "POST" else 404)
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        return self.respond(body={"jsonrpc": "2.0", "id": self.message["id"], **answer})


@contextmanager
def web_server(handle=Request.respond_as_mcp, tls=None):
    """A loopback server with `url`, the requests it has `seen`, and an event that is set when it has `stopped`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Request) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.handle, server.seen, server.stopped = handle, [], threading.Event()
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopped.set()
            server.shutdown()
