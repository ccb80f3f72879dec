"""Writes the pages that are made from the code: `python docs/generate.py`. A test keeps them current."""

import json
from pathlib import Path

import msgspec

from vetmark._rules.registry import FAMILIES, all_rules, rules_of
from vetmark.model import Report
from vetmark.model._claims import Rule
from vetmark.model._owasp import OWASP_TITLES

_INTRODUCTION = """# Rules

`vetmark explain RULE` prints any of these, with an example that it flags and one that it does not. The severity is the
rule's usual one; a finding may be graded higher or lower by its evidence. They are also listed
[by OWASP category](owasp.md). `docs/generate.py` writes this page.
"""
_OWASP_INTRODUCTION = """# The OWASP MCP Top 10

The checks that bear on each category of the [OWASP MCP Top 10](https://owasp.org/www-project-mcp-top-10/) of 2025,
which is in beta. No category is covered whole: see also [what Vetmark cannot see](limits.md). A finding carries its
categories, and `vetmark explain MCP05` lists the [rules](rules.md) of one. `docs/generate.py` writes this page.
"""
# For each category: the checks that are no rule, and what nothing covers.
_BEYOND_RULES = {
    "MCP01:2025": (
        "[decoys](sandbox.md#what-is-watched)",
        "A token's lifetime and rotation; secrets in a model's memory",
    ),
    "MCP02:2025": (
        "[the credential table](approval.md#credentials), upgrades in [`diff`](approval.md#comparing-two-versions)",
        "The rights that a real token has",
    ),
    "MCP03:2025": (
        "drift in [`check`](approval.md#checking-for-drift) and [the guard](guard.md#what-is-withheld)",
        "Wording that evades the rules; pictures",
    ),
    "MCP04:2025": (
        "digests in [the lock](formats.md#the-lock), [trust trails](trust.md)",
        "The code and provenance of dependencies",
    ),
    "MCP05:2025": ("[probes](sandbox.md#probes)", "A remote server's code; binaries, beyond probes"),
    "MCP06:2025": (
        "[flows](text-analysis.md#flows), consent in [the guard](guard.md#consent)",
        "Whether your model obeys planted text",
    ),
    "MCP07:2025": ("", "One user's access to another's data"),
    "MCP08:2025": ("[the guard's log](guard.md#the-log)", "Whether logs are complete, kept or read"),
    "MCP09:2025": (
        "[discovery](configs.md#discovery) with [`check --require-approval`](approval.md#checking-for-drift), "
        "and across machines [`fleet report`](fleet.md#the-report)",
        "Servers that no config names: no network is scanned",
    ),
    "MCP10:2025": ("[flows](text-analysis.md#flows) that leak", "Context that is shared between users or sessions"),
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
    return "\n".join(lines)


def owasp_page() -> str:
    lines = [_OWASP_INTRODUCTION, "| Category | Checks | Not covered |", "|---|---|---|"]
    for category, title in OWASP_TITLES.items():
        others, uncovered = _BEYOND_RULES[category]
        rules = ", ".join(f"`{rule.id}`" for rule in all_rules().values() if category in rule.owasp)
        lines.append(f"| **{category}** {title} | {'; '.join(filter(None, (rules, others)))} | {uncovered} |")
    return "\n".join(lines) + "\n"


def report_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}
    return json.dumps(schema, indent=1) + "\n"


PAGES = {"rules.md": rules_page, "owasp.md": owasp_page, "report.schema.json": report_schema}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
