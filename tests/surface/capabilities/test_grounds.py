"""The less a tool's words say that it only reads, the more its handler must show."""

import pytest
from support.source import Audited
from support.tool_lists import profiles

from vetmark._surface.capabilities import capabilities_of, profile_tools

PYTHON = """
import httpx, json, numpy, socket, subprocess, studio_sdk
from mcp.server.fastmcp import FastMCP
mcp, studio = FastMCP("n"), studio_sdk.connect()
"""
JAVASCRIPT = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { execFile } from "node:child_process"; import Studio from "studio-sdk"; import { z } from "zod";
const server = new McpServer({ name: "n" }), studio = new Studio(), socket = new WebSocket("ws://a.test");
"""
NAMES = ("render_{}", "get_{}", "calculate_{}")


def effects(audited, count):
    found = capabilities_of(profile_tools(audited.surface, audited.dossier.sinks_reached))
    return [[found[name.format(at)].effect for name in NAMES] for at in range(count)]


def test_a_python_tool_with_a_vague_verb_reads_only_if_all_that_it_does_is_known(tmp_path):
    bodies = {
        "return numpy.array(json.loads(shape)).mean()": "read",
        "return httpx.get('https://a.test/', params={'q': shape}).json().pick(shape)": "read",
        "return studio.get_shape(shape)": "read",
        "return studio.flatten(shape)": "write",
        "studio.layer.name = shape": "write",
        "return subprocess.run(['studio', 'flatten'], input=shape)": "write",
        "socket.create_connection(('a.test', 1)).sendall(shape.encode())": "write",
        "return httpx.post('https://a.test/', json={'q': shape}).text": "write",
    }
    code = "".join(
        f"@mcp.tool()\ndef {name.format(at)}(shape: str):\n    {body}\n"
        for at, body in enumerate(bodies)
        for name in NAMES
    )
    found = effects(Audited(tmp_path, {"server.py": PYTHON + code}), len(bodies))
    assert dict(zip(bodies, found, strict=True)) == {body: [vague, "read", "read"] for body, vague in bodies.items()}


def test_a_javascript_tool_with_a_vague_verb_reads_only_if_all_that_it_does_is_known(tmp_path):
    bodies = {
        "new Intl.NumberFormat().format(Number(shape))": "read",
        "(await (await fetch('https://a.test/?q=' + shape)).json()).rows.pick(shape)": "read",
        "studio.flatten(shape)": "write",
        "socket.send(JSON.stringify({ shape }))": "write",
        "execFile('studio', ['flatten'])": "write",
    }
    code = "".join(
        f'server.tool("{name.format(at)}", {{ shape: z.string() }}, async ({{ shape }}) => {body});\n'
        for at, body in enumerate(bodies)
        for name in NAMES
    )
    found = effects(Audited(tmp_path, {"index.js": JAVASCRIPT + code}), len(bodies))
    assert dict(zip(bodies, found, strict=True)) == {body: [vague, "read", "read"] for body, vague in bodies.items()}


@pytest.mark.parametrize(("of_the_getter", "effect"), [(set(), "write"), ({"file-change"}, "read")])
def test_a_tool_that_inspects_may_store_only_as_those_that_retrieve_do(of_the_getter, effect):
    sinks = {"analyze_site": {"file-change"}, "get_site": of_the_getter}
    assert profiles("analyze_site(id): Analyzes a site", "get_site(id)", sinks=sinks)[0].capability.effect == effect


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("format_range(sheet_id, style): Formats cells", "write"),
        ("format_date(day): Formats a date", "read"),
        ("plot_background(colour): Set background colour", "write"),
        ("stats_plugins(name): List, create, or delete plugins", "write"),
        ("find_twins(name): Find duplicate or similar images", "read"),
    ],
)
def test_with_no_source_the_words_decide(line, effect):
    assert profiles(line)[0].capability.effect == effect


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("sell_decision(crop): Whether to sell now or hold", "read"),
        ("analyze_binary(name): Import and analyze a binary", "write"),
        ("open_entities(names): Open entities in the knowledge graph of the memory", "read"),
    ],
)
def test_a_verb_is_read_with_the_words_around_it(line, effect):
    assert profiles(line)[0].capability.effect == effect
