"""Writes the pages that are made from the code: `python docs/generate.py`. A test keeps them current."""

import json
from pathlib import Path

import msgspec

from vetmark._rules.registry import FAMILIES, rules_of
from vetmark.model import Report
from vetmark.model._claims import Rule

_INTRODUCTION = """# Rules

`vetmark explain RULE` prints any of these, with an example that it flags and one that it does not. The severity is the
rule's usual one; a finding may be graded higher or lower by its evidence. `docs/generate.py` writes this page.
"""
_OWASP = {
    "MCP01:2025": "Token Mismanagement & Secret Exposure",
    "MCP02:2025": "Privilege Escalation via Scope Creep",
    "MCP03:2025": "Tool Poisoning",
    "MCP04:2025": "Software Supply Chain Attacks & Dependency Tampering",
    "MCP05:2025": "Command Injection & Execution",
    "MCP06:2025": "Intent Flow Subversion",
    "MCP07:2025": "Insufficient Authentication & Authorization",
    "MCP08:2025": "Lack of Audit and Telemetry",
    "MCP09:2025": "Shadow MCP Servers",
    "MCP10:2025": "Context Injection & Over-Sharing",
}
_BEYOND_RULES = {
    "MCP02:2025": "the credential table of [`approve`](approval.md)",
    "MCP03:2025": "drift in [`check`](approval.md)",
    "MCP06:2025": "[flows](flows.md)",
    "MCP09:2025": "config discovery with [`check --require-approval`](approval.md)",
}


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _row(rule: Rule) -> str:
    cwe = ", ".join(map(str, rule.cwe))
    return f"| `{rule.id}` | {rule.severity} | {_cell(rule.title)} | {cwe} |"


def rules_page() -> str:
    lines = [_INTRODUCTION]
    for family, title in FAMILIES.items():
        lines += [f"## {title}", "", "| Rule | Severity | Reports | CWE |", "|---|---|---|---|"]
        lines += [*map(_row, rules_of(family)), ""]
    lines += ["## OWASP MCP Top 10", "", "| Category | Covered by |", "|---|---|"]
    every = [rule for family in FAMILIES for rule in rules_of(family)]
    for category, title in _OWASP.items():
        checks = [*(f"`{rule.id}`" for rule in every if category in rule.owasp), _BEYOND_RULES.get(category)]
        lines.append(f"| {category} {title} | {', '.join(filter(None, checks))} |")
    return "\n".join(lines) + "\n"


def report_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}
    return json.dumps(schema, indent=1) + "\n"


PAGES = {"rules.md": rules_page, "report.schema.json": report_schema}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
