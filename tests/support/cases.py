from pathlib import Path

from vetmark._case.vectors import BASE_METRICS
from vetmark.model._ledger import Rating

SERVER = Path(__file__).parents[1] / "case" / "server.py"
VECTOR = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"
RATING = Rating(
    category="MCP05:2025", vector=VECTOR, justifications=dict.fromkeys(BASE_METRICS, "Because."), note="It acts alone."
)
SYNTHESIS = ["--category=MCP05", f"--vector={VECTOR}", "--note=It acts alone."]
SYNTHESIS += [f"--justify={metric}=Because." for metric in BASE_METRICS]


def cite(quote):
    lines = SERVER.read_text().splitlines()
    return {"file": "server.py", "line": next(n for n, line in enumerate(lines, 1) if quote in line), "quote": quote}


def ai_claim(title, quote="shell=True, capture_output", **fields):
    return {"title": title, "mechanism": "The name reaches it.", "category": "MCP05", **cite(quote), **fields}


def poc(tool, name, kind="program", value="vetmarkwitness"):
    calls = [{"tool": tool, "arguments": {"name": name}}]
    return {"calls": calls, "effect": {"kind": kind, "value": value}, "folders": ["/workspace", "/outside"]}
