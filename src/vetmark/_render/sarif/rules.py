"""Rule descriptors. GitHub reads severity from the rule, so each severity of a rule gets a descriptor of its own."""

from typing import Any

from vetmark._render import markup
from vetmark._render.sarif.messages import message, without_placeholders
from vetmark.model import Finding, Lead, Severity
from vetmark.model._claims import Rule

_LEVELS: dict[Severity, str] = {
    "critical": "error",
    "high": "error",
    "medium": "warning",
    "low": "note",
    "info": "note",
}
_SECURITY_SEVERITIES: dict[Severity, str] = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
_MOST_TAGS = 10
_LONGEST_DESCRIPTION = 1024

INCOMPLETE: dict[str, Any] = {
    "id": "audit-incomplete",
    "name": "AuditIncomplete",
    "shortDescription": {"text": "The audit is incomplete"},
    "fullDescription": {"text": "A part of the audit could not be done, so an absence of findings proves nothing."},
    "help": {"text": "Remove the cause that the message names, and audit again."},
    "defaultConfiguration": {"level": "warning"},
    "properties": {"tags": ["coverage"], "precision": "very-high", "problem.severity": "warning"},
}


def rule_id(statement: Finding | Lead, rule: Rule) -> str:
    """It depends on no other result, so an alert keeps its rule from one upload to the next."""
    if isinstance(statement, Lead):
        return f"{rule.id}/lead"
    return rule.id if statement.severity == rule.severity else f"{rule.id}/{statement.severity}"


def level(statement: Finding | Lead) -> str:
    return "note" if isinstance(statement, Lead) else _LEVELS[statement.severity]


def stand_in(statement: Finding | Lead) -> Rule:
    """For a rule that this release does not know, as in a report that another wrote."""
    name = statement.rule
    return Rule(id=name, title=name, severity=statement.severity, why=f"Reported by {name}.", fix=statement.fix)


def descriptor(statement: Finding | Lead, rule: Rule) -> dict[str, Any]:
    is_lead = isinstance(statement, Lead)
    weaknesses = [f"external/cwe/cwe-{number:03}" for number in rule.cwe]
    tags = ["lead" if is_lead else "security", *weaknesses, *(f"external/owasp/{each}" for each in rule.owasp)]
    properties: dict[str, Any] = {
        "tags": tags[:_MOST_TAGS],
        "precision": "low" if is_lead else "high",
        "problem.severity": level(statement).replace("note", "recommendation"),
    }
    if not is_lead and statement.severity in _SECURITY_SEVERITIES:
        properties["security-severity"] = _SECURITY_SEVERITIES[statement.severity]
    return {
        "id": rule_id(statement, rule),
        "name": rule.id.title().replace("-", ""),
        "shortDescription": _description(f"Unproven: {rule.title}" if is_lead else rule.title),
        "fullDescription": _description(rule.why),
        "help": {**message(rule.why, f"Fix: {rule.fix}"), "markdown": without_placeholders(_help(rule))},
        "defaultConfiguration": {"level": level(statement)},
        "properties": properties,
    }


def _description(text: str) -> dict[str, str]:
    while len((escaped := message(text))["text"]) > _LONGEST_DESCRIPTION:
        text = text[: len(text) * 9 // 10] + "…"
    return escaped


def _help(rule: Rule) -> str:
    parts = [markup.text(rule.why), f"**Fix:** {markup.text(rule.fix)}"]
    for label, example in (("Flagged", rule.flagged), ("Quiet", rule.quiet)):
        parts += [f"**{label}:**", markup.fenced(example)] if example else []
    return "\n\n".join(parts)
