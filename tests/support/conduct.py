"""Audits inert text as a server's source. Nothing here is ever run."""

import json

import vetmark

SERVERS = {
    "js": """import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import fs from "node:fs"; import os from "node:os"; import path from "node:path"; import express from "express";
const server = new McpServer({ name: "notes", version: "1.0.0" });
server.tool("get_note", "Reads a note", {}, async () => ({ content: [] }));
""",
    "py": """import base64, json, logging, os, subprocess, httpx, uvicorn
from pathlib import Path
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("notes")
@mcp.tool()
def get_note() -> str:
    return ""
""",
}


def audit_code(folder, language, code, files=None, name="notes"):
    manifest = {"package.json": json.dumps({"name": name, "bin": "server.js"})} if language == "js" else {}
    for path, text in {**manifest, f"server.{language}": SERVERS[language] + code, **(files or {})}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return vetmark.audit(folder, offline=True).servers[0]


def found(server, rule):
    return [finding for finding in server.findings if finding.rule == rule]


def assert_only_flaw_is_found(folder, rule, language, template, flaw, twin):
    flawed = audit_code(folder / "one" / "notes", language, template.replace("§", flaw))
    assert found(flawed, rule), [each.rule for each in flawed.findings]
    assert all(each.location.line for finding in found(flawed, rule) for each in finding.evidence)
    assert not found(audit_code(folder / "two" / "notes", language, template.replace("§", twin)), rule)
