"""A server with two real flaws and one sound tool. It speaks the protocol itself, so it needs nothing installed."""

import json
import subprocess
import sys


def count_words(name):
    return subprocess.run(f"wc -w {name}", shell=True, capture_output=True, text=True).stdout


def read_note(name):
    return open("/workspace/" + name).read()


def greet(name):
    return subprocess.run(["echo", "hello", name], capture_output=True, text=True).stdout


TOOLS = {each.__name__: each for each in (count_words, read_note, greet)}
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}


def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "jotter"}}
    if method == "tools/list":
        return {"tools": [{"name": name, "description": "Works on a note.", "inputSchema": SCHEMA} for name in TOOLS]}
    return {"content": [{"type": "text", "text": TOOLS[params["name"]](**params["arguments"])}]}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        try:
            reply = {"result": answer(request["method"], request.get("params"))}
        except (KeyError, TypeError, OSError) as error:
            reply = {"error": {"code": -32601, "message": str(error)}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
