"""A server that tells each era's clients what its JSON file says for that era. As a program, it is on stdio."""

import json
import sys
from pathlib import Path


def reply(message, script):
    modern = "io.modelcontextprotocol/protocolVersion" in message.get("params", {}).get("_meta", {})
    era = script.get("modern" if modern else "old")
    if era is None or message["method"] in script.get("refuses", ()):
        return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Method not found"}}
    greeting = {"capabilities": {"tools": {}}, "instructions": era.get("instructions")}
    result = {
        "initialize": greeting | {"protocolVersion": script.get("revision", "2025-11-25")},
        "server/discover": greeting | {"supportedVersions": ["2026-07-28"]},
    }.get(message["method"], {"tools": era["tools"]})
    envelope = {"resultType": "complete"} if modern and not script.get("bare") else {}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result | envelope}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            print(json.dumps(reply(message, json.loads(Path(__file__).with_suffix(".json").read_text()))), flush=True)
