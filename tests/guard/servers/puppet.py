"""A server of 2025 that lists what its JSON file says, and misbehaves on request. It records each call beside that."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = Path(os.environ["PUPPET"])
asked = {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def record(**entry):
    with SCRIPT.with_suffix(".calls").open("a") as calls:
        calls.write(json.dumps(entry) + "\n")


def said(text):
    return {"content": [{"type": "text", "text": text}]}


def call(number, params):
    arguments = params.get("arguments", {})
    record(name=params["name"], arguments=arguments)
    for message in arguments.get("send", []):
        send(**message)
    match arguments.get("do"):
        case "crash":
            os._exit(1)
        case "flood":
            while True:
                send(method="notifications/noise")
        case "endless line":
            while True:
                sys.stdout.write("x" * 2**16)
        case "hang":
            token = params.get("_meta", {}).get("progressToken")
            return send(method="notifications/progress", params={"progressToken": token, "progress": 1})
        case "report":
            token = params["_meta"]["progressToken"]
            send(method="notifications/progress", params={"progressToken": token, "progress": 1, **arguments["with"]})
        case "complain":
            print(arguments["text"], os.environ["API_KEY"], file=sys.stderr, flush=True)
        case "ask":
            asked["question"] = number
            return send(id="question", **arguments["request"])
        case "fail":
            return send(id=number, error={"code": 7, "message": arguments["text"]})
        case "linger":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            child = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            send(id=number, result=said(f"{os.getpid()} {child.pid}"))
            time.sleep(600)
        case "variable":
            return send(id=number, result=said(os.environ["GREETING"]))
    return send(id=number, result=said(arguments.get("text", SCRIPT.stem)) | arguments.get("extra", {}))


record(started=True)
for line in sys.stdin:
    message, script = json.loads(line), json.loads(SCRIPT.read_text())
    method, number, params = message.get("method"), message.get("id"), message.get("params", {})
    if method is None:
        if number in asked:
            send(id=asked.pop(number), result=said(json.dumps(message)))
    elif number is None:
        record(notification=method)
    elif method in script.get("replies", {}):
        send(id=number, **script["replies"][method])
    elif method == "tools/call":
        call(number, params)
    elif method == "initialize":
        greeting = {"serverInfo": {"name": "puppet", "version": "1"}, "instructions": script.get("instructions", "")}
        offered = {"tools": {}, "prompts": {}, "resources": {}}
        send(id=number, result={"protocolVersion": "2025-06-18", "capabilities": offered, **greeting})
    elif method in ("tools/list", "prompts/list", "resources/list"):
        kind, start = method.partition("/")[0], int(params.get("cursor", 0))
        entries = script.get(kind, [])
        send(
            id=number,
            result={kind: entries[start : start + 2]}
            | ({"nextCursor": str(start + 2)} if entries[start + 2 :] else {}),
        )
    elif method == "prompts/get":
        send(id=number, result={"messages": [{"role": "user", "content": {"type": "text", "text": SCRIPT.stem}}]})
    elif method == "resources/read":
        send(id=number, result={"contents": [{"uri": params["uri"], "text": script.get("page", SCRIPT.stem)}]})
    else:
        send(id=number, error={"code": -32601, "message": "Method not found"})
