"""The least that serves MCP tools. It starts in a tenth of the time that the SDK takes, and probes start it often."""

import json
import sys

TOOLS = {}
client = {}


def tool(description, **schemas):
    """Each parameter is a required string, unless `schemas` says more."""

    def register(function):
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        properties = {name: schemas.get(name, {"type": "string"}) for name in names}
        schema = {"type": "object", "properties": properties, "required": list(names)}
        TOOLS[function.__name__] = {"description": description, "inputSchema": schema}, function
        return function

    return register


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, params):
    send(id="ask", method=method, params=params)
    return json.loads(sys.stdin.readline())


def call(params):
    try:
        return {"content": [{"type": "text", "text": str(TOOLS[params["name"]][1](**params["arguments"]))}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def greet(params):
    client.update(name=params["clientInfo"]["name"], revision=params["protocolVersion"])
    return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}


def serve(before_listing=lambda: None):
    def list_tools(_):
        before_listing()
        return {"tools": [{"name": name, **entry} for name, (entry, _) in TOOLS.items()]}

    methods = {"initialize": greet, "tools/list": list_tools, "tools/call": call}
    while line := sys.stdin.readline():
        message = json.loads(line)
        if "id" in message and message["method"] in methods:
            send(id=message["id"], result=methods[message["method"]](message.get("params")))
        elif "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})
