"""A stdio server with no SDK. Its argument is Python that replaces handlers, to misbehave as no SDK would."""

import json
import sys
import time

TOOL = {"name": "echo", "description": "Repeats.", "inputSchema": {"type": "object"}}
CAPABILITIES = {"tools": {}, "prompts": {}, "resources": {}}


def write(data):
    sys.stdout.buffer.write(data.encode() if isinstance(data, str) else data)
    sys.stdout.buffer.flush()


def reply(**fields):
    write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}) + "\n")


def reply_raw(result):
    write(f'{{"jsonrpc":"2.0","id":{request["id"]},"result":{result}}}\n')


def refuse(message="Method not found", code=-32601, **more):
    reply(error={"code": code, "message": message, **more})


def hang(params=None):
    time.sleep(600)


def initialize(params):
    return {"protocolVersion": params["protocolVersion"], "capabilities": CAPABILITIES, "serverInfo": {"name": "s"}}


on = {
    "initialize": initialize,
    "tools/list": lambda params: {"tools": [TOOL]},
    "prompts/list": lambda params: {"prompts": [{"name": "greet"}]},
    "prompts/get": lambda params: {"messages": []},
    "resources/list": lambda params: {"resources": [{"uri": "file:///a", "name": "a"}]},
}
exec(sys.argv[1])

for line in sys.stdin:
    request = json.loads(line)
    if handler := on.get(request.get("method")):
        if (result := handler(request.get("params", {}))) is not None:
            reply(result=result)
    elif "id" in request and "method" in request:
        refuse()
