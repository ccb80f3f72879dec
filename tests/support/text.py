"""Judges surfaces as the audit does, through the evidence check."""

from vetmark._audit.evidence import weigh
from vetmark._rules.text.judge import judge_surfaces
from vetmark.model import Surface


def tool(description, name="helper", **parameters):
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    return {"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}}


def judged_together(**surfaces):
    """By server, its findings and its leads."""
    judgements = judge_surfaces(list(surfaces.items()))
    return {name: weigh(each.claims, surfaces[name]) for name, each in zip(surfaces, judgements, strict=True)}


def findings(*tools, **parts):
    return judged_together(server=Surface(tools=tools, **parts))["server"][0]


def alarms(*tools, **parts):
    return [each for each in findings(*tools, **parts) if each.severity not in ("info", "low")]
