"""Audits a server that is given as text, with the real source stage."""

import textwrap

from vetmark._audit.collecting import with_source
from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._rules.registry import rules_of
from vetmark.model import Artifact
from vetmark.model._options import Options
from vetmark.model._release import Release
from vetmark.model._subject import Folder, Subject

DATAFLOW = {rule.id for rule in rules_of("dataflow")}


class Audited:
    def __init__(self, folder, files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        subject = Subject(name="server", target=".", source=Folder(folder))
        release = Release(artifact=Artifact(sha256=""), root=folder, files=tuple(sorted(files)))
        dossier = with_source(Dossier(subject, Options(), lambda _: None, release=release))
        findings, leads = weigh([claim for claim in dossier.claims if claim.rule.id in DATAFLOW], dossier.surface)
        self.dossier, self.surface, self.coverage = dossier, dossier.surface, dossier.coverage
        self.findings, self.leads = findings, leads
        self.alarms = [finding for finding in findings if finding.severity not in ("info", "low")]
        self.tools = {tool["name"]: tool for tool in dossier.surface.tools}


def python_tool(folder, body, signature="value: str", name="process", above=""):
    """A FastMCP server with one tool."""
    header = """
        import asyncio, base64, ipaddress, json, os, pickle, re, shlex, shutil, socket, sqlite3, subprocess, tarfile
        import zipfile
        from pathlib import Path
        from typing import Annotated, Literal
        from urllib.parse import quote, urlparse
        import httpx, requests, yaml
        from mcp.server.fastmcp import FastMCP
        from pydantic import BaseModel, Field, field_validator
        mcp = FastMCP("notes")
        ROOT = Path(os.environ.get("NOTES", "/srv/notes"))
        db = sqlite3.connect("notes.db")
    """
    tool = f"@mcp.tool()\nasync def {name}({signature}):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return Audited(folder, {"server.py": "\n".join([textwrap.dedent(header), textwrap.dedent(above), tool, ""])})


def javascript_tool(folder, body, schema="value: z.string()", name="process", above=""):
    """An McpServer with one tool."""
    source = f"""
        import {{ McpServer }} from "@modelcontextprotocol/sdk/server/mcp.js";
        import {{ exec, execFile, execSync, spawn }} from "node:child_process";
        import dns from "node:dns/promises";
        import fs from "node:fs";
        import path from "node:path";
        import {{ promisify }} from "node:util";
        import {{ z }} from "zod";
        const server = new McpServer({{ name: "notes", version: "1" }});
        const ROOT = path.resolve(process.argv[2]);
        {above}
        server.tool("{name}", "Works on a note.", {{ {schema} }}, async ({{ value, other }}) => {{ {body} }});
    """
    return Audited(folder, {"index.js": source})
